package study

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/rltrain/rltrain/engine"
	"github.com/rltrain/rltrain/engine/internal/learning"
	"github.com/rltrain/rltrain/engine/internal/rundir"
	"github.com/rltrain/rltrain/engine/internal/stats"
)

// A summary without versions is from a release that measured a user's own environment by another yardstick: it summed the
// learner's rewards where the environment keeps a score, and took a cut episode for a whole one. Before such a unit meets a
// newer one, its policies are played again. The figures lie beside it, so that it stays as it was stored.

const replayVersion = 1

type replay struct {
	FormatVersion int            `json:"format_version"`
	Seeds         []replayedSeed `json:"seeds"`
}

type replayedSeed struct {
	EvalReturn  *float64 `json:"eval_return"`
	SuccessRate *float64 `json:"success_rate"`
}

func (u *unit) replayFile() string { return u.folder() + rundir.ReplaySuffix }

func (u *unit) predatesVersions() bool { return u.finished && u.summary.Versions == nil }

// takeReplay puts the figures of a unit's replay in its summary, if it needs one and has one that is whole.
func (s *Study) takeReplay(u *unit) (taken bool) {
	if !u.predatesVersions() {
		return false
	}
	var r replay
	data, err := s.in(u.arm.Dir).Read(u.replayFile())
	if err != nil || json.Unmarshal(data, &r) != nil || r.FormatVersion != replayVersion || len(r.Seeds) != u.size() {
		return false
	}
	for i, seed := range r.Seeds {
		u.summary.Seeds[i].EvalReturn, u.summary.Seeds[i].SuccessRate = seed.EvalReturn, seed.SuccessRate
	}
	return true
}

// measureAlike takes the units on users' environments. Once any has today's figures, one that has only old ones is unfinished.
func (s *Study) measureAlike(units []*unit) {
	old := slices.DeleteFunc(slices.Clone(units), func(u *unit) bool { return !u.predatesVersions() || s.takeReplay(u) })
	if finished := slices.DeleteFunc(units, func(u *unit) bool { return !u.finished }); len(finished) > len(old) {
		for _, u := range old {
			u.finished = false
		}
	}
}

// replayOld takes every shard's units, its own first, so that a report lacks none once this shard has trained.
func (s *Study) replayOld(ctx context.Context, own []*unit, monitor engine.Monitor) error {
	byArm, err := s.units()
	all := slices.DeleteFunc(slices.Concat(byArm...), func(u *unit) bool { return u.arm.config.Env.Spaces == "" || u.stale })
	if err != nil || !slices.ContainsFunc(all, func(u *unit) bool { return !u.predatesVersions() || s.takeReplay(u) }) {
		return err
	}
	for _, u := range slices.Concat(own, all) {
		if u.arm.config.Env.Spaces == "" || !u.predatesVersions() || s.takeReplay(u) {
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
	r := replay{replayVersion, make([]replayedSeed, u.size())}
	for i := range r.Seeds {
		policy, err := run.Policy(u.first + int64(i))
		if err != nil {
			return err
		}
		played, err := policy.Evaluate(ctx, u.config(), engine.EvalOptions{}, engine.Monitor{})
		if err == nil {
			r.Seeds[i] = replayedSeed{new(stats.Mean(played.Returns)), played.SuccessRate}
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
