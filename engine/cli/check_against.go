package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rltrain/rltrain/engine/internal/hardware"
	"github.com/rltrain/rltrain/engine/internal/inspect/against"
	"github.com/rltrain/rltrain/engine/internal/inspect/envcheck"
	"github.com/rltrain/rltrain/engine/internal/lab/report/words"
	"github.com/rltrain/rltrain/engine/internal/settings"
)

// againstFlags choose the environment that env check compares with. It has settings of its own, since a port's options
// need not have the names of its original's.
type againstFlags struct {
	id       string
	settings overrides
	episodes int
}

func addAgainstFlags(command *cobra.Command) *againstFlags {
	f, flags := &againstFlags{}, command.Flags()
	flags.StringVar(&f.id, "against", "", "compare with the environment of this `ID`, under random actions")
	flags.Func("against-set", "as --set, for that environment: `KEY=VALUE`; repeatable", func(value string) error { return f.settings.add("--against-set", "", value) })
	flags.IntVar(&f.episodes, "episodes", 0, "compare `N` episodes of each (default: 100 to 5,000, for about 200,000 steps)")
	_ = command.RegisterFlagCompletionFunc("against", completeEnv) // the flag exists, and has no completion yet
	return f
}

// original is nil if there is none.
func (f *againstFlags) original(command *cobra.Command) (*chosenEnv, error) {
	given := command.Flags().Changed
	switch {
	case !given("against") && (given("against-set") || given("episodes")):
		return nil, usagef("--against-set and --episodes go with --against, which names the environment to compare with")
	case !given("against"):
		return nil, nil
	case given("episodes") && (f.episodes < against.MinEpisodes || f.episodes > against.MaxEpisodes):
		return nil, usagef("--episodes must be from %d to %d, not %d", against.MinEpisodes, against.MaxEpisodes, f.episodes)
	}
	env, err := chooseEnv(command, settings.Override{Key: "env.id", Value: f.id, Flag: "--against"}, f.settings)
	if err != nil {
		return nil, err
	}
	return env, env.checkRead()
}

func (f *againstFlags) run(ctx context.Context, port, original *chosenEnv) (*against.Result, error) {
	var sides []against.Side
	for _, env := range []*chosenEnv{port, original} {
		maker, err := env.maker()
		if err != nil {
			return nil, err
		}
		sides = append(sides, against.Side{Maker: maker, Recipe: settings.Recipe(&env.Env), Endless: env.task != nil && !env.task.Simulator.Shape().Truncates})
	}
	result, err := against.Compare(ctx, sides[0], sides[1], against.Options{
		Episodes: f.episodes, Seed: uint64(port.Seed), Threads: hardware.Threads(port.Threads),
		Announce: func(episodes int, wait time.Duration) {
			port.display.info(fmt.Sprintf("playing %s of %s and of %s, for about %v; --episodes sets how many",
				words.Count(episodes, "episode"), port.Env.ID, original.Env.ID, max(wait.Round(time.Second), time.Second)))
		},
	})
	setsEnv := slices.ContainsFunc(port.flags, func(o settings.Override) bool { return strings.HasPrefix(o.Key, "env.") })
	if setsEnv && len(f.settings) == 0 {
		result.Checks = append(result.Checks, envcheck.Check{Name: "settings", Status: envcheck.Note, Message: fmt.Sprintf(
			"--set is for %s alone, so %s had its defaults; --against-set changes those", port.Env.ID, original.Env.ID)})
	}
	return &result, err
}
