package collect

import (
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/policy/folding"
	"github.com/rltrain/rltrain/envs/host"
	"github.com/rltrain/rltrain/kernels/random"
	"github.com/rltrain/rltrain/nn"
)

// Networks is a learner's side of its policy.
type Networks struct {
	// Actor gives the outputs that actions are chosen from. Its Parameters are all that a policy file holds.
	Actor backend.Network
	// Parts names the pieces of those parameters, or of a tensor laid out like them.
	Parts func(parameters backend.Tensor) []nn.Part
	// Initial returns an agent's first parameters.
	Initial func(context.Context, Agent) ([]float32, error)
	// Choose turns the actor's outputs into actions.
	Choose func(Choice) []backend.Op
}

// Choice is the operands for choosing an action in each of some rows.
type Choice struct {
	Output, Mask backend.Tensor // the actor's outputs, and which classes are allowed if the task says
	Greedy       bool           // whether to take the best action, and not to explore
	Stream       backend.Stream
	Step         backend.Counter
	Low, High    backend.Tensor // the bounds of an action

	// The results: the action as it is learnt from, its log-probability if there is one, and the action within its bounds.
	// A LogProb that is not finite fails the seed.
	Action, LogProb, Control backend.Tensor
}

// Policy is what acting takes, in training and in evaluation: the observation statistics, the networks, and the mapping of
// their actions to the environment's.
type Policy struct {
	Networks
	Observations nn.Normalizer

	plan               *backend.Plan
	action             host.Space
	outputs, columns   int // of the actor, and of an action
	normalize          bool
	rescaler           rescaler
	clipObs, low, high backend.Tensor // the bounds are in the policy's own units
}

// NewPolicy adds to the plan what the networks need around them.
func NewPolicy(plan *backend.Plan, s Shape, networks Networks) *Policy {
	action, layers := s.Task.Spaces().Action, networks.Actor.Stages()
	floats := func(n int) backend.Tensor { return plan.Tensor(backend.Float32, n) }
	return &Policy{
		Networks: networks, Observations: s.newNormalizer(plan, s.Network.Observations, true),
		plan: plan, action: action, outputs: layers[len(layers)-1].Out, columns: action.Columns(),
		normalize: s.normalizeObs, rescaler: newRescaler(plan, s.rescaling),
		clipObs: floats(1), low: floats(action.Columns()), high: floats(action.Columns()),
	}
}

// Perceive turns observations into the networks' input. Without normalisation the two must be one tensor.
func (p *Policy) Perceive(observation, input backend.Tensor) []backend.Op {
	return When(p.normalize, p.Observations.Apply(observation, input, p.clipObs))
}

// forward goes on to the actor's output.
func (p *Policy) forward(observation, input, output backend.Tensor) []backend.Op {
	return append(p.Perceive(observation, input), backend.Forward{Network: p.Actor, Input: input, Output: output})
}

// choose fills in the bounds, and leaves the Control in the environment's units.
func (p *Policy) choose(c Choice) []backend.Op {
	c.Low, c.High = p.low, p.high
	return append(p.Choose(c), p.rescaler.ops(p.plan, c)...)
}

// configure writes the settings that hold for the whole run.
func (p *Policy) configure(machine backend.Machine, agents []Agent) error {
	low, high := p.action.Bounds()
	return errors.Join(
		writeEach(machine, p.plan.Key, agents, func(a Agent) []random.Key { return []random.Key{random.SeedKey(a.Seed)} }),
		writeAll(machine, p.low, agents, p.rescaler.Undo(low)),
		writeAll(machine, p.high, agents, p.rescaler.Undo(high)),
		p.rescaler.configure(machine, agents, low, high),
		writeEach(machine, p.clipObs, agents, func(a Agent) []float32 { return []float32{float32(a.Config.Env.ClipObs)} }),
	)
}

func (p *Policy) initParameters(ctx context.Context, machine backend.Machine, agents []Agent) error {
	var writing sync.Mutex
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(agents[0].cores())
	for i, agent := range agents {
		if groupCtx.Err() != nil {
			break
		}
		group.Go(func() error {
			parameters, err := p.Initial(groupCtx, agent)
			if err != nil {
				return err
			}
			writing.Lock()
			defer writing.Unlock()
			return machine.Write(p.Actor.Parameters, i, backend.Bytes(parameters))
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

// State is what training changes, as checkpoints hold it.
func (p *Policy) State() []nn.Part {
	return []nn.Part{nn.Whole("parameters", p.Actor.Parameters), nn.Whole("observation.stats", p.Observations.Stats)}
}

// parts is p.State(), or a copy of it, as policy files hold it.
func (p *Policy) parts(state []nn.Part) []nn.Part {
	parts := p.Parts(state[0].Tensor)
	if p.normalize {
		parts = append(parts, p.Observations.Parts("observation", state[1].Tensor)...)
	}
	return parts
}

// Read copies so many seeds' state, as policy files hold it.
func (p *Policy) Read(machine backend.Machine, state []nn.Part, seeds int) ([]backend.Array, error) {
	arrays, err := nn.Read(machine, seeds, p.parts(state))
	if err != nil {
		return nil, err
	}
	return folding.Fold(arrays, seeds, len(p.Actor.Stages())-1, p.rescaler.Rescaling), nil
}

// Write is the reverse of Read, for the policies of any run that fits, rescaled or not. The axes are nn.Write's.
func (p *Policy) Write(machine backend.Machine, state []nn.Part, arrays []backend.Array, axes ...int) error {
	seeds := 1
	for _, n := range axes {
		seeds *= n
	}
	return nn.Write(machine, p.parts(state), folding.Unfold(arrays, seeds, len(p.Actor.Stages())-1, p.rescaler.Rescaling), axes...)
}
