package offpolicy

import (
	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels/random"
	"github.com/rltrain/rltrain/kernels/trace"
	"github.com/rltrain/rltrain/nn"
)

// These are the pieces that a Rule makes its update of.

// Updates is a round's gradient_steps. Each draws a new Batch, and then runs the stages.
func (l *Learner[D]) Updates(stages ...[]backend.Op) backend.Op {
	body := []backend.Op{l.Plan.Map("draw", l.batch, func(r *backend.Row) {
		l.replay.draw(r, l.Batch, l.key(r, random.Replays), l.Dial(r, &l.dials.Layout.Gamma))
	})}
	for _, stage := range stages {
		body = append(body, stage...)
	}
	return backend.Repeat{Counter: l.update, Times: l.updates, Body: body}
}

// Update is the number of the current one within its round.
func (l *Learner[D]) Update(r *backend.Row) trace.Value { return r.Turn(l.update) }

// key is the current update's, for a purpose.
func (l *Learner[D]) key(r *backend.Row, purpose random.Purpose) trace.Key {
	return r.Stream(l.Rollout.Stream(purpose)).At(l.Rollout.Round(r), l.Update(r))
}

// Noise gives a sample's standard normal numbers in the current update, by their columns.
func (l *Learner[D]) Noise(sample *backend.Row) func(column trace.Value) trace.Value {
	key := l.key(sample, random.UpdateNoise)
	return func(column trace.Value) trace.Value { return key.Normal(sample.Row(), column) }
}

// PerSample adds a tensor with a row for each sample of a batch.
func (l *Learner[D]) PerSample(width int) backend.Tensor {
	return l.Plan.Matrix(backend.Float32, l.batch, width)
}

// EachSample traces what happens to a sample of the batch.
func (l *Learner[D]) EachSample(name string, describe func(sample *backend.Row)) backend.Op {
	return l.Plan.Map(name, l.batch, describe)
}

// Forward takes a batch's inputs through a network.
func (l *Learner[D]) Forward(network backend.Network, input backend.Tensor) backend.Forward {
	return backend.Forward{Network: network, Input: input, Output: l.PerSample(network.Outputs())}
}

// Differentiable is Forward for a pass that a Backward follows.
func (l *Learner[D]) Differentiable(network backend.Network, input backend.Tensor) backend.Forward {
	forward := l.Forward(network, input)
	forward.Kept = l.Plan.Tensor(backend.Float32, network.Kept(l.batch))
	return forward
}

// Target is a network's slow copy.
func (l *Learner[D]) Target(network backend.Network) backend.Network {
	network.Parameters = l.targets
	return network
}

// Follow moves a part of the targets towards the networks, by Polyak averaging.
func (l *Learner[D]) Follow(partOf func(backend.Tensor) backend.Tensor, tau func(*backend.Row) trace.Value) backend.Op {
	online, target := partOf(l.Model.Parameters), partOf(l.targets)
	return l.Plan.Map("polyak", target.Len, func(r *backend.Row) {
		rate := tau(r)
		r.Own(target).Set(0, r.Own(target).At(0).Mul(trace.Const(1).Sub(rate)).Add(r.Own(online).At(0).Mul(rate)))
	})
}

// Tau is the key of that name.
func (l *Learner[D]) Tau(r *backend.Row) trace.Value { return l.Dial(r, &l.dials.Layout.Tau) }

// Step moves an optimizer's parameters along its gradient.
func (l *Learner[D]) Step(optimizer nn.Adam) backend.Op {
	return optimizer.Step(&l.dials.Layout.Adam, l.field)
}

// Bootstrap sets each sample's Batch.Target from the value of what follows it.
func (l *Learner[D]) Bootstrap(next func(sample *backend.Row) trace.Value) backend.Op {
	return l.EachSample("target", func(r *backend.Row) {
		r.Own(l.Batch.Target).Set(0, r.Own(l.Batch.Reward).At(0).Add(r.Own(l.Batch.Discount).At(0).Mul(next(r))))
	})
}

// Regression is the loss that brings networks' values of the actions taken towards Batch.Target.
type Regression struct {
	Networks []backend.Network
	Input    backend.Tensor
	// Value picks that of a sample's action from a network's output. If it is nil there is only one.
	Value func(r *backend.Row, output trace.Array) trace.Value
	// Penalty is the loss for a TD error.
	Penalty func(miss trace.Value) trace.Value
}

// Fit is a step of ValueOptimizer on the sum of the networks' mean penalties.
func (l *Learner[D]) Fit(task Regression) []backend.Op {
	var minibatch backend.Minibatch
	for _, network := range task.Networks {
		minibatch.Passes = append(minibatch.Passes, l.Plan.Pass(network, task.Input, l.Batch.rows, l.Gradient, backend.Objective{
			Name: "value loss", Figures: l.Plan.Tensor(backend.Float32, 4),
			Loss: func(r *backend.Row, output trace.Array, _ trace.Value) (trace.Value, []trace.Value) {
				value := output.At(0)
				if task.Value != nil {
					value = task.Value(r, output)
				}
				miss := r.Own(l.Batch.Target).At(0).Sub(value)
				loss := task.Penalty(miss)
				return loss, []trace.Value{loss, value, miss, miss.Square()}
			},
		}))
	}
	log := l.Plan.Map("log values", 1, func(seed *backend.Row) {
		loss, first := trace.Const(0), seed.Own(minibatch.Passes[0].Means)
		for _, pass := range minibatch.Passes {
			loss = loss.Add(seed.Own(pass.Means).At(0))
		}
		l.Log(seed, ValueLoss, loss)
		l.Log(seed, Value, first.At(1))
		l.Log(seed, tdError, first.At(2))
		l.Log(seed, tdSquare, first.At(3))
		l.Log(seed, GradNorm, seed.Number(l.ValueOptimizer.Norm))
	})
	return []backend.Op{minibatch, l.ValueOptimizer.Measure(), log, l.Step(l.ValueOptimizer)}
}
