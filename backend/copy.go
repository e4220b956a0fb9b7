package backend

// Copy copies a tensor of any type.
type Copy struct{ From, To Tensor }

func (op Copy) declare(d *declaration) {
	d.reads("From", op.From, op.From.Type, op.From.Len)
	d.writes("To", op.To, op.From.Type, op.From.Len)
}

// Clear zeroes a tensor of any type.
type Clear struct{ Tensor Tensor }

func (op Clear) declare(d *declaration) { d.writes("Tensor", op.Tensor, op.Tensor.Type, op.Tensor.Len) }
