package cohort_test

import (
	"context"
	"fmt"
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
	"github.com/rltrain/rltrain/kernels/trace"
	"github.com/rltrain/rltrain/nn"
)

// steady is an algorithm with no critic and no distribution. Its action is its actor's output, and each iteration adds a
// stride to that.
type steady struct {
	*cohort.Cohort
	collect, update backend.Program
	dials           *backend.Record[steadyDials]
}

type steadyDials struct {
	collect.Dials
	Bias float32
}

func steadyNetworks(plan *backend.Plan) collect.Networks {
	actor := nn.NewRegressor(plan, 3, nil)
	return collect.Networks{
		Actor: actor.Network,
		Parts: func(parameters backend.Tensor) []nn.Part { return []nn.Part{nn.Whole("all", parameters)} },
		Initial: func(context.Context, collect.Agent) ([]float32, error) {
			return make([]float32, actor.Parameters.Len), nil
		},
		Choose: func(_ *backend.Row, c collect.Choice, action trace.Array) trace.Value {
			action.Copy(c.Output)
			return trace.Const(0)
		},
	}
}

var steadily = cohort.Builder[*steady]{
	ShapeOf: func(c *config.Config) (collect.Shape, error) {
		s, err := collect.ShapeOf(c, 5)
		s.Networks = steadyNetworks
		return s, err
	},
	LayOut: func(s collect.Shape, agents []collect.Agent) *steady {
		plan := backend.NewPlan(len(agents))
		l := &steady{dials: backend.NewRecord[steadyDials](plan)}
		r := collect.NewRollout(plan, s, s.Networks(plan),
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

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
