package ppo

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/envs/host"
	"github.com/rltrain/rltrain/nn"
)

// Under env.rescale_actions the networks, the rollout and the update know only the policy's own units. This file has the
// two ways out of them: to an environment, and to a policy file.

// rescaler is the tensors that take a policy's actions to the environment's units and bounds.
type rescaler struct {
	host.Rescaling
	scaling, unbounded, low, high backend.Tensor
}

func newRescaler(plan *backend.Plan, r host.Rescaling) rescaler {
	if !r.Changes() {
		return rescaler{}
	}
	floats := func(n int) backend.Tensor { return plan.Tensor(backend.Float32, n) }
	return rescaler{r, floats(2 * len(r.Scales)), floats(1), floats(len(r.Scales)), floats(len(r.Scales))}
}

func (r rescaler) configure(machine backend.Machine, agents []Agent, low, high []float32) error {
	fill := func(t backend.Tensor, values []float32) error {
		return writeEach(machine, t, agents, func(Agent) []float32 { return values })
	}
	return errors.Join(fill(r.scaling, slices.Concat(r.Shifts, r.Scales)), fill(r.unbounded, []float32{math.MaxFloat32}),
		fill(r.low, low), fill(r.high, high))
}

// sample is the operation, and whatever else leaves its Control in the environment's units.
func (p *policy) sample(plan *backend.Plan, draw backend.Sample) []backend.Op {
	r := p.rescaler
	if !r.Changes() {
		return []backend.Op{draw}
	}
	like := func(t backend.Tensor) backend.Tensor { return plan.Tensor(backend.Float32, t.Len) }
	// A greedy sample clips each column to its own bounds. That comes last, so that rounding cannot pass or miss them.
	clip := backend.Sample{
		Head: draw.Head, Output: like(draw.Action), Greedy: true, Stream: draw.Stream, Low: r.low, High: r.high,
		Action: like(draw.Action), LogProb: like(draw.LogProb), Control: draw.Control,
	}
	return []backend.Op{draw, backend.Normalize{Scaling: r.scaling, Clip: r.unbounded, In: draw.Action, Out: clip.Output}, clip}
}

// unfolded is before the names of the copies that a policy file keeps of the tensors that rescaling changes. Folding
// rounds, and only with them does a stored policy repeat its run's evaluation exactly.
const unfolded = "unfolded."

// conversion takes a tensor's value for one number of the action from one side's units to the other's.
type conversion func(x, shift, scale float64) float64

// foldings is the tensors that rescaling changes, in an actor of so many hidden layers.
func foldings(hidden int) map[string]struct{ fold, unfold conversion } {
	return map[string]struct{ fold, unfold conversion }{
		fmt.Sprintf("actor.%d.weight", hidden): {
			func(x, _, scale float64) float64 { return x * scale },
			func(x, _, scale float64) float64 { return x / scale },
		},
		fmt.Sprintf("actor.%d.bias", hidden): {
			func(x, shift, scale float64) float64 { return (x - shift) * scale },
			func(x, shift, scale float64) float64 { return x/scale + shift },
		},
		"log_std": {
			func(x, _, scale float64) float64 { return x + math.Log(scale) },
			func(x, _, scale float64) float64 { return x - math.Log(scale) },
		},
	}
}

// convert copies an array that has an equal share for each of so many seeds, and in that for each number of the action.
func convert(array backend.Array, seeds int, r host.Rescaling, change conversion) backend.Array {
	array.Data = slices.Clone(array.Data)
	values := backend.Values[float32](array.Data)
	row := max(len(values)/seeds/len(r.Scales), 1)
	for i, x := range values {
		column := i / row % len(r.Scales)
		values[i] = float32(change(float64(x), float64(r.Shifts[column]), float64(r.Scales[column])))
	}
	return array
}

// read copies so many seeds' state as policy files hold it: in the environment's units, so that no reader need know of
// rescaling.
func (p *policy) read(machine backend.Machine, state []nn.Part, seeds int) ([]backend.Array, error) {
	arrays, err := nn.Read(machine, seeds, p.parts(state))
	if err != nil || !p.rescaler.Changes() {
		return arrays, err
	}
	changed := foldings(len(p.Actor.Layers) - 1)
	for i, array := range arrays {
		if folding, changes := changed[array.Name]; changes {
			arrays[i] = convert(array, seeds, p.rescaler.Rescaling, folding.fold)
			array.Name = unfolded + array.Name
			arrays = append(arrays, array)
		}
	}
	return arrays, nil
}

// write is the reverse of read, for the policies of any run that fits, rescaled or not. The axes are nn.Write's.
func (p *policy) write(machine backend.Machine, state []nn.Part, arrays []backend.Array, axes ...int) error {
	seeds := 1
	for _, n := range axes {
		seeds *= n
	}
	return nn.Write(machine, p.parts(state), unfold(arrays, seeds, len(p.Actor.Layers)-1, p.rescaler.Rescaling), axes...)
}

func unfold(arrays []backend.Array, seeds, hidden int, r host.Rescaling) []backend.Array {
	if !r.Changes() {
		return arrays
	}
	arrays, changed := slices.Clone(arrays), foldings(hidden)
	for i, array := range arrays {
		folding, changes := changed[array.Name]
		if kept := slices.IndexFunc(arrays, func(a backend.Array) bool { return a.Name == unfolded+array.Name }); kept >= 0 {
			arrays[i] = arrays[kept]
			arrays[i].Name = array.Name
		} else if changes {
			arrays[i] = convert(array, seeds, r, folding.unfold)
		}
	}
	return arrays
}

// AsTrained gives one seed's arrays of a policy file in the policy's own units, and what takes its actions from there.
func AsTrained(c *config.Config, arrays []backend.Array) ([]backend.Array, host.Rescaling, error) {
	s, err := shapeOf(c)
	return unfold(arrays, 1, len(s.network.Hidden), s.rescaling), s.rescaling, err
}

// Exported leaves out the arrays of a policy file that only its own run needs.
func Exported(arrays []backend.Array) []backend.Array {
	return slices.DeleteFunc(slices.Clone(arrays), func(a backend.Array) bool { return strings.HasPrefix(a.Name, unfolded) })
}
