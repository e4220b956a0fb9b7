package study

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/lab/results"
	"github.com/rltrain/rltrain/engine/internal/settings"
)

// sample has no seeds yet. The config is nil if it is not known.
func (a *Arm) sample(c *config.Config) results.Sample {
	sample := results.Sample{Label: a.Label}
	if c != nil {
		sample.Trained, sample.Evaluated = settings.Worlds(c)
		for _, key := range a.AtDefault {
			delete(sample.Evaluated, key)
		}
	}
	return sample
}

// warnOfYardsticks says which pairs will get no verdict, once for each set of keys that is to blame.
func (s *Study) warnOfYardsticks(warn func(string)) {
	samples := make([]results.Sample, len(s.Arms))
	for i, arm := range s.Arms {
		samples[i] = arm.sample(&arm.config)
	}
	var causes [][]string
	pairs := map[string][]string{}
	for i, mismatches := range results.Mismatches(samples) {
		for _, m := range mismatches {
			cause, pair := fmt.Sprint(m.Keys), fmt.Sprintf("%q against %q", s.Arms[i].Name, m.Against)
			if pairs[cause] == nil {
				causes = append(causes, m.Keys)
			}
			pairs[cause] = withNew(pairs[cause], pair)
		}
	}
	for _, keys := range causes {
		warn(fmt.Sprintf("there will be no verdict on %s: %s", someOf(pairs[fmt.Sprint(keys)]), s.explainMismatch(keys)))
	}
}

func (s *Study) explainMismatch(keys []string) string {
	if slices.Contains(keys, results.AlgorithmKey) {
		judgedInTraining := map[bool]string{}
		for _, arm := range s.Arms {
			judgedInTraining[arm.JudgedInTraining()] = arm.Algorithm
		}
		return fmt.Sprintf("they differ in algorithm, and %s is measured over its training episodes where %s is evaluated. "+
			"Neither [eval.options] nor comparable changes that; give each algorithm a baseline of its own", judgedInTraining[true], judgedInTraining[false])
	}
	switch {
	case slices.Contains(keys, results.MetricKey) || slices.Contains(keys, results.MinimizeKey):
		return "they are judged by different metrics, or in different directions. To get one, set eval.metric and eval.minimize once, " +
			"under [base]; unless eval.stop_at is set, that retrains nothing"
	case slices.Contains(keys, results.EvalSeedKey):
		return "they differ in eval.seed, so one may lead by the luck of its episodes, which all its seeds share. To get one, set " +
			"eval.seed once, under [base]"
	}
	quoted := make([]string, len(keys))
	for i, key := range keys {
		quoted[i] = fmt.Sprintf("%q", key)
	}
	return fmt.Sprintf("they are evaluated under different %s, so their returns may not mean the same. To get one, give an option "+
		"that is for training alone one value under [eval.options], which a study writes [base.eval.options]; or, if a return "+
		"means the same either way, put comparable = [%s] at the top of the file", someOf(quoted), strings.Join(quoted, ", "))
}
