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
	faultKnob             // Index is the regulator's
	faultFirstObservation // of an episode, from a user's own environment
)

// describeFault names the quantity and the step at which a seed failed.
func (l *Learner) describeFault(failed *seed) string {
	f, s, stepsBefore := failed.fault, l.shape, failed.steps()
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
		return inRollout("observation"+s.task.Spaces().Observation.Path(index%width), index/width)
	case faultFirstObservation:
		return inRollout("after a reset, observation"+s.task.Spaces().Observation.Path(index%width), index/width)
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
	case faultKnob:
		return fmt.Sprintf("regulator %s gave a knob a value that is negative or not finite at step %d",
			failed.Config.Regulators[index].Kind, stepsBefore+int64(s.steps*s.envs))
	default:
		return fmt.Sprintf("the evaluation return was not finite at step %d", stepsBefore)
	}
}
