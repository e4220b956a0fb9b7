package collect

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/envs/catalog"
	"github.com/rltrain/rltrain/envs/host"
	"github.com/rltrain/rltrain/kernels/random"
)

// hostedEnvs is a user's own environments, for all seeds, and the program that acts in them. They run on the host, so
// each step is one write to the device, that program, one read, and their own step.
type hostedEnvs struct {
	recipe                    host.Recipe
	spaces                    host.Spaces
	seeds, envs, cores        int // envs is for each seed
	width, maskWidth, columns int
	frames                    int  // of which width is the numbers in all
	nextMasks                 bool // whether the learner reads them

	active       backend.Tensor // the plan's mask
	freeze, act  backend.Program
	seen, chosen backend.Tensor // the round, the step, the observations, the masks and begins; the actions, their log-probabilities and the controls

	// These exist while it is open. Row seed*envs + e of the frame is a seed's environment e.
	batch                host.Batch
	frame                *host.Frame
	seenHere, chosenHere []float32
	begins               []float32 // 1 in the rows whose episodes have taken no step
	rounds               []uint32  // of each seed's stream of actions
	starting             bool      // until the first reset is over
}

// soloCost is the multiply-adds under which a step's actions take one core about as long as an idle thread would poll.
const soloCost = 1 << 22

func newHostedEnvs(plan *backend.Plan, s Shape, p *Policy, envs, cores int, greedy bool, purpose random.Purpose) *hostedEnvs {
	spaces := s.Task.Spaces()
	h := &hostedEnvs{
		recipe: s.recipe, spaces: spaces, seeds: plan.Seeds, envs: envs, cores: cores, active: plan.Active,
		width: s.Network.Observations, frames: s.frames, maskWidth: spaces.MaskWidth(), columns: spaces.Action.Columns(),
		nextMasks: s.RoundSteps > 0,
	}
	h.seen = plan.Tensor(backend.Float32, 2+envs*(h.width+h.maskWidth+1))
	h.chosen = plan.Tensor(backend.Float32, envs*(2*h.columns+1))
	round, step, observation := h.seen.Slice(0, 1), h.seen.Slice(1, 1), h.seen.Slice(2, envs*h.width).Reshape(h.width)
	round.Type, step.Type = backend.Int32, backend.Int32
	mask, begins, actions := h.seen.Slice(2+observation.Len, envs*h.maskWidth), h.seen.Slice(h.seen.Len-envs, envs), envs*h.columns
	action, logProb, control := h.chosen.Slice(0, actions), h.chosen.Slice(actions, envs), h.chosen.Slice(actions+envs, actions)
	output := plan.Matrix(backend.Float32, envs, p.Actor.Outputs())
	h.freeze = plan.Program(p.Observations.Freeze())
	input, narrow := s.ActorInput(plan, observation)
	h.act = plan.Program(append(slices.Concat(p.Perceive(observation, observation), narrow),
		backend.Forward{Network: p.Actor, Input: input, Output: output},
		plan.Map("act", envs, func(env *backend.Row) {
			key := env.Stream(backend.Stream{Purpose: purpose, Round: round})
			choice := Choice{
				Output: env.Own(output), Mask: env.Own(mask), Greedy: greedy, Key: key, Position: env.Row(),
				Step: env.Number(step), Begins: env.Own(begins).At(0).Above(0),
			}
			env.Own(logProb).Set(0, p.act(env, choice, env.Own(action), env.Own(control)))
		}))...)
	if plan.Seeds*envs*p.Actor.Parameters.Len/2 < soloCost {
		plan.Solo = append(plan.Solo, h.act)
	}
	return h
}

// hostBytes is what the host keeps for each seed, apart from the environments themselves.
func (h *hostedEnvs) hostBytes() int { return 5*h.seen.Bytes() + 2*h.chosen.Bytes() }

// share is a seed's part of values that all seeds have equally many of.
func share[T any](h *hostedEnvs, values []T, seed int) []T {
	size := len(values) / h.seeds
	return values[seed*size:][:size]
}

// begin makes the environments unless they are open, and readies the policies of the seeds in the mask.
func (h *hostedEnvs) begin(ctx context.Context, machine backend.Machine, mask []int32) error {
	if h.batch == nil {
		learn.ObserverOf(ctx).Phase(learn.Making)
		defer learn.ObserverOf(ctx).Phase("")
		h.starting = true
		maker, err := catalog.Maker(h.recipe.ID)
		if err != nil {
			return err
		}
		batch, err := maker.Open(ctx, h.recipe, h.spaces, h.seeds*h.envs, h.cores)
		if err != nil {
			return h.failure(ctx, err)
		}
		h.batch, h.frame = host.Stacked(batch, h.spaces, h.seeds*h.envs, h.frames)
		if !h.nextMasks { // asking for one where an episode has ended may change what an environment does next
			h.frame.NextMask = nil
		}
		h.rounds, h.begins = make([]uint32, h.seeds), make([]float32, h.seeds*h.envs)
		h.seenHere, h.chosenHere = make([]float32, h.seeds*h.seen.Len), make([]float32, h.seeds*h.chosen.Len)
	}
	for row := range h.frame.Active {
		h.frame.Active[row] = mask[row/h.envs] != 0
	}
	if err := machine.Write(h.active, 0, backend.Bytes(mask)); err != nil {
		return err
	}
	return machine.Run(ctx, h.freeze)
}

// choose has the policies fill the frame's controls, with the random numbers of so many steps past each seed's round.
func (h *hostedEnvs) choose(ctx context.Context, machine backend.Machine, step int) error {
	for seed := range h.seeds {
		seen := share(h, h.seenHere, seed)
		seen = seen[copy(backend.Values[int32](backend.Bytes(seen)), []int32{int32(h.rounds[seed] + uint32(step)), int32(step)}):]
		for _, values := range [...][]float32{h.frame.Observation, h.frame.Mask, h.begins} {
			seen = seen[copy(seen, share(h, values, seed)):]
		}
	}
	if err := machine.Write(h.seen, 0, backend.Bytes(h.seenHere)); err != nil {
		return err
	}
	if err := machine.Run(ctx, h.act); err != nil {
		return err
	}
	if err := machine.Read(h.chosen, 0, backend.Bytes(h.chosenHere)); err != nil {
		return err
	}
	for seed := range h.seeds {
		copy(share(h, h.frame.Control, seed), share(h, h.chosenHere, seed)[h.envs*(h.columns+1):])
	}
	return nil
}

// choice is what choose drew for a seed.
func (h *hostedEnvs) choice(seed int) (actions, logProbs []float32) {
	chosen := share(h, h.chosenHere, seed)
	return chosen[:h.envs*h.columns], chosen[h.envs*h.columns:][:h.envs]
}

func (h *hostedEnvs) reset(ctx context.Context) error {
	err := h.failure(ctx, h.batch.Reset(ctx, h.frame))
	h.starting = false
	for row := range h.begins {
		h.begins[row] = 1
	}
	return err
}

func (h *hostedEnvs) step(ctx context.Context) error {
	err := h.failure(ctx, h.batch.Step(ctx, h.frame))
	for row := range h.begins {
		h.begins[row] = float32(h.frame.Terminated[row] | h.frame.Truncated[row])
	}
	return err
}

// checkMasks refuses a state in which no action is allowed.
func (h *hostedEnvs) checkMasks(ctx context.Context) error {
	for row, active := range h.frame.Active {
		if active && h.spaces.Masked {
			if err := h.spaces.CheckMask(h.frame.Mask[row*h.maskWidth:][:h.maskWidth]); err != nil {
				return h.failure(ctx, fmt.Errorf("%s number %d: %w", h.recipe.ID, row%h.envs, err))
			}
		}
	}
	return nil
}

// failure closes the environments after an error, and marks it as theirs.
func (h *hostedEnvs) failure(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	_ = h.close() // the first error is the better message
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if _, refused := errors.AsType[host.Refusal](err); refused {
		return &learn.EnvError{Cause: &settings.Error{Problem: err.Error()}}
	}
	return &learn.EnvError{Cause: err, AtStart: h.starting}
}

func (h *hostedEnvs) close() error {
	if h.batch == nil {
		return nil
	}
	batch := h.batch
	h.batch = nil
	return batch.Close()
}

// notFinite is the index of the first such value, or -1.
func notFinite(values []float32) int {
	return slices.IndexFunc(values, func(x float32) bool { return x-x != 0 })
}
