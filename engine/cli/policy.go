package cli

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/rltrain/rltrain/engine"
	"github.com/rltrain/rltrain/engine/internal/hint"
	"github.com/rltrain/rltrain/engine/internal/report/words"
	"github.com/rltrain/rltrain/engine/internal/rundir"
	"github.com/rltrain/rltrain/engine/internal/saved"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/envs/catalog"
)

func evalCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "eval DIR",
		Short: "Play a run's policy and print its returns",
		Long: "Play a run's policy on the rewards before any env.corruption. Without flags this repeats the run's final evaluation.\n" +
			"On a live run it plays the policy of the last save.",
		Args: takes("the run directory"),
	}
	openPolicy := addPolicyFlags(command)
	flags := addSettingFlags(command, "episodes", "env", "set", "backend", "threads")
	stochastic := command.Flags().Bool("stochastic", false, "sample actions instead of taking the likeliest")
	gif := command.Flags().String("gif", "", "draw the first episode in `FILE`, as an animated GIF")
	trajectory := command.Flags().String("trajectory", "", "write every step's observation, action, reward and info to `FILE`, as CSV")
	plot := command.Flags().String("plot", "", "chart the first episode in `FILE`, which ends in .svg or .pdf")
	addJSONFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		if err := checkOutputs(command, "gif", "trajectory", "plot"); err != nil {
			return err
		}
		run, policy, err := openPolicy(args[0])
		if err != nil {
			return err
		}
		display := newDisplay(command.ErrOrStderr(), false)
		cfg, err := settings.ResolveEval(*run.Config, *flags, catalog.Asker(command.Context()), display.warn)
		if err != nil {
			return err
		}
		display.start()
		played, err := policy.Evaluate(command.Context(), &cfg, engine.EvalOptions{Stochastic: *stochastic, GIF: *gif, Trajectory: *trajectory, Plot: *plot},
			engine.Monitor{Info: display.info, Warn: display.warn, Phase: display.phase})
		display.finish()
		if err != nil {
			return err
		}
		result := struct {
			Mean        float64   `json:"mean_return"`
			Std         float64   `json:"std_return"`
			Returns     []float64 `json:"returns"`
			SuccessRate *float64  `json:"success_rate,omitempty"`
		}{Returns: played.Returns, SuccessRate: played.SuccessRate}
		result.Mean, result.Std = meanAndDeviation(played.Returns)
		text := "return: " + describeReturns(played.Returns, "episode")
		if played.SuccessRate != nil {
			text += "success: " + words.Percent(*played.SuccessRate) + "\n"
		}
		return printResult(command, result, text)
	}
	return command
}

// checkOutputs refuses flags that name no file, or one file twice.
func checkOutputs(command *cobra.Command, names ...string) error {
	for i, name := range names {
		flag := command.Flag(name)
		if !flag.Changed {
			continue
		}
		if flag.Value.String() == "" {
			return usagef("--%s needs a file's name", name)
		}
		for _, earlier := range names[:i] {
			if other := command.Flag(earlier); other.Changed && rundir.SamePath(other.Value.String(), flag.Value.String()) {
				return usagef("--%s and --%s name the same file", earlier, name)
			}
		}
	}
	return nil
}

// addPolicyFlags adds the flags that pick one of a run's policies, and returns the function that opens it.
func addPolicyFlags(command *cobra.Command) func(dir string) (*engine.Run, *engine.Policy, error) {
	seed := command.Flags().Int64("policy-seed", 0, "take the policy of seed `N` (default: the first)")
	best := command.Flags().Bool("best", false, "take the policy that evaluated best, not the latest")
	return func(dir string) (*engine.Run, *engine.Policy, error) {
		run, err := engine.Open(dir)
		if err != nil {
			return nil, nil, err
		}
		if !command.Flags().Changed("policy-seed") {
			*seed = run.Config.Seed
		}
		open, file := run.Policy, rundir.PolicyFile
		if *best {
			open, file = run.BestPolicy, rundir.BestFile
		}
		policy, err := open(*seed)
		if err != nil {
			return nil, nil, err
		}
		sayIfRestored(command, dir, file)
		for _, summary := range run.Summary.Seeds {
			if summary.Seed == *seed && summary.Status != engine.StatusFinished {
				command.PrintErrf("seed %d has not finished (%s): this policy was saved by step %d\n", *seed, summary.Status, summary.Steps)
			}
		}
		return run, policy, nil
	}
}

func sayIfRestored(command *cobra.Command, dir, name string) {
	if file, _ := saved.Read(dir, name); file.Restored { // whoever uses the policy reports a failure
		command.PrintErrf("%s is damaged or was changed, so its policy comes from the checkpoint; to write the file again: %s resume %s\n",
			filepath.Join(dir, name), command.Root().Name(), hint.Path(dir))
	}
}
