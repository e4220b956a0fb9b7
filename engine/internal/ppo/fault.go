package ppo

import "fmt"

// fault is the first number of a seed that was not finite, laid out as backend.CheckFinite writes it.
type fault struct{ Quantity, Index int32 }

// The quantities. Checkpoints hold the values: only append.
const (
	faultNone int32 = iota
	faultObservation
	faultReward
	faultLogProb
	faultDiscounted
	faultTDError
	faultLoss
	faultGradient
	faultParameter
	faultEvaluation
)

// describe names the quantity and the step, given the steps taken before the iteration.
func (f fault) describe(s shape, stepsBefore int64) string {
	inRollout := func(quantity string, sample int) string {
		return fmt.Sprintf("%s was not finite at step %d, in %s number %d",
			quantity, stepsBefore+int64(sample)+1, s.task.ID, sample%s.envs)
	}
	afterRollout := func(quantity string) string {
		return fmt.Sprintf("%s was not finite at step %d", quantity, stepsBefore+int64(s.steps*s.envs))
	}
	index, width := int(f.Index), s.network.Observations
	switch f.Quantity {
	case faultObservation:
		return inRollout(fmt.Sprintf("observation[%d]", index%width), index/width)
	case faultReward:
		return inRollout("the reward", index)
	case faultLogProb:
		return inRollout("the action's log-probability", index)
	case faultDiscounted:
		return inRollout("the discounted return", index)
	case faultTDError:
		return inRollout("the TD error", index)
	case faultLoss:
		return afterRollout("the loss")
	case faultGradient:
		return afterRollout("the gradient's norm")
	case faultParameter:
		return afterRollout("a weight")
	default:
		return afterRollout("the evaluation return")
	}
}
