package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/rltrain/rltrain/engine"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/policy/cheader"
	"github.com/rltrain/rltrain/engine/internal/settings"
)

func exportCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "export DIR --onnx FILE | --safetensors FILE | --c FILE",
		Short: "Write one seed's policy to a file",
		Long: "Write one seed's policy in one format, or in several. On a live run it is the policy of the last save.\n" +
			"With --policy-seed best it first plays every seed, as eval does, in the environment that --env and --set describe.",
		Example: "  rltrain export runs/pendulum --policy-seed best --c policy.h\n  rltrain export runs/pendulum --policy-seed 3 --onnx policy.onnx",
		Args:    takes("the run directory"),
	}
	pick := addPolicyFlags(command, "take the policy of seed `N`, or with best that of the seed which plays common episodes best (default: the first seed)")
	sets := addSettingFlags(command, "env", "set", "backend", "threads")
	var to engine.Exports
	flags := command.Flags()
	flags.StringVar(&to.ONNX, "onnx", "", "write a model from raw observations to actions to `FILE`")
	flags.StringVar(&to.Safetensors, "safetensors", "", "write the weights and observation statistics to `FILE`")
	flags.StringVar(&to.C, "c", "", "write a C header with a function from raw observations to actions to `FILE`")
	flags.StringVar(&to.CPrefix, "c-prefix", cheader.DefaultPrefix, "start the names in the C header with `NAME`")
	addJSONFlag(command)
	command.RunE = func(_ *cobra.Command, args []string) error {
		switch {
		case pick.word == seedAll:
			return usagef("an export holds one policy: give --policy-seed a seed's number, or best")
		case flags.Changed(choiceFlag) && pick.word == "" && pick.seed == nil:
			return usagef("--%s has no effect without --policy-seed best", choiceFlag)
		case flags.Changed("c") && to.C == "":
			return usagef("--c needs a file's name")
		case flags.Changed("c-prefix") && to.C == "":
			return usagef("--c-prefix has no effect without --c FILE")
		case to.CPrefix == "":
			return usagef("--c-prefix needs a name")
		case to.ONNX == "" && to.Safetensors == "" && to.C == "":
			return usagef("export needs --onnx FILE, --safetensors FILE or --c FILE")
		}
		if err := pick.open(args[0]); err != nil {
			return err
		}
		if err := pick.run.CheckExport(to); err != nil {
			return err
		}
		policy, chosen, err := pick.forExport(*sets)
		if err != nil {
			return err
		}
		if err := policy.Export(to); err != nil {
			return err
		}
		return printResult(command, pickResult{Seed: policy.Seed(), Choice: chosen}, "")
	}
	return command
}

// forExport makes the environment only if there are seeds to choose between.
func (p *picker) forExport(sets overrides) (*engine.Policy, *choiceResult, error) {
	for _, set := range sets {
		// A number may take the place of best in a command. What stays refused could be taken to change the file, or to choose.
		if p.word != seedBest && !p.changesNothing(set) && (p.seed == nil || !strings.HasPrefix(set.Key, "eval.")) {
			return nil, nil, usagef("%s has no effect without --policy-seed best: it changes which seed is chosen, and never a seed's file", settings.Printable(set.Key))
		}
	}
	var cfg *config.Config
	if p.word == seedBest && p.run.Config.Seeds > 1 {
		var err error
		if cfg, err = p.resolve(sets); err != nil {
			return nil, nil, err
		}
		if setsEpisodes(cfg) {
			return nil, nil, usagef("eval.episodes has no effect on which seed is best; use --%s", choiceFlag)
		}
		p.display.start()
		defer p.display.finish()
	}
	return p.policy(cfg, sets)
}
