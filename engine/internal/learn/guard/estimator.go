package guard

import (
	"math"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels/random"
	"github.com/rltrain/rltrain/kernels/trace"
	"github.com/rltrain/rltrain/nn"
)

// The estimator is small, because a larger one learns more of the noise. Checkpoints depend on its size.
const (
	estimatorWidth = 32
	// A fit is at most so many updates of so many samples, in at most so many epochs.
	estimatorUpdates, estimatorBatch, estimatorEpochs = 160, 64, 5
	// probeRows is how many of a rollout's steps the host looks at.
	probeRows = 1024

	featureClip, estimatorEpsilon, estimatorMaxNorm = 10, 1e-5, 1
)

// affine is (x - Shift) * Factor.
type affine struct{ Shift, Factor float32 }

// estimatorDials is what the host sets of a seed's estimator.
type estimatorDials struct {
	Adam               nn.AdamDials
	Round              int32
	Tolerance          float32
	ToOutput, ToReward affine
	Weights, Bias      affine // keep the last layer's meaning when the units change
	FeatureClip        float32
}

func newEstimatorDials(old Units, fit Fit, round int32) estimatorDials {
	ratio := float32(old.Scale / fit.Scale)
	return estimatorDials{
		Adam: nn.NewAdamDials(fit.LearningRate, estimatorEpsilon, estimatorMaxNorm), Round: round, Tolerance: float32(fit.Tolerance),
		ToOutput: affine{float32(fit.Shift), float32(1 / fit.Scale)}, ToReward: affine{float32(-fit.Shift / fit.Scale), float32(fit.Scale)},
		Weights: affine{0, ratio}, Bias: affine{float32((fit.Shift - old.Shift) / old.Scale), ratio},
		FeatureClip: featureClip,
	}
}

// probed is the layout of a Sample.
type probed struct{ Reported, Estimate, Continues [probeRows]float32 }

// Rollout is the learner's tensors that an estimator works on. All but the dials have a row for each step.
type Rollout struct {
	Segments                              []nn.Segment // of an action
	Observation, Next, Action, Terminated backend.Tensor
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

	input, estimate, order backend.Tensor // a row for each step; the estimate is in the network's units
	low, high              backend.Tensor // the bounds of an action

	batch, minibatches, epochs int
	predict, fit               backend.Program
	mask                       []int32
}

// NewEstimator adds an estimator and its programs to the plan.
func NewEstimator(plan *backend.Plan, r Rollout, newNormalizer func(plan *backend.Plan, width int, center bool) nn.Normalizer) *Estimator {
	samples, head := r.Reported.Len, nn.Head{Segments: r.Segments}
	width := 2*r.Next.Width() + head.Features()
	floats := func(n int) backend.Tensor { return plan.Tensor(backend.Float32, n) }
	e := &Estimator{
		plan: plan, rollout: r, mask: make([]int32, plan.Seeds),
		network:  nn.NewRegressor(plan, width, []int{estimatorWidth, estimatorWidth}),
		features: newNormalizer(plan, width, true),
		dials:    backend.NewRecord[estimatorDials](plan), probe: backend.NewRecord[probed](plan),
		input: plan.Matrix(backend.Float32, samples, width), estimate: floats(samples), order: plan.Tensor(backend.Int32, samples),
		low: floats(head.Actions()), high: floats(head.Actions()),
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

// Describe gives each step its features: the observation, how the step changed it, and the action. It must come before the
// next observations are normalised where they lie.
func (e *Estimator) Describe() backend.Op {
	return e.plan.Map("features", e.input.Rows(), func(r *backend.Row) {
		features, observation, next := r.Own(e.input), r.Own(e.rollout.Observation), r.Own(e.rollout.Next)
		width, head := next.Len(), nn.Head{Segments: e.rollout.Segments}
		r.Each(width, func(i trace.Value) {
			before, after := observation.Load(i), next.Load(i)
			features.Store(i, before)
			features.Slice(width, width).Store(i, after.Sub(before))
		})
		head.Encode(r.Builder, features.Slice(2*width, head.Features()), r.Own(e.rollout.Action), r.Shared(e.low), r.Shared(e.high))
	})
}

// predictOps estimates the rewards of a rollout that the network has not seen.
func (e *Estimator) predictOps() []backend.Op {
	return slices.Concat(e.features.Track(e.input), []backend.Op{
		e.features.Freeze(), e.features.Apply(e.input, e.input, e.dials.Field(&e.dials.Layout.FeatureClip)),
		backend.Shuffle{Stream: backend.Stream{Purpose: random.EstimatorProbe, Round: e.rollout.Iteration}, Order: e.order},
	}, e.estimateOps())
}

// fitOps fits the network to the rollout's rewards, and estimates them again.
func (e *Estimator) fitOps() []backend.Op {
	epoch, minibatch, dial := e.plan.Counter(), e.plan.Counter(), &e.dials.Layout
	changeUnits := e.plan.Map("change units", 1, func(r *backend.Row) {
		weights, bias := e.network.LastLayer()
		e.convertAll(r, &dial.Weights, r.Own(weights))
		e.convertAll(r, &dial.Bias, r.Own(bias))
	})
	pass := e.plan.Pass(e.network.Network, e.input, e.order.Each(minibatch, e.batch), e.optimizer.Gradient, backend.Objective{Name: "Cauchy loss", Loss: e.loss})
	return append([]backend.Op{changeUnits, backend.Repeat{Counter: epoch, Times: e.epochs, Body: []backend.Op{
		backend.Shuffle{Stream: backend.Stream{Purpose: random.EstimatorOrder, Round: e.dials.Field(&dial.Round)}, Epoch: epoch, Order: e.order},
		backend.Repeat{Counter: minibatch, Times: e.minibatches, Body: []backend.Op{
			backend.Minibatch{Passes: []backend.Pass{pass}}, e.optimizer.Measure(), e.optimizer.Step(&dial.Adam, e.dials.Field),
		}},
	}}}, e.estimateOps()...)
}

// loss is a squared error whose weight falls past the tolerance. That gives it the gradient of Cauchy's loss,
// tolerance² log(1 + (error / tolerance)²), in which outliers count for little. A tolerance of 0 leaves the plain square.
func (e *Estimator) loss(r *backend.Row, output trace.Array, sample trace.Value) (trace.Value, []trace.Value) {
	tolerance := r.Number(e.dials.Field(&e.dials.Layout.Tolerance))
	miss := output.At(0).Sub(e.convert(r, &e.dials.Layout.ToOutput, r.Shared(e.rollout.Reported).Load(sample)))
	z := trace.Select(tolerance.To(trace.Bool), miss.Div(tolerance), trace.Const(0))
	weight := e.continues(r, sample).To(trace.Float32).Div(z.Square().Plus(1))
	return weight.Detached().Mul(miss.Square()), nil
}

// continues is whether a step did not terminate. Only those are fitted and repaired.
func (e *Estimator) continues(r *backend.Row, sample trace.Value) trace.Value {
	return r.Shared(e.rollout.Terminated).Load(sample).To(trace.Bool).Not()
}

// estimateOps applies the network to the whole rollout, and fills the probe from the first rows of the latest order.
func (e *Estimator) estimateOps() []backend.Op {
	rows, probe := e.order.Slice(0, min(e.order.Len, probeRows)), &e.probe.Layout
	return []backend.Op{
		backend.Forward{Network: e.network.Network, Input: e.input, Output: e.estimate},
		e.plan.Map("probe", rows.Len, func(r *backend.Row) {
			sample := r.Own(rows).At(0)
			show := func(into *[probeRows]float32, value trace.Value) {
				r.Own(e.probe.Field(into).Slice(0, rows.Len)).Set(0, value)
			}
			show(&probe.Reported, r.Shared(e.rollout.Reported).Load(sample))
			show(&probe.Estimate, e.convert(r, &e.dials.Layout.ToReward, r.Shared(e.estimate).Load(sample)))
			show(&probe.Continues, e.continues(r, sample).To(trace.Float32))
		}),
	}
}

// Repair puts the estimate in the rewards' place under an alarm, except where an episode terminated.
func (e *Estimator) Repair() backend.Op {
	return e.plan.Map("repair", e.estimate.Len, func(r *backend.Row) {
		replace := r.Number(e.rollout.Alarm).To(trace.Bool).And(e.continues(r, r.Row()))
		estimate := e.convert(r, &e.dials.Layout.ToReward, r.Own(e.estimate).At(0))
		r.Own(e.rollout.Repaired).Set(0, trace.Select(replace, estimate, r.Own(e.rollout.Reported).At(0)))
	})
}

// convert changes a number's units, and never gives an infinity.
func (e *Estimator) convert(r *backend.Row, change *affine, x trace.Value) trace.Value {
	dial := r.Shared(e.dials.Field(change))
	return nn.Scale(x, dial.At(0), dial.At(1), trace.Const(math.MaxFloat32))
}

func (e *Estimator) convertAll(r *backend.Row, change *affine, all trace.Array) {
	r.Repeat(all.Len(), func(i trace.Value) { all.Store(i, e.convert(r, change, all.Load(i))) })
}
