package backendtest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/envs/builtin"
	"github.com/rltrain/rltrain/envs/task"
)

// Compare holds a backend that fuses neighbouring operations to the same backend with fusion off, on the programs that
// a learner runs. It calls inspect at the end of each case, so that the caller can check which path ran. The groups are:
//
//	Play       a policy in its environments: the same bytes
//	Entangled  the same, but environments touch each other's rows, or a step leaves the pattern: the same bytes
//	Masked     a policy in its environments, under a mask: the same bytes
//	Forward    the same bytes
//	Update     whole steps of the optimizer, on minibatches of at most 64 rows: the same bytes
//	Large      gradients of larger minibatches, whose sums may have another order: within the suite's tolerance
func Compare(t *testing.T, fused, unfused backend.Backend, inspect func(t *testing.T, group string)) {
	for group, cases := range map[string][]testCase{
		"Play": playCases(), "Entangled": entangledCases(), "Masked": {{"play", maskedPlay}},
		"Forward": wholeForwardCases(), "Update": updateCases(),
	} {
		for _, c := range cases {
			t.Run(group+"/"+c.name, func(t *testing.T) {
				r := newRig()
				f := &fixture{rig: r, program: r.plan.Program(c.build(r)...)}
				for slot := range r.plan.Seeds {
					f.before = append(f.before, r.draw(rand.New(rand.NewPCG(1, uint64(slot))), slot))
				}
				f.compare(t, fused, unfused)
				inspect(t, group)
			})
		}
	}
	for _, of := range []shape{{65, backend.ReLU, []int{3, 37, 34}}, {300, backend.Tanh, []int{4, 64, 64}}, {1030, backend.Tanh, []int{5, 9}}} {
		c := testCase{fmt.Sprint("Large/", of), func(r *rig) []backend.Op { return neighbours(r, of, false) }}
		t.Run(c.name, func(t *testing.T) {
			c.fixture(t).compare(t, fused, unfused)
			inspect(t, "Large")
		})
	}
}

// compare asks for the same bytes, unless the fixture has the reference's margins.
func (f *fixture) compare(t *testing.T, fused, unfused backend.Backend) {
	got := replay(t, load(t, fused, f.rig.plan), f.program, f.before)
	want := replay(t, load(t, unfused, f.rig.plan), f.program, f.before)
	for slot := range got {
		if f.want != nil {
			want[slot].margins = f.want[slot].margins
		}
		if differences := f.rig.differences(got[slot], want[slot]); differences != "" {
			t.Errorf("slot %d:\n%s", slot, differences)
		}
		if slot != inactiveSlot {
			for _, check := range f.rig.checks {
				check(t, got[slot])
			}
		}
	}
}

// expectFinite guards a comparison against two runs that agree only because both spread NaN or wrote nothing.
func (r *rig) expectFinite(tensor backend.Tensor) {
	r.checks = append(r.checks, func(t *testing.T, got *seed) {
		if slices.ContainsFunc(got.values(tensor), func(x float64) bool { return !finite(x) }) {
			t.Errorf("%s is not all finite", r.describe(tensor.Offset))
		}
	})
}

// game is a loop in which a policy plays.
type game struct {
	loop      backend.Repeat
	normalize backend.Normalize
	forward   backend.Forward
	sample    backend.Sample
	step      backend.Step
}

// game keeps every step's observations, as a rollout does, or else only the latest, as an evaluation does.
func (r *rig) game(t *task.Task, envs int, hidden []int, keeping bool) *game {
	const steps = 5
	g := &game{loop: backend.Repeat{Counter: r.plan.Counter(), Times: steps}}
	width, all := t.Simulator.Shape().Observation, segments{t.Choices}
	if t.Choices == 0 {
		all = segments{-len(t.Low)}
	}
	each := func(name string, elements backend.Type, width int) backend.Tensor {
		return r.tensor(name, elements, steps*envs*width).Each(g.loop.Counter, envs*width)
	}
	observations := r.floats("Observation", (steps+1)*envs*width, normal(0, 1))
	seen := observations.Slice(0, envs*width)
	input, next := seen, seen
	if keeping {
		seen, input = observations.Each(g.loop.Counter, envs*width), each("Input", backend.Float32, width)
		next = observations.Slice(envs*width, steps*envs*width).Each(g.loop.Counter, envs*width)
	}

	head := r.head(all, uniform(-1, 0.5))
	actor := r.networks(shape{envs, backend.Activation(envs % 2), append([]int{width}, hidden...)}, head.Outputs())[0]
	g.normalize = backend.Normalize{Scaling: r.floats("Scaling", 2*width, uniform(0.2, 1)), Clip: r.setting("Clip", 1, 10), In: seen, Out: input}
	g.forward = backend.Forward{Network: actor, Input: input, Output: r.output("Output", envs*head.Outputs())}
	g.sample = r.sampler(head, g.forward.Output)
	g.sample.Step, g.sample.Action = g.loop.Counter, each("Action", backend.Float32, head.Actions())
	g.step = backend.Step{
		Envs: r.envs(t, envs), Control: g.sample.Control, Reward: each("Reward", backend.Float32, 1), Readout: each("Readout", backend.Float32, 1),
		Terminated: each("Terminated", backend.Int32, 1), Truncated: each("Truncated", backend.Int32, 1),
		Next: each("Next", backend.Float32, width), Observation: next,
	}
	r.expectFinite(g.sample.LogProb)
	return g
}

func (g *game) ops() []backend.Op {
	g.loop.Body = []backend.Op{g.normalize, g.forward, g.sample, g.step}
	if !g.normalize.In.Present() {
		g.loop.Body = g.loop.Body[1:]
	}
	return []backend.Op{g.loop}
}

func playCases() []testCase {
	var cases []testCase
	for i, t := range builtin.All() {
		envs := []int{3, 1, 9, 65}[i%4]
		cases = append(cases, testCase{fmt.Sprintf("%s %d", t.ID, envs), func(r *rig) []backend.Op {
			return r.game(t, envs, []int{33, 18}, true).ops()
		}})
	}
	t := builtin.All()[0]
	return append(cases,
		testCase{"one agent of many environments", func(r *rig) []backend.Op {
			r.plan.Seeds = 1
			return r.game(t, 16_384+70, []int{18}, true).ops()
		}},
		testCase{"many agents of one environment", func(r *rig) []backend.Op {
			r.plan.Seeds = 300
			return r.game(t, 1, []int{16, 16}, true).ops()
		}},
		testCase{"wider than its block", func(r *rig) []backend.Op { return r.game(t, 2, []int{130, 7}, true).ops() }},
		testCase{"no hidden layer", func(r *rig) []backend.Op { return r.game(t, 300, nil, true).ops() }},
		testCase{"raw observations", func(r *rig) []backend.Op {
			g := r.game(t, 70, []int{64, 64}, true)
			g.forward.Input, g.normalize = g.normalize.In, backend.Normalize{}
			return g.ops()
		}},
		testCase{"evaluation", func(r *rig) []backend.Op {
			g := r.game(t, 10, []int{64, 64}, false)
			g.sample.Greedy = true
			return g.ops()
		}})
}

func entangledCases() []testCase {
	const envs = 130
	var cases []testCase
	for name, change := range map[string]func(r *rig, g *game){
		"a neighbour's observation": func(_ *rig, g *game) { g.step.Observation.Offset -= g.step.Observation.Bytes() / envs },
		"a reward as the clip":      func(_ *rig, g *game) { g.normalize.Clip = g.step.Reward.Slice(0, 1); g.step.Reward.Step = 0 },
		"other controls":            func(r *rig, g *game) { g.step.Control = r.floats("Control", g.step.Control.Len, below(2)) },
	} {
		cases = append(cases, testCase{name, func(r *rig) []backend.Op {
			g := r.game(builtin.All()[0], envs, []int{9}, true)
			g.step.Reward = r.floats("Reward", envs, cycle(1))
			change(r, g)
			return g.ops()
		}})
	}
	return cases
}

func maskedPlay(r *rig) []backend.Op {
	const envs = 9
	g := r.game(builtin.All()[0], envs, []int{9}, true)
	g.sample.Head.Mask = r.mask(g.sample.Head, envs)
	return g.ops()
}

func wholeForwardCases() []testCase {
	var cases []testCase
	for _, of := range []shape{{1, backend.Tanh, []int{4, 64, 64}}, {70, backend.ReLU, []int{17, 65, 33}}, {17_000, backend.Tanh, []int{2, 5}}} {
		cases = append(cases, testCase{of.String(), func(r *rig) []backend.Op {
			const outputs = 3
			op := backend.Forward{
				Network: r.networks(of, outputs)[0], Input: r.floats("Input", of.rows*of.widths[0], normal(0, 1)),
				Output: r.output("Output", of.rows*outputs),
			}
			r.expectFinite(op.Output)
			sparse := op
			sparse.Output, sparse.Only = r.output("Output where needed", op.Output.Len), r.ints("Only", of.rows, chance(0.01))
			return []backend.Op{op, sparse}
		}})
	}
	return cases
}

func updateCases() []testCase {
	var cases []testCase
	for _, of := range []shape{
		{2, backend.Tanh, []int{3}}, {17, backend.ReLU, []int{7, 37, 34}}, {64, backend.Tanh, []int{4, 64, 64}},
		{33, backend.Tanh, []int{5, 9, 16, 7, 31, 2, 12, 3}},
	} {
		cases = append(cases, testCase{of.String(), func(r *rig) []backend.Op { return update(r, of, false) }})
	}
	return append(cases, testCase{"masked", func(r *rig) []backend.Op { return update(r, shape{33, backend.Tanh, []int{4, 17}}, true) }})
}

// update is an optimizer's loop in which one seed goes on, one passes its limit, and one meets a NaN.
func update(r *rig, of shape, masked bool) []backend.Op {
	loop := neighbours(r, of, masked)[0].(backend.Repeat)
	actor, critic := loop.Body[0].(backend.OldBackward), loop.Body[1].(backend.OldBackward)
	loss, n := actor.Loss.(backend.PolicyLoss), actor.Gradient.Len
	loss.Moments = r.tensor("Moments", backend.Float64, 2)
	actor.Loss = loss
	norm, steps, fault := r.output("Norm", 1), r.doubles("Steps", 1, cycle(0)), r.ints("Fault", 2, cycle(0))
	r.fills = append(r.fills, func(s *seed) {
		s.set(actor.Gradient, exact, make([]float64, n)...) // the gaps between layers count towards the norm
		for i, parameter := range s.values(actor.Network.Parameters) {
			if !finite(parameter) {
				s.put(actor.Network.Parameters, i, 0, exact)
			}
		}
	})
	r.checks = append(r.checks, func(t *testing.T, got *seed) {
		if want := []float64{float64(loop.Times), 0, 0}[got.variant]; got.number(steps) != want {
			t.Errorf("Adam took %v steps, want %v", got.number(steps), want)
		}
	})
	loop.Body = []backend.Op{
		backend.Moments{Values: loss.Advantage, Rows: actor.Rows, Out: loss.Moments},
		actor, critic,
		backend.Accumulate{Values: loss.Stats, Totals: r.doubles("Totals", loss.Stats.Len+1, cycle(0))},
		backend.StopAbove{Value: loss.Stats.Slice(1, 1), Limit: r.setting("Limit", 0, 1e-9, 0)},
		backend.GradientNorm{Gradient: actor.Gradient, Norm: norm},
		backend.CheckFinite{Values: r.setting("Checked", 0, 0, math.NaN()), Code: 3, Fault: fault},
		backend.Accumulate{Values: norm, Totals: r.doubles("Norms", 2, cycle(0))},
		backend.Adam{
			Parameters: actor.Network.Parameters, Gradient: actor.Gradient, Steps: steps, Norm: norm,
			Mean: r.floats("Mean", n, cycle(0)), Square: r.floats("Square", n, cycle(0)),
			LearningRate: r.setting("LearningRate", 1e-3), MaxNorm: r.setting("MaxNorm", 0.5),
		},
	}
	r.expectFinite(actor.Network.Parameters)
	return []backend.Op{loop}
}
