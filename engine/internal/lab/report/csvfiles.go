package report

import (
	"cmp"
	"context"
	"encoding/csv"
	"io"
	"iter"
	"maps"
	"slices"
	"strconv"

	"github.com/rltrain/rltrain/engine/internal/lab/results"
)

// curveDigits is more than a figure can show, in half the bytes of every digit.
const curveDigits = 7

// keysOf is the keys that any arm has, in order.
func keysOf(arms []*arm, keys func(*arm) iter.Seq[string]) []string {
	all := map[string]bool{}
	for _, a := range arms {
		for key := range keys(a) {
			all[key] = true
		}
	}
	return slices.Sorted(maps.Keys(all))
}

// labelFields say which arm a row is about. A grid's key has a prefix, as it may be "env" or "algorithm" too.
func labelFields(arms []*arm) []field[*arm] {
	fields := []field[*arm]{{"name", func(a *arm) string { return csvText(a.Name) }}}
	for _, key := range keysOf(arms, func(a *arm) iter.Seq[string] { return maps.Keys(a.Cell) }) {
		fields = append(fields, field[*arm]{"cell:" + key, func(a *arm) string { return csvValue(a.Cell[key]) }})
	}
	return append(fields, field[*arm]{"group", func(a *arm) string { return csvText(a.Group) }})
}

// writeArms writes a study's results.csv.
func writeArms(w io.Writer, arms []*arm) error {
	fields := labelFields(arms)
	text := func(name string, of func(*arm) string) {
		fields = append(fields, field[*arm]{name, func(a *arm) string { return csvText(of(a)) }})
	}
	figure := func(name string, of func(*arm) *float64) {
		fields = append(fields, field[*arm]{name, func(a *arm) string { return csvNumber(of(a)) }})
	}
	compared := func(name string, of func(*results.Comparison) *float64) {
		figure(name, func(a *arm) *float64 {
			if a.VsBaseline == nil {
				return nil
			}
			return of(a.VsBaseline)
		})
	}
	text("env", func(a *arm) string { return a.Env })
	text("algorithm", func(a *arm) string { return a.Algorithm })
	text("n", func(a *arm) string { return strconv.Itoa(a.N) })
	text("failed_seeds", func(a *arm) string { return strconv.Itoa(len(a.FailedSeeds)) })
	figure("mean", func(a *arm) *float64 { return a.Mean })
	figure("std", func(a *arm) *float64 { return a.Std })
	figure("iqm", func(a *arm) *float64 { return a.IQM })
	figure("cvar20", func(a *arm) *float64 { return a.CVaR20 })
	figure("failure_rate", func(a *arm) *float64 { return a.FailureRate })
	figure("ci95_low", func(a *arm) *float64 { return endOf(a.CI95, 0) })
	figure("ci95_high", func(a *arm) *float64 { return endOf(a.CI95, 1) })
	figure("success_rate", meanSuccess)
	text("baseline", func(a *arm) string { return a.Baseline })
	text("verdict", func(a *arm) string { return string(a.Verdict) })
	text("measure", func(a *arm) string {
		if a.VsBaseline == nil {
			return ""
		}
		return a.VsBaseline.Measure
	})
	compared("difference", func(c *results.Comparison) *float64 { return &c.Difference })
	compared("difference_low", func(c *results.Comparison) *float64 { return endOf(c.CI95, 0) })
	compared("difference_high", func(c *results.Comparison) *float64 { return endOf(c.CI95, 1) })
	compared("probability_of_improvement", func(c *results.Comparison) *float64 { return &c.ProbabilityOfImprovement })
	compared("seeds_won", func(c *results.Comparison) *float64 { return &c.SeedsWon })
	compared("p_value", func(c *results.Comparison) *float64 { return c.PValue })
	compared("adjusted_p_value", func(c *results.Comparison) *float64 { return c.AdjustedPValue })
	if slices.ContainsFunc(arms, func(a *arm) bool { return a.Metric != "" }) {
		text("metric", func(a *arm) string { return a.Judged() })
		text("minimize", func(a *arm) string { return strconv.FormatBool(a.Minimize) })
		figure("score_mean", func(a *arm) *float64 { return a.score().Mean })
		figure("score_std", func(a *arm) *float64 { return a.score().Std })
		figure("score_iqm", func(a *arm) *float64 { return a.score().IQM })
		figure("score_cvar20", func(a *arm) *float64 { return a.score().CVaR20 })
		figure("score_ci95_low", func(a *arm) *float64 { return endOf(a.score().CI95, 0) })
		figure("score_ci95_high", func(a *arm) *float64 { return endOf(a.score().CI95, 1) })
	}
	if slices.ContainsFunc(arms, func(a *arm) bool { return a.Stopping != nil }) {
		figure("stop_at", func(a *arm) *float64 { return a.StopAt })
		text("reached", func(a *arm) string {
			if a.Stopping == nil {
				return ""
			}
			return strconv.Itoa(a.Stopping.Reached)
		})
		figure("median_steps_to_reach", func(a *arm) *float64 { return cmp.Or(a.Stopping, &results.Stopping{}).MedianSteps })
	}
	for _, key := range ownMetrics(metricNames(arms)) {
		figure("metric:"+key, func(a *arm) *float64 {
			if average, has := a.Metrics[key]; has && average.N == a.N { // some of its seeds cannot speak for an arm
				return &average.Mean
			}
			return nil
		})
	}
	if slices.ContainsFunc(arms, func(a *arm) bool { return a.Maze != nil }) {
		for _, m := range mazeMeasures {
			figure("maze:"+m.key, m.mean)
		}
	}
	for _, key := range keysOf(arms, func(a *arm) iter.Seq[string] { return maps.Keys(a.Traces) }) {
		trace := func(name string, of func(results.Trace) float64) {
			figure(name+key, func(a *arm) *float64 {
				if t, logged := a.Traces[key]; logged {
					return new(of(t))
				}
				return nil
			})
		}
		trace("mean:", func(t results.Trace) float64 { return t.Mean })
		trace("final:", func(t results.Trace) float64 { return t.Final })
	}
	text("dir", func(a *arm) string { return a.Dir })
	return writeCSV(w, fields, arms)
}

func endOf(interval *results.Interval, end int) *float64 {
	if interval == nil {
		return nil
	}
	return &interval[end]
}

// writeCurves writes curves.csv: a row for each arm, key and point, after the labels that say which arm.
func writeCurves(ctx context.Context, w io.Writer, labels []field[*arm], arms []*arm) error {
	out := csv.NewWriter(w)
	var record []string
	for _, label := range labels {
		record = append(record, label.name)
	}
	_ = out.Write(append(record, "metric", "iteration", "step", "n", "mean", "std", "low", "high")) // Error reports it
	for _, a := range arms {
		if err := ctx.Err(); err != nil {
			return err
		}
		for i, label := range labels {
			record[i] = label.value(a)
		}
		for _, key := range slices.Sorted(maps.Keys(a.curves)) {
			for _, p := range a.curves[key] {
				record = append(record[:len(labels)], csvText(key),
					strconv.FormatFloat(p.Iteration, 'f', -1, 64), strconv.FormatFloat(p.Step, 'f', 0, 64), strconv.Itoa(p.Seeds),
					rounded(p.Mean, curveDigits), rounded(p.Std, curveDigits), rounded(p.Low, curveDigits), rounded(p.High, curveDigits))
				_ = out.Write(record)
			}
		}
	}
	out.Flush()
	return out.Error()
}

// seedFields are the columns of a run's results.csv.
func seedFields(a *arm) []field[seedRecord] {
	fields := []field[seedRecord]{
		{"seed", func(s seedRecord) string { return strconv.FormatInt(s.Seed, 10) }},
		{"status", func(s seedRecord) string { return csvText(s.Status) }},
		{"steps", func(s seedRecord) string { return strconv.FormatInt(s.Steps, 10) }},
		{"train_return", func(s seedRecord) string { return csvNumber(s.TrainReturn) }},
		{"eval_return", func(s seedRecord) string { return csvNumber(s.EvalReturn) }},
		{"success_rate", func(s seedRecord) string { return csvNumber(s.SuccessRate) }},
	}
	if a.Stopping != nil {
		fields = append(fields, field[seedRecord]{"stopped_early", func(s seedRecord) string { return strconv.FormatBool(s.StoppedEarly) }})
	}
	for _, key := range ownMetrics(metricNames([]*arm{a})) {
		fields = append(fields, field[seedRecord]{"metric:" + key, func(s seedRecord) string { return csvNumber(s.metric(key)) }})
	}
	if a.JudgedInTraining() {
		fields = append(fields, []field[seedRecord]{
			{"maze:steps", func(s seedRecord) string { return csvNumber(s.Episodes.Length) }},
			{"maze:reward", func(s seedRecord) string { return csvNumber(s.Episodes.Return) }},
			{"maze:path_efficiency", func(s seedRecord) string { return csvNumber(s.Episodes.PathEfficiency) }},
			{"maze:reward_stability", func(s seedRecord) string { return csvNumber(s.Episodes.RewardStability) }},
		}...)
	}
	return append(fields, field[seedRecord]{"error", func(s seedRecord) string { return csvText(s.Error) }})
}
