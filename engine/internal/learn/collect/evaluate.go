package collect

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
)

const (
	// mostPlays is how many go side by side at most. More would take memory, and save no time.
	mostPlays = 1024
	// MostInstances bounds a user's environments that exist at once, unless one play needs more. Each play gets new ones,
	// since an environment may remember its earlier episodes.
	MostInstances = 256
)

// Evaluate plays stored policies, side by side where one plan can hold them. With a run's own config and episodes, a play
// repeats the run's evaluation. An error of one play is a *learn.PlayError.
func Evaluate(ctx context.Context, b backend.Backend, shapeOf ShapeFunc, plays []learn.Play, stochastic bool, watch learn.Watch) ([]learn.Evaluation, error) {
	p := &player{
		Observer: learn.ObserverOf(ctx), backend: b, shapeOf: shapeOf, stochastic: stochastic, watch: watch,
		plays: learn.Settled(plays), played: make([]learn.Evaluation, len(plays)),
	}
	groups, err := p.group()
	if err != nil {
		return nil, err
	}
	ctx = learn.Observed(ctx, p)
	for _, g := range groups {
		most := mostPlays
		if g.shape.Task.Hosted != nil {
			most = max(MostInstances/min(g.shape.Envs, g.shape.EvalEpisodes), 1)
		}
		for indices := range slices.Chunk(g.indices, most) {
			if err := p.play(ctx, g.shape, indices); err != nil {
				return nil, err
			}
		}
	}
	return p.played, nil
}

// player does a call of Evaluate. As an observer, it passes on the progress of each batch as that of all plays.
type player struct {
	learn.Observer
	backend    backend.Backend
	shapeOf    ShapeFunc
	stochastic bool
	watch      learn.Watch
	plays      []learn.Play
	played     []learn.Evaluation
	// before is the progress when the batch began, and latest the one that was last reported.
	before, latest learn.EvalProgress
}

func (p *player) Evaluating(batch learn.EvalProgress) error {
	p.latest = learn.EvalProgress{Ended: p.before.Ended + batch.Ended, Episodes: p.before.Episodes, Steps: p.before.Steps + batch.Steps}
	return p.Observer.Evaluating(p.latest)
}

// group is plays of one shape.
type group struct {
	shape   Shape
	indices []int
}

// group leaves out plays of no episodes, and keeps a watched one apart, so that the others need no room for its recorder.
func (p *player) group() (groups []*group, err error) {
	byConfig, byKey := map[*config.Config]*group{}, map[string]*group{}
	for i, play := range p.plays {
		c := play.Config
		if c.Eval.Episodes <= 0 {
			continue
		}
		p.before.Episodes += c.Eval.Episodes
		g := byConfig[c]
		if g == nil {
			s, err := p.shapeOf(c)
			if err != nil {
				return nil, &learn.PlayError{Index: i, Cause: err}
			}
			if i == 0 && (p.watch.State != nil || p.watch.Picture != nil || p.watch.Step != nil) {
				groups = append(groups, &group{s, []int{0}})
				continue
			}
			key := s.Key()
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

// playBatch is plays that go side by side in one plan, with so many to each of its seeds.
type playBatch struct {
	perSeed   int
	indices   []int
	agents    []Agent
	plan      *backend.Plan
	policy    *Policy
	evaluator evaluator
}

func (p *player) newBatch(s Shape, indices []int) playBatch {
	b := playBatch{indices: indices, plan: backend.NewPlan(divideUp(len(indices), p.mostPerSeed(s, indices)))}
	b.perSeed = divideUp(len(indices), b.plan.Seeds)
	for _, i := range indices {
		b.agents = append(b.agents, Agent{p.plays[i].Config, p.plays[i].EpisodeSeed})
	}
	var watch learn.Watch
	if indices[0] == 0 {
		watch = p.watch
	}
	b.policy = NewPolicy(b.plan, s, s.Networks(b.plan))
	b.evaluator = newEvaluator(b.plan, s, b.policy, b.agents, p.stochastic, watch)
	b.evaluator.itemize()
	return b
}

// mostPerSeed is how many of the plays should share a seed. On the CPU a network is slow on a few rows, so plays of one
// policy pool theirs, as far as that leaves seeds for every thread. A card has a faster way with a play to each seed.
func (p *player) mostPerSeed(s Shape, indices []int) int {
	info, first := p.backend.Info(), p.plays[indices[0]]
	differs := func(i int) bool {
		play := p.plays[i]
		return !samePolicy(play, first) || play.EpisodeSeed != first.EpisodeSeed || play.Config.Env.ClipObs != first.Config.Env.ClipObs
	}
	if info.Name != "cpu" || s.Task.Hosted != nil || slices.ContainsFunc(indices, differs) {
		return 1
	}
	return max(min(divideUp(len(indices), info.Threads), learn.EvalEnvs/s.EvalEpisodes), 1)
}

func samePolicy(a, b learn.Play) bool {
	return slices.EqualFunc(a.Arrays, b.Arrays, func(a, b backend.Array) bool {
		return a.Name == b.Name && a.Type == b.Type && slices.Equal(a.Shape, b.Shape) && bytes.Equal(a.Data, b.Data)
	})
}

// play plays them as one batch, or by halves if that does not fit in memory.
func (p *player) play(ctx context.Context, s Shape, indices []int) error {
	b := p.newBatch(s, indices)
	// The figures of all later batches count too, so that a refusal comes before the work.
	figures := int64(p.before.Episodes-p.before.Ended-len(indices)*s.EvalEpisodes) * learn.EpisodeBytes
	_, err := CheckMemory(p.backend, b.plan, s, int64(b.plan.Seeds)*int64(b.evaluator.hostBytes())+figures)
	if tooLarge, ok := errors.AsType[*TooLargeError](err); ok {
		if half := len(indices) / 2; half > 0 {
			if err := p.play(ctx, s, indices[:half]); err != nil {
				return err
			}
			return p.play(ctx, s, indices[half:])
		}
		tooLarge.Episodes = s.EvalEpisodes
	}
	if err == nil {
		err = p.run(ctx, b)
	}
	if _, blamed := errors.AsType[*learn.PlayError](err); err == nil || blamed || ctx.Err() != nil {
		return err
	}
	return &learn.PlayError{Index: indices[0], Shared: len(indices) > 1, Cause: err}
}

func (p *player) run(ctx context.Context, b playBatch) (err error) {
	machine, err := p.backend.Load(b.plan)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, machine.Close()) }()
	defer release(ctx, b.evaluator.close)

	var firstOfSeed []Agent
	for seed := range b.plan.Seeds {
		i := b.indices[seed*b.perSeed]
		if err := b.policy.Write(From(machine, seed), b.policy.State(), p.plays[i].Arrays); err != nil {
			return &learn.PlayError{Index: i, Cause: err}
		}
		firstOfSeed = append(firstOfSeed, b.agents[seed*b.perSeed])
	}
	if err := errors.Join(b.policy.configure(machine, firstOfSeed), b.evaluator.configure(machine, b.agents)); err != nil {
		return err
	}
	if err := b.evaluator.play(ctx, machine, slices.Repeat([]int32{1}, len(b.indices))); err != nil {
		return err
	}
	for agent, i := range b.indices {
		p.played[i] = b.evaluator.played(agent)
		p.before.Ended += len(p.played[i].Returns)
	}
	p.before.Steps = p.latest.Steps
	return nil
}
