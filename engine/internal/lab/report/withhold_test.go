package report

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestTheNamesOfLoggedValuesGiveNothingAway(t *testing.T) {
	plain := []string{"info/reward/arm/ctrl.cost", "info/speed [m]/s"}
	a := ppoArm("a", "", append(plain, "info//mnt/MARK/a.csv", "info/loss//mnt/MARK/b.csv", "info/calls/MARK-1234")...)
	a.Cell = map[string]any{"env.options.api_key": "MARK-1234"}
	run := makeRun(t, a, "finished")
	write(t, filepath.Join(run, "config.toml"), `env.options.api_key = "MARK-1234"`)
	if err := WriteRun(t.Context(), run, true); err != nil {
		t.Fatal(err)
	}
	study, units := makeStudy(t, 3, a)
	for _, dir := range []string{run, reportOn(t, study, units)} {
		for _, file := range []string{htmlFile, markdownFile, resultsCSV, curvesCSV} {
			if strings.Contains(read(t, dir, file), "MARK") {
				t.Errorf("%s gives something away", file)
			}
		}
		shown := map[string]bool{}
		for _, row := range readCSV(t, dir, curvesCSV) {
			shown[row["metric"]] = true
		}
		if len(shown) != len(a.keys) || !shown[plain[0]] || !shown[plain[1]] {
			t.Errorf("the curves are of %v", shown)
		}
	}
}
