package study

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/rltrain/rltrain/engine"
	"github.com/rltrain/rltrain/engine/internal/lab/report"
	"github.com/rltrain/rltrain/engine/internal/lab/results"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/engine/internal/store/rundir"
)

// Report gathers the units that have finished, and writes the study's results and reports.
func (s *Study) Report(ctx context.Context) (*results.Study, error) {
	folders := make([][]string, len(s.Arms))
	gathered, err := abandonable(ctx, func() (*results.Study, error) { return s.gather(folders) })
	if err != nil {
		return nil, err
	}
	return gathered, report.WriteStudy(ctx, s.Dir, gathered, folders)
}

// gather also lists the folders of each arm's finished units.
func (s *Study) gather(folders [][]string) (*results.Study, error) {
	if err := s.checkFiles(); err != nil {
		return nil, err
	}
	units, err := s.units()
	samples, missing := make([]results.Sample, len(units)), []string{}
	hosted := make([][]*unit, len(units))
	if err := cmp.Or(err, s.eachArm(func(i int, arm *Arm) error {
		trained, err := s.trainedConfig(arm)
		if samples[i] = arm.sample(trained); trained != nil && settings.IsHosted(&trained.Env) {
			hosted[i] = units[i]
		}
		return err
	})); err != nil {
		return nil, err
	}
	s.measureAlike(slices.Concat(units...), slices.Concat(hosted...))
	var damaged, stale []string
	for i, arm := range s.Arms {
		for _, u := range units[i] {
			if u.stale {
				stale = append(stale, u.dir())
			}
			if !u.finished {
				missing = append(missing, u.dir())
				continue
			}
			folders[i] = append(folders[i], s.path(u.dir()))
			samples[i].Seeds = append(samples[i].Seeds, u.outcomes()...)
		}
		if slices.ContainsFunc(units[i], s.logIsCutShort) {
			folders[i], damaged = nil, append(damaged, arm.Dir)
		}
	}
	gathered := results.Compute(samples)
	gathered.Name, gathered.Description = s.Name, s.Description
	gathered.Missing, gathered.Stale, gathered.DamagedLogs = missing, stale, damaged
	return &gathered, nil
}

// logIsCutShort is whether a finished unit's log ends before any seed did. A seed that failed may have logged nothing.
func (s *Study) logIsCutShort(u *unit) bool {
	if !u.finished || failedSeeds(u.summary.Seeds) == u.size() {
		return false
	}
	last := rundir.LoggedStep(s.path(u.dir()))
	return !slices.ContainsFunc(u.summary.Seeds, func(seed engine.SeedSummary) bool { return seed.Steps == last })
}

// outcomes takes a unit that has finished.
func (u *unit) outcomes() (seeds []results.Seed) {
	for _, seed := range u.summary.Seeds[:u.wanted()] {
		seeds = append(seeds, outcome(seed, u.arm.Algorithm))
	}
	return seeds
}

func outcome(seed engine.SeedSummary, algorithm string) results.Seed {
	none := math.NaN()
	value := func(figure *float64) float64 {
		if figure == nil {
			return none
		}
		return *figure
	}
	episodes := engine.EpisodeSummary{Return: none, Length: none, PathEfficiency: none, RewardStability: none}
	if seed.Episodes != nil {
		episodes = *seed.Episodes
	}
	return results.Seed{
		Seed: seed.Seed, Failed: seed.Status == engine.StatusFailed, Return: value(seed.EvalReturn), SuccessRate: value(seed.SuccessRate),
		Steps: episodes.Length, Reward: episodes.Return, PathEfficiency: episodes.PathEfficiency, RewardStability: episodes.RewardStability,
		Metrics: results.EvaluatedMetrics(seed.Metrics, seed.EvalReturn, seed.SuccessRate, algorithm), StoppedEarly: seed.StoppedEarly, StepsTaken: seed.Steps,
	}
}
