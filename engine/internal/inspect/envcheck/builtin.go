package envcheck

import (
	"cmp"
	"context"

	"github.com/rltrain/rltrain/envs/direct"
	"github.com/rltrain/rltrain/envs/host"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/kernels"
	"github.com/rltrain/rltrain/kernels/random"
)

// Builtin makes a built-in task, which the recipe's options have shaped, run as a user's own would. Its batches step on
// one core.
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
	for i := range b.envs {
		b.envs[i].state = make([]float32, b.simulator.State)
	}
	return b, nil
}

type builtinBatch struct {
	simulator *direct.Simulator
	options   []float32
	limit     int
	envs      []builtinEnv
}

type builtinEnv struct {
	state    []float32
	key      random.Key
	episodes uint32
	elapsed  int
}

func (b *builtinBatch) Reset(ctx context.Context, frame *host.Frame) error {
	for i := range b.envs {
		if frame.Active[i] {
			b.envs[i].key, b.envs[i].episodes = random.SeedKey(int64(frame.Seeds[i])).Stream(random.Resets, 0), 0
			b.begin(&b.envs[i])
			b.observe(frame.Observation, i)
		}
	}
	return ctx.Err()
}

func (b *builtinBatch) Step(ctx context.Context, frame *host.Frame) error {
	for i := range b.envs {
		if !frame.Active[i] {
			continue
		}
		env := &b.envs[i]
		b.simulator.Step(env.state, frame.Control[i*b.simulator.Control:][:b.simulator.Control], b.options, frame.Reward[i:i+1], frame.Terminated[i:i+1])
		b.observe(frame.Next, i)
		frame.Truncated[i] = 0
		if env.elapsed++; env.elapsed == b.limit && frame.Terminated[i] == 0 {
			frame.Truncated[i] = 1
		}
		if frame.Counted[i] = frame.Terminated[i] | frame.Truncated[i]; frame.Counted[i] == 1 && !frame.Last {
			b.begin(env)
		}
		b.observe(frame.Observation, i)
	}
	return ctx.Err()
}

func (b *builtinBatch) begin(env *builtinEnv) {
	b.simulator.Reset(env.state, b.options, env.key.At(env.episodes, 0))
	env.episodes, env.elapsed = env.episodes+1, 0
}

func (b *builtinBatch) observe(rows []float32, i int) {
	b.simulator.Observe(rows[i*b.simulator.Observation:][:b.simulator.Observation], b.envs[i].state, b.options)
}

func (*builtinBatch) Infos(context.Context) ([]host.Info, error) { return nil, nil }

func (*builtinBatch) Close() error { return nil }
