package report

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/engine/internal/lab/results"
)

// judgedArm logs numbers of its info in all four ways, and is judged by the last value of the first, minimised.
func judgedArm(arm string, level float64, names ...string) madeUp {
	a := ppoArm(arm, "plain")
	a.seeds, a.Metric, a.Minimize = 4, "final/"+names[0], true
	for _, name := range names {
		a.keys = append(a.keys, "info/"+name, "final/"+name, "eval/info/"+name, "eval/final/"+name)
	}
	a.value = func(seed, _ int) float64 { return level + float64(seed) }
	return a
}

// judgedRun has the arm's metrics in its summary, and its first seed stopped at the target.
func judgedRun(t *testing.T, a madeUp) string {
	t.Helper()
	dir := makeRun(t, a, "finished")
	var seeds []seedRecord
	for seed := 1; seed <= a.seeds; seed++ {
		seeds = append(seeds, seedRecord{Seed: int64(seed), Status: "finished", Steps: 99, EvalReturn: new(0.0), Metrics: a.metrics(seed), StoppedEarly: seed == 1})
	}
	summary, _ := json.Marshal(map[string]any{"format_version": 1, "status": "finished", "seeds": seeds})
	write(t, filepath.Join(dir, "summary.json"), string(summary))
	write(t, filepath.Join(dir, "config.toml"), fmt.Sprintf("[eval]\nmetric = %q\nminimize = true\nstop_at = 1\nseed = 'none'", a.Metric))
	if err := WriteRun(t.Context(), dir, true); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestAStudysReportGoesByItsMetric(t *testing.T) {
	study, units := makeStudy(t, 4, judgedArm("plain", 20, "cost", "heat"), judgedArm("thrifty", 10, "cost", "heat"))
	dir := reportOn(t, study, units)
	mustHaveInOrder(t, Table(study), "by final/cost, lower is better", "thrifty", "better", "-10.0", "12.5")
	mustHaveInOrder(t, read(t, dir, markdownFile), "Judged by: final/cost, lower is better", "| Arm | final/cost | final/heat |\n",
		"thrifty › plain | final/cost, lowest first", "Evaluations of final/cost", "Every seed's final/cost", "Learning curves", "Values of info")
	if figures := list(t, dir, figuresFolder); slices.Contains(figures, "values-eval.pdf") || slices.Contains(figures, "values-final.pdf") {
		t.Errorf("the figures are %v", figures)
	}
	row := readCSV(t, dir, resultsCSV)[1]
	got := []string{row["measure"], row["minimize"], row["score_mean"], row["score_cvar20"], row["metric:final/heat"], row["verdict"]}
	if want := []string{"final/cost", "true", "12.5", "14", "12.5", "better"}; !slices.Equal(got, want) {
		t.Errorf("the CSV file has %v, not %v", got, want)
	}
}

func TestARunsReportListsSomeOfManyMetricsAndRanksNoSeed(t *testing.T) {
	names := []string{"wear"}
	for i := range metricRows {
		names = append(names, fmt.Sprint("cell", i))
	}
	dir := judgedRun(t, judgedArm("", 0, names...))
	mustHaveInOrder(t, read(t, dir, markdownFile), "no independent score", "| final/wear | 2.50 | 1.00 | 4.00 |", "first 24 of 25 metrics", "1 of 4",
		"finished at eval.stop\\_at", "do not say which is the best", "keeps its last values", "Evaluations of final/wear")
	if got := readCSV(t, dir, resultsCSV)[2]["metric:final/cell23"]; got != "3" {
		t.Errorf("the CSV file has %q", got)
	}
}

func TestManyNamesDoNotCrowdOutAnotherGroupsFigures(t *testing.T) {
	var names []string
	for i := range stackSize * pageFigures {
		names = append(names, fmt.Sprint("cell", i))
	}
	crowd, other := judgedArm("plain", 0, names...), judgedArm("other", 0, "学")
	crowd.iterations, other.Baseline, other.Group = 2, "other", "second"
	study, units := makeStudy(t, 4, crowd, other)
	mustHaveInOrder(t, read(t, reportOn(t, study, units), markdownFile), "Some values have no figure", "Evaluations of final/cell0", "Evaluations of final/学")
}

func TestAMetricsNameStaysTextAndGivesNothingAway(t *testing.T) {
	a := judgedArm("plain", 0, "<b>|=x /mnt/MARK/a.csv", "/mnt/MARK/b.csv")
	study, units := makeStudy(t, 4, a, judgedArm("other", 9, "<b>|=x /mnt/MARK/a.csv"))
	for _, dir := range []string{judgedRun(t, a), reportOn(t, study, units)} {
		for _, file := range slices.DeleteFunc(list(t, dir), func(file string) bool { return recognisers[file] == nil }) {
			text := read(t, dir, file)
			if strings.Contains(text, "MARK") || strings.HasPrefix(file, "report") && strings.Contains(text, "<b>|") {
				t.Errorf("%s has the name as it is", file)
			}
		}
		mustHaveInOrder(t, read(t, dir, htmlFile), "Evaluations of final/&lt;b&gt;|=x &lt;withheld-")
	}
}

func TestAMetricThatIsMissingIsNamed(t *testing.T) {
	samples := []results.Sample{{Label: judgedArm("plain", 0, "cost").Label, Seeds: []results.Seed{
		{Seed: 1, Metrics: map[string]float64{"return": 0, "final/costs": 1}}, {Seed: 2, Metrics: map[string]float64{"return": 0}},
	}}}
	mustHaveInOrder(t, Table(new(results.Compute(samples))), "not reported final/cost in", "it has final/costs.")
	samples[0].Metric = "final/costs"
	mustHaveInOrder(t, Table(new(results.Compute(samples))), "never reported it", "plain (1 of 2 have final/costs)")
}
