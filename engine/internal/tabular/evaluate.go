package tabular

import (
	"context"
	"sync/atomic"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learning"
	"github.com/rltrain/rltrain/kernels/random"
	"github.com/rltrain/rltrain/nn"
)

// stepsUnreported is how many steps of an episode are played between two reports. None of them learns, so all are quick.
const stepsUnreported = 1024

// tally counts what all threads have played of an evaluation.
type tally struct {
	episodes     int
	ended, steps atomic.Int64
}

// play evaluates a table by its greedy actions, from the same starts every time. Only the learner's
// caller reports to the observer.
func (p *problem) play(ctx context.Context, t table, seed int64, watch learning.Watch, all *tally, onCaller bool) (learning.Evaluation, error) {
	w, key, played := p.newWorld(), random.SeedKey(seed), learning.Evaluation{Returns: make([]float64, p.config.Eval.Episodes)}
	show := func(episode int) {
		if episode == 0 && watch.State != nil {
			watch.State(w.state)
		}
	}
	observer, untallied, successes := learning.ObserverOf(ctx), int64(0), 0.0
	report := func() error {
		steps := all.steps.Add(untallied)
		if untallied = 0; !onCaller || ctx.Err() != nil {
			return ctx.Err()
		}
		return observer.Evaluating(learning.EvalProgress{Ended: int(all.ended.Load()), Episodes: all.episodes, Steps: steps})
	}
	for episode := range played.Returns {
		w.reset(key.Stream(random.EvalResets, uint32(episode%learning.EvalEnvs)).At(uint32(episode/learning.EvalEnvs), 0))
		show(episode)
		ties := key.Stream(random.EvalActions, uint32(episode))
		for step := range p.config.Env.MaxEpisodeSteps {
			if step%stepsUnreported == 0 {
				if err := report(); err != nil {
					return played, err
				}
			}
			reward, terminated := w.step(t.greedy(w.observe(), ties.At(uint32(step), 0)[0]))
			played.Returns[episode] += float64(reward)
			untallied++
			show(episode)
			if terminated {
				successes++
				break
			}
		}
		all.ended.Add(1)
	}
	played.SuccessRate = successes / float64(len(played.Returns))
	return played, nil
}

// Evaluate plays a stored policy. The arrays are one seed's share of Policies, with no seed axis.
func Evaluate(ctx context.Context, c *config.Config, seed int64, arrays []backend.Array, watch learning.Watch) (learning.Evaluation, error) {
	p, err := problemIn(c, c.EvalEnv())
	if err != nil {
		return learning.Evaluation{}, err
	}
	data, err := nn.Find(arrays, tableName, backend.Float64, p.shape)
	if err != nil {
		return learning.Evaluation{}, err
	}
	t := p.newTable()
	copy(backend.Bytes(t.learnt()), data)
	return p.play(ctx, t, seed, watch, &tally{episodes: c.Eval.Episodes}, true)
}
