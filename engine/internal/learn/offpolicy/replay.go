package offpolicy

import (
	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/learn/cohort"
	"github.com/rltrain/rltrain/engine/internal/learn/collect"
	"github.com/rltrain/rltrain/kernels/trace"
)

// Batch is the samples of one update, normalised as they are drawn. A sample spans up to n_steps steps.
type Batch struct {
	// Observation, and the one that the sample's last step led to, as the actor takes them.
	Observation, Next backend.Tensor
	// Reward is the discounted sum of the steps'. Discount is the weight of the next value: 0 after a termination.
	Reward, Discount backend.Tensor
	// Target is what the action's value should be, once Bootstrap has set it.
	Target backend.Tensor

	// These are of discrete actions: the first step's, and if the task has masks, the one that goes with Next.
	Action, NextMask backend.Tensor
	// These are a critic's inputs: an observation, and then a continuous action. Taken has the first step's. The other two have
	// the sample's observation and its next one, and a rule writes their actions.
	Taken, Proposed, NextProposed backend.Tensor

	rows    backend.Tensor // their numbers
	actions int
}

func newBatch(r *collect.Rollout, size int) Batch {
	floats := func(width int) backend.Tensor { return r.Plan.Matrix(backend.Float32, size, width) }
	b := Batch{
		Observation: floats(r.Policy.Actor.Inputs()), Next: floats(r.Policy.Actor.Inputs()), Reward: floats(1), Discount: floats(1), Target: floats(1),
		rows: r.Plan.Tensor(backend.Int32, size), actions: r.Action.Width(),
	}
	if width := r.Next.Width() + b.actions; r.Shape.Network.Squashes() {
		b.Taken, b.Proposed, b.NextProposed = floats(width), floats(width), floats(width)
	} else {
		b.Action, b.NextMask = floats(b.actions), floats(r.Shape.Task.Spaces().MaskWidth())
	}
	return b
}

// ActionIn is the action's part of a sample's row in a critic's inputs, or in the gradient by those.
func (b Batch) ActionIn(sample *backend.Row, inputs backend.Tensor) trace.Array {
	return sample.Own(inputs).Slice(inputs.Width()-b.actions, b.actions)
}

// replay is the buffer. A record is one step, with the raw observation and reward, so a step's numbers lie together.
type replay struct {
	cohort.Ring
	rollout      *collect.Rollout
	steps        int            // the most that a sample spans
	cursor, held backend.Tensor // as the dials have them
}

// record is a view of one. Stored runs hold its parts in this order.
type record struct{ observation, action, reward, flags, next, nextMask trace.Array }

// The flags, of which a record holds the sum.
const (
	terminatedFlag = 1
	beginsFlag     = 2 // an episode
)

func newReplay(r *collect.Rollout, s sizes, cursor, held backend.Tensor) replay {
	width := 2*r.Next.Width() + r.Action.Width() + 2 + r.Shape.Task.Spaces().MaskWidth()
	ring := cohort.Ring{Records: r.Plan.Matrix(backend.Float32, s.capacity, width), Size: s.buffer}
	return replay{Ring: ring, rollout: r, steps: s.span, cursor: cursor, held: held}
}

// record counts from the iteration's first, so those of earlier iterations have negative numbers.
func (p replay) record(r *backend.Row, number trace.Value) record {
	row, rows := r.Number(p.cursor).Add(number), trace.Integer(p.Records.Rows())
	row = trace.Select(row.Below(0), row.Add(rows), trace.Select(row.Less(rows), row, row.Sub(rows)))
	whole, at := r.Pick(p.Records, row), 0
	take := func(n int) trace.Array {
		at += n
		return whole.Slice(at-n, n)
	}
	width := p.rollout.Next.Width()
	return record{take(width), take(p.rollout.Action.Width()), take(1), take(1), take(width), take(p.rollout.Shape.Task.Spaces().MaskWidth())}
}

func (rec record) has(flag int) trace.Value {
	return rec.flags.At(0).To(trace.Int32).And(trace.Integer(flag)).To(trace.Bool)
}

// roundSize is how many records a round adds.
func (p replay) roundSize() int { return p.rollout.Shape.RoundSteps * p.rollout.Shape.Envs }

// store adds the round's steps. After a time limit, the next observation is the episode's true last one.
func (p replay) store() backend.Op {
	from := p.rollout
	return from.Plan.Map("store", p.roundSize(), func(r *backend.Row) {
		sample := from.Round(r).Mul(trace.Integer(p.roundSize())).Add(r.Row())
		to := p.record(r, sample)
		to.observation.Copy(r.Pick(from.Observation, sample))
		to.action.Copy(r.Pick(from.Action, sample))
		to.reward.Set(0, from.Report(r, sample, r.Shared(from.Clean).Load(sample)))
		flags := r.Shared(from.Ends.Terminated).Load(sample).Times(terminatedFlag).Add(from.Begins(r, sample).To(trace.Int32).Times(beginsFlag))
		to.flags.Set(0, flags.To(trace.Float32))
		to.next.Copy(r.Pick(from.Next, sample))
		if from.NextMask.Present() {
			to.nextMask.Copy(r.Pick(from.NextMask, sample))
		}
	})
}

// draw fills a row of the batch from one of the latest records, each as likely as any other. Which one does not depend on
// the ring's capacity, so a run that is lengthened goes on as a longer one would have.
func (p replay) draw(r *backend.Row, b Batch, key trace.Key, gamma trace.Value) {
	end := p.rollout.Round(r).Plus(1).Mul(trace.Integer(p.roundSize()))
	count := r.Number(p.held).Add(end).Min(trace.Integer(p.Size))
	// One remainder alone would favour the newest records of a large buffer by some per cent.
	words, one := key.At(r.Row(), trace.Integer(0)), trace.Integer(1)
	age := words[0].ShiftRight(one).Rem(count).Add(words[1].ShiftRight(one).Rem(count)).Rem(count)
	number := end.Sub(age).Plus(-1)

	lastNumber, reward, discount := p.sum(r, number, end, gamma)
	first, last := p.record(r, number), p.record(r, lastNumber)
	r.Own(b.rows).Set(0, r.Row())
	r.Own(b.Reward).Set(0, reward)
	r.Own(b.Discount).Set(0, trace.Select(last.has(terminatedFlag), trace.Const(0), discount))
	p.perceive(r, first.observation, b.Observation, b.Taken, b.Proposed)
	p.perceive(r, last.next, b.Next, b.NextProposed)
	if b.Taken.Present() {
		b.ActionIn(r, b.Taken).Copy(first.action)
		return
	}
	r.Own(b.Action).Copy(first.action)
	r.Own(b.NextMask).Copy(last.nextMask)
}

// sum adds up the rewards of one environment from a record on. It stops after n_steps, with the episode, or at the newest
// record. The discount is that of the steps taken.
func (p replay) sum(r *backend.Row, number, end, gamma trace.Value) (last, reward, discount trace.Value) {
	envs := trace.Integer(p.rollout.Shape.Envs)
	env := number.Add(trace.Integer(p.Size)).Rem(envs)
	rewardOf := func(number trace.Value) trace.Value {
		return p.rollout.ScaleReward(r, env, p.record(r, number).reward.At(0))
	}
	reached, total, weight := r.Var(number), r.Var(rewardOf(number)), r.Var(gamma)
	r.Repeat(p.steps-1, func(trace.Value) {
		next := reached.Get().Add(envs)
		r.Break(end.LessEqual(next).Or(p.record(r, next).has(beginsFlag)))
		reached.Set(next)
		total.Add(weight.Get().Mul(rewardOf(next)))
		weight.Set(weight.Get().Mul(gamma))
	})
	return reached.Get(), total.Get(), weight.Get()
}

// perceive normalises an observation into the actor's input, and into those of any critics.
func (p replay) perceive(r *backend.Row, raw trace.Array, actor backend.Tensor, critics ...backend.Tensor) {
	seen := func(column trace.Value) trace.Value { return p.rollout.Policy.Perceived(r, column, raw.Load(column)) }
	network, filled := p.rollout.Shape.Network, 0
	for _, part := range network.ActorSpans(network.Observations) {
		r.Each(part.Count, func(i trace.Value) {
			r.Own(actor).Slice(filled, part.Count).Store(i, seen(i.Add(trace.Integer(part.First))))
		})
		filled += part.Count
	}
	if critics[0].Present() {
		r.Each(raw.Len(), func(i trace.Value) {
			for _, input := range critics {
				r.Own(input).Store(i, seen(i))
			}
		})
	}
}
