package tabular

import (
	"cmp"
	"context"
	"runtime"
	"slices"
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
	w, key, limit := p.borrow(), random.SeedKey(p.config.Eval.EpisodeSeed(seed)), p.config.Env.MaxEpisodeSteps
	defer p.idle.Put(w)
	returns, succeeded := make([]float64, p.config.Eval.Episodes), make([]bool, p.config.Eval.Episodes)
	width := p.width()
	if watch.State != nil || watch.Step != nil {
		width = 1 // a watcher is shown one episode after another
	}
	ties := make([]random.Key, width)
	show := func() {
		if watch.State != nil && w.players[0] == 0 {
			watch.State(w.state(0))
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
	for first := 0; first < len(returns); first += width {
		for episode := first; episode < min(first+width, len(returns)); episode++ {
			w.join(episode, key.Stream(random.EvalResets, uint32(episode%learn.EvalEnvs)).At(uint32(episode/learn.EvalEnvs), 0))
			ties[episode-first] = key.Stream(random.EvalActions, uint32(episode))
		}
		w.reset()
		show()
		for step := 0; len(w.players) > 0; step++ {
			if step%stepsUnreported == 0 {
				if err := report(); err != nil {
					return learn.Evaluation{}, err
				}
			}
			w.observe()
			for lane, episode := range w.players {
				w.controls[lane] = float32(t.greedy(w.row(lane), ties[episode-first].At(uint32(step), 0)[0]))
			}
			w.step()
			show()
			untallied += int64(len(w.players))
			for lane, episode := range slices.Backward(w.players) {
				reward, terminated := float64(w.rewards[lane]), w.terminated[lane] != 0
				returns[episode], succeeded[episode] = returns[episode]+reward, terminated
				last := terminated || step >= limit-1
				if watch.Step != nil {
					seen := learn.Step{Episode: episode, Number: step, Observation: w.observation(0), Control: w.controls[:1], Reward: reward, Last: last}
					if err := watch.Step(seen); err != nil {
						return learn.Evaluation{}, err
					}
				}
				if last {
					w.leave(lane)
					all.ended.Add(1)
				}
			}
		}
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
