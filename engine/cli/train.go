package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/pelletier/go-toml/v2"
	"github.com/spf13/cobra"

	"github.com/rltrain/rltrain/engine"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/engine/internal/settings/hint"
	"github.com/rltrain/rltrain/engine/internal/store/provenance"
	"github.com/rltrain/rltrain/engine/internal/store/rundir"
	"github.com/rltrain/rltrain/envs/catalog"
	"github.com/rltrain/rltrain/envs/host"
)

func trainCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "train [CONFIG.toml]",
		Short: "Train; with no arguments, PPO on CartPole-v1",
		Long: "Train a policy for each seed. Later wins: the preset, the file, the flags.\n" +
			"The same command with the same --out continues that run, or does nothing if it is finished.",
		Example: "  rltrain --regulator meta-trust\n  rltrain --algorithm sac --env Hopper-v5\n  rltrain --env stock.star --seeds 100\n" +
			"  rltrain --env Pendulum-v1 --seeds 16 --set ppo.learning_rate=1e-3 --out runs/pendulum",
	}
	request := addTrainFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error { return train(command, request, args) }
	return command
}

func configCommand() *cobra.Command {
	command := &cobra.Command{Use: "config [CONFIG.toml]", Short: "Print the full TOML that train would use"}
	request := addTrainFlags(command)
	// A train command line works here unchanged.
	for _, name := range []string{"json", "quiet"} {
		command.Flags().Lookup(name).Hidden = true
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		_, cfg, err := request.resolve(command, args, catalog.Asker(command.Context()))
		if err != nil {
			return err
		}
		return printConfig(command, cfg)
	}
	return command
}

func printConfig(command *cobra.Command, cfg config.Config) error {
	text := settings.Format(cfg)
	var tables map[string]any
	if err := toml.Unmarshal(text, &tables); err != nil {
		return err
	}
	return printResult(command, tables, string(text))
}

func resumeCommand() *cobra.Command {
	command := &cobra.Command{Use: "resume DIR", Short: "Continue a run from its own config", Args: takes("the run directory")}
	request := &trainRequest{overrides: addSettingFlags(command, "env", "steps", "backend", "threads", "set"), mustExist: true}
	request.addOutputFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		request.out = args[0]
		return train(command, request, nil)
	}
	return command
}

// trainRequest is what the flags of train, config and resume ask for.
type trainRequest struct {
	overrides        *overrides
	out              string
	quiet, mustExist bool
}

func addTrainFlags(command *cobra.Command) *trainRequest {
	request := &trainRequest{
		overrides: addSettingFlags(command, "env", "algorithm", "regulator", "backend", "steps", "seed", "seeds", "threads", "preset", "set", "init-from"),
	}
	command.Flags().StringVar(&request.out, "out", "", "keep the run in `DIR` (default: a new folder under runs/)")
	request.addOutputFlags(command)
	command.Args = func(command *cobra.Command, args []string) error {
		if command.Flags().Changed("out") && request.out == "" {
			return errors.New("--out is empty")
		}
		// The root command takes a file, so a mistyped command arrives here.
		if len(args) > 0 && !command.HasParent() && !strings.ContainsAny(args[0], `./\`) {
			if _, err := os.Stat(args[0]); err != nil {
				return unknownCommand(command, args[0])
			}
		}
		return cobra.MaximumNArgs(1)(command, args)
	}
	return request
}

func (r *trainRequest) addOutputFlags(command *cobra.Command) {
	addJSONFlag(command)
	command.Flags().BoolVar(&r.quiet, "quiet", false, "show no progress; warnings and the result are still printed")
}

// resolve lays the file in args, if there is one, and the flags over the stored run or the preset.
func (r *trainRequest) resolve(command *cobra.Command, args []string, ask settings.Ask) (sources settings.Sources, cfg config.Config, err error) {
	sources.Overrides, sources.Ask, sources.Warn = *r.overrides, ask, newDisplay(command.ErrOrStderr(), r.quiet).warn
	sources.Scripts = &settings.Scripts{}
	if len(args) > 0 {
		if strings.HasSuffix(args[0], catalog.ScriptSuffix) {
			return sources, cfg, usagef("%s is a script, and not a config: write --env %s", settings.Printable(args[0]), hint.Path(settings.Printable(args[0])))
		}
		if sources.File, err = settings.ReadFile(args[0]); err != nil {
			return sources, cfg, err
		}
	}
	if err := r.readRuns(&sources); err != nil {
		return sources, cfg, err
	}
	if cfg, err = settings.Resolve(sources); err != nil || sources.Stored == nil || rundir.Untrained(r.out) {
		return sources, cfg, err
	}
	// Whether the metric may still change is for the checkpoint to say.
	if err := settings.CheckContinue(settings.JudgedAs(*sources.Stored, cfg), cfg); err != nil && sources.Resume {
		return sources, cfg, fmt.Errorf("%s: %w", r.out, err)
	} else if err != nil {
		return sources, cfg, fmt.Errorf("%s: %w\nfor these settings, choose another --out; to go on with the run's own: %s",
			r.out, err, hint.Resume(command.Root().Name(), r.out, sources.Stored.Env.ID))
	}
	return sources, cfg, nil
}

// readRuns adds the run in the folder, and the one that it starts from.
func (r *trainRequest) readRuns(sources *settings.Sources) (err error) {
	if r.out != "" {
		if sources.Stored, err = rundir.StoredConfig(r.out); err != nil {
			return err
		}
	}
	if r.mustExist && sources.Stored == nil {
		return usagef("there is no run in %s: it has no %s", r.out, rundir.ConfigFile)
	}
	if sources.Stored != nil {
		run, err := engine.Open(r.out)
		sources.Resume = r.mustExist || sources.OnlyResumes(err == nil && run.Summary.Status == engine.StatusFinished)
		if !sources.Resume && rundir.Untrained(r.out) { // it has nothing to hold on to
			sources.Stored = nil
		}
	}
	origin := sources.InitFrom()
	if origin == "" || sources.Resume {
		return nil
	}
	if sources.Origin, err = rundir.StoredConfig(origin); err == nil && sources.Origin == nil {
		err = usagef("there is no run in %s", origin)
	}
	if err != nil && sources.Stored == nil { // a run that has begun needs it no more
		return fmt.Errorf("init_from: %w", err)
	}
	return nil
}

func train(command *cobra.Command, request *trainRequest, args []string) error {
	display := newDisplay(command.ErrOrStderr(), request.quiet)
	// Signals are caught from the first long work on. Until then they must end a read of the config from a terminal.
	stoppable := sync.OnceValue(func() context.Context {
		display.start()
		return trainingContext(command)
	})
	sources, cfg, err := request.resolve(command, args, func(recipe host.Recipe) (host.Description, error) {
		display.phase("making the environment", "")
		defer display.phase("", "")
		return catalog.Asker(stoppable())(recipe)
	})
	if err != nil {
		display.finish()
		return err
	}
	ctx := stoppable()
	dir := cmp.Or(request.out, newRunPath(cfg.Env.ID))
	if sources.Stored == nil {
		display.showPreset(cfg.Preset, settings.PresetChoices(sources))
		if cfg.InitFrom != "" {
			sayIfRestored(command, cfg.InitFrom, rundir.PolicyFile)
		}
	}
	run, err := engine.Train(ctx, &cfg, dir, engine.Monitor{Info: display.info, Warn: display.warn, Progress: display.progress, Phase: display.phase})
	display.finish()
	if sources.Resume && errors.Is(err, provenance.ErrEdited) { // it asks for the stored run, not for a new result
		display.info(err.Error())
		if run, err = engine.Open(dir); err == nil && run.Summary.Status == engine.StatusFailed {
			err = fmt.Errorf("the run in %s has failed", dir)
		}
	}
	if run == nil {
		return err
	}
	interrupted := func(seed engine.SeedSummary) bool { return seed.Status == engine.StatusInterrupted }
	if err != nil && !errors.Is(err, engine.ErrInvalid) && slices.ContainsFunc(run.Summary.Seeds, interrupted) {
		err = withResumeHint(err, command.Root().Name(), dir, cfg.Env.ID)
	}
	return cmp.Or(err, printResult(command, run.Summary, describeRun(command.Root().Name(), run)))
}

func withResumeHint(err error, program, dir, env string) error {
	separator := "; "
	if strings.Contains(err.Error(), "\n") { // it ends in a traceback
		separator = "\n"
	}
	return fmt.Errorf("%w%sto continue: %s", err, separator, hint.Resume(program, dir, env))
}

// trainingContext readies the process for long work, which a stop signal cancels.
func trainingContext(command *cobra.Command) context.Context {
	// The handler is never removed, so that a repeated signal can spoil neither the save nor the exit code.
	ctx, _ := signal.NotifyContext(command.Context(), stopSignals...)
	// Ctrl-C also ends the "| tee log" that reads our output, and writing to it then must not kill us before the save.
	signal.Ignore(syscall.SIGPIPE)
	// In a container, garbage must not take a run that fits over the limit. Elsewhere there is no limit to read.
	_, _ = memlimit.Set()
	return ctx
}

var unsafeInPaths = regexp.MustCompile(`[^A-Za-z0-9_]+`)

// newRunPath has a random end, because an array of jobs starts many runs in one second.
func newRunPath(env string) string {
	return filepath.Join("runs", unsafeInPaths.ReplaceAllString(strings.TrimSuffix(env, catalog.ScriptSuffix), "-")+time.Now().Format("-20060102-150405-")+strings.ToLower(rand.Text()[:6]))
}
