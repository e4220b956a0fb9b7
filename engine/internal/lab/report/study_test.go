package report

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rltrain/rltrain/engine/internal/lab/report/words"
	"github.com/rltrain/rltrain/engine/internal/lab/results"
)

func TestAStudysPageGoesFromVerdictsToTraces(t *testing.T) {
	plain, trust, own := ppoArm("plain", "plain", "learning_rate"), ppoArm("trust", "plain", trustKeys[1:]...), ppoArm("own", "plain", "plateau/wait")
	plain.seeds, trust.seeds = 12, 12
	plain.value = func(seed, _ int) float64 { return float64(seed) }
	trust.value = func(seed, iteration int) float64 { return float64(seed + seed%2 + 10*iteration) }
	trust.AlsoAgainst = []string{"own"}
	trust.Published = []results.Published{{Source: "Table 1", Figures: map[string]float64{"mean": 61.59}}}
	study, units := makeStudy(t, 5, plain, trust, own)
	study.Missing = []string{"runs/own/seeds-4-9"}
	dir := reportOn(t, study, units)

	for _, file := range []string{htmlFile, markdownFile} {
		mustHaveInOrder(t, read(t, dir, file), "Incomplete", "runs/own/seeds-4-9", "Verdicts", "trust", "better", "plain", "40.5", "trust", "own",
			"Table 1", "47.0", "(paper 61.6)", "Rankings", "trust › plain › own", "95% interval",
			"Learning curves", "final return", "Learning-rate regulation", "Values of plateau")
	}
	page := read(t, dir, htmlFile)
	mustHaveInOrder(t, page, ">VPES<", ">Trust<", ">Learning-rate scale<", "</svg>", "plateau/wait", "<details>", "meta-trust/trend")
	if strings.Contains(page, "http:") || strings.Contains(page, "https:") || strings.Contains(page, "<script") {
		t.Error("the page is not self-contained")
	}
	var stored results.Study
	if err := json.Unmarshal([]byte(read(t, dir, resultsJSON)), &stored); err != nil {
		t.Fatal(err)
	}
	if got := stored.Arms[1].Traces["meta-trust/trust"]; math.Abs(got.Mean-27) > 1e-12 || math.Abs(got.Final-47) > 1e-12 || len(stored.Arms[1].Traces) != 7 {
		t.Errorf("traces %v", stored.Arms[1].Traces)
	}
	if row := readCSV(t, dir, resultsCSV)[1]; row["verdict"] != "better" || row["difference"] != "40.5" || row["n"] != "12" {
		t.Errorf("row %v", row)
	}
	if row := readCSV(t, dir, curvesCSV)[1]; row["name"] != "plain" || row["metric"] != "episode_return" || row["step"] != "4096" || row["mean"] != "6.5" {
		t.Errorf("row %v", row)
	}
}

func TestAMazeHasItsFiveMeasuresByEpisode(t *testing.T) {
	study, units := makeStudy(t, 128, mazeArm("plain", "plain"), mazeArm("reflection", "plain"))
	mustHaveInOrder(t, read(t, reportOn(t, study, units), htmlFile), " pts", "Maze measures", "success rate", ">Confidence<", ">Epsilon<", ">Reflections so far<",
		"Success by episode", ">Episode<", "Steps by episode", "Reward by episode", "Path efficiency by episode", "Reward stability by episode")
}

func TestUnitsLeaveNoMarkOnAnyFile(t *testing.T) {
	a := ppoArm("plain", "plain", "learning_rate")
	a.seeds, a.iterations = 9, 300
	study, units := makeStudy(t, 2, a)
	scattered := reportOn(t, study, units)
	a.seeds = 12 // a unit from when the study had more
	_, units = makeStudy(t, 128, a)
	whole := reportOn(t, study, units)
	for _, file := range []string{resultsJSON, resultsCSV, curvesCSV, htmlFile, markdownFile, "figures/learning.pdf"} {
		if read(t, scattered, file) != read(t, whole, file) {
			t.Errorf("%s differs", file)
		}
	}
}

func TestNamesStayText(t *testing.T) {
	const awkward = "=1+1 <b>\"a\",|*x* [l](u) ../学\x1b[2J\nend"
	a := ppoArm(awkward, awkward, "@"+awkward+"/"+awkward)
	a.Group, a.Cell = awkward, map[string]any{"text": awkward, "number": -2.5}
	a.value = func(seed, _ int) float64 { return -float64(seed) }
	long := a
	long.Name = strings.Repeat("長", 5000)
	study, units := makeStudy(t, 128, a, long)
	study.Name, study.Description, study.Missing = awkward, "1. "+awkward, []string{awkward}
	dir := reportOn(t, study, units)

	page, markdown, terminal := read(t, dir, htmlFile), read(t, dir, markdownFile), Table(study)
	if strings.Contains(page, `<b>"`) || strings.Contains(page, "<b>&") || strings.Contains(page+markdown+terminal, "\x1b") || strings.Contains(page+markdown+terminal, long.Name) {
		t.Error("a name went out as it was")
	}
	mustHaveInOrder(t, page, "<td", "&lt;b&gt;&#34;a&#34;,|*x* [l](u) ../学", "<text", "&lt;b&gt;&#34;a&#34;")
	mustHaveInOrder(t, markdown, `1\. =1+1`, `> - \=1+1`, `| =1+1 \<b\>"a",\|\*x\* [l]\(u) ../学[U+001B][2J end | baseline |`)
	row := readCSV(t, dir, resultsCSV)[0]
	for column, want := range map[string]string{"name": "'" + awkward, "group": "'" + awkward, "cell:text": "'" + awkward, "cell:number": "-2.5", "mean": "-2"} {
		if row[column] != want {
			t.Errorf("%s is %q, want %q", column, row[column], want)
		}
	}
	if row := readCSV(t, dir, curvesCSV)[0]; !strings.HasPrefix(row["metric"], "'@") || row["mean"] != "-2" {
		t.Errorf("row %q", row)
	}
	for _, file := range list(t, dir, figuresFolder) {
		if strings.Trim(strings.TrimSuffix(file, ".pdf"), "abcdefghijklmnopqrstuvwxyz0123456789-") != "" || len(file) > 140 {
			t.Errorf("a figure is named %q", file)
		}
	}
	lines := strings.Split(terminal, "\n")
	if words.Width(lines[0]) != words.Width(lines[3]) || words.Width(lines[0]) != words.Width(lines[4]) {
		t.Errorf("the table is not aligned:\n%s", terminal)
	}
}

func TestArmsWithLittleToShow(t *testing.T) {
	arms := []madeUp{ppoArm("none", "none"), ppoArm("one", "none"), ppoArm("unlogged", "one"), ppoArm("huge", "one", "a/b")}
	arms[0].seeds, arms[1].seeds, arms[1].iterations, arms[2].iterations = 0, 1, 1, 0
	arms[3].value = func(seed, _ int) float64 { return float64(seed-2) * 1e150 }
	study, units := makeStudy(t, 128, arms...)
	study.Arms[3].FailedSeeds, study.Arms[3].Returns[0] = []int64{1, 2}, nil
	dir := reportOn(t, study, units)
	for _, file := range []string{htmlFile, markdownFile, resultsCSV, curvesCSV} {
		if text := read(t, dir, file); strings.Contains(text, "NaN") || strings.Contains(text, "Inf") {
			t.Errorf("%s has a number that is not finite", file)
		}
	}
	mustHaveInOrder(t, read(t, dir, htmlFile), "huge: 2 of 3", "no returns to compare", "a cross one that failed")
	reportOn(t, &results.Study{}, nil)
}

func TestWhoIsDrawnTogether(t *testing.T) {
	var arms []madeUp
	for _, cell := range []string{"x", "y"} {
		for _, spec := range []string{"plain  E ppo", "a one E ppo", "b two E ppo", "c one E ppo", "d one F ppo", "e one E q-learning"} {
			parts := strings.Split(spec, " ")
			a := ppoArm(parts[0], "plain")
			a.Group, a.Env, a.Algorithm, a.Cell, a.seeds = parts[1], parts[2], parts[3], map[string]any{"k": cell}, 0
			arms = append(arms, a)
		}
	}
	arms[7], arms[9] = arms[9], arms[7]
	study, _ := makeStudy(t, 128, arms...)
	groups := plotGroupsOf(armsOf(study))
	assignStyles(groups)
	var got []string
	for _, c := range groups {
		text := c.title + ":"
		for _, a := range c.arms {
			text += fmt.Sprint(" ", a.Name, a.style)
		}
		got = append(got, text)
	}
	if diff := cmp.Diff([]string{
		"one · k = x · E · ppo: plain0 a1 c2", "one · k = x · F · ppo: d1", "one · k = x · E · q-learning: e1", "two · k = x · E · ppo: plain0 b1",
		"one · k = y · E · ppo: plain0 c2 a1", "one · k = y · F · ppo: d1", "one · k = y · E · q-learning: e1", "two · k = y · E · ppo: plain0 b1",
	}, got); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyAReportsOwnStalePDFsGo(t *testing.T) {
	study, units := makeStudy(t, 128, ppoArm("plain", "plain", "own/value"))
	dir := reportOn(t, study, units)
	write(t, filepath.Join(dir, figuresFolder, "kept.pdf"), read(t, dir, figuresFolder, "values-own.pdf"))
	write(t, filepath.Join(dir, figuresFolder, "trust.pdf"), "%PDF of the user's")
	study, units = makeStudy(t, 128, ppoArm("plain", "plain"))
	if err := WriteStudy(t.Context(), dir, study, units); err != nil {
		t.Fatal(err)
	}
	if got := list(t, dir, figuresFolder); !slices.Equal(got, []string{"final-returns.pdf", "kept.pdf", "learning.pdf", "trust.pdf"}) {
		t.Error(got)
	}
}

func TestAHugeStudySaysWhatItLeftOut(t *testing.T) {
	var arms []madeUp
	for i := range pageRows + 1 {
		a := ppoArm(fmt.Sprint("arm ", i), "arm 0", "learning_rate")
		a.seeds, a.iterations = 0, 2
		if i%200 == 0 {
			a.seeds = 1
		}
		arms = append(arms, a)
	}
	study, units := makeStudy(t, 128, arms...)
	dir := reportOn(t, study, units)
	mustHaveInOrder(t, read(t, dir, htmlFile), "the first 400 of 401 arms; results.csv has them all", "complete for the first 6 of 23 groups", "rltrain report")
	mustHaveInOrder(t, Table(study), "arm 59", "the first 60 of 401 arms")
	if rows := readCSV(t, dir, resultsCSV); len(rows) != len(arms) || rows[pageRows]["mean:learning_rate"] == "" {
		t.Errorf("%d rows, of which the last is %v", len(rows), rows[len(rows)-1])
	}
}

func TestFiguresStopAtThePagesLimit(t *testing.T) {
	a := ppoArm("plain", "plain")
	for i := range stackSize * pageFigures {
		a.keys = append(a.keys, fmt.Sprint("own/", i))
	}
	dir := makeRun(t, a, "finished")
	if err := WriteRun(t.Context(), dir, false); err != nil {
		t.Fatal(err)
	}
	if page := read(t, dir, htmlFile); strings.Count(page, "<svg") != pageFigures || !strings.Contains(page, "Some values have no figure") {
		t.Errorf("%d figures", strings.Count(page, "<svg"))
	}
}

func TestAStudyThatCannotBeReportedWritesNothing(t *testing.T) {
	study, units := makeStudy(t, 128, ppoArm("plain", "plain"))
	dir := t.TempDir()
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if err := WriteStudy(cancelled, dir, study, units); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
	if files := list(t, dir); len(files) > 0 {
		t.Error(files)
	}
}

func TestCaveatsAreInTheReport(t *testing.T) {
	elsewhere, table := ppoArm("elsewhere", "plain"), mazeArm("table", "network")
	network, twin := ppoArm("network", "network"), ppoArm("again", "network") // as long a name as plain's gives its values
	elsewhere.Env, elsewhere.Group, elsewhere.Dir = "Acrobot-v1", "other", "runs/elsewhere"
	network.Env, network.Group, table.Group, twin.Baseline = table.Env, "maze", "maze", "plain"
	study, units := makeStudy(t, 128, ppoArm("plain", "plain"), twin, elsewhere, network, table)
	units[2] = []string{"gone"}
	page, _ := os.ReadFile(filepath.Join(reportOn(t, study, units), "report.html"))
	for _, phrase := range []string{"plain = again", "not comparable", "elsewhere against plain (env.id)", "table against network (algorithm)", "runs/elsewhere"} {
		if !strings.Contains(string(page), phrase) {
			t.Errorf("the page lacks %q", phrase)
		}
	}
}

func TestAnArmIsDrawnWithThoseItIsComparedWith(t *testing.T) {
	control := ppoArm("control", "plain")
	control.Group, control.AlsoAgainst = "controls", []string{"trust"}
	study, _ := makeStudy(t, 128, ppoArm("plain", "plain"), ppoArm("trust", "plain"), control)
	if arms := plotGroupsOf(armsOf(study))[1].arms; len(arms) != 3 || arms[2].Name != "trust" {
		t.Errorf("the controls' figures have %d arms", len(arms))
	}
}

func TestAMeanSuccessRateIsOfAllSeedsOrNone(t *testing.T) {
	a := &arm{Arm: &results.Arm{Seeds: []int64{1, 2}, SuccessRates: []*float64{new(1.0), nil}}}
	if mean := meanSuccess(a); mean != nil {
		t.Errorf("with a seed that reported none it is %v", *mean)
	}
	if a.FailedSeeds = []int64{2}; *meanSuccess(a) != 0.5 {
		t.Errorf("with a seed that failed it is %v", *meanSuccess(a))
	}
}
