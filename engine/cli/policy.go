package cli

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/rltrain/rltrain/engine"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/lab/report/words"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/learn/metric"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/engine/internal/settings/hint"
	"github.com/rltrain/rltrain/engine/internal/store/rundir"
	"github.com/rltrain/rltrain/engine/internal/store/saved"
	"github.com/rltrain/rltrain/envs/catalog"
)

// The words that --policy-seed takes in place of a number.
const (
	seedAll  = "all"
	seedBest = "best"
)

const choiceFlag = "choice-episodes"

// picker finds the policy that a command's flags ask for. eval and export share it, so that they name the same best seed.
type picker struct {
	command  *cobra.Command
	seed     *int64 // nil until a number is given or chosen
	word     string // seedAll, seedBest or empty
	best     bool   // whether to take each seed's best policy, and not its latest
	episodes int    // that rank the seeds; 0 is the run's ChoiceEpisodes

	// These are set by open.
	run      *engine.Run
	policies *engine.Policies
	display  *display
	said     []string
}

func addPolicyFlags(command *cobra.Command, seedUsage string) *picker {
	p, flags := &picker{command: command}, command.Flags()
	flags.Func("policy-seed", seedUsage, func(text string) error {
		if text == seedAll || text == seedBest {
			p.seed, p.word = nil, text
			return nil
		}
		seed, err := strconv.ParseInt(text, 0, 64)
		if err != nil {
			return errors.New("it must be a seed's number, best, or for eval all")
		}
		p.seed, p.word = &seed, ""
		return nil
	})
	flags.BoolVar(&p.best, "best", false, "take the seed's policy from its best evaluation in training (needs eval.every), not its latest")
	flags.Func(choiceFlag, "choose the best seed on `N` episodes (default: 100, or the run's eval.episodes if that is more)", func(text string) (err error) {
		if p.episodes, err = strconv.Atoi(text); err != nil || p.episodes < 1 || p.episodes > 1e6 {
			return errors.New("it must be a whole number from 1 to 1000000")
		}
		return nil
	})
	return p
}

func (p *picker) open(dir string) (err error) {
	if p.run, err = engine.Open(dir); err != nil {
		return err
	}
	read, file := p.run.Policies, rundir.PolicyFile
	if p.best {
		read, file = p.run.BestPolicies, rundir.BestFile
	}
	if p.policies, err = read(); err != nil {
		return err
	}
	if p.policies.Restored {
		sayRestored(p.command, dir, file)
	}
	if p.episodes == 0 {
		p.episodes = p.run.ChoiceEpisodes()
	}
	p.display = newDisplay(p.command.ErrOrStderr(), false)
	return nil
}

// resolve gives the config that plays the run's policies. Where seeds are ranked, it has as many episodes by default.
func (p *picker) resolve(sets overrides) (*config.Config, error) {
	stored := *p.run.Config
	if p.word != "" {
		stored.Eval.Episodes = p.episodes
	}
	cfg, err := settings.ResolveEval(stored, sets, catalog.Asker(p.command.Context()), p.display.warn)
	return &cfg, err
}

func setsEpisodes(cfg *config.Config) bool {
	return slices.Contains(cfg.Defaults.Named, "eval.episodes")
}

// monitor names the backend once, though choosing a seed and scoring it each open it.
func (p *picker) monitor() engine.Monitor {
	return engine.Monitor{Warn: p.display.warn, Phase: p.display.phase, Info: func(message string) {
		if !slices.Contains(p.said, message) {
			p.said = append(p.said, message)
			p.display.info(message)
		}
	}}
}

// number is the seed that was given or has been chosen, or else the first.
func (p *picker) number() int64 { return *cmp.Or(p.seed, &p.run.Config.Seed) }

func (p *picker) named() (*engine.Policy, error) { return p.policies.Of(p.number()) }

// policy takes the config that the overrides resolved to, if it is to choose between seeds. Otherwise there is no choice to report.
func (p *picker) policy(cfg *config.Config, sets overrides) (_ *engine.Policy, chosen *choiceResult, err error) {
	if p.word == seedBest && p.run.Config.Seeds == 1 {
		p.display.info(fmt.Sprintf("seed %d is the best, since the run has no other", p.run.Config.Seed))
	} else if p.word == seedBest {
		if chosen, err = p.choose(*cfg, sets); err != nil {
			return nil, nil, err
		}
	}
	policy, err := p.named()
	if err != nil {
		return nil, nil, err
	}
	for _, summary := range p.run.Summary.Seeds {
		if summary.Seed != policy.Seed() {
			continue
		}
		// A run from before eval.metric went by the return, and does not record its best.
		if judged := p.run.Config.Eval.Metric; p.best && judged != metric.Return && summary.BestValue == nil {
			p.display.info(fmt.Sprintf("no evaluation of seed %d has had %s, so its latest policy stands in for its best", summary.Seed, words.Visible(judged)))
		}
		if summary.Status != engine.StatusFinished {
			p.display.info(fmt.Sprintf("seed %d has not finished (%s): this policy was saved by step %d", summary.Seed, summary.Status, summary.Steps))
		}
	}
	return policy, chosen, nil
}

// choose settles the seed. Its episodes and actions are its own, whatever the command goes on to play.
func (p *picker) choose(cfg config.Config, sets overrides) (*choiceResult, error) {
	cfg.Eval.Episodes = p.episodes
	ranking, err := p.policies.Rank(p.command.Context(), &cfg, false, p.monitor())
	if err != nil {
		return nil, err
	}
	p.seed = &ranking.Standings[0].Seed
	p.display.info(strings.TrimSuffix(describeFirst(&cfg, ranking, p.conditions(sets)), "\n"))
	return &choiceResult{terms: termsOf(&cfg, ranking.EvalSeed), Reported: ranking.Standings[0].Metrics[cfg.Eval.Metric].Episodes, Tied: tiedSeeds(ranking)}, nil
}

// conditions repeats the flags that a ranking rests on, since another command without them may find another seed best.
func (p *picker) conditions(sets overrides) string {
	var flags []string
	if p.best {
		flags = append(flags, "--best")
	}
	for _, set := range sets {
		// A script of the run's own name may have been edited since.
		if !p.changesNothing(set) && set.Key != "eval.episodes" || set.Key == "env.id" && catalog.IsScript(set.Value) {
			flags = append(flags, "--set "+shellescape.Quote(set.Key+"="+set.Value))
		}
	}
	return words.Visible(strings.Join(flags, " "))
}

// changesNothing is whether an override only says where to compute, or repeats the run's environment.
func (p *picker) changesNothing(set settings.Override) bool {
	return set.Key == "backend" || set.Key == "threads" || set.Key == "env.id" && set.Value == p.run.Config.Env.ID
}

// sayHowToExport gives the command for the chosen seed by its number, which no setting can turn into another.
func (p *picker) sayHowToExport() {
	flags := "--onnx policy.onnx"
	if learn.Of(p.run.Config).Policy.Network == nil {
		flags = "--safetensors table.safetensors"
	}
	if p.best {
		flags = "--best " + flags
	}
	p.display.info(fmt.Sprintf("to export it: %s export %s --policy-seed %d %s", p.command.Root().Name(), hint.Path(p.run.Dir), p.number(), flags))
}

func sayIfRestored(command *cobra.Command, dir, name string) {
	if file, _ := saved.Read(dir, name); file.Restored { // whoever uses the policy reports a failure
		sayRestored(command, dir, name)
	}
}

func sayRestored(command *cobra.Command, dir, name string) {
	command.PrintErrf("%s is damaged or was changed, so its policy comes from the checkpoint; to write the file again: %s resume %s\n",
		filepath.Join(dir, name), command.Root().Name(), hint.Path(dir))
}
