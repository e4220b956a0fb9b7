package ppo

import (
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels/random"
)

// programs is everything that the device is asked to do.
type programs struct {
	reset, rollout, advantages, update, finish backend.Program
	save, restore, keepBest                    backend.Program
}

func (t *tensors) compile() programs {
	return programs{
		reset:      t.plan.Program(t.resetOps()...),
		rollout:    t.plan.Program(t.rolloutOps()...),
		advantages: t.plan.Program(t.advantageOps()...),
		update:     t.plan.Program(t.updateOps()...),
		finish:     t.plan.Program(t.finishOps()...),
		save:       t.plan.Program(copies(t.state, t.backup)...),
		restore:    t.plan.Program(copies(t.backup, t.state)...),
		keepBest:   t.plan.Program(copies(t.policy.state(), t.best)...),
	}
}

// resetOps begins new episodes. The host does that for a user's own environments.
func (t *tensors) resetOps() []backend.Op {
	if t.shape.task.Hosted != nil {
		return []backend.Op{backend.Clear{Tensor: t.openEpisodes}, backend.Clear{Tensor: t.openReturns}}
	}
	return []backend.Op{backend.Reset{Envs: t.envs, Observation: t.latestObservation()}}
}

// playOps plays n_steps in every environment. The host has done that for a user's own.
func (t *tensors) playOps() []backend.Op {
	if t.shape.task.Hosted != nil {
		return t.policy.perceive(t.observation.Slice(0, t.next.Len), t.input.Slice(0, t.next.Len))
	}
	envs, width, columns := t.shape.envs, t.policy.Actor.Inputs(), t.policy.Head.Actions()
	step := t.plan.Counter()
	observation, input := t.observation.Each(step, envs*width), t.input.Each(step, envs*width)
	output, control := t.floats(envs*t.policy.Head.Outputs()), t.floats(envs*columns)

	var shortest backend.Tensor
	if t.shortest.Present() {
		shortest = t.shortest.Each(step, envs)
	}

	play := append(t.policy.perceive(observation, input), backend.Forward{Network: t.policy.Actor, Input: input, Output: output})
	play = append(play, t.policy.sample(t.plan, backend.Sample{
		Head: t.policy.Head, Output: output, Stream: t.stream(random.Actions), Step: step,
		Low: t.policy.low, High: t.policy.high,
		Action: t.action.Each(step, envs*columns), LogProb: t.logProb.Each(step, envs), Control: control,
	})...)
	play = append(play, backend.Step{
		Envs: t.envs, Control: control, Reward: t.clean.Each(step, envs), Readout: shortest,
		Terminated: t.rollout.Terminated.Each(step, envs), Truncated: t.rollout.Truncated.Each(step, envs),
		Next:        t.next.Each(step, envs*width),
		Observation: t.observation.Slice(envs*width, t.next.Len).Each(step, envs*width),
	})
	return []backend.Op{
		backend.Copy{From: t.latestObservation(), To: t.observation.Slice(0, envs*width)},
		backend.Repeat{Counter: step, Times: t.shape.steps, Body: play},
		t.check(t.next, faultObservation),
		t.check(t.clean, faultReward),
		t.check(t.logProb, faultLogProb),
	}
}

// rolloutOps plays, and then lets the critic value all that was seen at once.
func (t *tensors) rolloutOps() []backend.Op {
	envs, width := t.shape.envs, t.policy.Actor.Inputs()
	dial := &t.dials.Layout
	return slices.Concat(
		[]backend.Op{backend.Clear{Tensor: t.gauges.Tensor}, t.policy.observations.Freeze()},
		t.playOps(),
		when(t.shape.corrupt, backend.Corrupt{
			Envs: envs, Stream: t.stream(random.Corruption), Settings: t.dial(&dial.Corruption),
			Clean: t.clean, Reported: t.reported,
		}),
		t.transitionOps(),
		t.policy.perceive(t.latestObservation(), t.input.Slice(t.next.Len, envs*width)),
		t.policy.perceive(t.next, t.next),
		t.episodeOps(),
		[]backend.Op{
			backend.Forward{Network: t.policy.Critic, Input: t.input, Output: t.value},
			backend.Forward{Network: t.policy.Critic, Input: t.next, Output: t.finalValue, Only: t.rollout.Truncated},
		})
}

// episodeOps adds up the rewards by episode. The logged means of a user's own environments are the host's tally.
func (t *tensors) episodeOps() []backend.Op {
	stats := &t.gauges.Layout.Episodes
	episodes := backend.Episodes{
		Rollout: t.rollout, Clean: t.clean, Reported: t.reported, Shortest: t.shortest,
		Running: t.openEpisodes, Recent: t.recentEpisodes, Stats: t.gauge(stats), Returns: t.returns.Field(&t.returns.Layout),
	}
	if t.shape.task.Hosted == nil {
		return []backend.Op{episodes}
	}
	episodes.Recent = t.plan.Tensor(backend.Float64, t.recentEpisodes.Len)
	return []backend.Op{
		episodes,
		backend.Copy{From: t.recentMeans.Slice(0, 1), To: t.gauge(&stats.Return)},
		backend.Copy{From: t.recentMeans.Slice(1, 1), To: t.gauge(&stats.Length)},
	}
}

// advantageOps repairs and scales the rewards, and estimates the advantages.
func (t *tensors) advantageOps() []backend.Op {
	dial, gauge := &t.dials.Layout, &t.gauges.Layout
	return slices.Concat(
		t.repairOps(),
		t.rewardOps(),
		[]backend.Op{
			backend.Advantages{
				Rollout: t.rollout, Gamma: t.dial(&dial.Gamma), Lambda: t.dial(&dial.Lambda),
				Reward: t.reward, Value: t.value, FinalValue: t.finalValue,
				Delta: t.delta, Advantage: t.advantage, Target: t.target,
			},
			t.check(t.delta, faultTDError),
			backend.Moments{Values: t.delta, Out: t.gauge(&gauge.Delta)},
			backend.Moments{Values: t.advantage, Out: t.gauge(&gauge.Advantage)},
			backend.Moments{Values: t.target, Out: t.gauge(&gauge.Target)},
		},
		when(t.shape.weighted, backend.VarianceWeights{Delta: t.delta, Moments: t.gauge(&gauge.Delta), Weight: t.weight}))
}

// updateOps goes through the rollout n_epochs times, in a new order each time.
func (t *tensors) updateOps() []backend.Op {
	epoch, minibatch := t.plan.Counter(), t.plan.Counter()
	samples, size := t.order.Len, t.shape.batch
	whole, rest := samples/size, samples%size
	if rest == 1 { // one sample has no deviation to normalise by, so it joins the minibatch before it
		whole, rest = whole-1, size+1
	}

	body := []backend.Op{
		backend.Shuffle{Stream: t.stream(random.Order), Epoch: epoch, Order: t.order},
		backend.Clear{Tensor: t.gauge(&t.gauges.Layout.EpochKL)},
	}
	if whole > 0 {
		body = append(body, backend.Repeat{Counter: minibatch, Times: whole, Body: t.minibatchOps(t.order.Each(minibatch, size))})
	}
	if rest > 0 {
		body = append(body, t.minibatchOps(t.order.Slice(samples-rest, rest))...)
	}
	return []backend.Op{backend.Repeat{Counter: epoch, Times: t.shape.epochs, Body: body}}
}

// minibatchOps is one step of the optimizer.
func (t *tensors) minibatchOps(rows backend.Tensor) []backend.Op {
	dial, gauge := &t.dials.Layout, &t.gauges.Layout
	samples := t.order.Len
	input, gradient := t.input.Slice(0, t.next.Len), t.optimizer.Gradient
	kl, norm := t.gauge(&gauge.Minibatch.Policy.KL), t.gauge(&gauge.Norm)
	head := t.policy.Head
	head.Mask = t.actionMask

	var moments backend.Tensor
	if t.shape.normalizeAdvantage {
		moments = t.gauge(&gauge.MinibatchAdvantage)
	}
	return append(when(moments.Present(), backend.Moments{Values: t.advantage, Rows: rows, Out: moments}),
		backend.Backward{Network: t.policy.Actor, Input: input, Rows: rows, Gradient: gradient, Loss: backend.PolicyLoss{
			Head: head, Action: t.action, OldLogProb: t.logProb,
			Advantage: t.advantage, Moments: moments, Weight: t.weight,
			ClipRange: t.dial(&dial.ClipRange), EntropyWeight: t.dial(&dial.EntropyWeight),
			LogStdGradient: t.policy.LogStdOf(gradient), Stats: t.gauge(&gauge.Minibatch.Policy),
		}},
		backend.Backward{Network: t.policy.Critic, Input: input, Rows: rows, Gradient: gradient, Loss: backend.ValueLoss{
			Target: t.target, OldValue: t.value.Slice(0, samples), Weight: t.weight,
			ClipRange: t.dial(&dial.ValueClipRange), Coefficient: t.dial(&dial.ValueWeight),
			Pessimistic: t.dial(&dial.PessimisticValue), Loss: t.gauge(&gauge.Minibatch.ValueLoss),
		}},
		backend.Accumulate{Values: t.gauge(&gauge.Minibatch), Totals: t.gauge(&gauge.Totals)},
		backend.Accumulate{Values: kl, Totals: t.gauge(&gauge.EpochKL)},
		t.check(t.gauge(&gauge.Minibatch), faultLoss),
		backend.StopAbove{Value: kl, Limit: t.dial(&dial.KLLimit)},
		backend.GradientNorm{Gradient: gradient, Norm: norm},
		t.check(norm, faultGradient),
		backend.Accumulate{Values: norm, Totals: t.gauge(&gauge.GradNorm)},
		t.optimizer.Step(t.dial(&dial.LearningRate), norm, t.dial(&dial.MaxGradNorm)))
}

// finishOps is a program of its own because target_kl and regulators may cut the update short or skip it.
func (t *tensors) finishOps() []backend.Op {
	return append([]backend.Op{t.check(t.policy.Parameters, faultParameter)},
		when(t.shape.normalizeObs, t.policy.observations.Track(t.observation.Slice(0, t.next.Len)))...)
}

func (t *tensors) check(values backend.Tensor, quantity int32) backend.Op {
	return backend.CheckFinite{Values: values, Code: quantity, Fault: t.gauge(&t.gauges.Layout.Fault)}
}

func (t *tensors) stream(purpose random.Purpose) backend.Stream {
	return backend.Stream{Purpose: purpose, Round: t.dial(&t.dials.Layout.Iteration)}
}

func when(wanted bool, ops ...backend.Op) []backend.Op {
	if !wanted {
		return nil
	}
	return ops
}
