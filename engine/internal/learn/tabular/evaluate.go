package tabular

import (
	"cmp"
	"context"
	"runtime"
	"sync/atomic"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/learn"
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

// play evaluates a seed's table by its greedy actions, from the same starts every time. Only the learner's caller reports
// to the observer.
func (p *problem) play(ctx context.Context, t table, seed int64, watch learn.Watch, all *tally, onCaller bool) (learn.Evaluation, error) {
	w, key, limit := p.newWorld(), random.SeedKey(p.config.Eval.EpisodeSeed(seed)), p.config.Env.MaxEpisodeSteps
	returns, succeeded := make([]float64, p.config.Eval.Episodes), make([]bool, p.config.Eval.Episodes)
	show := func(episode int) {
		if episode == 0 && watch.State != nil {
			watch.State(w.state)
		}
	}
	observer, untallied := learn.ObserverOf(ctx), int64(0)
	report := func() error {
		steps := all.steps.Add(untallied)
		if untallied = 0; !onCaller || ctx.Err() != nil {
			return ctx.Err()
		}
		return observer.Evaluating(learn.EvalProgress{Ended: int(all.ended.Load()), Episodes: all.episodes, Steps: steps})
	}
	for episode := range returns {
		w.reset(key.Stream(random.EvalResets, uint32(episode%learn.EvalEnvs)).At(uint32(episode/learn.EvalEnvs), 0))
		show(episode)
		ties := key.Stream(random.EvalActions, uint32(episode))
		for step := 0; step < limit && !succeeded[episode]; step++ {
			if step%stepsUnreported == 0 {
				if err := report(); err != nil {
					return learn.Evaluation{}, err
				}
			}
			reward, terminated := w.step(t.greedy(w.observe(), ties.At(uint32(step), 0)[0]))
			returns[episode], succeeded[episode] = returns[episode]+float64(reward), terminated
			untallied++
			if show(episode); watch.Step == nil {
				continue
			}
			err := watch.Step(learn.Step{
				Episode: episode, Number: step, Observation: w.observation, Control: w.control, Reward: float64(reward), Last: terminated || step == limit-1,
			})
			if err != nil {
				return learn.Evaluation{}, err
			}
		}
		all.ended.Add(1)
	}
	all.steps.Add(untallied)
	var played learn.Evaluation
	played.Fill(returns, succeeded)
	return played, nil
}

// Evaluate plays stored tables, on the first play's threads. An error of one play is a *learn.PlayError.
func Evaluate(ctx context.Context, plays []learn.Play, watch learn.Watch) ([]learn.Evaluation, error) {
	if len(plays) == 0 {
		return nil, nil
	}
	plays = learn.Settled(plays)
	all := &tally{}
	for _, play := range plays {
		all.episodes += play.Config.Eval.Episodes
	}
	if err := learn.CheckRoom(int64(all.episodes) * learn.EpisodeBytes); err != nil {
		return nil, err
	}
	played := make([]learn.Evaluation, len(plays))
	err := spread(ctx, cmp.Or(plays[0].Config.Threads, runtime.GOMAXPROCS(0)), len(plays), func(ctx context.Context, i int, onCaller bool) error {
		p, t, err := load(plays[i])
		if err != nil {
			return &learn.PlayError{Index: i, Cause: err}
		}
		var shown learn.Watch
		if i == 0 {
			shown = watch
		}
		played[i], err = p.play(ctx, t, plays[i].EpisodeSeed, shown, all, onCaller)
		return err
	})
	if err != nil {
		return nil, err
	}
	return played, nil
}

func load(play learn.Play) (*problem, table, error) {
	p, err := problemIn(play.Config, play.Config.EvalEnv())
	if err != nil {
		return nil, table{}, err
	}
	data, err := nn.Find(play.Arrays, tableName, backend.Float64, p.shape)
	if err != nil {
		return nil, table{}, err
	}
	t := p.newTable()
	copy(backend.Bytes(t.learnt()), data)
	return p, t, nil
}
