package cli

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/rltrain/rltrain/engine"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/lab/report/words"
	"github.com/rltrain/rltrain/engine/internal/lab/stats"
	"github.com/rltrain/rltrain/engine/internal/learn/metric"
	"github.com/rltrain/rltrain/engine/internal/settings/hint"
)

// listedSeeds is the most that the result lists. A larger run's seeds are left to summary.json.
const listedSeeds = 16

// describeRun is the result of training.
func describeRun(program string, run *engine.Run) string {
	summary, rules := run.Summary, &run.Config.Eval
	text := fmt.Sprintf("%s: %s, %s steps in %.1f s (%s steps/s)\n", summary.Status, summary.Env,
		humanize.Comma(summary.TotalSteps), summary.TrainSeconds, humanize.Comma(int64(summary.StepsPerSecond)))
	if len(summary.Seeds) > 0 && len(summary.Seeds) <= listedSeeds {
		text += seedTable(summary.Seeds, rules.Metric)
	}
	var evaluated []float64
	for _, seed := range summary.Seeds {
		if seed.EvalReturn != nil {
			evaluated = append(evaluated, *seed.EvalReturn)
		}
	}
	if len(evaluated) > 1 {
		text += "eval return: " + describeSeeds(evaluated)
	}
	text += describeJudging(summary.Seeds, rules) + describeMissing(summary.Seeds) + describeSuccess(summary.Seeds) +
		describeStops(summary.Seeds, rules) + describeRewards(summary.Seeds)
	if len(evaluated) > 1 && summary.Status != engine.StatusInterrupted {
		if rules.Seed == nil {
			text += "each seed played episodes of its own, so these figures do not say which is best\n"
		}
		text += fmt.Sprintf("to rank the seeds: %s eval %s%s --policy-seed all\n", program, hint.Path(run.Dir), hint.Env(run.Config.Env.ID))
	}
	return text + "run directory: " + run.Dir + "\n"
}

// describeSeeds divides by n-1, as reports do.
func describeSeeds(values []float64) string {
	spread := ""
	if len(values) > 1 {
		spread = ", standard deviation " + words.Number(stats.Std(values))
	}
	return fmt.Sprintf("mean %s%s, over %s\n", words.Number(stats.Mean(values)), spread, words.Count(len(values), "seed"))
}

func seedTable(seeds []engine.SeedSummary, name string) string {
	rows := []string{"seed\tstatus\tsteps\ttrain return\teval return"}
	if name != metric.Return {
		rows[0] += "\teval " + words.Shorten(name, 40)
	}
	for _, seed := range seeds {
		row := fmt.Sprintf("%d\t%s\t%s\t%s\t%s", seed.Seed, seed.Status, humanize.Comma(seed.Steps), formatReturn(seed.TrainReturn), formatReturn(seed.EvalReturn))
		if value, has := seed.Metrics[name]; name != metric.Return && has {
			row += "\t" + words.Number(value)
		} else if name != metric.Return {
			row += "\t-"
		}
		rows = append(rows, row)
	}
	return table(rows)
}

// describeJudging is of an eval.metric other than the return, and says which seeds it leaves out.
func describeJudging(seeds []engine.SeedSummary, rules *config.Eval) (text string) {
	if rules.Metric == metric.Return {
		return ""
	}
	var values []float64
	lacking, unjudged := 0, 0
	for _, seed := range seeds {
		if value, has := seed.Metrics[rules.Metric]; has {
			values = append(values, value)
		} else if seed.Metrics != nil {
			if lacking++; rules.Every > 0 && seed.BestValue == nil {
				unjudged++
			}
		}
	}
	name := words.Visible(rules.Metric)
	if len(values) > 0 && len(seeds) > 1 && rules.Metric != metric.SuccessRate { // that has a line of its own
		text = "eval " + name + ": " + describeSeeds(values)
	}
	if lacking > 0 {
		text += fmt.Sprintf("in %d of %s, no episode of the last evaluation reported %s\n", lacking, words.Count(len(seeds), "seed"), name)
	}
	if unjudged > 0 {
		text += fmt.Sprintf("in %d, no evaluation did, so the latest policy stands in for the best\n", unjudged)
	}
	return text
}

func describeStops(seeds []engine.SeedSummary, rules *config.Eval) string {
	if rules.StopAt == nil {
		return ""
	}
	stopped := slices.DeleteFunc(slices.Clone(seeds), func(seed engine.SeedSummary) bool { return !seed.StoppedEarly })
	return fmt.Sprintf("%d of %s reached eval.stop_at = %s\n", len(stopped), words.Count(len(seeds), "seed"), strconv.FormatFloat(*rules.StopAt, 'g', -1, 64))
}

// describeMissing says why seeds have no evaluation return, since the mean above it leaves them out.
func describeMissing(seeds []engine.SeedSummary) string {
	missing := slices.DeleteFunc(slices.Clone(seeds), func(seed engine.SeedSummary) bool { return seed.EvalNote == "" })
	if len(missing) == 0 {
		return ""
	}
	return fmt.Sprintf("in %d of %s, %s\n", len(missing), english.Plural(len(seeds), "seed", ""), words.Visible(missing[0].EvalNote))
}

// describeRewards gives a guard's diagnosis of the seed that it repaired for longest, or else each one that a seed has.
func describeRewards(seeds []engine.SeedSummary) string {
	var worst engine.SeedSummary
	var lines []string
	repaired := 0
	for _, seed := range seeds {
		if seed.RepairedSteps > 0 {
			repaired++
		}
		if seed.RepairedSteps > worst.RepairedSteps {
			worst = seed
		}
		if seed.Diagnosis != "" {
			lines = append(lines, "guard: "+seed.Diagnosis+"\n")
		}
	}
	if len(seeds) == 1 || repaired == 0 {
		slices.Sort(lines)
		return strings.Join(slices.Compact(lines), "")
	}
	return fmt.Sprintf("guard raised an alarm in %d of %d seeds. Seed %d: %s\n", repaired, len(seeds), worst.Seed, worst.Diagnosis)
}

// describeSuccess gives means over the seeds, for a task that has a goal or reports is_success.
func describeSuccess(seeds []engine.SeedSummary) string {
	if !slices.ContainsFunc(seeds, func(seed engine.SeedSummary) bool { return seed.SuccessRate != nil }) {
		return ""
	}
	var rates []float64
	var sums engine.EpisodeSummary
	for _, seed := range seeds {
		if seed.SuccessRate != nil {
			rates = append(rates, *seed.SuccessRate)
		} else if seed.EvalReturn != nil { // the environment reports only its successes, and this seed had none
			rates = append(rates, 0)
		}
		if e := seed.Episodes; e != nil {
			sums.Return, sums.Length = sums.Return+e.Return, sums.Length+e.Length
			sums.PathEfficiency, sums.RewardStability = sums.PathEfficiency+e.PathEfficiency, sums.RewardStability+e.RewardStability
		}
	}
	n, success := float64(len(rates)), words.Percent(stats.Mean(rates))
	if len(rates) > 1 {
		success += " (standard deviation " + words.Percent(stats.Std(rates)) + ")"
	}
	if sums.Length == 0 {
		return "eval success: " + success + "\n"
	}
	return fmt.Sprintf("over all episodes: success %s, length %s, return %s, path efficiency %s, reward stability %s\n", success,
		words.Number(sums.Length/n), words.Number(sums.Return/n), words.Number(sums.PathEfficiency/n), words.Number(sums.RewardStability/n))
}
