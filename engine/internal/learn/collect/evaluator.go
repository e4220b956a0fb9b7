package collect

import (
	"context"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/learn"
)

// evaluator plays whole episodes under eval.options, with frozen statistics and without env.corruption, from the same
// starts every time. Each environment counts for a fixed number of episodes: taking the first to end would favour short
// ones.
type evaluator interface {
	// configure writes the settings that hold for the whole run.
	configure(machine backend.Machine, agents []Agent) error
	// itemize has it keep each episode's share of the info metrics, and not only their totals.
	itemize()
	// play plays every episode of the agents in the mask, and played is an agent's share of that, until the next play.
	play(ctx context.Context, machine backend.Machine, mask []int32) error
	played(seed int) learn.Evaluation
	// hostBytes is what the host keeps for each seed of the plan.
	hostBytes() int
	// close releases a user's environments. The next play makes new ones.
	close() error
}

// newEvaluator shows the watch the first agent's episodes.
func newEvaluator(plan *backend.Plan, s Shape, p *Policy, agents []Agent, stochastic bool, watch learn.Watch) evaluator {
	if s.Task.Hosted != nil {
		return newHostedEvaluator(plan, s, p, agents, s.EvalEpisodes, stochastic, watch)
	}
	return newDeviceEvaluator(plan, s.evalWorld.task, p, len(agents), s.EvalEpisodes, stochastic, watch)
}
