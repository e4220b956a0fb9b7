package backend

import "slices"

// Unfused is the backend with its fused forms turned off, for measuring and testing the general ones.
func Unfused(b Backend) Backend { return unfused{b} }

type unfused struct{ Backend }

func (u unfused) Memory(plan *Plan) (Memory, error) {
	if err := plan.Check(); err != nil {
		return Memory{}, err
	}
	return u.Backend.Memory(plan.Unfused())
}

func (u unfused) Load(plan *Plan) (Machine, error) {
	if err := plan.Check(); err != nil {
		return nil, err
	}
	return u.Backend.Load(plan.Unfused())
}

// Unfused is a copy of the plan that has general operations in place of the fused ones. Their scratch lies after its tensors.
func (p *Plan) Unfused() *Plan {
	general := *p
	general.Programs = slices.Clone(p.Programs)
	for i, ops := range p.Programs {
		general.Programs[i] = general.unfuse(ops)
	}
	return &general
}

func (p *Plan) unfuse(ops []Op) (general []Op) {
	for _, op := range ops {
		switch op := op.(type) {
		case Repeat:
			op.Body = p.unfuse(op.Body)
			general = append(general, op)
		case When:
			general = append(general, When{op.Flag, p.unfuse(op.Body)})
		case Rollout:
			general = append(general, op.Unfused()...)
		case Minibatch:
			for _, pass := range op.Passes {
				general = append(general, pass.Unfused(func(n int) Tensor { return p.Tensor(Float32, n) })...)
			}
		default:
			general = append(general, op)
		}
	}
	return general
}
