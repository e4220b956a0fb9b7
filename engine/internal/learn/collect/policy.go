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
	"github.com/rltrain/rltrain/kernels/trace"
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
	// Choose writes a row's action, as it is learnt from, and returns its log-probability, or 0 if the learner needs none.
	// One that is not finite fails the seed.
	Choose func(r *backend.Row, c Choice, action trace.Array) (logProb trace.Value)
}

// Choice is what one row's action is chosen from.
type Choice struct {
	Output, Mask trace.Array // the actor's outputs, and which classes are allowed; that is empty unless the task says
	Greedy       bool        // whether to take the best action, and not to explore
	Key          trace.Key
	Position     trace.Value // the row's draws are the key's at (Position, 0), (Position, 1), and so on
	// These are of training alone: the step's number in the rollout, and whether it is the first of an episode.
	Step, Begins trace.Value
}

// Policy is what acting takes, in training and in evaluation: the observation statistics, the networks, and the mapping of
// their actions to the environment's.
type Policy struct {
	Networks
	Observations nn.Normalizer

	plan      *backend.Plan
	action    host.Space
	normalize bool
	rescaler  rescaler
	folded    host.Rescaling // into a policy file's last layer
	clipObs   backend.Tensor
}

// NewPolicy adds to the plan what the networks need around them.
func NewPolicy(plan *backend.Plan, s Shape, networks Networks) *Policy {
	action, folded := s.Task.Spaces().Action, s.rescaling
	if s.Network.Squashes() { // no linear layer could make up for the tanh that follows it
		s.rescaling, folded = action.Rescaling(), host.Rescaling{}
	}
	return &Policy{
		Networks: networks, Observations: s.newNormalizer(plan, s.Network.Observations, true),
		plan: plan, action: action, normalize: s.normalizeObs, rescaler: newRescaler(plan, s.rescaling, action.Columns()),
		folded: folded, clipObs: plan.Tensor(backend.Float32, 1),
	}
}

// Perceive turns observations into the networks' input. Without normalisation the two must be one tensor.
func (p *Policy) Perceive(observation, input backend.Tensor) []backend.Op {
	if !p.normalize {
		return nil
	}
	return []backend.Op{p.Observations.Apply(observation, input, p.clipObs)}
}

// Perceived is what Perceive makes of the number in an observation's column.
func (p *Policy) Perceived(r *backend.Row, column, x trace.Value) trace.Value {
	if !p.normalize {
		return x
	}
	return p.Observations.Scaled(r, column, x, r.Number(p.clipObs))
}

// play is the loop in which the policy takes so many steps in environments on the device. The description goes on from an
// environment's row of the actor's outputs.
func (p *Policy) play(s *Shape, step backend.Counter, steps int, observation, input backend.Tensor, describe func(env *backend.Row, output trace.Array)) backend.Rollout {
	loop, output := backend.Rollout{Counter: step, Times: steps}, p.plan.Matrix(backend.Float32, input.Rows(), p.Actor.Outputs())
	if p.normalize {
		loop.Body = append(loop.Body, p.Observations.ApplyByRows(observation, input, p.clipObs))
	}
	input, narrow := s.ActorInput(p.plan, input)
	loop.Body = append(append(loop.Body, narrow...), backend.Forward{Network: p.Actor, Input: input, Output: output},
		p.plan.Map("step", input.Rows(), func(env *backend.Row) { describe(env, env.Own(output)) }))
	return loop
}

// act chooses an action, and writes the control: the same in the environment's units and bounds.
func (p *Policy) act(env *backend.Row, c Choice, action, control trace.Array) (logProb trace.Value) {
	logProb = p.Choose(env, c, action)
	p.rescaler.apply(env, control, action)
	return logProb
}

// configure writes the settings that hold for the whole run.
func (p *Policy) configure(machine backend.Machine, agents []Agent) error {
	low, high := p.action.Bounds()
	return errors.Join(
		writeEach(machine, p.plan.Key, agents, func(a Agent) []random.Key { return []random.Key{random.SeedKey(a.Seed)} }),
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
	return folding.Fold(arrays, seeds, len(p.Actor.Stages())-1, p.folded), nil
}

// Write is the reverse of Read, for the policies of any run that fits, rescaled or not. The axes are nn.Write's.
func (p *Policy) Write(machine backend.Machine, state []nn.Part, arrays []backend.Array, axes ...int) error {
	seeds := 1
	for _, n := range axes {
		seeds *= n
	}
	return nn.Write(machine, p.parts(state), folding.Unfold(arrays, seeds, len(p.Actor.Stages())-1, p.folded), axes...)
}
