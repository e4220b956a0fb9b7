package curves

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/rltrain/rltrain/engine/internal/lab/results"
)

func line(seed, iteration int, value any) string {
	return fmt.Sprintf(`{"seed":%d,"iteration":%d,"step":%d,"a/b":%v,"never":null}`+"\n", seed, iteration, 10*(iteration+1), value)
}

func logOf(t *testing.T, text string, seeds ...int64) Log {
	t.Helper()
	path := filepath.Join(t.TempDir(), "metrics.jsonl")
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return Log{Path: path, Seeds: seeds}
}

func sourceOf(logs ...Log) []Source {
	return []Source{{Logs: logs, Traced: func(key string) bool { return key == "a/b" }, Drawn: func(key string) bool { return key != "seed" }}}
}

func mustRead(t *testing.T, logs ...Log) Set {
	t.Helper()
	sets, err := Read(t.Context(), sourceOf(logs...))
	if err != nil {
		t.Fatal(err)
	}
	return sets[0]
}

func TestMeansAreOfTheSeedsThatCount(t *testing.T) {
	var text string
	for seed := 1; seed <= 7; seed++ {
		text += line(seed, 0, seed)
	}
	text += line(1, 1, "null") + line(2, 1, 10) + line(3, 1, 20) + line(3, 2, 7) + `{"seed":2,"iteration":2,"a/b":99`
	want := Set{
		Traces: map[string]results.Trace{"a/b": {Mean: (1 + 6 + 10 + 4 + 5 + 6) / 6.0, Final: (1 + 10 + 7 + 4 + 5 + 6) / 6.0}},
		Curves: map[string]Curve{"a/b": {
			// Student's t for 5 degrees of freedom is 2.570582.
			{Iteration: 0, Step: 10, Seeds: 6, Mean: 3.5, Std: math.Sqrt(3.5), Low: 1.536686, High: 5.463314},
			{Iteration: 1, Step: 20, Seeds: 2, Mean: 15, Std: math.Sqrt(50), Low: 10, High: 20},
			{Iteration: 2, Step: 30, Seeds: 1, Mean: 7, Std: math.NaN(), Low: 7, High: 7},
		}},
	}
	if diff := cmp.Diff(want, mustRead(t, logOf(t, text, 1, 2, 3, 4, 5, 6)), cmpopts.EquateApprox(1e-6, 0), cmpopts.EquateNaNs()); diff != "" {
		t.Error(diff)
	}
}

func TestLongLogsAreBinnedAlikeAfterSeedsThatStoppedEarly(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // so that the short log is pooled before the long one is read
	var short, long string
	for i := range 1000 {
		if long += line(2, i, i); i < 20 {
			short += line(1, i, i+2)
		}
	}
	apart := mustRead(t, logOf(t, short, 1, 2), logOf(t, long, 1, 2))
	if diff := cmp.Diff(mustRead(t, logOf(t, long+short, 1, 2)), apart, cmpopts.EquateNaNs()); diff != "" {
		t.Error(diff)
	}
	curve := apart.Curves["a/b"]
	if len(curve) != 125 {
		t.Fatalf("%d points, where bins of 8 make 125", len(curve))
	}
	for i, want := range map[int][3]float64{0: {3.5, 4.5, 2}, 2: {19.5, 19.5, 2}, 124: {995.5, 995.5, 1}} {
		if p := curve[i]; !cmp.Equal([3]float64{p.Iteration, p.Mean, float64(p.Seeds)}, want, cmpopts.EquateApprox(1e-12, 0)) {
			t.Errorf("point %d is %+v, want an iteration, mean and seeds of %v", i, p, want)
		}
	}
}

func TestASeedThatIsHeldCountsForAsLongAsAnother(t *testing.T) {
	log := logOf(t, line(1, 0, 9)+line(2, 0, 1)+line(3, 0, 2)+line(2, 1, "null")+line(2, 2, 3), 1, 2, 3)
	log.Held = []int64{1}
	var got [][3]float64
	for _, p := range mustRead(t, log).Curves["a/b"] {
		got = append(got, [3]float64{p.Step, p.Mean, float64(p.Seeds)})
	}
	if diff := cmp.Diff([][3]float64{{10, 4, 3}, {30, 6, 2}}, got, cmpopts.EquateApprox(1e-12, 0)); diff != "" {
		t.Error(diff)
	}
}

func TestALineMayHoldThousandsOfNames(t *testing.T) {
	long := line(1, 0, `4,"`+strings.Repeat("n", 3*usualLine)+`":1`)
	if set := mustRead(t, logOf(t, long+line(1, 1, 6)+long[:2*usualLine], 1)); set.Traces["a/b"] != (results.Trace{Mean: 5, Final: 6}) {
		t.Errorf("the trace is %v, and the fault %v", set.Traces["a/b"], set.Fault)
	}
}

func TestHugeValuesStayFinite(t *testing.T) {
	set := mustRead(t, logOf(t, line(1, 0, 1.7e308)+line(1, 1, 1.7e308)+line(2, 0, -1.7e308)+line(3, 0, 1.7e308), 1, 2, 3))
	p := set.Curves["a/b"][0]
	for _, value := range []float64{set.Traces["a/b"].Mean, set.Traces["a/b"].Final, p.Mean, p.Low, p.High} {
		if math.IsNaN(value) || math.IsInf(value, 0) {
			t.Fatalf("%+v", set)
		}
	}
}

func TestADamagedLineIsNamed(t *testing.T) {
	for _, damaged := range []string{"\x00\x00\n", `{"seed":1}` + "\n", line(1, -1, 0), line(1, 1, "1e999"), `{"seed":1,"iteration":1,"a` + "\n"} {
		err := mustRead(t, logOf(t, line(1, 0, 0)+damaged, 1)).Fault
		if err == nil || !strings.Contains(err.Error(), "metrics.jsonl, line 2") {
			t.Errorf("%q: %v", damaged, err)
		}
	}
}

func TestReadingStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	sources := sourceOf(logOf(t, strings.Repeat(line(1, 0, 0), 2*linesPerCheck), 1))
	sources[0].Traced = func(string) bool { cancel(); return true }
	if _, err := Read(ctx, sources); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}
