package collect

import (
	"fmt"
	"math"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/kernels/trace"
)

// Fault is what stopped a seed: as a rule, its first number that was not finite.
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
	FaultEntropyKnob      // the learner lacks it, and Index is the regulator's
	FaultExplorationKnob  // likewise
	FaultScript           // the seed has the Failure
	FaultEvaluatedScript  // likewise
)

// OfRegulator is whether its Index is a regulator's.
func (f Fault) OfRegulator() bool {
	return f.Quantity == FaultKnob || f.Quantity == FaultEntropyKnob || f.Quantity == FaultExplorationKnob
}

// OfScript is whether a script failed.
func (f Fault) OfScript() bool {
	return f.Quantity == FaultScript || f.Quantity == FaultEvaluatedScript
}

// Finite is values that must be finite, and which quantity they are.
type Finite struct {
	Values   backend.Tensor
	Quantity int32
}

// Check fails the seeds in which a value is not finite. Of several that have equal shares for each of a rollout's
// steps, it blames the earliest step, and there the first in the list.
func (r *Rollout) Check(all ...Finite) (ops []backend.Op) {
	firsts := r.Plan.Tensor(backend.Int32, len(all))
	for i, f := range all {
		ops = append(ops, backend.Reduce{Kind: backend.FirstNotFinite, Values: f.Values.Reshape(1), Out: firsts.Slice(i, 1)})
	}
	return append(ops, r.Plan.Map("check", 1, func(seed *backend.Row) {
		earliest := trace.Integer(math.MaxInt32)
		for i, f := range slices.Backward(all) {
			first := seed.Own(firsts).At(i)
			step := first.Div(trace.Integer(f.Values.Len / r.Shape.Steps))
			blamed := first.Above(-1).And(step.LessEqual(earliest))
			seed.If(blamed, func() { r.Fail(seed, f.Quantity, first) })
			earliest = trace.Select(blamed, step, earliest)
		}
	}))
}

// Fail reports a fault from a Map of one row, and stops the seed.
func (r *Rollout) Fail(seed *backend.Row, quantity int32, index trace.Value) {
	seed.Own(r.gauge(&r.Gauges.Layout.Fault)).SetValues(trace.Integer(int(quantity)), index)
	seed.Own(r.Plan.Active).Set(0, trace.Integer(0))
}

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
	path := func() string { return s.Task.Spaces().Observation.Path(index % s.frameWidth()) }
	switch f.Quantity {
	case FaultObservation:
		return inRollout("observation"+path(), index/width)
	case FaultFirstObservation:
		return inRollout("after a reset, observation"+path(), index/width)
	case FaultReward:
		return inRollout("the reward", index)
	case FaultScript:
		return fmt.Sprintf("%s (at step %d, %s of environment %d)",
			s.Task.Script.Explain(failed.Failure.Code, failed.Failure.Detail), stepsBefore+int64(index)+1, moment(failed.Failure), index%s.Envs)
	case FaultEvaluatedScript:
		return explainEvaluated(s.evalWorld.task, failed.Failure, fmt.Sprintf("the evaluation at step %d", stepsBefore))
	case FaultLogProb:
		if s.RoundSteps > 0 {
			return inRollout("the policy's output", index)
		}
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
		return fmt.Sprintf("regulator %s gave a knob a value that is out of its range or not finite at step %d",
			failed.Config.Regulators[index].Kind, stepsBefore+int64(s.Samples()))
	case FaultEntropyKnob, FaultExplorationKnob:
		knob := map[int32]string{FaultEntropyKnob: "AddEntropy", FaultExplorationKnob: "Explore"}[f.Quantity]
		return fmt.Sprintf("regulator %s turned the knob %s, which %s lacks under these settings",
			failed.Config.Regulators[index].Kind, knob, failed.Config.Algorithm)
	default:
		return fmt.Sprintf("the evaluation return was not finite at step %d", stepsBefore)
	}
}

// moment is where in an environment's life it failed.
func moment(f task.Failure) string {
	if f.Step == 0 {
		return fmt.Sprintf("in the reset of episode %d", f.Episode)
	}
	return fmt.Sprintf("in step %d of episode %d", f.Step, f.Episode)
}

func explainEvaluated(t *task.Task, f task.Failure, evaluation string) string {
	return fmt.Sprintf("%s (%s of %s)", t.Script.Explain(f.Code, f.Detail), moment(f), evaluation)
}
