package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/hardware"
	"github.com/rltrain/rltrain/engine/internal/inspect/envcheck"
	"github.com/rltrain/rltrain/engine/internal/lab/report/words"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/envs"
	"github.com/rltrain/rltrain/envs/catalog"
	"github.com/rltrain/rltrain/envs/host"
	"github.com/rltrain/rltrain/envs/task"
)

func envCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "env", Short: "List, check, step or time the environments, or begin a new one",
		Args: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("env needs a command: list, new, check, step or bench")
			}
			return unknownCommand(command, args[0])
		},
		Run: func(*cobra.Command, []string) {}, // cobra checks the arguments only of a command that can run
	}
	command.AddCommand(envListCommand(), envNewCommand(), envCheckCommand(), envStepCommand(), envBenchCommand())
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

const gymLine = "gym:ID takes any Gymnasium environment, as in gym:Ant-v5 or gym:my_pkg.envs:Warehouse-v0\n" +
	"FILE.star is a script of your own; \"env new NAME\" writes one to begin from\n"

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
		return printResult(command, map[string]any{"envs": entries}, table(rows)+gymLine)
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

// chosenEnv is the environment that a command names, with the settings of its flags.
type chosenEnv struct {
	config.Config
	task    *task.Task // a built-in one or a script; nil for a hosted one
	flags   overrides
	display *display
}

// runOnEnv makes a command take an environment's ID, and more of the setting flags.
func runOnEnv(command *cobra.Command, run func(*chosenEnv) error, more ...string) {
	flags := addSettingFlags(command, append(more, "set", "backend", "threads")...)
	command.Args = takes("the environment's ID")
	command.ValidArgsFunction = func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return completeEnv(command, args, typed)
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		env, err := chooseEnv(command, settings.Override{Key: "env.id", Value: args[0]}, *flags)
		if err != nil {
			return err
		}
		return run(env)
	}
}

// chooseEnv loads a script, and runs none of a user's Python or Go.
func chooseEnv(command *cobra.Command, id settings.Override, flags overrides) (*chosenEnv, error) {
	cfg, err := settings.Resolve(settings.Sources{Overrides: append(slices.Clone(flags), id), Ask: anySpaces})
	if err != nil {
		return nil, err
	}
	env := &chosenEnv{Config: cfg, flags: flags, display: newDisplay(command.ErrOrStderr(), false)}
	if settings.IsHosted(&cfg.Env) {
		return env, nil
	}
	if env.task, err = settings.Task(&cfg.Env); err == nil && env.isScript() {
		for _, printed := range env.task.Script.Printed {
			for line := range strings.SplitSeq(printed, "\n") {
				env.display.println(words.Visible(line))
			}
		}
	}
	return env, err
}

func (e *chosenEnv) isScript() bool { return e.task != nil && e.task.Script != nil }

// maker has any environment run on the host.
func (e *chosenEnv) maker() (host.Maker, error) {
	if e.task != nil {
		return envcheck.Builtin(e.task), nil
	}
	return catalog.Maker(e.Env.ID)
}

// anySpaces answers in a user's environment's stead. Whether that can describe itself is one of env check's findings, and
// env step refuses it unseen.
func anySpaces(host.Recipe) (host.Description, error) {
	return host.Description{Spaces: host.Spaces{Observation: host.Space{Type: host.Box}, Action: host.Space{Type: host.MultiBinary}}}, nil
}

// checkRead takes the keys that a command reads beside those that make the environment.
func (e *chosenEnv) checkRead(read ...string) error {
	return settings.CheckRead(e.flags, append(read, "env.options", "env.max_episode_steps", "env.timeout", "env.action_mask", "env.seed_bits", "env.curriculum")...)
}

// onBackend opens the backend for a built-in environment or a script.
func (e *chosenEnv) onBackend(auto hardware.Preference, run func(backend.Backend) error) error {
	b, description, err := hardware.Open(e.Backend, e.Threads, auto, e.display.info)
	if err != nil {
		return err
	}
	e.display.info(description)
	return errors.Join(run(b), b.Close())
}
