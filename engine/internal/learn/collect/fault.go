package collect

import "fmt"

// Fault is the first number of a seed that was not finite, laid out as backend.CheckFinite writes it.
type Fault struct{ Quantity, Index int32 }

// The quantities. Checkpoints hold the values: only append.
const (
	FaultNone int32 = iota
	FaultObservation
	FaultReward
	FaultLogProb
	FaultDiscounted
	FaultTDError
	FaultLoss
	FaultGradient
	FaultParameter
	FaultEvaluation
	FaultKnob             // Index is the regulator's
	FaultFirstObservation // of an episode, from a user's own environment
)

// DescribeFault names the quantity and the step at which a seed failed.
func (s *Shape) DescribeFault(failed *Seed) string {
	f, stepsBefore := failed.Fault, failed.Iterations*int64(s.Samples())
	inRollout := func(quantity string, sample int) string {
		return fmt.Sprintf("%s was not finite at step %d, in %s number %d",
			quantity, stepsBefore+int64(sample)+1, s.Task.ID, sample%s.Envs)
	}
	afterRollout := func(quantity string) string {
		return fmt.Sprintf("%s was not finite at step %d", quantity, stepsBefore+int64(s.Samples()))
	}
	index, width := int(f.Index), s.Network.Observations
	switch f.Quantity {
	case FaultObservation:
		return inRollout("observation"+s.Task.Spaces().Observation.Path(index%width), index/width)
	case FaultFirstObservation:
		return inRollout("after a reset, observation"+s.Task.Spaces().Observation.Path(index%width), index/width)
	case FaultReward:
		return inRollout("the reward", index)
	case FaultLogProb:
		return inRollout("the action's log-probability", index)
	case FaultDiscounted:
		return inRollout("the discounted return", index)
	case FaultTDError:
		return inRollout("the TD error", index)
	case FaultLoss:
		return afterRollout("the loss")
	case FaultGradient:
		return afterRollout("the gradient's norm")
	case FaultParameter:
		return afterRollout("a weight")
	case FaultKnob:
		return fmt.Sprintf("regulator %s gave a knob a value that is negative or not finite at step %d",
			failed.Config.Regulators[index].Kind, stepsBefore+int64(s.Samples()))
	default:
		return fmt.Sprintf("the evaluation return was not finite at step %d", stepsBefore)
	}
}
