package guard

import (
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/nn"
)

func TestTheFirstOfAnyLargeRolloutWarmsTheEstimatorWithinItsBudget(t *testing.T) {
	for _, samples := range []int{32 * 82, 32 * 108, 32 * 192, 32 * 333} {
		plan := backend.NewPlan(1)
		rows := plan.Tensor(backend.Float32, samples)
		e := NewEstimator(plan, Rollout{Next: rows, Reported: rows, Terminated: plan.Tensor(backend.Int32, samples)}, nn.NewNormalizer)
		if updates := e.epochs * e.minibatches; updates > estimatorUpdates || FirstRounds*updates < WarmUpdates {
			t.Errorf("%d rewards are fitted in %d epochs of %d updates", samples, e.epochs, e.minibatches)
		}
	}
}
