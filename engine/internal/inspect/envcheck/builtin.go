package envcheck

import (
	"cmp"
	"context"
	"errors"

	"github.com/rltrain/rltrain/envs/direct"
	"github.com/rltrain/rltrain/envs/host"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/kernels"
	"github.com/rltrain/rltrain/kernels/random"
)

// Builtin makes a built-in task or a script, which the recipe's options have shaped, run as a hosted one would. Its batches
// step on one core.
func Builtin(t *task.Task) host.Maker { return builtinMaker{t} }

type builtinMaker struct{ task *task.Task }

func (m builtinMaker) Describe(context.Context, host.Recipe) (host.Description, error) {
	return host.Description{Spaces: m.task.Spaces(), MaxEpisodeSteps: m.task.MaxEpisodeSteps}, nil
}

func (m builtinMaker) Open(_ context.Context, recipe host.Recipe, _ host.Spaces, count, _ int) (host.Batch, error) {
	isa, err := kernels.Detect()
	if err != nil {
		return nil, err
	}
	b := &builtinBatch{
		simulator: direct.New(isa, m.task.Simulator), options: m.task.OptionValues(recipe.Options),
		limit: cmp.Or(recipe.MaxEpisodeSteps, m.task.MaxEpisodeSteps), envs: make([]builtinEnv, count),
	}
	if b.script = m.task.Script; b.script != nil {
		b.simulator.Extras.Data = b.script.Data
	}
	for i := range b.envs {
		b.envs[i].state = make([]float32, b.simulator.State)
	}
	return b, nil
}

type builtinBatch struct {
	simulator *direct.Simulator
	script    *task.Script
	options   []float32
	limit     int
	envs      []builtinEnv
}

type builtinEnv struct {
	state             []float32
	key               random.Key
	episodes, elapsed uint32
}

func (b *builtinBatch) Reset(ctx context.Context, frame *host.Frame) error {
	for i := range b.envs {
		if frame.Active[i] {
			b.envs[i].key, b.envs[i].episodes = random.SeedKey(int64(frame.Seeds[i])).Stream(random.Resets, 0), 0
			b.begin(frame, i)
		}
	}
	return cmp.Or(b.failure(), ctx.Err())
}

func (b *builtinBatch) Step(ctx context.Context, frame *host.Frame) error {
	s := b.simulator
	for i := range b.envs {
		if !frame.Active[i] {
			continue
		}
		env := &b.envs[i]
		env.elapsed++
		b.prepare(frame, i, 2*env.elapsed)
		s.Step(env.state, frame.Control[i*s.Control:][:s.Control], b.options, frame.Reward[i:i+1], frame.Terminated[i:i+1])
		frame.Truncated[i] = 0
		if frame.Terminated[i] == 0 && (int(env.elapsed) == b.limit || s.Truncates && s.Extras.Truncated[0] != 0) {
			frame.Truncated[i] = 1
		}
		frame.Counted[i] = frame.Terminated[i] | frame.Truncated[i]
		b.observe(frame, i, frame.Counted[i], frame.Terminated[i])
		copy(frame.Next[i*s.Observation:], frame.Observation[i*s.Observation:][:s.Observation])
		if len(frame.NextMask) > 0 {
			copy(frame.NextMask[i*s.Mask:], frame.Mask[i*s.Mask:][:s.Mask])
		}
		if frame.Counted[i] == 1 && !frame.Last {
			b.begin(frame, i)
		}
	}
	return cmp.Or(b.failure(), ctx.Err())
}

// prepare numbers an episode's calls as [task.Envs] does.
func (b *builtinBatch) prepare(frame *host.Frame, i int, call uint32) {
	e := &b.simulator.Extras
	e.Progress, e.Keys = float32(frame.Progress[i]), append(e.Keys[:0], b.envs[i].key.At(b.envs[i].episodes-1, call))
}

func (b *builtinBatch) begin(frame *host.Frame, i int) {
	env := &b.envs[i]
	env.episodes, env.elapsed = env.episodes+1, 0
	b.prepare(frame, i, 0)
	b.simulator.Reset(env.state, b.options, b.simulator.Extras.Keys[0])
	b.observe(frame, i, 0, 0)
}

func (b *builtinBatch) observe(frame *host.Frame, i int, ended, terminated int32) {
	s, e := b.simulator, &b.simulator.Extras
	b.prepare(frame, i, 2*b.envs[i].elapsed+1)
	e.Ended, e.Terminated = append(e.Ended[:0], ended), append(e.Terminated[:0], terminated)
	s.Observe(frame.Observation[i*s.Observation:][:s.Observation], b.envs[i].state, b.options)
	copy(frame.Mask[i*s.Mask:][:s.Mask], e.Masks)
}

// failure is the first that any environment has met, since they all take the simulator's one row.
func (b *builtinBatch) failure() error {
	if f := b.simulator.Extras.Failures; len(f) > 0 && f[0].Code != 0 {
		return errors.New(b.script.Explain(f[0].Code, f[0].Detail))
	}
	return nil
}

func (*builtinBatch) Infos(context.Context) ([]host.Info, error) { return nil, nil }

func (*builtinBatch) Close() error { return nil }
