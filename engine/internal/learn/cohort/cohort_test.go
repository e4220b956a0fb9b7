package cohort_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
	_ "github.com/rltrain/rltrain/engine/internal/learn/algorithms" // a config needs their presets
	"github.com/rltrain/rltrain/engine/internal/learn/cohort"
	"github.com/rltrain/rltrain/engine/internal/learn/collect"
	"github.com/rltrain/rltrain/engine/internal/learn/metric"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/envs"
	"github.com/rltrain/rltrain/envs/catalog"
	"github.com/rltrain/rltrain/kernels/trace"
	"github.com/rltrain/rltrain/nn"
)

// steady is an algorithm with no critic and no distribution. Its action is its actor's output, and each iteration adds a
// stride to that. It explores by adding a dial.
type steady struct {
	*cohort.Cohort
	collect, update backend.Program
	dials           *backend.Record[steadyDials]
}

type steadyDials struct {
	collect.Dials
	Bias, Exploration float32
}

func steadyNetworks(plan *backend.Plan, exploration backend.Tensor) collect.Networks {
	actor := nn.NewRegressor(plan, 3, nil)
	return collect.Networks{
		Actor: actor.Network,
		Parts: func(parameters backend.Tensor) []nn.Part { return []nn.Part{nn.Whole("all", parameters)} },
		Initial: func(context.Context, collect.Agent) ([]float32, error) {
			return make([]float32, actor.Parameters.Len), nil
		},
		Choose: func(r *backend.Row, c collect.Choice, action trace.Array) trace.Value {
			action.Copy(c.Output)
			if !c.Greedy {
				action.Set(0, c.Output.At(0).Add(r.Number(exploration)))
			}
			return trace.Const(0)
		},
	}
}

var steadily = cohort.Builder[*steady]{
	ShapeOf: func(c *config.Config) (collect.Shape, error) {
		s, err := collect.ShapeOf(c, 5)
		s.Networks = func(plan *backend.Plan) collect.Networks {
			return steadyNetworks(plan, plan.Tensor(backend.Float32, 1))
		}
		return s, err
	},
	LayOut: func(s collect.Shape, agents []collect.Agent) *steady {
		plan := backend.NewPlan(len(agents))
		l := &steady{dials: backend.NewRecord[steadyDials](plan)}
		r := collect.NewRollout(plan, s, steadyNetworks(plan, l.dials.Field(&l.dials.Layout.Exploration)),
			collect.Embed(l.dials, func(d *steadyDials) *collect.Dials { return &d.Dials }),
			collect.Embed(backend.NewRecord[collect.Gauges](plan), func(g *collect.Gauges) *collect.Gauges { return g }))
		_, bias := nn.Regressor{Network: r.Policy.Actor}.LastLayer()
		l.collect = plan.Program(append(r.Ops(), r.EpisodeOps()...)...)
		l.update = plan.Program(backend.Copy{From: l.dials.Field(&l.dials.Layout.Bias), To: bias})
		l.Cohort = cohort.New(l, r, agents)
		return l
	},
}

func (l *steady) Train(ctx context.Context) error {
	l.Each(func(s *cohort.Seed) { l.dials.Seeds[s.Slot].Exploration = 0.125 })
	if err := l.Collect(ctx, l.collect); err != nil {
		return err
	}
	l.Each(func(s *cohort.Seed) { l.dials.Seeds[s.Slot].Bias = 0.25 * float32(s.Iterations+1) })
	return l.Stage(ctx, l.update, (*cohort.Seed).Updating)
}

func (*steady) Report(*cohort.Seed, *learn.Metrics) {}

func TestAnotherAlgorithmTrainsAndItsStoredPolicyPlays(t *testing.T) {
	const text = "steps = 25\nenv = { id = 'Pendulum-v1', n_envs = 2, max_episode_steps = 4, normalize_obs = true, rescale_actions = true }"
	c, err := settings.Resolve(settings.Sources{File: &settings.File{Name: "test.toml", Data: []byte(text)}})
	must(t, err)
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		l, err := steadily.Load(b, collect.AgentsOf(&c))
		must(t, err)
		defer func() { must(t, l.Close()) }()
		must(t, l.Init(t.Context()))
		for !l.Done() {
			_, err := l.Iterate(t.Context())
			must(t, err)
		}
		arrays, err := l.Policies(false)
		must(t, err)
		for i := range arrays {
			arrays[i].Shape = arrays[i].Shape[1:]
		}
		// Three iterations leave an output of 0.75, of a torque that goes up to 2.
		plays := []learn.Play{{Config: &c, Arrays: arrays, EpisodeSeed: c.Seed}}
		played, err := collect.Evaluate(t.Context(), b, steadily.ShapeOf, plays, false, learn.Watch{Step: func(step learn.Step) error {
			if step.Control[0] != 1.5 {
				return fmt.Errorf("the torque is %v", step.Control)
			}
			return nil
		}})
		must(t, err)
		if got, want := l.Results()[0], played[0].Samples[metric.Return].Mean(); got.Steps != 30 || got.EvalReturn != want || !(got.TrainReturn < 0) {
			t.Errorf("got %+v, want 30 steps and the stored policy's return of %v", got, want)
		}
	})
}

// echo pays its action, and ends.
type echo struct{}

func init() {
	envs.Register(envs.Definition[struct{}]{ID: "Echo", New: func(struct{}) (envs.Env, error) { return echo{}, nil }})
}

func (echo) Spaces() envs.Spaces {
	return envs.Spaces{Observations: 3, Low: []float32{-1}, High: []float32{1}}
}
func (echo) Reset(*rand.Rand, []float32) error { return nil }
func (echo) Step(action, _ []float32) (envs.Outcome, error) {
	return envs.Outcome{Reward: float64(action[0]), Terminated: true}, nil
}

func TestARolloutOnTheHostActsByThisIterationsDials(t *testing.T) {
	c, err := settings.Resolve(settings.Sources{Overrides: []settings.Override{{Key: "env.id", Value: "Echo"}}, Ask: catalog.Asker(t.Context())})
	must(t, err)
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		l, err := steadily.Load(b, collect.AgentsOf(&c))
		must(t, err)
		defer func() { must(t, l.Close()) }()
		must(t, l.Init(t.Context()))
		lines, err := l.Iterate(t.Context())
		must(t, err)
		if got := lines[0].EpisodeReturn; got != 0.125 {
			t.Errorf("the first actions were %v, and the exploration is 0.125", got)
		}
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
