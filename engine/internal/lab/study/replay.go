package study

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/rltrain/rltrain/engine"
	"github.com/rltrain/rltrain/engine/internal/lab/stats"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/engine/internal/store/rundir"
)

// A replay plays a finished unit's policies again, where its own last evaluation would not be fair to compare. The figures lie
// beside the unit, so that it stays as it was stored. A unit needs one:
//   - if its arm has a [rescoring];
//   - if it is from before metrics, and its arm is judged by one that it lacks;
//   - if its summary has no versions, and it meets a newer unit. That release measured a user's own environment by another
//     yardstick: it summed the learner's rewards where the environment keeps a score, and took a cut episode for a whole one.

// rescoring is how an arm's replays differ from its evaluations in training. The zero value needs none.
type rescoring struct {
	// Fresh is for eval.stop_at. The evaluation that stops a seed was picked for passing the target, so an arm with noisy
	// evaluations would win by them.
	Fresh bool `json:"fresh,omitempty"`
	// Curriculum is for an arm without one, beside an arm that has one. A plain reset need not give the task at a progress of 1.
	Curriculum bool `json:"curriculum,omitempty"`
}

// chooseRescoring moves all arms under an eval.seed to fresh episodes together, since they must share their episodes.
func (s *Study) chooseRescoring() {
	stops, taught := false, map[string]bool{}
	for _, arm := range s.Arms {
		stops, taught[arm.Env] = stops || arm.StopAt != nil, taught[arm.Env] || arm.config.Env.Curriculum && settings.IsHosted(&arm.config.Env)
	}
	for _, arm := range s.Arms {
		arm.Rescoring = rescoring{Fresh: arm.StopAt != nil || stops && arm.EvalSeed != nil, Curriculum: taught[arm.Env] && !arm.config.Env.Curriculum}
	}
}

const replayVersion = 1

type replay struct {
	FormatVersion int       `json:"format_version"`
	Rescoring     rescoring `json:"rescoring,omitzero"`
	// TrainSeconds is the unit's, which any further training changes. A replay from an earlier release has none.
	TrainSeconds *float64       `json:"train_seconds,omitempty"`
	Seeds        []replayedSeed `json:"seeds"`
}

type replayedSeed struct {
	EvalReturn  *float64           `json:"eval_return"`
	SuccessRate *float64           `json:"success_rate"`
	Metrics     map[string]float64 `json:"metrics,omitempty"`
}

func (u *unit) replayFile() string { return u.folder() + rundir.ReplaySuffix }

func (u *unit) rescored() bool { return u.finished && u.arm.Rescoring != rescoring{} }

func (u *unit) predatesVersions() bool { return u.finished && u.summary.Versions == nil }

// predatesMetric is whether a seed was evaluated before there were metrics, and so lacks its arm's.
func (u *unit) predatesMetric() bool {
	return u.finished && slices.ContainsFunc(u.summary.Seeds, func(seed engine.SeedSummary) bool {
		_, has := outcome(seed, u.arm.Algorithm).Metrics[u.arm.Judged()]
		return seed.EvalReturn != nil && seed.Metrics == nil && !has
	})
}

// takeReplay puts the figures of a unit's replay in its summary, if it needs one and has one that is whole.
func (s *Study) takeReplay(u *unit) (taken bool) {
	if !u.rescored() && !u.predatesVersions() && !u.predatesMetric() {
		return false
	}
	var r replay
	data, err := s.in(u.arm.Dir).Read(u.replayFile())
	if err != nil || json.Unmarshal(data, &r) != nil || r.FormatVersion != replayVersion || len(r.Seeds) != u.size() {
		return false
	}
	if r.Rescoring != u.arm.Rescoring || r.TrainSeconds != nil && *r.TrainSeconds != u.summary.TrainSeconds {
		return false
	}
	for i, seed := range r.Seeds {
		own := &u.summary.Seeds[i]
		own.EvalReturn, own.Metrics = seed.EvalReturn, seed.Metrics
		if own.Episodes == nil { // Q-learning's is of its training
			own.SuccessRate = seed.SuccessRate
		}
	}
	return true
}

// measureAlike takes a unit for unfinished if it awaits a replay. Of those on users' environments, once any has today's
// figures, one that has only old ones does.
func (s *Study) measureAlike(all, hosted []*unit) {
	old := slices.DeleteFunc(slices.Clone(hosted), func(u *unit) bool { return !u.predatesVersions() || s.takeReplay(u) })
	if finished := slices.DeleteFunc(hosted, func(u *unit) bool { return !u.finished }); len(finished) > len(old) {
		for _, u := range old {
			u.finished = false
		}
	}
	for _, u := range all {
		if s.awaitsReplay(u) {
			u.finished = false
		}
	}
}

// awaitsReplay looks for the metric twice, since an earlier release's replay has none either.
func (s *Study) awaitsReplay(u *unit) bool {
	return (u.rescored() || u.predatesMetric()) && (!s.takeReplay(u) || u.predatesMetric())
}

// replayFinished takes every shard's units, its own first, so that a report lacks none once this shard has trained.
func (s *Study) replayFinished(ctx context.Context, own []*unit, monitor engine.Monitor) error {
	byArm, err := s.units()
	if err != nil {
		return err
	}
	all := slices.Concat(byArm...)
	hosted := func(u *unit) bool { return settings.IsHosted(&u.arm.config.Env) && !u.stale }
	old := func(u *unit) bool { return u.predatesVersions() && !s.takeReplay(u) }
	mixed := slices.ContainsFunc(all, func(u *unit) bool { return hosted(u) && (!old(u) || s.awaitsReplay(u)) })
	for _, u := range slices.Concat(own, all) {
		if due := s.awaitsReplay(u) || mixed && hosted(u) && old(u); !due {
			continue
		}
		if err := s.replay(ctx, u, monitor); err != nil {
			return err
		}
	}
	return nil
}

func (s *Study) replay(ctx context.Context, u *unit, monitor engine.Monitor) error {
	monitor.Phase("evaluating the policies again", u.dir())
	defer monitor.Phase("", "")
	run, err := engine.Open(s.path(u.dir()))
	if err != nil {
		return err
	}
	policies, err := run.Policies()
	if err != nil {
		return err
	}
	c := u.config()
	c.Env.Curriculum = c.Env.Curriculum || u.arm.Rescoring.Curriculum
	outcomes, err := policies.Rescore(ctx, c, u.arm.Rescoring.Fresh, engine.Monitor{})
	if err != nil {
		return fmt.Errorf("evaluating %s again: %w", run.Dir, err)
	}
	r := replay{replayVersion, u.arm.Rescoring, &run.Summary.TrainSeconds, make([]replayedSeed, len(outcomes))}
	for i, played := range outcomes {
		if len(played.Returns) == 0 {
			continue
		}
		r.Seeds[i] = replayedSeed{new(stats.Mean(played.Returns)), played.SuccessRate, map[string]float64{}}
		for name, estimate := range played.Metrics {
			r.Seeds[i].Metrics[name] = estimate.Value
		}
	}
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return s.in(u.arm.Dir).Update(u.replayFile(), append(data, '\n'))
}
