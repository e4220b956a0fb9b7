package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/hardware"
	"github.com/rltrain/rltrain/engine/internal/inspect/simulate"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/envs/catalog"
)

const (
	benchTime = 2 * time.Second
	// hostedPerThread spreads the cost of a message to a worker, and does not take long to make.
	hostedPerThread = 16
)

// envSpeed is what env bench --json prints.
type envSpeed struct {
	Env     string `json:"env"`
	Backend string `json:"backend"`
	Device  string `json:"device"`
	Threads int    `json:"threads"`
	simulate.Speed
}

func envBenchCommand() *cobra.Command {
	command := &cobra.Command{Use: "bench ID", Short: "Time an environment under random actions, on a batch that fills the backend"}
	addJSONFlag(command)
	runOnEnv(command, func(env *chosenEnv) (err error) {
		var s envSpeed
		if env.task != nil {
			s, err = benchOnDevice(command.Context(), env)
		} else {
			s, err = benchHosted(trainingContext(command), env)
		}
		if err != nil {
			return err
		}
		return printResult(command, s, fmt.Sprintf("%s: %s steps/s (%s steps of %s environments in %.1f s)\n", s.Env,
			humanize.Comma(int64(s.StepsPerSecond)), humanize.Comma(s.Steps), humanize.Comma(int64(s.Envs)), s.Seconds))
	})
	return command
}

func benchOnDevice(ctx context.Context, env *chosenEnv) (result envSpeed, err error) {
	if err := env.checkRead("backend", "threads"); err != nil {
		return result, err
	}
	err = env.onBackend(hardware.Preference{GPU: true, Reason: "the batch grows to fill a GPU"}, func(b backend.Backend) error {
		speed, err := simulate.Bench(ctx, b, env.task, &env.Env, benchTime)
		result = envSpeed{env.Env.ID, b.Info().Name, b.Info().Device, b.Info().Threads, speed}
		return err
	})
	return result, err
}

// benchHosted opens no backend, since a user's own environment runs on the host under either.
func benchHosted(ctx context.Context, env *chosenEnv) (envSpeed, error) {
	if err := env.checkRead("threads", "env.n_envs"); err != nil {
		return envSpeed{}, err
	}
	maker, err := catalog.Maker(env.Env.ID)
	if err != nil {
		return envSpeed{}, err
	}
	recipe, threads := settings.Recipe(&env.Env), hardware.Threads(env.Threads)
	description, err := maker.Describe(ctx, recipe)
	if err != nil {
		return envSpeed{}, err
	}
	count := hostedPerThread * threads
	if slices.ContainsFunc(env.flags, func(o settings.Override) bool { return o.Key == "env.n_envs" }) {
		count = env.Env.NEnvs
	}
	// An environment's own memory is unknown, but each has two observations of float32 in the frame.
	memory, err := backend.HostMemory(int64(count) * int64(description.Spaces.Observation.Width()) * 2 * 4)
	if err != nil {
		return envSpeed{}, err
	}
	if memory.Needed > memory.Available {
		return envSpeed{}, usagef("the observations of %d environments need %s of memory, and %s is available: lower env.n_envs",
			count, humanize.IBytes(uint64(memory.Needed)), humanize.IBytes(uint64(memory.Available)))
	}
	speed, err := simulate.BenchHosted(ctx, maker, recipe, description.Spaces, count, threads, benchTime)
	return envSpeed{env.Env.ID, "cpu", "host", threads, speed}, err
}
