package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/lab/stats"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/learn/metric"
)

// Ranking is how all of a run's seeds played the same episodes.
type Ranking struct {
	// Standings are best first, and of equal ones the lower seed. Those that have a problem come last. The first is there
	// partly by its luck in these episodes, so its figure flatters it: score it on those of [Run.FreshSeed].
	Standings []Standing
	// EvalSeed is the eval.seed that gives those episodes.
	EvalSeed int64
}

// Standing is one seed's part of a ranking.
type Standing struct {
	Seed int64
	Outcome
	// Tied is whether these episodes cannot tell the seed from the first, which is not tied itself. That is by a paired
	// test at 5%, with Holm's correction for the number of seeds.
	Tied bool
}

// Rank plays every seed's policy on the same cfg.Eval.Episodes episodes, and orders them by cfg's metric. The episodes are
// those of eval.seed if that is set, and otherwise none that the run was evaluated on. It is an error if no seed has the
// metric. cfg is as [Policy.Evaluate] takes it.
func (s *Policies) Rank(ctx context.Context, cfg *config.Config, stochastic bool, monitor Monitor) (Ranking, error) {
	r := s.run
	cfg, err := r.playable(ctx, cfg, stochastic)
	if err != nil {
		return Ranking{}, err
	}
	ranking, plays := Ranking{EvalSeed: r.commonSeed(cfg)}, make([]learn.Play, r.Config.Seeds)
	for i := range plays {
		plays[i] = learn.Play{Config: cfg, Arrays: s.arraysOf(r.Config.Seed + int64(i)), EpisodeSeed: ranking.EvalSeed}
	}
	played, err := r.play(ctx, plays, stochastic, learn.Watch{}, monitor)
	if failed, ok := errors.AsType[*learn.PlayError](err); ok && !failed.Shared {
		return Ranking{}, fmt.Errorf("seed %d: %w", r.Config.Seed+int64(failed.Index), err)
	} else if err != nil {
		return Ranking{}, err
	}
	outcomes := make([]Outcome, len(played))
	for i := range played {
		outcomes[i] = outcomeOf(cfg, played[i])
	}
	if err := checkJudged(cfg, outcomes); err != nil {
		return Ranking{}, err
	}
	for _, seed := range r.Summary.Seeds {
		if seed.Status == StatusFailed && r.hasSeed(seed.Seed) {
			outcomes[seed.Seed-r.Config.Seed].Problem = "it failed in training: " + seed.Error
		}
	}
	ranking.Standings = ordered(cfg, r.Config.Seed, outcomes)
	markTies(ranking.Standings, func(seed int64) metric.Sample { return played[seed-r.Config.Seed].Samples[cfg.Eval.Metric] })
	return ranking, nil
}

// ordered takes the outcomes of consecutive seeds. Those with a value and a problem, which failed in training, come
// before those with no value.
func ordered(cfg *config.Config, firstSeed int64, outcomes []Outcome) []Standing {
	standings := make([]Standing, len(outcomes))
	for i, outcome := range outcomes {
		standings[i] = Standing{Seed: firstSeed + int64(i), Outcome: outcome}
	}
	ahead := func(a, b Standing) bool {
		if sound := a.Problem == ""; sound != (b.Problem == "") {
			return sound
		}
		return cfg.Eval.Better(a.Value(cfg.Eval.Metric), b.Value(cfg.Eval.Metric))
	}
	slices.SortFunc(standings, func(a, b Standing) int {
		switch {
		case ahead(a, b):
			return -1
		case ahead(b, a):
			return 1
		}
		return cmp.Compare(a.Seed, b.Seed)
	})
	return standings
}

func markTies(standings []Standing, sampleOf func(seed int64) metric.Sample) {
	var pValues []float64
	for _, rival := range standings[1:] {
		if rival.Problem == "" {
			pValues = append(pValues, metric.PairedPValue(sampleOf(standings[0].Seed), sampleOf(rival.Seed)))
		}
	}
	for i, p := range stats.Holm(pValues) {
		standings[i+1].Tied = p > 0.05
	}
}

// ChoiceEpisodes is how many episodes the command line ranks the run's seeds on, unless it is told otherwise.
func (r *Run) ChoiceEpisodes() int { return max(100, r.Config.Eval.Episodes) }

// FreshSeed is an eval.seed whose episodes are neither those that Rank plays under cfg, nor any that the run was evaluated on.
func (r *Run) FreshSeed(cfg *config.Config) int64 {
	fresh := r.unusedSeed(firstCommonSeed + 1)
	if fresh == r.commonSeed(cfg) {
		return r.unusedSeed(fresh + 1)
	}
	return fresh
}

// firstCommonSeed must never change, or a stored run would have another best seed.
const firstCommonSeed = 1_000_000

func (r *Run) commonSeed(cfg *config.Config) int64 {
	return cfg.Eval.EpisodeSeed(r.unusedSeed(firstCommonSeed))
}

// unusedSeed is the lowest from seed on that the run's own evaluations drew no episodes from.
func (r *Run) unusedSeed(seed int64) int64 {
	for own := r.Config.Eval.Seed; r.hasSeed(seed) || own != nil && *own == seed; {
		seed++
	}
	return seed
}
