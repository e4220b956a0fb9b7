package backend

// Forward applies a network to rows. A row's result has the same bytes whatever rows are around it, and equals what a
// Minibatch computes for it.
type Forward struct {
	Network Network
	Input   Tensor // [samples][inputs]
	Rows    Tensor // optional, Int32 [rows]: the samples to take, instead of all
	Output  Tensor // [rows][outputs]
	Only    Tensor // optional, Int32 [rows]: where it is 0 the output is not needed, and may hold anything
	// Kept is optional, [Network.Kept(rows)], and does not go with Only. It gets what Backward needs, in the backend's own layout.
	Kept Tensor
}

func (op Forward) declare(d *declaration) { op.declareAs(d, d.writes) }

// declareAs declares the operands, and the results with the given verb. It returns the rows, or 0 if the network is malformed.
func (op Forward) declareAs(d *declaration, result func(name string, t Tensor, elements Type, n int) *use) (rows int) {
	if rows = op.Network.declare(d, op.Input, op.Rows); rows == 0 {
		return 0
	}
	d.require(!op.Kept.Present() || !op.Only.Present(), "Kept does not go with Only")
	d.reads("Only", op.Only, Int32, optional(op.Only, rows)).splitAmong(rows)
	result("Output", op.Output, Float32, rows*op.Network.Outputs()).splitAmong(rows)
	d.writes("Kept", op.Kept, Float32, optional(op.Kept, op.Network.Kept(rows)))
	return rows
}

// Backward takes a gradient back through the pass that Of last made, whose operands must still be as they were. It uses up
// Of.Kept. Either of its results may be left out.
type Backward struct {
	Of             Forward
	OutputGradient Tensor // [rows][outputs]
	Gradient       Tensor // laid out as the parameters; entries that belong to no layer keep their value
	InputGradient  Tensor // [rows][inputs]
	Add            bool   // to what the results hold, instead of replacing that
}

func (op Backward) declare(d *declaration) {
	d.owner = "Of."
	rows, network := op.Of.declareAs(d, d.reads), op.Of.Network
	if d.owner = ""; rows == 0 {
		return
	}
	d.require(op.Of.Kept.Present(), "Of.Kept is left out")
	d.require(op.Gradient.Present() || op.InputGradient.Present(), "Gradient and InputGradient are both left out")
	d.reads("OutputGradient", op.OutputGradient, Float32, rows*network.Outputs())
	d.writes("InputGradient", op.InputGradient, Float32, optional(op.InputGradient, rows*network.Inputs()))
	if op.Gradient.Present() {
		network.declareGradient(d, op.Gradient)
	}
}
