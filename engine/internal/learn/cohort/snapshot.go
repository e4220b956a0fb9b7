package cohort

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/learn/collect"
	"github.com/rltrain/rltrain/nn"
)

// bestPrefix begins the names of the best policy in a snapshot.
const bestPrefix = "best."

// Snapshot copies all that resuming needs, with the seed axis first. Any backend can restore it.
func (p *part) Snapshot() ([]backend.Array, error) {
	arrays, err := nn.Read(p.Machine, len(p.Seeds), p.whole.State)
	return slices.Concat(arrays, learn.Gather(p.Seeds, (*Seed).visit), learn.GatherScorecards(p.Seeds, (*Seed).scorecard), gatherPending(p.Seeds, p.whole.shape.Figures)), err
}

// Restore continues from a snapshot of the same agents.
func (p *part) Restore(arrays []backend.Array) error {
	err := cmp.Or(
		learn.CheckCount(arrays, "iterations", len(p.Seeds), learn.MaxCount),
		learn.CheckCount(arrays, "episodes.recent", len(p.Seeds), learn.MaxCount),
		learn.CheckCount(arrays, "fault.index", len(p.Seeds), math.MaxInt32),
		nn.Write(p.Machine, p.whole.State, arrays, len(p.Seeds)),
		learn.Scatter(arrays, p.Seeds, (*Seed).visit),
		learn.ScatterScorecards(arrays, p.Seeds, (*Seed).scorecard),
		p.scatterPending(arrays),
	)
	for _, s := range p.Seeds {
		if err == nil && s.Fault.OfRegulator() && int(s.Fault.Index) >= len(s.Regulators) {
			return fmt.Errorf("it blames regulator number %d, and the run has %d", s.Fault.Index+1, len(s.Regulators))
		}
		if err == nil && s.Fault.OfScript() && s.Failure.Code <= 0 {
			return errors.New("it blames a script, and does not say for what")
		}
	}
	return err
}

// visit shows the seed's state on the host. Checkpoints hold these names.
func (s *Seed) visit(v learn.Visitor) {
	iterations, quantity, index := float64(s.Iterations), float64(s.Fault.Quantity), float64(s.Fault.Index)
	v.Number("iterations", &iterations)
	v.Number("fault.quantity", &quantity)
	v.Number("fault.index", &index)
	s.Iterations, s.Fault = int64(iterations), collect.Fault{Quantity: int32(quantity), Index: int32(index)}
	if f := &s.Failure; s.shape.Task.Script != nil {
		failure := []float64{float64(f.Code), float64(f.Detail), float64(f.Episode), float64(f.Step)}
		v("fault.failure", failure, len(failure))
		f.Code, f.Detail, f.Episode, f.Step = int32(failure[0]), float32(failure[1]), int32(failure[2]), int32(failure[3])
	}
	v.Number("return.train", &s.trainReturn)
	for _, variable := range s.variables {
		v.Number(variable.Name, variable.Value)
	}
}

// Policies copies every seed's weights and any observation statistics, with the seed axis first. If best is set they
// are those that evaluated best, or nil if eval.every keeps none.
func (p *part) Policies(best bool) ([]backend.Array, error) {
	state := p.whole.Collector.Policy.State()
	if best {
		if state = p.whole.best; state == nil {
			return nil, nil
		}
	}
	return p.whole.Collector.Policy.Read(p.Machine, state, len(p.Seeds))
}

// SetPolicies is the reverse of Policies, for the latest and the best alike. It follows Init.
func (p *part) SetPolicies(arrays []backend.Array) error {
	policy, best := p.whole.Collector.Policy, p.whole.best
	err := policy.Write(p.Machine, policy.State(), arrays, len(p.Seeds))
	if err == nil && best != nil {
		err = policy.Write(p.Machine, best, arrays, len(p.Seeds))
	}
	return err
}

// PoliciesIn gives what Policies would after a Restore of the snapshot. It needs neither a backend nor the environment.
func (b Builder[L]) PoliciesIn(c *config.Config, snapshot []backend.Array, best bool) ([]backend.Array, error) {
	s, err := b.ShapeOf(c)
	if err != nil {
		return nil, err
	}
	plan := backend.NewPlan(c.Seeds)
	p := collect.NewPolicy(plan, s, s.Networks(plan))
	state := p.State()
	for i, part := range state {
		if best {
			state[i].Name = bestPrefix + part.Name
		}
	}
	memory, err := nn.InMemory(plan, state, snapshot, c.Seeds)
	if err != nil {
		return nil, err
	}
	return p.Read(memory, state, c.Seeds)
}
