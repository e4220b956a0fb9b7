// Package against tells whether a port of an environment agrees with its original, under the same random policy.
//
// The steps of an episode depend on each other, but episodes from different seeds do not. So each episode is reduced to
// statistics, and the two sides' distributions of each statistic are compared by an exact test.
package against

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rltrain/rltrain/engine/internal/inspect/envcheck"
	"github.com/rltrain/rltrain/envs/host"
)

// Side is one of the two environments.
type Side struct {
	Maker  host.Maker
	Recipe host.Recipe
	// Endless is whether it is known to truncate no episode but at its time limit.
	Endless bool

	description host.Description
}

// Options may be left at zero.
type Options struct {
	Episodes int // on each side
	Threads  int
	Seed     uint64
	// Announce hears how many episodes will be played, and about how long the original's will take.
	Announce func(episodes int, wait time.Duration)
}

// Result is a comparison. If the spaces or a failure prevented it, its checks say so and it has no episodes.
type Result struct {
	Env         string           `json:"env"`
	Episodes    int              `json:"episodes"`
	Statistics  int              `json:"statistics"`
	Differences []Difference     `json:"differences"`
	Checks      []envcheck.Check `json:"-"`
}

// The bounds of Options.Episodes. Fewer could show no difference, however large.
const (
	MinEpisodes = 30
	MaxEpisodes = 100_000
)

const (
	// falseAlarms bounds the chance that a true port is said to differ in anything.
	falseAlarms = 0.001
	// Unless it is told, each side plays about so many steps, in so many episodes at least and at most.
	usualSteps, fewestEpisodes, mostEpisodes = 200_000, 100, 5000
	// longestEpisode is where play stops following one.
	longestEpisode = 10_000
	// maxWidth bounds the numbers of an observation with its mask, and maxValues the statistics of all episodes of a side.
	maxWidth, maxValues = 1 << 14, 1 << 24
)

// Compare plays both. What either does wrong is in the checks, so the only error is the context's.
func Compare(ctx context.Context, port, original Side, options Options) (Result, error) {
	result := Result{Env: original.Recipe.ID, Differences: []Difference{}}
	if err := result.compare(ctx, &port, &original, options); err != nil {
		result.Checks = append(result.Checks, envcheck.Check{Name: "against", Status: envcheck.Fault, Message: "cannot compare: " + err.Error()})
	}
	return result, ctx.Err()
}

func (r *Result) compare(ctx context.Context, port, original *Side, options Options) (err error) {
	for _, side := range []*Side{port, original} {
		if side.description, err = side.Maker.Describe(ctx, side.Recipe); err != nil {
			return err
		}
	}
	spaces := original.description.Spaces
	r.Checks = []envcheck.Check{compareSpaces(port.description.Spaces, spaces), compareLimits(port, original)}
	if r.Checks[0].Status == envcheck.Fault {
		return nil
	}
	if width := spaces.Observation.Width() + spaces.MaskWidth(); width > maxWidth {
		return fmt.Errorf("an observation and its mask have %d numbers, and the limit is %d", width, maxWidth)
	}
	ours, err := open(ctx, port, spaces, options, 0)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, ours.batch.Close()) }()
	theirs, err := open(ctx, original, spaces, options, 1)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, theirs.batch.Close()) }()

	// The pilot's episodes are not among those compared, so all that it decides is fixed for them.
	start := time.Now()
	m, played, steps, err := pilot(ctx, theirs)
	if err != nil {
		return err
	}
	each := time.Since(start) / time.Duration(played)
	statistics := m.statistics(port.description.Spaces)
	episodes, most := options.Episodes, maxValues/len(statistics)
	if episodes == 0 {
		episodes = min(max(usualSteps/(steps/played), fewestEpisodes), mostEpisodes, most)
	} else if episodes > most {
		return fmt.Errorf("with %d statistics of each episode, the limit is %d episodes", len(statistics), most)
	}
	if options.Announce != nil {
		options.Announce(episodes, each*time.Duration(episodes))
	}
	var samples [2][]sample
	cut := false
	for i, p := range []*player{ours, theirs} {
		if samples[i], err = p.sample(ctx, m, statistics, episodes); err != nil {
			return err
		}
		cut = cut || p.cut
	}
	r.Episodes, r.Statistics, r.Differences = episodes, len(statistics), differences(statistics, samples[0], samples[1])
	r.Checks = slices.Concat(r.Checks, r.findings(statistics), []envcheck.Check{r.scope(m, cut)})
	return nil
}
