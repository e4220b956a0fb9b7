package ppo

import (
	"errors"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/kernels/random"
	"github.com/rltrain/rltrain/nn"
)

// policy is what acting takes, in training and in evaluation: the networks, the observation statistics, and the
// settings of the task.
type policy struct {
	*nn.ActorCritic
	observations nn.Normalizer
	normalize    bool
	rescaler     rescaler

	task                          *task.Task
	clipObs, low, high            backend.Tensor // the bounds are in the policy's own units
	options, maxEpisodeSteps, key backend.Tensor
}

func newPolicy(plan *backend.Plan, s shape) *policy {
	networks := nn.NewActorCritic(plan, s.network)
	options := 0
	if s.task.Hosted == nil {
		options = s.task.Simulator.Shape().Options
	}
	return &policy{
		ActorCritic:     networks,
		observations:    s.newNormalizer(plan, s.network.Observations, true),
		normalize:       s.normalizeObs,
		rescaler:        newRescaler(plan, s.rescaling),
		task:            s.task,
		clipObs:         plan.Tensor(backend.Float32, 1),
		low:             plan.Tensor(backend.Float32, networks.Head.Actions()),
		high:            plan.Tensor(backend.Float32, networks.Head.Actions()),
		options:         plan.Tensor(backend.Float32, options),
		maxEpisodeSteps: plan.Tensor(backend.Int32, 1),
		key:             plan.Key,
	}
}

// state is what training changes, as checkpoints hold it.
func (p *policy) state() []nn.Part {
	return []nn.Part{whole("parameters", p.Parameters), whole("observation.stats", p.observations.Stats)}
}

// parts is p.state(), or a copy of it, as policy files hold it.
func (p *policy) parts(state []nn.Part) []nn.Part {
	parts := p.Parts(state[0].Tensor)
	if p.normalize {
		parts = append(parts, p.observations.Parts("observation", state[1].Tensor)...)
	}
	return parts
}

// perceive turns observations into the networks' input. Without normalisation the two must be one tensor.
func (p *policy) perceive(observation, input backend.Tensor) []backend.Op {
	return when(p.normalize, p.observations.Apply(observation, input, p.clipObs))
}

func (p *policy) newEnvs(plan *backend.Plan, count int, purpose random.Purpose) backend.Envs {
	return backend.Envs{
		Simulator: p.task.Simulator, Purpose: purpose, Options: p.options, Limit: p.maxEpisodeSteps,
		State:    plan.Tensor(backend.Float32, count*p.task.Simulator.Shape().State),
		Elapsed:  plan.Tensor(backend.Int32, count),
		Episodes: plan.Tensor(backend.Int32, count),
	}
}

// configure writes the settings that hold for the whole run.
func (p *policy) configure(machine backend.Machine, agents []Agent) error {
	low, high := p.task.Spaces().Action.Bounds()
	options := map[*config.Config][]float32{}
	for _, a := range agents {
		if _, known := options[a.Config]; !known {
			own, err := p.task.With(a.Config.Env.Options)
			if err != nil {
				return err
			}
			options[a.Config] = own.OptionValues(a.Config.Env.Options)
		}
	}
	return errors.Join(
		writeEach(machine, p.key, agents, func(a Agent) []random.Key { return []random.Key{random.SeedKey(a.Seed)} }),
		writeEach(machine, p.low, agents, func(Agent) []float32 { return p.rescaler.Undo(low) }),
		writeEach(machine, p.high, agents, func(Agent) []float32 { return p.rescaler.Undo(high) }),
		p.rescaler.configure(machine, agents, low, high),
		writeEach(machine, p.clipObs, agents, func(a Agent) []float32 { return []float32{float32(a.Config.Env.ClipObs)} }),
		writeEach(machine, p.options, agents, func(a Agent) []float32 { return options[a.Config] }),
		writeEach(machine, p.maxEpisodeSteps, agents, func(a Agent) []int32 { return []int32{int32(a.Config.Env.MaxEpisodeSteps)} }),
	)
}

// writeEach fills a tensor, in one transfer, with each agent's values.
func writeEach[T any](machine backend.Machine, t backend.Tensor, agents []Agent, values func(Agent) []T) error {
	if !t.Present() {
		return nil
	}
	data := make([]byte, 0, len(agents)*t.Bytes())
	for _, agent := range agents {
		data = append(data, backend.Bytes(values(agent))...)
	}
	return machine.Write(t, 0, data)
}
