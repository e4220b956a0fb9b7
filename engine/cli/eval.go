package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rltrain/rltrain/engine"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/settings"
)

// evaluator holds eval's flags.
type evaluator struct {
	*picker
	sets    *overrides
	axes    []engine.Axis
	options engine.EvalOptions
}

// fileFlags name the files that eval writes.
var fileFlags = []string{"gif", "trajectory", "plot"}

func evalCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "eval DIR",
		Short: "Play a run's policy and print its metrics",
		Long: "Play a run's policy on the rewards before any env.corruption. Without flags this repeats the run's final evaluation.\n" +
			"On a live run it plays the policy of the last save. Seeds and a grid's points are judged by eval.metric, which --set can change.\n" +
			"If the environment is in your own module, name it again with --env.",
		Example: "  rltrain eval runs/pendulum --policy-seed best\n  rltrain eval runs/pendulum --grid g=5,10,15 --plot grid.svg\n" +
			"  rltrain eval runs/heater --env gym:heater:Heater-v0 --trajectory day.csv --plot day.svg",
		Args: takes("the run directory"),
	}
	e := &evaluator{
		picker: addPolicyFlags(command, "play seed `N`; all ranks every seed on common episodes, and best scores the first of them on fresh ones (default: the first seed)"),
		sets:   addSettingFlags(command, "episodes", "env", "set", "backend", "threads"),
	}
	flags := command.Flags()
	flags.Lookup("episodes").Usage = "play `N` episodes (default: as many as the run's own evaluation; with all or best, as --" + choiceFlag + ")"
	flags.BoolVar(&e.options.Stochastic, "stochastic", false, "sample actions instead of taking the likeliest")
	flags.Func("grid", "play at each value of an environment's option, as `KEY=A,B,C`; repeatable, for every combination", func(text string) error {
		axis, err := settings.ParseAxis(text)
		e.axes = append(e.axes, engine.Axis(axis))
		return err
	})
	flags.StringVar(&e.options.GIF, "gif", "", "draw the first episode in `FILE`, as an animated GIF")
	flags.StringVar(&e.options.Trajectory, "trajectory", "", "write every step of every episode in `FILE`, as CSV")
	flags.StringVar(&e.options.Plot, "plot", "", "chart the first episode, or the grid, in `FILE`, which ends in .svg or .pdf")
	addJSONFlag(command)
	command.RunE = func(_ *cobra.Command, args []string) error {
		if err := e.checkFlags(); err != nil {
			return err
		}
		if err := e.open(args[0]); err != nil {
			return err
		}
		if _, err := e.named(); err != nil { // before any Python starts
			return err
		}
		cfg, err := e.resolve(*e.sets)
		if err != nil {
			return err
		}
		play := e.playOne
		if e.word == seedAll {
			play = e.playAll
		}
		e.display.start()
		result, text, err := play(cfg)
		if e.display.finish(); err != nil {
			return err
		}
		if err := printResult(command, result, text); err != nil || e.word != seedBest {
			return err
		}
		e.sayHowToExport()
		return nil
	}
	return command
}

func (e *evaluator) checkFlags() error {
	flags := e.command.Flags()
	if flags.Changed(choiceFlag) && e.word == "" {
		return usagef("--%s has no effect without --policy-seed best or all", choiceFlag)
	}
	for _, name := range append(slices.Clip(fileFlags), "grid") {
		if flags.Changed(name) && e.word == seedAll {
			return usagef("--%s is for one policy, and --policy-seed all plays every seed's: give it a seed's number, or best", name)
		}
	}
	for _, name := range fileFlags {
		switch {
		case !flags.Changed(name):
		case flags.Lookup(name).Value.String() == "":
			return usagef("--%s needs a file's name", name)
		case len(e.axes) > 0 && name != "plot":
			return usagef("--%s is for one evaluation, and --grid plays one at each point: give the point's values with --set instead", name)
		}
	}
	return nil
}

func (e *evaluator) playAll(cfg *config.Config) (result any, text string, err error) {
	if e.command.Flags().Changed(choiceFlag) && setsEpisodes(cfg) {
		return nil, "", usagef("--episodes and --%s say the same under --policy-seed all; keep one of them", choiceFlag)
	}
	ranking, err := e.policies.Rank(e.command.Context(), cfg, e.options.Stochastic, e.monitor())
	if err != nil {
		return nil, "", err
	}
	if unfinished := slices.DeleteFunc(slices.Clone(e.run.Summary.Seeds), func(seed engine.SeedSummary) bool {
		return seed.Status == engine.StatusFinished || seed.Status == engine.StatusFailed
	}); len(unfinished) > 0 {
		e.display.info(fmt.Sprintf("%d of the %d seeds had not finished by the last save", len(unfinished), e.run.Config.Seeds))
	}
	conditions := e.conditions(*e.sets)
	if e.options.Stochastic {
		conditions = strings.TrimSpace(conditions + " --stochastic")
	}
	return rankingResultOf(cfg, ranking), describeRanking(cfg, ranking, conditions), nil
}

// playOne plays one seed's policy, once or over a grid.
func (e *evaluator) playOne(cfg *config.Config) (result any, text string, err error) {
	ctx, scored := e.command.Context(), *cfg
	if e.word == seedBest {
		scored.Eval.Seed = new(e.run.FreshSeed(cfg))
		first, _ := e.named() // the command has opened it before
		if err := first.CheckEvaluation(ctx, &scored, e.axes, e.options); err != nil {
			return nil, "", err
		}
	}
	policy, chosen, err := e.policy(cfg, *e.sets)
	if err != nil {
		return nil, "", err
	}
	picked, terms := pickResult{Seed: policy.Seed(), Choice: chosen}, termsOf(&scored, scored.Eval.EpisodeSeed(policy.Seed()))
	if e.word == seedBest {
		text = describeFresh(picked.Seed, terms)
	}
	if len(e.axes) > 0 {
		grid, err := policy.EvaluateGrid(ctx, &scored, e.axes, e.options, e.monitor())
		if err != nil {
			return nil, "", err
		}
		return gridResultOf(picked, terms, e.axes, grid), text + describeGrid(terms, e.axes, grid), nil
	}
	played, err := policy.Evaluate(ctx, &scored, e.options, e.monitor())
	if err != nil {
		return nil, "", err
	}
	return evalResultOf(picked, terms, played), text + describeEvaluation(terms, played), nil
}
