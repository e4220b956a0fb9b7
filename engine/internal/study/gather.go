package study

import (
	"cmp"
	"context"
	"math"

	"github.com/rltrain/rltrain/engine"
	"github.com/rltrain/rltrain/engine/internal/report"
	"github.com/rltrain/rltrain/engine/internal/results"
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
	units, err := s.units()
	if err := cmp.Or(err, s.eachArm(func(_ int, arm *Arm) error { return s.checkAlike(arm) })); err != nil {
		return nil, err
	}
	samples, missing := make([]results.Sample, len(units)), []string{}
	for i, arm := range s.Arms {
		samples[i].Label = arm.Label
		for _, u := range units[i] {
			if !u.finished {
				missing = append(missing, u.dir())
				continue
			}
			folders[i] = append(folders[i], s.path(u.dir()))
			for _, seed := range u.summary.Seeds[:u.wanted()] {
				samples[i].Seeds = append(samples[i].Seeds, outcome(seed))
			}
		}
	}
	gathered := results.Compute(samples)
	gathered.Name, gathered.Description, gathered.Missing = s.Name, s.Description, missing
	return &gathered, nil
}

func outcome(seed engine.SeedSummary) results.Seed {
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
	}
}
