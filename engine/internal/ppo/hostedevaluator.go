package ppo

import (
	"context"
	"math"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels/random"
)

// endlessEpisode is how many steps past any time limit an evaluation waits for an episode to end. A task may have no
// end, and a policy may walk in circles.
const endlessEpisode = 100_000

// patience is the steps after which an evaluation gives up. A game of several lives can outlast the time limit.
func patience(timeLimit int) int64 { return int64(timeLimit) + endlessEpisode }

// hostedEvaluator is an evaluator for a user's own environment. It makes no more of them than training does, and plays
// the episodes in waves.
type hostedEvaluator struct {
	*hostedEnvs
	scores
	active backend.Tensor
	agents []Agent
}

func newHostedEvaluator(plan *backend.Plan, s shape, p *policy, agents []Agent, episodes int, stochastic bool) *hostedEvaluator {
	s.recipe = s.evalWorld.recipe
	s.recipe.Seeds = seedsOf(agents)
	return &hostedEvaluator{
		hostedEnvs: newHostedEnvs(plan, s, p, min(episodes, s.envs), agents[0].cores(), !stochastic, random.EvalActions),
		scores:     scores{episodes: episodes}, active: plan.Active, agents: agents,
	}
}

func (e *hostedEvaluator) hostBytes() int { return 8*e.episodes + e.hostedEnvs.hostBytes() }

func (*hostedEvaluator) configure(backend.Machine, []Agent) error { return nil }

func (e *hostedEvaluator) play(ctx context.Context, machine backend.Machine, mask []int32) error {
	e.start(mask)
	for first := 0; first < e.episodes; first += e.envs {
		if err := e.report(ctx); err != nil {
			return err
		}
		if err := e.begin(ctx, machine, e.active, mask); err != nil {
			return err
		}
		for row := range e.frame.Seeds {
			episode, key := first+row%e.envs, random.SeedKey(e.agents[row/e.envs].Seed)
			e.frame.Active[row] = e.frame.Active[row] && episode < e.episodes && e.outcomes[row/e.envs].cut == 0
			e.frame.Seeds[row] = key.Stream(random.EvalResets, uint32(episode%evalEnvs)).At(uint32(episode/evalEnvs), 0)[0]
		}
		if !slices.Contains(e.frame.Active, true) {
			break
		}
		if err := e.playWave(ctx, machine, first); err != nil {
			return err
		}
	}
	return nil
}

// playWave plays an episode in each active environment. A seed's first one has the given number.
func (e *hostedEvaluator) playWave(ctx context.Context, machine backend.Machine, first int) error {
	if err := e.reset(ctx); err != nil {
		return err
	}
	for seed := range e.seeds {
		e.rounds[seed] = uint32(first) << 16
	}
	frame := e.frame
	frame.Last = true
	for step := 0; slices.Contains(frame.Active, true); step++ {
		e.abandonUnlessFinite(frame.Observation, first)
		if err := e.checkMasks(ctx); err != nil {
			return err
		}
		if err := e.choose(ctx, machine, step); err != nil {
			return err
		}
		e.abandonUnlessFinite(frame.Control, first)
		if err := e.step(ctx); err != nil {
			return err
		}
		for row, active := range frame.Active {
			if active {
				e.count(row, first, int64(step)+1)
			}
		}
		if err := e.report(ctx); err != nil {
			return err
		}
	}
	return nil
}

// count adds a row's latest step to its episode, which now has so many.
func (e *hostedEvaluator) count(row, first int, steps int64) {
	frame, seed := e.frame, row/e.envs
	sum := &e.returnsOf(seed)[first+row%e.envs]
	*sum += float64(frame.Reward[row])
	e.progress.Steps++
	switch {
	case frame.Counted[row] != 0:
		if score := frame.Score[row]; !math.IsNaN(score) {
			*sum = score
		}
		e.end(seed, frame.Success[row])
		frame.Active[row] = false
	case steps >= patience(e.recipe.MaxEpisodeSteps):
		e.outcomes[seed].cut, frame.Active[row] = steps, false
	}
}

// abandonUnlessFinite ends with a return of NaN the episodes whose row of values is not finite.
func (e *hostedEvaluator) abandonUnlessFinite(values []float32, first int) {
	width := len(values) / len(e.frame.Active)
	for row, active := range e.frame.Active {
		if active && notFinite(values[row*width:][:width]) >= 0 {
			e.frame.Active[row], e.returnsOf(row / e.envs)[first+row%e.envs] = false, math.NaN()
		}
	}
}
