package report

import (
	"maps"
	"slices"
	"strings"

	"github.com/rltrain/rltrain/engine/internal/lab/report/figure"
	"github.com/rltrain/rltrain/engine/internal/learn/metric"
)

const figureNote = "A line is the mean over seeds. Its band is the mean's 95% interval (Student's t), cut at the lowest " +
	"and the highest seed. A long log is averaged in bins, and a failed seed counts until it stopped."

const (
	crowded    = 6 // arms in a figure, from which each also gets a small panel of its own
	stackSize  = 3 // panels, for values that the report knows nothing about
	openStacks = 4 // of one kind; the rest are shown on request
)

// chart is a figure with its words.
type chart struct {
	figure.Chart
	file, title, caption string
	folded               bool
	surplus              bool // it is drawn only if the page has room
}

// The figures of the regulators that the report knows.
var (
	trustStack = []quantity{
		{label: "VPES", keys: []string{"meta-trust/vpes"}, log: true},
		logged("Trust", "meta-trust/trust"),
		{label: "Learning-rate scale", keys: []string{"meta-trust/lr_scale", "elastic/lr_scale", "kl-adaptive/lr_scale"}, log: true},
	}
	guardStack = []quantity{
		logged("Unexplained variance", "guard/unexplained"), logged("Suspect rewards", "guard/suspect"), logged("Alarm", "guard/alarm"),
	}
	confidenceStack = []quantity{
		logged("Confidence", "reflection/confidence", "confidence/confidence"),
		logged("Epsilon", "epsilon", "reflection/epsilon", "confidence/epsilon"),
		logged("Reflections so far", "reflection/reflections"),
		logged("Fast firings so far", "reflection/fast_firings"),
	}
)

// traced is whether a key has a Trace in results.json. Evaluations have their Metrics there instead.
func traced(key string) bool {
	return key == "learning_rate" || key == "epsilon" || strings.Contains(key, "/") && !strings.HasPrefix(key, metric.Logged)
}

// idle is whether a key has no figure. An environment's every number is logged in four ways, and only info/NAME is drawn,
// unless the arm is judged by another.
func idle(key, judged string) bool {
	twin := strings.HasPrefix(key, metric.Final) || strings.HasPrefix(key, metric.Logged+metric.Info) || strings.HasPrefix(key, metric.Logged+metric.Final)
	return twin && strings.TrimPrefix(key, metric.Logged) != judged
}

// drawnInStudy leaves out an algorithm's own diagnostics, which a run's own report has.
func drawnInStudy(key string) bool {
	return traced(key) || strings.HasPrefix(key, metric.Logged) || key == "episode_return" || key == "eval_return" || key == "eval_success_rate" ||
		slices.ContainsFunc(mazeMeasures, func(m mazeMeasure) bool { return m.logged == key })
}

func drawnInRun(key string) bool { return key != "seed" && key != "seconds" }

// chartBuilder makes the figures of a plot group.
type chartBuilder struct {
	plotGroup
	charts []chart
	drawn  map[armKey]bool
}

type armKey struct {
	*arm
	key string
}

func chartsOf(c plotGroup) []chart {
	ch := chartBuilder{plotGroup: c, drawn: map[armKey]bool{}}
	ch.judged()
	ch.learning()
	ch.finals()
	ch.stack(chart{file: "trust", title: "Learning-rate regulation", caption: "What the regulator saw, and how it scaled the learning rate."}, trustStack...)
	ch.stack(chart{file: "guard", title: "Reward guard", caption: "The shares of the rewards' variance and of the rewards that guard could not predict, and of the seeds under its alarm."}, guardStack...)
	ch.stack(chart{file: "exploration", title: "Exploration", caption: "Epsilon, and the confidence and firings behind it where a regulator sets it."}, confidenceStack...)
	for _, m := range mazeMeasures {
		ch.stack(chart{file: "maze-" + m.key, title: m.title + " by episode", caption: m.caption}, m.quantity())
	}
	ch.stack(chart{file: "learning-rate", title: "Learning rate", caption: "As used, with schedule and regulators.", folded: !ch.varies("learning_rate")},
		logged("Learning rate", "learning_rate"))
	for _, own := range ch.arms[0].algorithm().Results.Charts {
		var panels []quantity
		for _, p := range own.Panels {
			panels = append(panels, quantity{label: p.Label, keys: []string{p.Key}, log: p.Log})
		}
		ch.stack(chart{file: own.File, title: own.Title, caption: own.Caption}, panels...)
	}
	ch.others()
	return ch.charts
}

// judged leads with the metric that the arms go by, unless that is the return, whose figures come next anyway.
func (ch *chartBuilder) judged() {
	first := ch.arms[0]
	if first.Judged() == metric.Return {
		return
	}
	label, direction := name(first.Metric), " Higher is better."
	if first.Minimize {
		direction = " Lower is better."
	}
	evaluated := logged(label+", in evaluation", metric.Logged+first.Metric)
	if first.Metric == metric.SuccessRate {
		evaluated.keys = []string{"eval_success_rate"}
	}
	if slices.ContainsFunc(ch.arms, func(a *arm) bool { return len(a.curves[evaluated.keys[0]]) > 1 }) {
		ch.stack(chart{file: "metric-evaluation", title: "Evaluations of " + label, caption: "What the likeliest actions achieve, during training." + direction}, evaluated)
	}
	if len(ch.arms) > 1 || first.N > 1 {
		finals := figure.Strips{Label: label + ", in the final evaluation"}
		for _, a := range ch.arms {
			row := stripOf(a, a.Score.Values)
			row.Mean, row.Interval = a.Score.Mean, (*[2]float64)(a.Score.CI95)
			finals.Rows = append(finals.Rows, row)
		}
		ch.strips(chart{file: "metric-finals", title: "Every seed's " + label, caption: direction}, finals)
	}
	ch.stack(chart{file: "metric-training", title: label + " in training", caption: "In the training environment, with the actions that exploring draws." + direction},
		logged(label+", in training", first.Metric))
}

func (ch *chartBuilder) learning() {
	const caption = "The mean return of the last 100 training episodes, as the training environment pays it, before any env.corruption."
	training := logged("Training return", "episode_return")
	ch.stack(chart{file: "learning", title: "Learning curves", caption: caption}, training)
	if len(ch.arms) >= crowded {
		q := training
		if ch.arms[0].JudgedInTraining() {
			q = mazeMeasures[0].quantity()
		}
		ch.tiles(q)
	}
	// Without eval.every there is only the final evaluation, which the seeds' dots show.
	evaluation, success := logged("Evaluation return", "eval_return"), logged("Success rate", "eval_success_rate")
	if slices.ContainsFunc(ch.arms, func(a *arm) bool { return len(a.curves["eval_return"]) > 1 }) {
		ch.stack(chart{file: "evaluation", title: "Evaluations", caption: "What the likeliest actions achieve, during training."}, evaluation, success)
	} else {
		ch.panel(evaluation, ch.arms)
		ch.panel(success, ch.arms)
	}
}

// tiles keeps a crowded figure legible.
func (ch *chartBuilder) tiles(q quantity) {
	lines := figure.Lines{Time: ch.timeLabel(), Tiled: true}
	for _, a := range ch.arms {
		if a.Name == a.Baseline || a.curves[q.keys[0]] == nil {
			continue
		}
		baseline := having(ch.arms[:ch.baselines], func(b *arm) bool { return b.Name == a.Baseline })
		panel := ch.panel(q, append(baseline, a))
		panel.Label = a.Name
		lines.Panels = append(lines.Panels, panel)
	}
	if len(lines.Panels) > 1 {
		ch.charts = append(ch.charts, chart{Chart: lines, file: "each-arm", title: "Each arm with its baseline", caption: q.label + ", on one scale." + ch.smoothingNote(q)})
	}
}

func (ch *chartBuilder) finals() {
	if len(ch.arms) == 1 && ch.arms[0].N == 1 { // the table says as much as one dot
		return
	}
	returns := figure.Strips{Label: "Final evaluation return"}
	successes := figure.Strips{Label: "Success rate"}
	for _, a := range ch.arms {
		row := stripOf(a, a.Returns)
		row.Mean, row.Interval = a.Mean, (*[2]float64)(a.CI95)
		returns.Rows = append(returns.Rows, row)
		if a.FailureBelow != nil && slices.ContainsFunc(row.Values, func(value float64) bool { return value < *a.FailureBelow }) {
			returns.Threshold = a.FailureBelow
		}
		row = stripOf(a, a.SuccessRates)
		row.Mean = meanSuccess(a)
		if a.Maze != nil {
			row.Interval = (*[2]float64)(a.Maze.Success.CI95)
		}
		successes.Rows = append(successes.Rows, row)
	}
	first, finalReturns := ch.arms[0], chart{file: "final-returns", title: "Every seed's final return"}
	if first.Metric == metric.Return && first.Minimize {
		finalReturns.caption = " Lower is better."
	}
	ch.strips(finalReturns, returns)
	if first.Metric != metric.SuccessRate || first.ownMetric() { // or it has been drawn
		ch.strips(chart{file: "success-rates", title: "Every seed's success rate"}, successes)
	}
}

// strips adds a figure if it has a dot, with a caption that explains the marks that it has.
func (ch *chartBuilder) strips(c chart, strips figure.Strips) {
	some := func(has func(figure.Strip) bool) bool { return slices.ContainsFunc(strips.Rows, has) }
	if !some(func(row figure.Strip) bool { return len(row.Values)+len(row.Failed) > 0 }) {
		return
	}
	after := c.caption
	c.Chart, c.caption = strips, "A dot is a seed"
	if some(func(row figure.Strip) bool { return len(row.Failed) > 0 }) {
		c.caption += ", a cross one that failed"
	}
	c.caption += ", and a ring the mean"
	if some(func(row figure.Strip) bool { return row.Interval != nil }) {
		c.caption += " on its 95% interval"
	}
	if strips.Threshold != nil {
		c.caption += ". Left of the dashed line is a late failure"
	}
	c.caption += "." + after
	ch.charts = append(ch.charts, c)
}

func stripOf(a *arm, values []*float64) figure.Strip {
	strip := figure.Strip{Series: figure.Series{Name: a.Name, Style: a.style}}
	for i, value := range values {
		if value == nil {
			continue
		}
		if _, failed := slices.BinarySearch(a.FailedSeeds, a.Seeds[i]); failed {
			strip.Failed = append(strip.Failed, *value)
		} else {
			strip.Values = append(strip.Values, *value)
		}
	}
	return strip
}

// others draws every key that no figure has shown yet, by the kind of regulator that logs it.
func (ch *chartBuilder) others() {
	left := map[string]bool{}
	for _, a := range ch.arms {
		for key := range a.curves {
			if !ch.drawn[armKey{a, key}] && !idle(key, "") {
				left[key] = true
			}
		}
	}
	kindOf := func(key string) string {
		if kind, _, found := strings.Cut(key, "/"); found {
			return kind
		}
		return "training"
	}
	for _, keys := range gather(slices.Sorted(maps.Keys(left)), kindOf) {
		kind := kindOf(keys[0])
		// A regulator that has no figure yet is someone's own, and likely the point of the study.
		shown := !strings.Contains(keys[0], "/")
		for drawn := range ch.drawn {
			shown = shown || kindOf(drawn.key) == kind && kind+"/" != metric.Info
		}
		for i, part := range slices.Collect(slices.Chunk(keys, stackSize)) {
			surplus := i >= openStacks
			var stack []quantity
			for _, key := range part {
				stack = append(stack, logged(key, key))
			}
			ch.stack(chart{
				file: "values-" + kind, title: "Values of " + name(kind),
				caption: "As logged in metrics.jsonl.", folded: shown || surplus, surplus: surplus,
			}, stack...)
		}
	}
}
