// Package offpolicy is what learners with a replay buffer share: the buffer, the rounds of playing and learning, critics and
// their targets, and the keys that say how much of each there is.
//
// A learner is a [Method], whose [Rule] says how it explores and what an update does. This file is an iteration.
package offpolicy

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/learn/cohort"
	"github.com/rltrain/rltrain/engine/internal/learn/collect"
	"github.com/rltrain/rltrain/kernels/trace"
	"github.com/rltrain/rltrain/nn"
)

// adamEpsilon is PyTorch's, which Stable-Baselines3 keeps for these learners.
const adamEpsilon = 1e-8

// Rule is one way to learn from a replay buffer. D is its own dials.
type Rule[D any] interface {
	// Explore writes the action that an environment takes in training.
	Explore(env *backend.Row, c collect.Choice, action trace.Array)
	// Learn is what follows each round, once learning has started. It has the learner's Updates.
	Learn() []backend.Op
	// Steer sets a seed's dials for an iteration, with any level of exploration that it holds from its regulators.
	Steer(s *cohort.Seed, dials *Dials[D])
}

// Dials is every number that the host sets for a seed. None is baked into a program, so seeds may differ in them all.
type Dials[D any] struct {
	collect.Dials
	Adam       nn.AdamDials
	Gamma, Tau float32
	// RandomSteps is how many of the iteration's steps take random actions, and IdleRounds how many rounds no update follows.
	RandomSteps, IdleRounds int32
	// Cursor is the ring's row for the iteration's first record, and Held how many records there are to draw from by then.
	Cursor, Held int32
	Own          D
}

// Learner is a learn.Learner for agents of one shape.
type Learner[D any] struct {
	*cohort.Cohort
	Plan    *backend.Plan
	Rollout *collect.Rollout
	Model   *nn.QModel
	// Gradient is laid out as the model's parameters. PolicyOptimizer steps those of an actor that has critics.
	Gradient                        backend.Tensor
	PolicyOptimizer, ValueOptimizer nn.Adam
	Batch                           Batch
	// Own is the layout of the rule's dials, for Dial.
	Own *D

	sizes
	method  *Method[D]
	rule    Rule[D]
	dials   *backend.Record[Dials[D]]
	gauges  *backend.Record[gauges]
	replay  replay
	targets backend.Tensor  // laid out as the model's parameters
	update  backend.Counter // within a round
	state   []nn.Part
	program backend.Program
	rates   []float64 // each seed's learning rate in the current iteration
	warned  bool
}

func (m *Method[D]) layOut(s collect.Shape, agents []collect.Agent) *Learner[D] {
	plan := backend.NewPlan(len(agents))
	l := &Learner[D]{
		Plan: plan, Model: nn.NewQModel(plan, s.Network), sizes: s.Own.(sizes), method: m,
		dials: backend.NewRecord[Dials[D]](plan), gauges: backend.NewRecord[gauges](plan), update: plan.Counter(), rates: make([]float64, len(agents)),
	}
	l.Own = &l.dials.Layout.Own
	optimizer := nn.NewAdam(plan, l.Model.Parameters)
	l.Gradient, l.targets = optimizer.Gradient, plan.Tensor(backend.Float32, l.Model.Parameters.Len)
	l.PolicyOptimizer, l.ValueOptimizer = optimizer.Over(plan, l.Model.PolicyOf), optimizer.Over(plan, l.Model.ValuesOf)
	l.state = []nn.Part{ // checkpoints hold these names
		nn.Whole("targets", l.targets), nn.Whole("adam.mean", optimizer.Mean), nn.Whole("adam.square", optimizer.Square),
		nn.Whole("adam.policy_steps", l.PolicyOptimizer.Steps), nn.Whole("adam.value_steps", l.ValueOptimizer.Steps),
	}
	l.Rollout = collect.NewRollout(plan, s, m.networks(l.Model, s, func(env *backend.Row, c collect.Choice, action trace.Array) { l.rule.Explore(env, c, action) }),
		collect.Embed(l.dials, func(d *Dials[D]) *collect.Dials { return &d.Dials }),
		collect.Embed(l.gauges, func(g *gauges) *collect.Gauges { return &g.Gauges }))
	l.replay, l.Batch = newReplay(l.Rollout, l.sizes, l.field(&l.dials.Layout.Cursor), l.field(&l.dials.Layout.Held)), newBatch(l.Rollout, l.batch)
	l.rule = m.NewRule(l)
	l.program = plan.Program(l.iterationOps()...)
	l.Cohort = cohort.New(l, l.Rollout, agents, l.state...)
	l.Ring = l.replay.Ring
	return l
}

// iterationOps is the one program of an iteration, so the host waits for the device only once.
func (l *Learner[D]) iterationOps() []backend.Op {
	r, dial := l.Rollout, &l.dials.Layout
	// The targets start as the networks that the run begins with, wherever those come from.
	opening := l.When(func(seed *backend.Row) trace.Value { return l.Dial(seed, &dial.Iteration).Below(1) },
		backend.Copy{From: l.Model.Parameters, To: l.targets})
	afterRound := append([]backend.Op{l.replay.store()},
		l.When(func(seed *backend.Row) trace.Value { return l.Dial(seed, &dial.IdleRounds).LessEqual(r.Round(seed)) }, l.rule.Learn()...)...)
	return slices.Concat(
		r.InRounds(opening, afterRound),
		[]backend.Op{l.Plan.Map("review", 1, l.review)},
		r.Check(collect.Finite{Values: l.Model.Parameters, Quantity: collect.FaultParameter}),
		r.EpisodeOps(),
		r.RewardOps(r.LogProb), // for the normaliser's statistics; nothing needs these any more
		r.TrackOps())
}

// Train is one iteration.
func (l *Learner[D]) Train(ctx context.Context) error {
	l.warnIfIdle(ctx)
	l.Each(l.setDials)
	if err := l.Collect(ctx, l.program); err != nil {
		return err
	}
	l.Each(l.consult)
	return nil
}

// setDials follows the config, the schedules, and the knobs as the regulators left them.
func (l *Learner[D]) setDials(s *cohort.Seed) {
	c, d, shape, done := l.method.Keys(s.Config), &l.dials.Seeds[s.Slot], &l.Rollout.Shape, s.Steps()
	s.Signals.LearningRate = c.LearningRate * s.Schedule(c.LRSchedule)
	l.rates[s.Slot] = s.Signals.LearningRate * s.Held.RateScale
	d.Adam = nn.NewAdamDials(l.rates[s.Slot], adamEpsilon, math.Inf(1))
	d.Gamma, d.Tau, d.RewardGamma = float32(c.Gamma), float32(c.Tau), float32(cmp.Or(s.Config.Env.RewardGamma, c.Gamma))
	d.Cursor, d.Held = int32(done%int64(l.capacity)), int32(min(done, int64(l.buffer)))
	s.ClipRewards(s.Held.RewardClip)

	// A step is random if fewer than learning_starts came before it, and a round is learnt from if it ends after that many.
	waiting, envs := min(max(c.LearningStarts-done, 0), int64(shape.Samples())), int64(shape.Envs)
	d.RandomSteps, d.IdleRounds = int32((waiting+envs-1)/envs), int32(waiting/envs/int64(shape.RoundSteps))
	if s.Config.InitFrom != "" { // a trained policy gathers better experience
		d.RandomSteps = 0
	}
	if s.Held.Skipped != 0 {
		d.IdleRounds = int32(shape.Rounds())
	}
	obstacle, _ := l.method.Settings.CannotExplore(s.Config)
	s.Lacks.Entropy, s.Lacks.Exploration = true, obstacle != ""
	l.rule.Steer(s, d)
}

// consult tells the regulators how the iteration went, and keeps their answer for the next.
func (l *Learner[D]) consult(s *cohort.Seed) {
	g := &l.gauges.Seeds[s.Slot]
	s.Signals.TDMean, s.Signals.GradNorm = g.Totals[tdError].Mean(), g.Totals[GradNorm].Mean()
	s.Signals.TDVariance = max(g.Totals[tdSquare].Mean()-float64(s.Signals.TDMean*s.Signals.TDMean), 0)
	s.Signals.Entropy = g.Totals[Entropy].Mean()
	s.BeforeUpdate()
	s.Hold()
}

func (l *Learner[D]) warnIfIdle(ctx context.Context) {
	for i := 0; i < len(l.Seeds) && !l.warned; i++ {
		c := l.Seeds[i].Config
		if starts, steps := l.method.Keys(c).LearningStarts, l.method.length(c).Steps; starts >= steps {
			learn.ObserverOf(ctx).Warn(fmt.Sprintf("the run ends after %d steps, and so learns nothing: %s.learning_starts is %d", steps, l.method.Name, starts))
			break
		}
	}
	l.warned = true
}

// Keep has a rule's own tensor outlive an iteration. Checkpoints hold it under the name.
func (l *Learner[D]) Keep(name string, t backend.Tensor) backend.Tensor {
	l.state = append(l.state, nn.Whole(name, t))
	return t
}

// Dial is the value of a field of the dials' layout, such as one of Own.
func (l *Learner[D]) Dial(r *backend.Row, field any) trace.Value { return r.Number(l.field(field)) }

func (l *Learner[D]) field(pointer any) backend.Tensor { return l.dials.Field(pointer) }

// Random is whether a step comes before learning starts, and so takes any action.
func (l *Learner[D]) Random(env *backend.Row, c collect.Choice) trace.Value {
	return c.Step.Less(l.Dial(env, &l.dials.Layout.RandomSteps))
}

// OrRandom is column i of a continuous action, or in a Random step a uniform draw. That follows the row's draws for the
// action's own columns.
func (l *Learner[D]) OrRandom(env *backend.Row, c collect.Choice, i, action trace.Value) trace.Value {
	uniform := c.Key.Uniform(c.Position, i.Add(trace.Integer(l.Rollout.Action.Width())))
	return trace.Select(l.Random(env, c), uniform.Times(2).Plus(-1), action)
}

// When runs operations for the seeds of which a condition holds.
func (l *Learner[D]) When(holds func(seed *backend.Row) trace.Value, ops ...backend.Op) []backend.Op {
	flag := l.Plan.Tensor(backend.Int32, 1)
	return []backend.Op{
		l.Plan.Map("when", 1, func(seed *backend.Row) { seed.Own(flag).Set(0, holds(seed).To(trace.Int32)) }),
		backend.When{Flag: flag, Body: ops},
	}
}
