package backend

// Alignment is the boundary in bytes that tensors and slabs start on: a cache line and an AVX-512 vector.
const Alignment = 64

// Counter names the turn, from 0, of an enclosing [Repeat]. Counter 0 belongs to no loop and is always 0.
type Counter int

// Program names one of a plan's programs.
type Program int

// Op is one operation of a program, described for a single seed. Operands are Float32 unless their comment says
// otherwise, and one with no shape in its comment is a single number. What an operation writes overlaps none of its other operands.
type Op interface {
	// declare tells [Plan.Check] what the operation reads, writes and requires.
	declare(d *declaration)
}

// Plan is a memory layout and the programs that work on it. It holds no data but for references to its
// Maps' constants, so it is cheap at any size.
type Plan struct {
	// Seeds is the length of every tensor's leading axis.
	Seeds int
	// SeedBytes is the size of one seed's slab.
	SeedBytes int
	// Counters is how many counters there are, counter 0 included.
	Counters int
	// Programs holds the operations of each Program.
	Programs [][]Op
	// Solo lists programs for the calling thread alone: other threads would go on polling for work on cores that the
	// caller needs between the runs.
	Solo []Program

	// Key holds the two words of each seed's random.Key (Int32).
	Key Tensor
	// Active is the mask (Int32): every operation skips the seeds at 0. A Map of one row may clear it.
	Active Tensor
}

// NewPlan starts a plan for the given number of seeds.
func NewPlan(seeds int) *Plan {
	p := &Plan{Seeds: seeds, Counters: 1}
	p.Key = p.Tensor(Int32, 2)
	p.Active = p.Tensor(Int32, 1)
	return p
}

// Tensor reserves n elements for each seed.
func (p *Plan) Tensor(elements Type, n int) Tensor {
	t := Tensor{Type: elements, Len: n, Offset: p.SeedBytes}
	p.SeedBytes += (t.Bytes() + Alignment - 1) / Alignment * Alignment
	return t
}

// Matrix reserves so many rows for each seed.
func (p *Plan) Matrix(elements Type, rows, width int) Tensor {
	return p.Tensor(elements, rows*width).Reshape(max(width, 1))
}

// Counter makes a counter for a Repeat.
func (p *Plan) Counter() Counter {
	p.Counters++
	return Counter(p.Counters - 1)
}

// Program adds a program that runs ops in order.
func (p *Plan) Program(ops ...Op) Program {
	p.Programs = append(p.Programs, ops)
	return Program(len(p.Programs) - 1)
}

// Walk calls visit for every operation of every program, those inside loops too.
func (p *Plan) Walk(visit func(Op)) {
	for _, ops := range p.Programs {
		walk(ops, visit)
	}
}

func walk(ops []Op, visit func(Op)) {
	for _, op := range ops {
		visit(op)
		switch op := op.(type) {
		case Repeat:
			walk(op.Body, visit)
		case When:
			walk(op.Body, visit)
		case Rollout:
			walk(op.Body, visit)
		}
	}
}
