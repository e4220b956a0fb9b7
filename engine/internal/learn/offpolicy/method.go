package offpolicy

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/learn/cohort"
	"github.com/rltrain/rltrain/engine/internal/learn/collect"
	"github.com/rltrain/rltrain/kernels/random"
	"github.com/rltrain/rltrain/kernels/trace"
	"github.com/rltrain/rltrain/nn"
)

// Method is all that sets one learner with a replay buffer apart. Only fields that say so may be left out.
type Method[D any] struct {
	Name, Title string
	// Head is what its actor gives: Categorical for the values of discrete actions, or else one that squashes.
	Head    nn.Distribution
	NewRule func(*Learner[D]) Rule[D]
	// Sample, unless it is nil, draws an action from the distribution that the actor gives.
	Sample chooser
	// Temperature, unless it is nil, is the entropy's first weight.
	Temperature func(*config.Config) float64
	// Variant, unless it is nil, is whatever else of a config decides the rule's operations. It must hold no pointer.
	Variant func(*config.Config) any
	// Passes is the arithmetic of an update, in forward passes of the actor and of a critic. A backward pass counts for two, or
	// for one if it leaves out the parameters.
	Passes func(*config.Config) (actor, critic float64)
	// Launches is how many kernels an update is on CUDA, as docs/cuda.md counts them.
	Launches float64

	// Keys is the common part of its table. Settings has its own, which Algorithm completes.
	Keys     func(*config.Config) *config.OffPolicy
	Settings Settings

	Columns []learn.Column
	Charts  []learn.Chart
	// Report, unless it is nil, adds the figures that the host knows to a seed's line.
	Report func(dials *D, s *collect.Shape, line *learn.Metrics)
}

type chooser func(env *backend.Row, c collect.Choice, action trace.Array)

// Algorithm is the method as the engine sees it.
func (m *Method[D]) Algorithm() *learn.Algorithm {
	builder := cohort.Builder[*Learner[D]]{ShapeOf: m.shapeOf, LayOut: m.layOut}
	return &learn.Algorithm{
		Name: m.Name, Title: m.Title,
		Settings: m.settings(),
		Training: builder.Training(learn.Training{Length: m.length, Work: m.work, Trial: m.trial}),
		Policy:   builder.Policy(learn.Policy{Noun: "a policy of " + m.Name, Stochastic: m.Sample != nil}),
		Results:  learn.Results{Columns: slices.Concat(m.Columns, columns), Charts: m.Charts},
	}
}

// sizes is what a method adds to a collect.Shape.
type sizes struct {
	batch, updates, span int // samples in an update, updates in a round, and steps in a sample
	buffer, capacity     int // records that can be drawn, and that the ring has room for
	Variant              any // the method's
}

// roundsOf is how many an iteration has.
func roundsOf(c *config.Config, keys *config.OffPolicy) int {
	return (keys.IterationSteps-1)/(keys.TrainFreq*c.Env.NEnvs) + 1
}

// updatesOf is how many follow a round.
func updatesOf(c *config.Config, keys *config.OffPolicy) int {
	if keys.GradientSteps < 0 {
		return keys.TrainFreq * c.Env.NEnvs
	}
	return keys.GradientSteps
}

func (m *Method[D]) length(c *config.Config) learn.Length {
	keys := m.Keys(c)
	size := int64(roundsOf(c, keys)) * int64(keys.TrainFreq) * int64(c.Env.NEnvs)
	return learn.Length{Steps: (c.Steps + size - 1) / size * size, IterationSteps: size, Idle: keys.LearningStarts}
}

func (m *Method[D]) shapeOf(c *config.Config) (collect.Shape, error) {
	keys := m.Keys(c)
	s, err := collect.ShapeOf(c, roundsOf(c, keys)*keys.TrainFreq)
	if err != nil {
		return s, err
	}
	own := sizes{batch: keys.BatchSize, updates: updatesOf(c, keys), span: keys.NSteps, buffer: max(keys.BufferSize/s.Envs, 1) * s.Envs}
	own.capacity = int(min(int64(own.buffer+s.Samples()), m.length(c).Steps))
	if m.Variant != nil {
		own.Variant = m.Variant(c)
	}
	s.Network.Segments[0].Distribution = m.Head
	s.Own, s.RoundSteps, s.Figures = own, keys.TrainFreq, learn.MaxFigures
	s.Sizes = fmt.Sprintf("%s.buffer_size (%d), %[1]s.batch_size (%[3]d)", m.Name, keys.BufferSize, keys.BatchSize)
	if s.Samples() > own.buffer { // the iteration then takes more room than the buffer
		s.Sizes += fmt.Sprintf(", %s.train_freq (%d), %[1]s.iteration_steps (%[3]d)", m.Name, keys.TrainFreq, keys.IterationSteps)
	}
	s.Networks = func(plan *backend.Plan) collect.Networks {
		return m.networks(nn.NewQModel(plan, s.Network), s, m.Sample)
	}
	return s, nil
}

// networks takes the best action, unless it is to explore.
func (m *Method[D]) networks(model *nn.QModel, s collect.Shape, explore chooser) collect.Networks {
	return collect.Networks{
		Actor: model.Actor, Parts: model.Parts,
		Initial: func(ctx context.Context, a collect.Agent) ([]float32, error) {
			temperature := 1.0
			if m.Temperature != nil {
				temperature = m.Temperature(a.Config)
			}
			return model.Initial(ctx, random.SeedKey(a.Seed), a.Config.Network.OrthoInit, math.Log(temperature))
		},
		Choose: func(env *backend.Row, c collect.Choice, action trace.Array) trace.Value {
			switch {
			case !c.Greedy:
				explore(env, c, action)
			case s.Network.Squashes():
				env.Each(action.Len(), func(i trace.Value) { action.Store(i, c.Output.Load(i).Tanh()) })
			default:
				nn.Head{Segments: s.Network.Segments}.Policy(env, c.Output, c.Mask).Mode(action)
			}
			return env.Sum(c.Output.Len(), func(i trace.Value) trace.Value { return c.Output.Load(i).Times(0) }) // NaN unless all are finite
		},
	}
}
