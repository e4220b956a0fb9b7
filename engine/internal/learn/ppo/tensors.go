package ppo

import (
	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/learn/collect"
	"github.com/rltrain/rltrain/nn"
)

// dials is every number that the host sets for a seed. None is baked into a program, so seeds may differ in them all.
type dials struct {
	collect.Dials
	Adam                        nn.AdamDials
	Gamma, Lambda               float32
	ClipRange, EntropyWeight    float32
	ValueClipRange, ValueWeight float32
	PessimisticValue            int32
	KLLimit                     float32
	Updating                    int32 // the update's gate, which the device closes at the limit
}

// gauges is every number that the device reports of a seed's iteration.
type gauges struct {
	collect.Gauges
	Delta, Advantage, Target backend.MeanVariance

	// Of the update so far. Totals adds up the minibatches' figures.
	Totals            struct{ PolicyLoss, Entropy, KL, ClipFraction, ValueLoss, Count float64 }
	EpochKL, GradNorm collect.Total
}

// The figures of a minibatch, in the order of Totals: the actor's, and then the critic's one.
const (
	klFigure     = 2
	actorFigures = 4
)

// tensors is a learner's memory on the device.
type tensors struct {
	update
	plan   *backend.Plan
	dials  *backend.Record[dials]
	gauges *backend.Record[gauges]

	model     *nn.ActorCritic
	optimizer nn.Adam
	rollout   *collect.Rollout

	// Each has a number for every step of the rollout.
	value, finalValue        backend.Tensor // of each input, the latest included, and of what a truncated step led to
	delta, advantage, target backend.Tensor
	weight, order            backend.Tensor

	meanWeight backend.Tensor
	figures    backend.Tensor // of the latest minibatch
}

func newTensors(plan *backend.Plan, s collect.Shape) *tensors {
	t := &tensors{update: s.Own.(update), plan: plan, dials: backend.NewRecord[dials](plan), gauges: backend.NewRecord[gauges](plan)}
	t.model = nn.NewActorCritic(plan, s.Network)
	t.optimizer = nn.NewAdam(plan, t.model.Parameters)
	t.rollout = collect.NewRollout(plan, s, networksOf(t.model),
		collect.Embed(t.dials, func(d *dials) *collect.Dials { return &d.Dials }),
		collect.Embed(t.gauges, func(g *gauges) *collect.Gauges { return &g.Gauges }))

	samples := s.Samples()
	floats := func(n int) backend.Tensor { return plan.Tensor(backend.Float32, n) }
	t.value, t.finalValue = floats(samples+s.Envs), floats(samples)
	t.delta, t.advantage, t.target = floats(samples), floats(samples), floats(samples)
	if t.weighted {
		t.weight, t.meanWeight = floats(samples), floats(1)
	}
	t.order = plan.Tensor(backend.Int32, samples)
	t.figures = floats(actorFigures + 1)
	return t
}

func (t *tensors) dial(field any) backend.Tensor  { return t.dials.Field(field) }
func (t *tensors) gauge(field any) backend.Tensor { return t.gauges.Field(field) }
