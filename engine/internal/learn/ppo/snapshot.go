package ppo

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/nn"
)

// Snapshot copies all that resuming needs, with the seed axis first. Any backend can restore it.
func (p *part) Snapshot() ([]backend.Array, error) {
	arrays, err := nn.Read(p.machine, len(p.seeds), p.learner.state)
	return slices.Concat(arrays, learn.Gather(p.seeds, (*seed).visit), learn.GatherScorecards(p.seeds, (*seed).scorecard), gatherPending(p.seeds)), err
}

// Restore continues from a snapshot of the same agents.
func (p *part) Restore(arrays []backend.Array) error {
	err := cmp.Or(
		learn.CheckCount(arrays, "iterations", len(p.seeds), learn.MaxCount),
		learn.CheckCount(arrays, "episodes.recent", len(p.seeds), learn.MaxCount),
		learn.CheckCount(arrays, "fault.index", len(p.seeds), math.MaxInt32),
		nn.Write(p.machine, p.learner.state, arrays, len(p.seeds)),
		learn.Scatter(arrays, p.seeds, (*seed).visit),
		learn.ScatterScorecards(arrays, p.seeds, (*seed).scorecard),
		p.scatterPending(arrays),
	)
	for _, s := range p.seeds {
		if err == nil && s.fault.Quantity == faultKnob && int(s.fault.Index) >= len(s.regulators) {
			return fmt.Errorf("it blames regulator number %d, and the run has %d", s.fault.Index+1, len(s.regulators))
		}
	}
	return err
}

// visit shows the seed's state on the host. Checkpoints hold these names.
func (s *seed) visit(v learn.Visitor) {
	iterations, quantity, index := float64(s.iterations), float64(s.fault.Quantity), float64(s.fault.Index)
	v.Number("iterations", &iterations)
	v.Number("fault.quantity", &quantity)
	v.Number("fault.index", &index)
	s.iterations, s.fault = int64(iterations), fault{int32(quantity), int32(index)}
	v.Number("return.train", &s.trainReturn)
	for _, variable := range s.variables {
		v.Number(variable.Name, variable.Value)
	}
}

// Policies copies every seed's weights and any observation statistics, with the seed axis first. If best is set they
// are those that evaluated best, or nil if eval.every keeps none.
func (p *part) Policies(best bool) ([]backend.Array, error) {
	state := p.learner.policy.state()
	if best {
		if state = p.learner.best; state == nil {
			return nil, nil
		}
	}
	return p.learner.policy.read(p.machine, state, len(p.seeds))
}

// SetPolicies is the reverse of Policies, for the latest and the best alike. It follows Init.
func (p *part) SetPolicies(arrays []backend.Array) error {
	l := p.learner
	err := l.policy.write(p.machine, l.policy.state(), arrays, len(p.seeds))
	if err == nil && l.best != nil {
		err = l.policy.write(p.machine, l.best, arrays, len(p.seeds))
	}
	return err
}
