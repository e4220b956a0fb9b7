package report

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/engine/internal/lab/results"
)

// madeUp is an arm whose logs are invented.
type madeUp struct {
	results.Label
	seeds, iterations int
	keys              []string
	value             func(seed, iteration int) float64 // of every key; random by default
}

var (
	ppoKeys   = []string{"episode_return", "episode_length", "policy_loss", "value_loss", "entropy", "approx_kl", "clip_fraction", "explained_variance", "grad_norm", "learning_rate"}
	trustKeys = slices.Concat(ppoKeys, []string{"meta-trust/vpes", "meta-trust/vpes_ema", "meta-trust/trend", "meta-trust/trust", "meta-trust/lr_scale", "meta-trust/fail_safe"})
	mazeKeys  = []string{
		"episode_return", "episode_length", "learning_rate", "return", "length", "success", "path_efficiency", "reward_stability", "epsilon", "alpha",
		"reflection/confidence", "reflection/efficiency", "reflection/stability", "reflection/success", "reflection/epsilon",
		"reflection/alpha", "reflection/fast_firings", "reflection/reflections",
	}
)

func ppoArm(name, baseline string, keys ...string) madeUp {
	label := results.Label{Name: name, Baseline: baseline, Cell: map[string]any{}, Env: "CartPole-v1", Algorithm: "ppo"}
	return madeUp{Label: label, seeds: 3, iterations: 5, keys: append([]string{"episode_return"}, keys...)}
}

func mazeArm(name, baseline string) madeUp {
	a := ppoArm(name, baseline)
	a.Env, a.Algorithm, a.keys = "Maze-Dynamic-v0", "q-learning", mazeKeys
	return a
}

func (a madeUp) at(seed, iteration int) float64 {
	if a.value != nil {
		return a.value(seed, iteration)
	}
	return float64(rand.NewPCG(uint64(seed), uint64(iteration+1000*len(a.Name))).Uint64()) / math.MaxUint64
}

// metrics are those of a seed's last evaluation.
func (a madeUp) metrics(seed int) map[string]float64 {
	metrics := map[string]float64{"return": a.at(seed, a.iterations-1)}
	for _, key := range a.keys {
		if name, evaluated := strings.CutPrefix(key, "eval/"); evaluated {
			metrics[name] = metrics["return"]
		}
	}
	return metrics
}

func (a madeUp) log(first, last int) []byte {
	var keys []string
	for _, key := range a.keys {
		quoted, _ := json.Marshal(key)
		keys = append(keys, ","+string(quoted)+":")
	}
	var b bytes.Buffer
	for iteration := range a.iterations {
		for seed := first; seed <= last; seed++ {
			fmt.Fprintf(&b, `{"seed":%d,"iteration":%d,"step":%d,"seconds":12.345678,"eval_return":null`, seed, iteration, 2048*(iteration+1))
			value := fmt.Sprint(a.at(seed, iteration))
			for _, key := range keys {
				b.WriteString(key + value)
			}
			b.WriteString("}\n")
		}
	}
	return b.Bytes()
}

// makeStudy lays the arms' seeds out in units of at most unitSize.
func makeStudy(t testing.TB, unitSize int, arms ...madeUp) (*results.Study, [][]string) {
	t.Helper()
	dir := t.TempDir()
	samples, units := make([]results.Sample, len(arms)), make([][]string, len(arms))
	for i, a := range arms {
		samples[i].Label = a.Label
		for seed := 1; seed <= a.seeds; seed++ {
			last := a.at(seed, a.iterations-1)
			outcome := results.Seed{Seed: int64(seed), Return: last, SuccessRate: math.NaN(), Metrics: a.metrics(seed)}
			if a.Algorithm == "q-learning" {
				outcome.SuccessRate, outcome.Steps = last, 100*last
			}
			samples[i].Seeds = append(samples[i].Seeds, outcome)
		}
		for first := 1; first <= a.seeds; first += unitSize {
			unit := filepath.Join(dir, fmt.Sprint(i, "-", first))
			write(t, filepath.Join(unit, "metrics.jsonl"), string(a.log(first, min(a.seeds, first+unitSize-1))))
			units[i] = append(units[i], unit)
		}
	}
	study := results.Compute(samples)
	return &study, units
}

func reportOn(t testing.TB, study *results.Study, units [][]string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	if err := WriteStudy(t.Context(), dir, study, units); err != nil {
		t.Fatal(err)
	}
	return dir
}

// makeRun leaves a run directory with the arm's seeds.
func makeRun(t testing.TB, a madeUp, status string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	var seeds []string
	for seed := 1; seed <= a.seeds; seed++ {
		seeds = append(seeds, fmt.Sprintf(`{"seed":%d,"status":%q,"steps":99,"train_return":null,"eval_return":%d}`, seed, status, -seed))
	}
	write(t, filepath.Join(dir, "summary.json"), fmt.Sprintf(`{"format_version":1,"status":%q,"env":%q,"seeds":[%s]}`, status, a.Env, strings.Join(seeds, ",")))
	write(t, filepath.Join(dir, "config.toml"), fmt.Sprintf("algorithm = %q\n[[regulator]]\nkind = \"nobody-registered\"\n", a.Algorithm))
	write(t, filepath.Join(dir, "metrics.jsonl"), string(a.log(1, a.seeds)))
	return dir
}

func write(t testing.TB, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
}

func read(t testing.TB, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func list(t testing.TB, path ...string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// readCSV gives each row by its columns' names.
func readCSV(t testing.TB, path ...string) (rows []map[string]string) {
	t.Helper()
	records, err := csv.NewReader(strings.NewReader(read(t, path...))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for _, record := range records[1:] {
		row := map[string]string{}
		for i, column := range records[0] {
			row[column] = record[i]
		}
		rows = append(rows, row)
	}
	return rows
}

func mustHaveInOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		_, rest, found := strings.Cut(text, part)
		if !found {
			t.Fatalf("no %q in what is left:\n%.1500s", part, text)
		}
		text = rest
	}
}
