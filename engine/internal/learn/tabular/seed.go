package tabular

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/learn/metric"
	"github.com/rltrain/rltrain/kernels/random"
	"github.com/rltrain/rltrain/regulate"
)

// seed is an agent in its world, and the record of its episodes.
type seed struct {
	agent
	*problem
	state             []float32 // of its world, between slices
	number            int64
	variables, logged []regulate.Variable

	open             episode
	totals           measures
	episodes         int64
	returns, lengths [backend.RecentEpisodes]float64 // rings
	card             learn.Scorecard
	best             []float64 // the table that evaluated best, if one is kept
	failed           bool

	actions, replays random.Key // of the open episode
	pair             int        // the state and action of the step being taken

	evaluation learn.Evaluation // after the episode that has just ended; empty if none was due
	values     []learn.Value    // of the latest metrics
}

// episode is the one that is being played.
type episode struct {
	steps, reward, lastReward float64
	jumps                     float64 // the sum of |the difference of successive rewards|
	ended, succeeded          bool
}

// measures are the reflection paper's five, of one episode or summed over many.
type measures struct{ reward, steps, success, efficiency, stability float64 }

func newSeed(p *problem, number int64) (*seed, error) {
	regulators, variables, err := learn.NewRegulators(p.config.Regulators)
	q := &p.config.Q
	s := &seed{
		agent:   agent{Q: q, table: p.newTable(), rates: regulate.Rates{Epsilon: q.Epsilon, Alpha: q.Alpha}, memory: &memory{}},
		problem: p, state: make([]float32, p.task.Simulator.Shape().State), number: number, variables: variables, logged: learn.Logged(variables),
		card: learn.NewScorecard(&p.config.Eval),
	}
	s.visits, s.shares = make([]float64, len(s.table.learnt())), make([]float64, len(s.table.learnt()))
	if p.config.Eval.Every > 0 {
		s.best = make([]float64, len(s.visits))
	}
	if len(regulators) > 0 {
		s.regulator = regulators[0].(regulate.Tabular) // the config is valid
		memory := s.regulator.Memory()
		s.memory.capacity, s.damping = max(memory.Transitions, 0), max(memory.VisitDamping, 0)
	}
	return s, err
}

// advance plays the seeds side by side, until each one's episode ends or has the given length.
func (p *problem) advance(ctx context.Context, seeds []*seed, length int) error {
	w := p.borrow()
	defer p.idle.Put(w)
	w.admit(seeds, length)
	for w.observe(); len(w.players) > 0; {
		for lane, i := range w.players {
			s := seeds[i]
			if int(s.open.steps)%stepsUnwatched == 0 && ctx.Err() != nil {
				for lane, i := range w.players {
					copy(seeds[i].state, w.state(lane))
				}
				return ctx.Err()
			}
			state := w.row(lane)
			action := s.choose(state, s.actions.At(uint32(s.open.steps), 0))
			w.controls[lane], s.pair = float32(action), state*s.table.actions+action
		}
		w.step()
		w.observe()
		for lane, i := range slices.Backward(w.players) {
			s := seeds[i]
			if s.takeStep(w, lane); s.waits(length) {
				copy(s.state, w.state(lane))
				w.leave(lane)
			}
		}
	}
	return nil
}

// waits is whether the seed has played its part of a slice.
func (s *seed) waits(length int) bool { return s.open.ended || int(s.open.steps) >= length }

// admit gives a lane to each seed that has steps to take, and begins or continues its episode there.
func (w *worlds) admit(seeds []*seed, length int) {
	beginning := false
	for i, s := range seeds {
		if !s.waits(length) {
			key, number := random.SeedKey(s.number), uint32(s.episodes)
			w.join(i, key.Stream(random.Resets, 0).At(number, 0))
			s.actions, s.replays = key.Stream(random.Actions, number), key.Stream(random.Replays, number)
			beginning = beginning || s.open.steps == 0
		}
	}
	if beginning {
		w.reset()
	}
	for lane, i := range w.players {
		if seeds[i].open.steps > 0 {
			copy(w.state(lane), seeds[i].state)
		}
	}
}

// takeStep records the step that its lane has just taken, and learns from it.
func (s *seed) takeStep(w *worlds, lane int) {
	e, reward, terminated, next := &s.open, w.rewards[lane], w.terminated[lane] != 0, w.row(lane)
	if terminated { // a time limit is no termination, and bootstraps
		next = s.table.terminal()
	}
	if e.steps > 0 {
		e.jumps += math.Abs(float64(reward) - e.lastReward)
	}
	e.steps, e.reward, e.lastReward = e.steps+1, e.reward+float64(reward), float64(reward)
	e.succeeded, e.ended = terminated, terminated || int(e.steps) >= s.config.Env.MaxEpisodeSteps

	step := regulate.Step{Reward: e.lastReward, Steps: int(e.steps), ShortestPath: shortestPath(w.state(lane)), Ended: e.ended, Succeeded: terminated}
	if !s.learn(transition{int32(s.pair), int32(next), reward}, step, s.replays) {
		s.failed, e.ended = true, true
	}
}

// retired is whether the seed has failed or reached eval.stop_at, and has had its last evaluation.
func (s *seed) retired() bool { return s.failed && !s.open.ended || s.card.Reached }

func (s *seed) scorecard() *learn.Scorecard { return &s.card }

func (s *seed) steps() int64 { return int64(s.totals.steps + s.open.steps) }

// evaluationDue is true after the last episode, and after one that passed a multiple of eval.every.
func (s *seed) evaluationDue() bool {
	c := s.config
	passed := c.Eval.Every > 0 && s.steps()/c.Eval.Every > int64(s.totals.steps)/c.Eval.Every
	return s.open.ended && c.Eval.Episodes > 0 && (passed || s.failed || s.episodes+1 == c.Q.Episodes)
}

// conclude takes the episode that has ended into the record.
func (s *seed) conclude() learn.Metrics {
	evaluated := s.evaluation.Samples != nil
	if evaluated && s.card.Enter(s.evaluation.Samples) {
		copy(s.best, s.table.learnt())
	}
	e, t := s.open, &s.totals
	if s.failed {
		s.open.ended = false
		return learn.Metrics{}
	}
	m := measures{e.reward, e.steps, count(e.succeeded), min(1, float64(shortestPath(s.state))/e.steps), 1 / (1 + e.jumps/max(e.steps-1, 1))}
	*t = measures{t.reward + m.reward, t.steps + m.steps, t.success + m.success, t.efficiency + m.efficiency, t.stability + m.stability}
	s.returns[s.episodes%backend.RecentEpisodes], s.lengths[s.episodes%backend.RecentEpisodes] = m.reward, m.steps
	s.open, s.episodes = episode{}, s.episodes+1

	s.values = append(s.values[:0], []learn.Value{
		{Name: "return", Value: m.reward}, {Name: "length", Value: m.steps}, {Name: "success", Value: m.success},
		{Name: "path_efficiency", Value: m.efficiency}, {Name: "reward_stability", Value: m.stability},
		{Name: "epsilon", Value: s.rates.Epsilon}, {Name: "alpha", Value: s.rates.Alpha},
	}...)
	s.values = learn.AppendValues(s.values, s.logged)
	evalReturn := math.NaN()
	if evaluated {
		evalReturn, s.values = s.card.Latest(metric.Return), s.card.AppendLogged(s.values)
	}
	return learn.Metrics{
		Seed: s.number, Iteration: s.episodes - 1, Step: s.steps(), EpisodeReturn: s.recent(&s.returns), EpisodeLength: s.recent(&s.lengths),
		EvalReturn: evalReturn, Figures: [learn.MaxFigures]float64{math.NaN()}, LearningRate: s.rates.Alpha, Values: s.values,
	}
}

func (s *seed) recent(ring *[backend.RecentEpisodes]float64) float64 {
	return mean(ring[:min(s.episodes, backend.RecentEpisodes)])
}

func (s *seed) result() learn.Result {
	n, t := float64(s.episodes), s.totals
	r := learn.Result{
		Seed: s.number, Status: learn.Running, Steps: s.steps(), PlannedSteps: s.steps(),
		TrainReturn: s.recent(&s.returns), EvalReturn: s.card.Latest(metric.Return), SuccessRate: t.success / n,
		Metrics: s.card.Metrics, Best: s.card.Best,
		Episodes: learn.Episodes{
			Count: s.episodes, Return: t.reward / n, Length: t.steps / n, PathEfficiency: t.efficiency / n, RewardStability: t.stability / n,
		},
	}
	switch left := s.config.Q.Episodes - s.episodes; {
	case s.failed && s.retired():
		r.Status = learn.Failed
		r.Fault = fmt.Sprintf("regulator %s took epsilon or alpha out of [0, 1] at step %d", s.config.Regulators[0].Kind, s.steps())
	case left <= 0 || s.card.Reached:
		r.Status, r.StoppedEarly = learn.Finished, s.card.Reached
	default:
		length := float64(s.config.Env.MaxEpisodeSteps)
		if s.episodes > 0 {
			length = s.recent(&s.lengths)
		}
		r.PlannedSteps += int64(min(float64(left)*length, 1e12)) // which a million seeds can add up
	}
	return r
}

// mean is NaN if there are no values.
func mean(values []float64) (sum float64) {
	for _, x := range values {
		sum += x
	}
	return sum / float64(len(values))
}

func count(happened bool) float64 {
	if happened {
		return 1
	}
	return 0
}
