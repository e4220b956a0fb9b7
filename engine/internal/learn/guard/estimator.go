package guard

import (
	"math"

	"github.com/rltrain/rltrain/backend"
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

func newEstimatorDials(old Units, fit Fit, round int32) estimatorDials {
	ratio := float32(old.Scale / fit.Scale)
	return estimatorDials{
		Round: round, LearningRate: float32(fit.LearningRate), Tolerance: float32(fit.Tolerance),
		ToOutput: affine{float32(fit.Shift), float32(1 / fit.Scale)}, ToReward: affine{float32(-fit.Shift / fit.Scale), float32(fit.Scale)},
		Weights: affine{0, ratio}, Bias: affine{float32((fit.Shift - old.Shift) / old.Scale), ratio},
		One: 1, FeatureClip: 10, Unbounded: math.MaxFloat32,
	}
}

// probed is the layout of a Sample.
type probed struct{ Reported, Estimate, Continues [probeRows]float32 }

// Rollout is the learner's tensors that an estimator works on. All but the bounds and the dials have a row for each step.
type Rollout struct {
	Segments                              []backend.Segment // of an action
	Observation, Next, Action, Terminated backend.Tensor
	Low, High                             backend.Tensor // the bounds of an action
	Reported, Repaired                    backend.Tensor // the rewards before and after
	Iteration, Alarm                      backend.Tensor // dials
}

// Estimator is the network with which a guard predicts each step's reward from its transition. It has random streams of
// its own, and writes nothing of the learner's but the repaired rewards.
type Estimator struct {
	plan      *backend.Plan
	rollout   Rollout
	network   nn.Regressor
	optimizer nn.Adam
	features  nn.Normalizer
	dials     *backend.Record[estimatorDials]
	probe     *backend.Record[probed]

	input, continues, target, estimate, order backend.Tensor // [samples]
	loss, norm                                backend.Tensor

	batch, minibatches, epochs int
	predict, fit               backend.Program
	mask                       []int32
}

// NewEstimator adds an estimator and its programs to the plan.
func NewEstimator(plan *backend.Plan, r Rollout, newNormalizer func(plan *backend.Plan, width int, center bool) nn.Normalizer) *Estimator {
	samples := r.Reported.Len
	width := backend.TransitionFeatures(r.Next.Len/samples, r.Segments)
	floats := func(n int) backend.Tensor { return plan.Tensor(backend.Float32, n) }
	e := &Estimator{
		plan: plan, rollout: r, mask: make([]int32, plan.Seeds),
		network:  nn.NewRegressor(plan, width, []int{estimatorWidth, estimatorWidth}),
		features: newNormalizer(plan, width, true),
		dials:    backend.NewRecord[estimatorDials](plan), probe: backend.NewRecord[probed](plan),
		input: floats(samples * width), continues: floats(samples), target: floats(samples), estimate: floats(samples),
		order: plan.Tensor(backend.Int32, samples), loss: floats(1), norm: floats(1),
		batch: min(samples, estimatorBatch),
	}
	e.optimizer = nn.NewAdam(plan, e.network.Parameters)
	e.minibatches = min(samples/e.batch, estimatorUpdates)
	e.epochs = min(estimatorUpdates/e.minibatches, estimatorEpochs)
	if e.epochs < estimatorEpochs && FirstRounds*e.epochs*e.minibatches < WarmUpdates {
		// Whole epochs would leave a large first rollout unjudged, so there are more and shorter ones.
		e.epochs++
		e.minibatches = estimatorUpdates / e.epochs
	}
	e.predict, e.fit = plan.Program(e.predictOps()...), plan.Program(e.fitOps()...)
	return e
}

// State has the names that checkpoints hold.
func (e *Estimator) State() []nn.Part {
	return []nn.Part{
		nn.Whole("estimator.parameters", e.network.Parameters), nn.Whole("estimator.features", e.features.Stats),
		nn.Whole("estimator.adam.mean", e.optimizer.Mean), nn.Whole("estimator.adam.square", e.optimizer.Square),
		nn.Whole("estimator.adam.steps", e.optimizer.Steps),
	}
}

// TransitionOps must come before the next observations are normalised where they lie.
func (e *Estimator) TransitionOps() []backend.Op {
	r := e.rollout
	return []backend.Op{backend.Transitions{
		Segments: r.Segments, Observation: r.Observation, Next: r.Next, Action: r.Action, Low: r.Low, High: r.High, Terminated: r.Terminated,
		Features: e.input, Continues: e.continues,
	}}
}

// predictOps estimates the rewards of a rollout that the network has not seen.
func (e *Estimator) predictOps() []backend.Op {
	return append([]backend.Op{
		e.features.Track(e.input), e.features.Freeze(), e.features.Apply(e.input, e.input, e.dials.Field(&e.dials.Layout.FeatureClip)),
		backend.Shuffle{Stream: backend.Stream{Purpose: random.EstimatorProbe, Round: e.rollout.Iteration}, Order: e.order},
	}, e.estimateOps()...)
}

// fitOps fits the network to the rollout's rewards, and estimates them again.
func (e *Estimator) fitOps() []backend.Op {
	epoch, minibatch := e.plan.Counter(), e.plan.Counter()
	dial, field := &e.dials.Layout, e.dials.Field
	weights, bias := e.network.LastLayer()
	update := []backend.Op{
		backend.OldBackward{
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
		e.convert(&dial.Weights, weights, weights), e.convert(&dial.Bias, bias, bias), e.convert(&dial.ToOutput, e.rollout.Reported, e.target),
		backend.Repeat{Counter: epoch, Times: e.epochs, Body: []backend.Op{
			backend.Shuffle{Stream: backend.Stream{Purpose: random.EstimatorOrder, Round: field(&dial.Round)}, Epoch: epoch, Order: e.order},
			backend.Repeat{Counter: minibatch, Times: e.minibatches, Body: update},
		}},
	}, e.estimateOps()...)
}

// estimateOps applies the network to the whole rollout, and fills the probe from the first rows of the latest order.
func (e *Estimator) estimateOps() []backend.Op {
	rows, probe := e.order.Slice(0, min(e.order.Len, probeRows)), &e.probe.Layout
	pick := func(values backend.Tensor, into *[probeRows]float32) backend.Op {
		return backend.Gather{Values: values, Rows: rows, Out: e.probe.Field(into).Slice(0, rows.Len)}
	}
	return []backend.Op{
		backend.Forward{Network: e.network.Network, Input: e.input, Output: e.estimate},
		e.convert(&e.dials.Layout.ToReward, e.estimate, e.estimate),
		pick(e.rollout.Reported, &probe.Reported), pick(e.estimate, &probe.Estimate), pick(e.continues, &probe.Continues),
	}
}

// RepairOps puts the estimate in the rewards' place under an alarm, except where an episode terminated.
func (e *Estimator) RepairOps() []backend.Op {
	return []backend.Op{backend.Replace{
		Values: e.rollout.Reported, With: e.estimate, If: e.rollout.Alarm, Only: e.continues, Out: e.rollout.Repaired,
	}}
}

func (e *Estimator) convert(change *affine, in, out backend.Tensor) backend.Op {
	return backend.Normalize{Scaling: e.dials.Field(change), Clip: e.dials.Field(&e.dials.Layout.Unbounded), In: in, Out: out}
}
