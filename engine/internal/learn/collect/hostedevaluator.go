package collect

import (
	"context"
	"math"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/learn/metric"
	"github.com/rltrain/rltrain/envs/host"
	"github.com/rltrain/rltrain/kernels/random"
)

// hostedEvaluator is an evaluator for a user's own environment. It makes no more of them than training does, and plays
// the episodes in waves.
type hostedEvaluator struct {
	*hostedEnvs
	scores
	watch learn.Watch
	// reported adds up what each row's open episode has reported, by name.
	reported []map[string]host.Info
	observed []float32 // what the watched seed's latest actions were chosen for
}

func newHostedEvaluator(plan *backend.Plan, s Shape, p *Policy, agents []Agent, episodes int, stochastic bool, watch learn.Watch) *hostedEvaluator {
	s.recipe = s.evalWorld.recipe
	s.recipe.Render = watch.Picture != nil
	for _, a := range agents {
		s.recipe.Seeds, s.recipe.Common = append(s.recipe.Seeds, a.episodeSeed()), s.recipe.Common || a.Config.Eval.Seed != nil
	}
	return &hostedEvaluator{
		hostedEnvs: newHostedEnvs(plan, s, p, min(episodes, s.Envs), agents[0].cores(), !stochastic, random.EvalActions),
		scores:     scores{episodes: episodes}, watch: watch,
	}
}

func (e *hostedEvaluator) hostBytes() int { return e.scores.hostBytes() + e.hostedEnvs.hostBytes() }

func (*hostedEvaluator) configure(backend.Machine, []Agent) error { return nil }

func (e *hostedEvaluator) play(ctx context.Context, machine backend.Machine, mask []int32) error {
	e.start(mask)
	for first := 0; first < e.episodes; first += e.envs {
		if err := e.report(ctx); err != nil {
			return err
		}
		if err := e.begin(ctx, machine, mask); err != nil {
			return err
		}
		for row := range e.frame.Seeds {
			episode, key := first+row%e.envs, random.SeedKey(e.recipe.Seeds[row/e.envs])
			e.frame.Active[row] = e.frame.Active[row] && episode < e.episodes && !e.outcomes[row/e.envs].abandoned()
			e.frame.Seeds[row] = key.Stream(random.EvalResets, uint32(episode%learn.EvalEnvs)).At(uint32(episode/learn.EvalEnvs), 0)[0]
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
	if first == 0 { // an evaluation that was interrupted may have left some
		if _, err := e.batch.Infos(ctx); err != nil {
			return e.failure(ctx, err)
		}
	}
	e.reported = make([]map[string]host.Info, len(e.frame.Active))
	for seed := range e.seeds {
		e.rounds[seed] = uint32(first) << 16
	}
	frame := e.frame
	frame.Last = true
	if err := e.draw(ctx); err != nil {
		return err
	}
	for step := 0; slices.Contains(frame.Active, true); step++ {
		if err := e.playStep(ctx, machine, first, step); err != nil {
			return err
		}
		if err := e.report(ctx); err != nil {
			return err
		}
	}
	if _, err := e.gather(ctx); err != nil {
		return err
	}
	for row, infos := range e.reported {
		episode := first + row%e.envs
		for _, info := range infos {
			e.add(row/e.envs, metric.Info+info.Name, metric.Share{Episode: episode, Sum: info.Sum, Count: info.Count})
			e.add(row/e.envs, metric.Final+info.Name, metric.Share{Episode: episode, Sum: info.FinalSum, Count: info.FinalCount})
		}
	}
	return e.checkGrowth()
}

func (e *hostedEvaluator) playStep(ctx context.Context, machine backend.Machine, first, step int) error {
	frame := e.frame
	if err := e.abandonUnlessFinite(frame.Observation, first, step); err != nil {
		return err
	}
	if err := e.checkMasks(ctx); err != nil {
		return err
	}
	if err := e.choose(ctx, machine, step); err != nil {
		return err
	}
	if err := e.abandonUnlessFinite(frame.Control, first, step); err != nil {
		return err
	}
	if e.watch.Step != nil {
		e.observed = append(e.observed[:0], share(e.hostedEnvs, frame.Observation, 0)...)
	}
	if err := e.step(ctx); err != nil {
		return err
	}
	if err := e.draw(ctx); err != nil {
		return err
	}
	var values map[int][]learn.Value
	if e.watch.Step != nil {
		infos, err := e.gather(ctx)
		if err != nil {
			return err
		}
		values = valuesByRow(infos)
	}
	for row, active := range frame.Active {
		if !active {
			continue
		}
		if e.count(row, first, int64(step)+1); e.watch.Step == nil || row >= e.envs {
			continue
		}
		err := e.watch.Step(learn.Step{
			Episode: first + row, Number: step, Observation: e.observed[row*e.width:][:e.width], Control: frame.Control[row*e.columns:][:e.columns],
			Reward: float64(frame.Reward[row]), Info: values[row], Last: !frame.Active[row],
		})
		if err != nil {
			return err
		}
	}
	if !frame.Active[0] {
		e.watch.Picture = nil
	}
	return nil
}

// draw shows the first environment to a watch that still wants its pictures.
func (e *hostedEvaluator) draw(ctx context.Context) error {
	if e.watch.Picture == nil || !e.frame.Active[0] {
		return nil
	}
	renderer, draws := e.batch.(host.Renderer)
	if !draws {
		return e.failure(ctx, host.Refusal(e.recipe.ID+" has no picture"))
	}
	picture, framesPerSecond, err := renderer.Render(ctx)
	if err != nil {
		return e.failure(ctx, err)
	}
	more, err := e.watch.Picture(picture, framesPerSecond)
	if !more {
		e.watch.Picture = nil
	}
	return err
}

// gather adds to the open episodes what they have reported since the call before, and returns that.
func (e *hostedEvaluator) gather(ctx context.Context) ([]host.Info, error) {
	infos, err := e.batch.Infos(ctx)
	for _, info := range infos {
		if e.reported[info.Env] == nil {
			e.reported[info.Env] = map[string]host.Info{}
		}
		sofar := e.reported[info.Env][info.Name]
		info.Sum, info.Count = max(-math.MaxFloat64, min(sofar.Sum+info.Sum, math.MaxFloat64)), sofar.Count+info.Count
		info.FinalSum, info.FinalCount = sofar.FinalSum+info.FinalSum, sofar.FinalCount+info.FinalCount
		e.reported[info.Env][info.Name] = info
	}
	return infos, e.failure(ctx, err)
}

// valuesByRow is what a single step reported.
func valuesByRow(infos []host.Info) map[int][]learn.Value {
	values := map[int][]learn.Value{}
	for _, info := range infos {
		if info.Count > 0 {
			values[info.Env] = append(values[info.Env], learn.Value{Name: info.Name, Value: info.Sum / info.Count})
		}
	}
	return values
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
		e.end(seed, first+row%e.envs, frame.Success[row])
		frame.Active[row] = false
	case steps >= patience(e.recipe.MaxEpisodeSteps):
		e.outcomes[seed].cut, frame.Active[row] = steps, false
	}
}

// abandonUnlessFinite ends with a return of NaN the episodes whose row of values is not finite. A watch is still shown
// the observation, since that is where a user looks for the cause.
func (e *hostedEvaluator) abandonUnlessFinite(values []float32, first, step int) error {
	width := len(values) / len(e.frame.Active)
	for row, active := range e.frame.Active {
		if !active || notFinite(values[row*width:][:width]) < 0 {
			continue
		}
		e.frame.Active[row], e.returnsOf(row / e.envs)[first+row%e.envs] = false, math.NaN()
		if e.watch.Step == nil || row >= e.envs {
			continue
		}
		err := e.watch.Step(learn.Step{
			Episode: first + row, Number: step, Observation: e.frame.Observation[row*e.width:][:e.width],
			Control: slices.Repeat([]float32{float32(math.NaN())}, e.columns), Reward: math.NaN(), Last: true,
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// CutNote explains an evaluation of the config that met an episode which did not end.
func (s *Shape) CutNote(c *config.Config) string {
	return learn.CutNote(s.Task.ID, patience(c.Env.MaxEpisodeSteps))
}
