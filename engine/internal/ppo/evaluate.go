package ppo

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learning"
)

const (
	// mostPlays is how many go side by side at most. More would take memory, and save no time.
	mostPlays = 1024
	// mostInstances bounds a user's environments that exist at once, unless one play needs more. Each play gets new ones,
	// since an environment may remember its earlier episodes.
	mostInstances = 256
)

// Evaluate plays stored policies, side by side where one plan can hold them. With a run's own config and episodes, a play
// repeats the run's evaluation. An error of one play is a *learning.PlayError.
func Evaluate(ctx context.Context, b backend.Backend, plays []learning.Play, stochastic bool, watch learning.Watch) ([]learning.Evaluation, error) {
	t := &tournament{
		Observer: learning.ObserverOf(ctx), backend: b, stochastic: stochastic, watch: watch,
		plays: learning.Settled(plays), played: make([]learning.Evaluation, len(plays)),
	}
	groups, err := t.group()
	if err != nil {
		return nil, err
	}
	ctx = learning.Observed(ctx, t)
	for _, g := range groups {
		most := mostPlays
		if g.shape.task.Hosted != nil {
			most = max(mostInstances/min(g.shape.envs, g.shape.evalEpisodes), 1)
		}
		for indices := range slices.Chunk(g.indices, most) {
			if err := t.play(ctx, g.shape, indices); err != nil {
				return nil, err
			}
		}
	}
	return t.played, nil
}

// tournament is a call of Evaluate. As an observer, it passes on the progress of each heat as that of all plays.
type tournament struct {
	learning.Observer
	backend    backend.Backend
	stochastic bool
	watch      learning.Watch
	plays      []learning.Play
	played     []learning.Evaluation
	// before is the progress when the heat began, and latest the one that was last reported.
	before, latest learning.EvalProgress
}

func (t *tournament) Evaluating(heat learning.EvalProgress) error {
	t.latest = learning.EvalProgress{Ended: t.before.Ended + heat.Ended, Episodes: t.before.Episodes, Steps: t.before.Steps + heat.Steps}
	return t.Observer.Evaluating(t.latest)
}

// group is plays of one shape.
type group struct {
	shape   shape
	indices []int
}

// group leaves out plays of no episodes, and keeps a watched one apart, so that the others need no room for its trail.
func (t *tournament) group() (groups []*group, err error) {
	byConfig, byKey := map[*config.Config]*group{}, map[string]*group{}
	for i, play := range t.plays {
		c := play.Config
		if c.Eval.Episodes <= 0 {
			continue
		}
		t.before.Episodes += c.Eval.Episodes
		g := byConfig[c]
		if g == nil {
			s, err := shapeOf(c)
			if err != nil {
				return nil, &learning.PlayError{Index: i, Cause: err}
			}
			if i == 0 && (t.watch.State != nil || t.watch.Picture != nil || t.watch.Step != nil) {
				groups = append(groups, &group{s, []int{0}})
				continue
			}
			key := s.key()
			if byKey[key] == nil {
				byKey[key] = &group{shape: s}
				groups = append(groups, byKey[key])
			}
			g, byConfig[c] = byKey[key], byKey[key]
		}
		g.indices = append(g.indices, i)
	}
	return groups, nil
}

// heat is plays that go side by side, so many abreast in each seed of a plan.
type heat struct {
	abreast   int
	indices   []int
	agents    []Agent
	plan      *backend.Plan
	policy    *policy
	evaluator evaluator
}

func (t *tournament) newHeat(s shape, indices []int) heat {
	h := heat{indices: indices, plan: backend.NewPlan(divideUp(len(indices), t.mostAbreast(s, indices)))}
	h.abreast = divideUp(len(indices), h.plan.Seeds)
	for _, i := range indices {
		h.agents = append(h.agents, Agent{t.plays[i].Config, t.plays[i].EpisodeSeed})
	}
	var watch learning.Watch
	if indices[0] == 0 {
		watch = t.watch
	}
	h.policy = newPolicy(h.plan, s)
	h.evaluator = newEvaluator(h.plan, s, h.policy, h.agents, s.evalEpisodes, t.stochastic, watch)
	h.evaluator.itemize()
	return h
}

// robotLanes is the most robots that the CPU steps at once. They may be of different seeds, but not of one seed's plays.
const robotLanes = 16

// mostAbreast is how many of the plays should share a seed. On the CPU a network is slow on a few rows, so plays of one
// policy pool theirs, as far as that leaves seeds for every thread. A card has a faster way with a play to each seed.
func (t *tournament) mostAbreast(s shape, indices []int) int {
	info, first := t.backend.Info(), t.plays[indices[0]]
	differs := func(i int) bool {
		play := t.plays[i]
		return !samePolicy(play, first) || play.EpisodeSeed != first.EpisodeSeed || play.Config.Env.ClipObs != first.Config.Env.ClipObs
	}
	if info.Name != "cpu" || s.task.Hosted != nil || slices.ContainsFunc(indices, differs) {
		return 1
	}
	seeds := info.Threads
	if _, inLanes := s.task.Simulator.(backend.Vectorized); inLanes {
		seeds *= max(robotLanes/s.evalEpisodes, 1)
	}
	return max(min(divideUp(len(indices), seeds), evalEnvs/s.evalEpisodes), 1)
}

func samePolicy(a, b learning.Play) bool {
	return slices.EqualFunc(a.Arrays, b.Arrays, func(a, b backend.Array) bool {
		return a.Name == b.Name && a.Type == b.Type && slices.Equal(a.Shape, b.Shape) && bytes.Equal(a.Data, b.Data)
	})
}

// play plays them as one heat, or by halves if that does not fit in memory.
func (t *tournament) play(ctx context.Context, s shape, indices []int) error {
	h := t.newHeat(s, indices)
	// The figures of all later heats count too, so that a refusal comes before the work.
	figures := int64(t.before.Episodes-t.before.Ended-len(indices)*s.evalEpisodes) * learning.EpisodeBytes
	_, err := checkMemory(t.backend, h.plan, s, int64(h.plan.Seeds)*int64(h.evaluator.hostBytes())+figures)
	if tooLarge, ok := errors.AsType[*TooLargeError](err); ok {
		if half := len(indices) / 2; half > 0 {
			if err := t.play(ctx, s, indices[:half]); err != nil {
				return err
			}
			return t.play(ctx, s, indices[half:])
		}
		tooLarge.episodes = s.evalEpisodes
	}
	if err == nil {
		err = t.run(ctx, h)
	}
	if _, blamed := errors.AsType[*learning.PlayError](err); err == nil || blamed || ctx.Err() != nil {
		return err
	}
	return &learning.PlayError{Index: indices[0], Shared: len(indices) > 1, Cause: err}
}

func (t *tournament) run(ctx context.Context, h heat) (err error) {
	machine, err := t.backend.Load(h.plan)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, machine.Close()) }()
	defer release(ctx, h.evaluator.close)

	var leaders []Agent // the first of each seed
	for seed := range h.plan.Seeds {
		i := h.indices[seed*h.abreast]
		if err := h.policy.write(shifted{machine, seed}, h.policy.state(), t.plays[i].Arrays); err != nil {
			return &learning.PlayError{Index: i, Cause: err}
		}
		leaders = append(leaders, h.agents[seed*h.abreast])
	}
	if err := errors.Join(h.policy.configure(machine, leaders), h.evaluator.configure(machine, h.agents)); err != nil {
		return err
	}
	if err := h.evaluator.play(ctx, machine, slices.Repeat([]int32{1}, len(h.indices))); err != nil {
		return err
	}
	for agent, i := range h.indices {
		t.played[i] = h.evaluator.played(agent)
		t.before.Ended += len(t.played[i].Returns)
	}
	t.before.Steps = t.latest.Steps
	return nil
}
