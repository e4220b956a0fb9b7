package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/hardware"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/engine/internal/simulate"
	"github.com/rltrain/rltrain/envs"
	"github.com/rltrain/rltrain/envs/builtin"
	"github.com/rltrain/rltrain/envs/task"
)

const benchTime = 2 * time.Second

func envCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "env", Short: "List, step or time the environments",
		Args: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("env needs a command: list, step or bench")
			}
			return unknownCommand(command, args[0])
		},
		Run: func(*cobra.Command, []string) {}, // cobra checks the arguments only of a command that can run
	}
	command.AddCommand(envListCommand(), envStepCommand(), envBenchCommand())
	return command
}

// envEntry is envs.Info with the names that env list --json prints.
type envEntry struct {
	ID              string         `json:"id"`
	Observations    int            `json:"observations"`
	Choices         int            `json:"choices,omitempty"`
	MultiChoices    []int          `json:"multi_choices,omitempty"`
	Low             []float32      `json:"low,omitempty"`
	High            []float32      `json:"high,omitempty"`
	Masked          bool           `json:"masked,omitempty"`
	MaxEpisodeSteps int            `json:"max_episode_steps"`
	Options         map[string]any `json:"options"`
}

func envListCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List the environments", Args: cobra.NoArgs}
	addJSONFlag(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		var entries []envEntry
		rows := []string{"ID\tobservations\tactions\tmax steps\toptions"}
		for _, env := range envs.List() {
			var options []string
			for _, name := range slices.Sorted(maps.Keys(env.Options)) {
				value := env.Options[name]
				if rows, ok := value.([]string); ok && len(rows) > 0 {
					value = "[...]"
				}
				options = append(options, fmt.Sprintf("%s=%v", name, value))
			}
			entries = append(entries, envEntry(env))
			rows = append(rows, fmt.Sprintf("%s\t%d\t%s\t%d\t%s", env.ID, env.Observations, describeActions(env), env.MaxEpisodeSteps, strings.Join(options, " ")))
		}
		return printResult(command, map[string]any{"envs": entries}, table(rows))
	}
	return command
}

func describeActions(env envs.Info) string {
	var text string
	switch {
	case env.Choices > 0:
		text = fmt.Sprintf("%d discrete", env.Choices)
	case len(env.MultiChoices) > 0:
		text = fmt.Sprintf("%v discrete", env.MultiChoices)
	case len(env.Low) > 0:
		text = fmt.Sprintf("%d continuous", len(env.Low))
	default:
		text = "unknown: env check says why"
	}
	if env.Masked {
		text += ", masked"
	}
	return text
}

func envBenchCommand() *cobra.Command {
	command := &cobra.Command{Use: "bench ID", Short: "Time an environment under random actions, on a batch that fills the backend"}
	addJSONFlag(command)
	runOnEnv(command, func(b backend.Backend, env *task.Task, cfg *config.Env) error {
		speed, err := simulate.Bench(command.Context(), b, env, cfg, benchTime)
		if err != nil {
			return err
		}
		info := b.Info()
		result := struct {
			Env     string `json:"env"`
			Backend string `json:"backend"`
			Device  string `json:"device"`
			Threads int    `json:"threads"`
			simulate.Speed
		}{env.ID, info.Name, info.Device, info.Threads, speed}
		return printResult(command, result, fmt.Sprintf("%s: %s steps/s (%s steps of %s environments in %.1f s)\n", env.ID,
			humanize.Comma(int64(speed.StepsPerSecond)), humanize.Comma(speed.Steps), humanize.Comma(int64(speed.Envs)), speed.Seconds))
	})
	return command
}

// runOnEnv makes a command take an environment's ID, and open a backend for it.
func runOnEnv(command *cobra.Command, run func(backend.Backend, *task.Task, *config.Env) error) {
	flags := addSettingFlags(command, "set", "backend", "threads")
	command.Args = takes("the environment's ID")
	command.RunE = func(command *cobra.Command, args []string) error {
		cfg, err := settings.Resolve(settings.Sources{Overrides: append(slices.Clone(*flags), settings.Override{Key: "env.id", Value: args[0]})})
		if err != nil {
			return err
		}
		display := newDisplay(command.ErrOrStderr(), false)
		flags.warnUnused(display, "backend", "threads", "env.options", "env.max_episode_steps")
		b, description, err := hardware.Open(cfg.Backend, cfg.Threads)
		if err != nil {
			return err
		}
		display.info(description)
		env, _ := builtin.With(cfg.Env.ID, cfg.Env.Options) // the config is valid
		return errors.Join(run(b, env, &cfg.Env), b.Close())
	}
}
