package collect

import (
	"context"
	"maps"
	"math"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/learn/metric"
	"github.com/rltrain/rltrain/envs/task"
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

// newEvaluator shows the watch the first agent's episodes. It plays in float32 however the policy trains, as Actor and the exports
// do, so that its figures are those of what is deployed.
func newEvaluator(plan *backend.Plan, s Shape, p *Policy, agents []Agent, stochastic bool, watch learn.Watch) evaluator {
	p = new(*p)
	p.Actor.Precision = backend.Single
	if watch = s.unstacked(watch); s.Task.Hosted != nil {
		return newHostedEvaluator(plan, s, p, agents, s.EvalEpisodes, stochastic, watch)
	}
	return newDeviceEvaluator(plan, &s, p, len(agents), stochastic, watch)
}

// scores is how an evaluator's latest episodes went.
type scores struct {
	episodes    int
	returns     []float64          // [seeds][episodes]
	succeeded   []bool             // likewise
	outcomes    []outcome          // [seeds]
	evaluations []learn.Evaluation // likewise, and kept for their memory
	progress    learn.EvalProgress

	itemized bool
	// shares counts those that the info metrics keep, and checked is how many it was when memory was last looked at.
	shares, checked int64
}

// outcome is what a seed's episodes came to, beside their returns.
type outcome struct {
	judged  bool         // whether any episode said if it succeeded. One that is silent then counts as no success.
	cut     int64        // as learn.Evaluation has it
	failure task.Failure // likewise
	problem string       // likewise
	infos   map[string]metric.Sample
}

// abandoned is whether the seed's evaluation can no longer give a return.
func (o *outcome) abandoned() bool { return o.cut > 0 || o.failure.Code != 0 }

// endlessEpisode is how many steps past any time limit an evaluation waits for an episode to end. A task may have no
// end, and a policy may walk in circles.
const endlessEpisode = 100_000

// patience is the steps after which an evaluation gives up. A game of several lives can outlast the time limit.
func patience(timeLimit int) int64 { return int64(timeLimit) + endlessEpisode }

func (s *scores) itemize()       { s.itemized = true }
func (s *scores) hostBytes() int { return (learn.EpisodeBytes + 1) * s.episodes }

func (s *scores) start(mask []int32) {
	if s.returns == nil {
		s.returns, s.succeeded = make([]float64, len(mask)*s.episodes), make([]bool, len(mask)*s.episodes)
		s.outcomes, s.evaluations = make([]outcome, len(mask)), make([]learn.Evaluation, len(mask))
	}
	clear(s.returns)
	clear(s.succeeded)
	clear(s.outcomes)
	s.progress, s.shares = learn.EvalProgress{}, 0
	for _, chosen := range mask {
		s.progress.Episodes += int(chosen) * s.episodes
	}
}

func (s *scores) report(ctx context.Context) error {
	return learn.ObserverOf(ctx).Evaluating(s.progress)
}

// end counts an episode of a seed. Its success is 0, 1, or NaN if there is no telling.
func (s *scores) end(seed, episode int, success float64) {
	s.progress.Ended++
	if !math.IsNaN(success) {
		s.succeeded[seed*s.episodes+episode], s.outcomes[seed].judged = success != 0, true
	}
}

// add takes a seed's next episode's share of an info metric, if it has one.
func (s *scores) add(seed int, name string, share metric.Share) {
	if share.Count == 0 {
		return
	}
	o := &s.outcomes[seed]
	if o.infos == nil {
		o.infos = map[string]metric.Sample{}
	}
	if sample := o.infos[name]; len(sample) > 0 && !s.itemized {
		sample[0].Sum, sample[0].Count = sample[0].Sum+share.Sum, sample[0].Count+share.Count
		return
	}
	o.infos[name] = append(o.infos[name], share)
	s.shares++
}

// sharesUnchecked is how many shares take too little memory to look at what is left.
const sharesUnchecked = 1 << 20

// checkGrowth asks for room for the shares to double, whenever they have. Nothing tells beforehand how many names an
// environment will report.
func (s *scores) checkGrowth() error {
	if s.shares < max(2*s.checked, sharesUnchecked) || s.progress.Ended == s.progress.Episodes {
		return nil
	}
	s.checked = s.shares
	return learn.CheckRoom(2 * s.shares * learn.ShareBytes) // a slice that grows is held twice
}

func (s *scores) returnsOf(seed int) []float64 {
	return s.returns[seed*s.episodes:][:s.episodes:s.episodes]
}

func (s *scores) played(seed int) learn.Evaluation {
	o := s.outcomes[seed]
	var succeeded []bool
	if o.judged {
		succeeded = s.succeeded[seed*s.episodes:][:s.episodes]
	}
	played := &s.evaluations[seed]
	played.Fill(s.returnsOf(seed), succeeded)
	played.Cut, played.Failure, played.Problem = o.cut, o.failure, o.problem
	maps.Copy(played.Samples, o.infos)
	return *played
}
