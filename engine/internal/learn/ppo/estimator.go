package ppo

import (
	"math"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/learn/guard"
	"github.com/rltrain/rltrain/kernels/random"
	"github.com/rltrain/rltrain/nn"
)

// The estimator is small, because a larger one learns more of the noise. Checkpoints depend on its size.
const (
	estimatorWidth = 32
	// A fit is at most so many updates of so many samples, in at most so many epochs.
	estimatorUpdates, estimatorBatch, estimatorEpochs = 160, 64, 5
	// probeRows is how many of a rollout's steps the host looks at.
	probeRows = 1024
)

// affine is the layout of backend.Normalize's Scaling for one column: (x - Shift) * Factor.
type affine struct{ Shift, Factor float32 }

// estimatorDials is what the host sets of a seed's estimator.
type estimatorDials struct {
	Round                   int32
	LearningRate, Tolerance float32
	ToOutput, ToReward      affine
	Weights, Bias           affine // keep the last layer's meaning when the units change

	// Operations take even constants from tensors.
	Zero, One, FeatureClip, Unbounded float32
	Pessimistic                       int32
}

func newEstimatorDials(old guard.Units, fit guard.Fit, round int32) estimatorDials {
	ratio := float32(old.Scale / fit.Scale)
	return estimatorDials{
		Round: round, LearningRate: float32(fit.LearningRate), Tolerance: float32(fit.Tolerance),
		ToOutput: affine{float32(fit.Shift), float32(1 / fit.Scale)}, ToReward: affine{float32(-fit.Shift / fit.Scale), float32(fit.Scale)},
		Weights: affine{0, ratio}, Bias: affine{float32((fit.Shift - old.Shift) / old.Scale), ratio},
		One: 1, FeatureClip: 10, Unbounded: math.MaxFloat32,
	}
}

// probed is the layout of a guard.Sample.
type probed struct{ Reported, Estimate, Continues [probeRows]float32 }

// estimator is the network with which a guard predicts each step's reward from its transition. It has random streams of
// its own, and writes nothing of PPO's but the repaired rewards.
type estimator struct {
	network   nn.Regressor
	optimizer nn.Adam
	features  nn.Normalizer
	dials     *backend.Record[estimatorDials]
	probe     *backend.Record[probed]

	input, continues, target, estimate, order backend.Tensor // [samples]
	loss, norm                                backend.Tensor

	batch, minibatches, epochs int
	predict, fit               backend.Program
}

func (t *tensors) newEstimator() *estimator {
	samples, width := t.order.Len, backend.TransitionFeatures(t.shape.network.Observations, t.shape.network.Segments)
	e := &estimator{
		network:  nn.NewRegressor(t.plan, width, []int{estimatorWidth, estimatorWidth}),
		features: t.shape.newNormalizer(t.plan, width, true),
		dials:    backend.NewRecord[estimatorDials](t.plan), probe: backend.NewRecord[probed](t.plan),
		input: t.floats(samples * width), continues: t.floats(samples), target: t.floats(samples), estimate: t.floats(samples),
		order: t.plan.Tensor(backend.Int32, samples), loss: t.floats(1), norm: t.floats(1),
		batch: min(samples, estimatorBatch),
	}
	e.optimizer = nn.NewAdam(t.plan, e.network.Parameters)
	e.minibatches = min(samples/e.batch, estimatorUpdates)
	e.epochs = min(estimatorUpdates/e.minibatches, estimatorEpochs)
	if e.epochs < estimatorEpochs && guard.FirstRounds*e.epochs*e.minibatches < guard.WarmUpdates {
		// Whole epochs would leave a large first rollout unjudged, so there are more and shorter ones.
		e.epochs++
		e.minibatches = estimatorUpdates / e.epochs
	}
	return e
}

// state has the names that checkpoints hold.
func (e *estimator) state() []nn.Part {
	return []nn.Part{
		whole("estimator.parameters", e.network.Parameters), whole("estimator.features", e.features.Stats),
		whole("estimator.adam.mean", e.optimizer.Mean), whole("estimator.adam.square", e.optimizer.Square),
		whole("estimator.adam.steps", e.optimizer.Steps),
	}
}

// transitionOps must come before the next observations are normalised where they lie.
func (t *tensors) transitionOps() []backend.Op {
	e := t.estimator
	if e == nil {
		return nil
	}
	return []backend.Op{backend.Transitions{
		Segments: t.policy.Head.Segments, Observation: t.observation.Slice(0, t.next.Len), Next: t.next,
		Action: t.action, Low: t.policy.low, High: t.policy.high, Terminated: t.rollout.Terminated,
		Features: e.input, Continues: e.continues,
	}}
}

// predictOps estimates the rewards of a rollout that the network has not seen.
func (t *tensors) predictOps() []backend.Op {
	e := t.estimator
	return append([]backend.Op{
		e.features.Track(e.input), e.features.Freeze(), e.features.Apply(e.input, e.input, e.dials.Field(&e.dials.Layout.FeatureClip)),
		backend.Shuffle{Stream: t.stream(random.EstimatorProbe), Order: e.order},
	}, t.estimateOps()...)
}

// fitOps fits the network to the rollout's rewards, and estimates them again.
func (t *tensors) fitOps() []backend.Op {
	e, epoch, minibatch := t.estimator, t.plan.Counter(), t.plan.Counter()
	dial, field := &e.dials.Layout, e.dials.Field
	weights, bias := e.network.LastLayer()
	update := []backend.Op{
		backend.Backward{
			Network: e.network.Network, Input: e.input, Rows: e.order.Each(minibatch, e.batch), Gradient: e.optimizer.Gradient,
			Loss: backend.ValueLoss{
				Target: e.target, OldValue: e.target, Weight: e.continues, Tolerance: field(&dial.Tolerance),
				ClipRange: field(&dial.Zero), Coefficient: field(&dial.One), Pessimistic: field(&dial.Pessimistic), Loss: e.loss,
			},
		},
		backend.GradientNorm{Gradient: e.optimizer.Gradient, Norm: e.norm},
		e.optimizer.Step(field(&dial.LearningRate), e.norm, field(&dial.One)),
	}
	return append([]backend.Op{
		e.convert(&dial.Weights, weights, weights), e.convert(&dial.Bias, bias, bias), e.convert(&dial.ToOutput, t.reported, e.target),
		backend.Repeat{Counter: epoch, Times: e.epochs, Body: []backend.Op{
			backend.Shuffle{Stream: backend.Stream{Purpose: random.EstimatorOrder, Round: field(&dial.Round)}, Epoch: epoch, Order: e.order},
			backend.Repeat{Counter: minibatch, Times: e.minibatches, Body: update},
		}},
	}, t.estimateOps()...)
}

// estimateOps applies the network to the whole rollout, and fills the probe from the first rows of the latest order.
func (t *tensors) estimateOps() []backend.Op {
	e := t.estimator
	rows, probe := e.order.Slice(0, min(e.order.Len, probeRows)), &e.probe.Layout
	pick := func(values backend.Tensor, into *[probeRows]float32) backend.Op {
		return backend.Gather{Values: values, Rows: rows, Out: e.probe.Field(into).Slice(0, rows.Len)}
	}
	return []backend.Op{
		backend.Forward{Network: e.network.Network, Input: e.input, Output: e.estimate},
		e.convert(&e.dials.Layout.ToReward, e.estimate, e.estimate),
		pick(t.reported, &probe.Reported), pick(e.estimate, &probe.Estimate), pick(e.continues, &probe.Continues),
	}
}

// repairOps puts the estimate in the rewards' place under an alarm, except where an episode terminated.
func (t *tensors) repairOps() []backend.Op {
	e := t.estimator
	if e == nil {
		return nil
	}
	return []backend.Op{backend.Replace{
		Values: t.reported, With: e.estimate, If: t.dial(&t.dials.Layout.Alarm), Only: e.continues, Out: t.repaired,
	}}
}

func (e *estimator) convert(change *affine, in, out backend.Tensor) backend.Op {
	return backend.Normalize{Scaling: e.dials.Field(change), Clip: e.dials.Field(&e.dials.Layout.Unbounded), In: in, Out: out}
}
