package study

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/rltrain/rltrain/engine"
	"github.com/rltrain/rltrain/engine/internal/learning"
	"github.com/rltrain/rltrain/engine/internal/metric"
	"github.com/rltrain/rltrain/engine/internal/rundir"
	"github.com/rltrain/rltrain/engine/internal/stats"
)

// A summary without versions is from a release that measured a user's own environment by another yardstick: it summed the
// learner's rewards where the environment keeps a score, and took a cut episode for a whole one. Before such a unit meets a
// newer one, its policies are played again. So are those of a unit from before metrics, if its arm is judged by one that it
// lacks. The figures lie beside it, so that it stays as it was stored.

const replayVersion = 1

type replay struct {
	FormatVersion int            `json:"format_version"`
	Seeds         []replayedSeed `json:"seeds"`
}

type replayedSeed struct {
	EvalReturn  *float64           `json:"eval_return"`
	SuccessRate *float64           `json:"success_rate"`
	Metrics     map[string]float64 `json:"metrics,omitempty"`
}

func (u *unit) replayFile() string { return u.folder() + rundir.ReplaySuffix }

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
	if !u.predatesVersions() && !u.predatesMetric() {
		return false
	}
	var r replay
	data, err := s.in(u.arm.Dir).Read(u.replayFile())
	if err != nil || json.Unmarshal(data, &r) != nil || r.FormatVersion != replayVersion || len(r.Seeds) != u.size() {
		return false
	}
	for i, seed := range r.Seeds {
		own := &u.summary.Seeds[i]
		if own.Metrics != nil { // it has trained on since
			continue
		}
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
		if s.lacksMetric(u) {
			u.finished = false
		}
	}
}

// lacksMetric looks twice, since an earlier release's replay has no metrics either.
func (s *Study) lacksMetric(u *unit) bool {
	return u.predatesMetric() && (!s.takeReplay(u) || u.predatesMetric())
}

// replayOld takes every shard's units, its own first, so that a report lacks none once this shard has trained.
func (s *Study) replayOld(ctx context.Context, own []*unit, monitor engine.Monitor) error {
	byArm, err := s.units()
	if err != nil {
		return err
	}
	all := slices.Concat(byArm...)
	hosted := func(u *unit) bool { return u.arm.config.Env.Spaces != "" && !u.stale }
	old := func(u *unit) bool { return u.predatesVersions() && !s.takeReplay(u) }
	mixed := slices.ContainsFunc(all, func(u *unit) bool { return hosted(u) && (!old(u) || s.lacksMetric(u)) })
	for _, u := range slices.Concat(own, all) {
		if due := s.lacksMetric(u) || mixed && hosted(u) && old(u); !due {
			continue
		}
		monitor.Phase("evaluating an earlier release's units again", u.dir())
		err := s.replay(ctx, u)
		if monitor.Phase("", ""); err != nil {
			return fmt.Errorf("evaluating %s again: %w", s.path(u.dir()), err)
		}
	}
	return nil
}

func (s *Study) replay(ctx context.Context, u *unit) error {
	run, err := engine.Open(s.path(u.dir()))
	if err != nil {
		return err
	}
	r, c := replay{replayVersion, make([]replayedSeed, u.size())}, u.config()
	c.Eval.Metric = metric.Return // the study says which are missing
	for i := range r.Seeds {
		policy, err := run.Policy(u.first + int64(i))
		if err != nil {
			return err
		}
		played, err := policy.Evaluate(ctx, c, engine.EvalOptions{}, engine.Monitor{})
		if err == nil {
			r.Seeds[i] = replayedSeed{new(stats.Mean(played.Returns)), played.SuccessRate, map[string]float64{}}
			for name, estimate := range played.Metrics {
				r.Seeds[i].Metrics[name] = estimate.Value
			}
		} else if !errors.Is(err, learning.ErrNoReturn) {
			return err
		}
	}
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return s.in(u.arm.Dir).Update(u.replayFile(), append(data, '\n'))
}
