package guard

import (
	"math"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/nn"
)

func TestTheFirstOfAnyLargeRolloutWarmsTheEstimatorWithinItsBudget(t *testing.T) {
	for _, samples := range []int{32 * 82, 32 * 108, 32 * 192, 32 * 333} {
		e := newTestEstimator(samples, nn.Segment{Size: 2})
		if updates := e.epochs * e.minibatches; updates > estimatorUpdates || FirstRounds*updates < WarmUpdates {
			t.Errorf("%d rewards are fitted in %d epochs of %d updates", samples, e.epochs, e.minibatches)
		}
	}
}

// newTestEstimator is for an observation of one number.
func newTestEstimator(samples int, segments ...nn.Segment) *Estimator {
	plan := backend.NewPlan(1)
	floats := func(width int) backend.Tensor { return plan.Matrix(backend.Float32, samples, width) }
	return NewEstimator(plan, Rollout{
		Segments: segments, Observation: floats(1), Next: floats(1), Action: floats(nn.Head{Segments: segments}.Actions()),
		Terminated: plan.Tensor(backend.Int32, samples), Reported: floats(1), Repaired: floats(1),
		Iteration: plan.Tensor(backend.Int32, 1), Alarm: plan.Tensor(backend.Int32, 1),
	}, nn.NewNormalizer)
}

func TestFeaturesDescribeTheTransition(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		e := newTestEstimator(2, nn.Segment{Size: 2}, nn.Segment{Distribution: nn.Gaussian, Size: 2}, nn.Segment{Size: 3})
		read := testbackends.Run(t, b, e.plan, testbackends.Numbers{
			e.rollout.Observation: {1, 2}, e.rollout.Next: {4, -1}, e.rollout.Action: {1, 5, -0.5, 0, 0, -5, 1.5, 2},
			e.low: {0, -3, -1, 0}, e.high: {1, 2, 4, 2},
		}, e.Describe())
		testbackends.Expect(t, "the features", read(e.input), 0,
			1, 3, 0, 1, 2, -0.5, 4, 0.25, 1, 0, 0,
			2, -3, 1, 0, -3, 1.5, 9, 2.25, 0, 0, 1)

		// So many segments share their code.
		var segments []nn.Segment
		action, want := []float64{}, []float64{0, 0}
		for i, size := range []int{2, 3, 3, 2, 1, 2, 3, 2, 2, 4} {
			segments, action, want = append(segments, nn.Segment{Size: size}), append(action, float64(i%size)), append(want, make([]float64, size)...)
			want[len(want)-size+i%size] = 1
		}
		e = newTestEstimator(2, segments...)
		read = testbackends.Run(t, b, e.plan, testbackends.Numbers{e.rollout.Action: slices.Repeat(action, 2)}, e.Describe())
		testbackends.Expect(t, "the features of many segments", read(e.input), 0, slices.Repeat(want, 2)...)
	})
}

func TestOnlyStepsThatContinueAreFittedAndRepaired(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		// The output is 0, and the target (7 - 1) / 2. Cauchy's loss has the slope 2 e / (1 + (e / tolerance)²), here for one sample of two.
		for _, c := range []struct{ tolerance, slope, alarm, repaired float64 }{{0, -3, 0, 7}, {1.5, -0.6, 1, 5}} {
			e := newTestEstimator(2, nn.Segment{Size: 2})
			dial, field := &e.dials.Layout, e.dials.Field
			pass := e.plan.Pass(e.network.Network, e.input, e.order, e.optimizer.Gradient, backend.Objective{Name: "loss", Loss: e.loss})
			read := testbackends.Run(t, b, e.plan, testbackends.Numbers{
				e.order: {0, 1}, e.rollout.Reported: {7, 9}, e.rollout.Terminated: {0, 1}, e.estimate: {2, math.NaN()}, e.rollout.Alarm: {c.alarm},
				field(&dial.Tolerance): {c.tolerance}, field(&dial.ToOutput): {1, 0.5}, field(&dial.ToReward): {-0.5, 2},
			}, backend.Minibatch{Passes: []backend.Pass{pass}}, e.Repair())
			_, bias := nn.Regressor{Network: backend.Network{Layers: e.network.Layers, Parameters: e.optimizer.Gradient}}.LastLayer()
			testbackends.Expect(t, "the slope", read(bias), 1e-6, c.slope)
			testbackends.Expect(t, "the rewards", read(e.rollout.Repaired), 0, c.repaired, 9)
		}
	})
}
