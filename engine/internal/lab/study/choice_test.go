package study

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/engine/internal/hardware"
	"github.com/rltrain/rltrain/engine/internal/inspect/bench"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/settings"
)

func preferred(s *Study) hardware.Preference {
	return must(s.preference(slices.Concat(must(s.units())...)))
}

func TestWhichWorkGetsAGPU(t *testing.T) {
	expect := func(name string, got hardware.Preference, gpu bool) {
		t.Helper()
		if t.Log(name, got.Reason); got.GPU != gpu {
			t.Errorf("%s: %s", name, got.Reason)
		}
	}
	run := func(file *settings.File, seeds ...settings.Override) hardware.Preference {
		return hardware.BySize(must(learn.Named("ppo").Training.Work(new(must(settings.Resolve(settings.Sources{File: file, Overrides: seeds}))))))
	}
	expect("the default run", run(nil), false)
	for _, seeds := range []string{"1", "4", "16"} {
		expect("narrow with seeds = "+seeds, run(must(bench.Workload("narrow")), settings.Override{Key: "seeds", Value: seeds}), false)
	}
	for _, name := range bench.Standard["cuda"] {
		expect(name, run(must(bench.Workload(name))), true)
	}
	for _, name := range []string{"guard", "meta-trust"} {
		expect(name, preferred(must(Load(t.Context(), name, Request{Dir: t.TempDir(), Warn: func(string) {}}))), true)
	}
	const arms = "seeds = 16\nbase = {preset = 'sb3', steps = 204_800}\narm = [{name = 'a'}, {name = 'b'}]\n"
	expect("arms that are large only together", preferred(placed(t.TempDir(), arms+"grid.'ppo.gamma' = [0.9, 0.99]")), true)
	expect("arms that share no batch", preferred(placed(t.TempDir(), arms+"grid.'ppo.n_epochs' = [5, 6]")), false)
}

func TestAReleasedStudyKeepsItsBackendWhenItGrows(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/study-v1")); err != nil {
		t.Fatal(err)
	}
	s := must(Load(t.Context(), "testdata/study-v1.toml", Request{Dir: dir, Overrides: []settings.Override{{Key: "seeds", Value: "1000"}}, Warn: func(string) {}}))
	const want = "the study's units were saved on the CPU"
	equal(t, "the reason", preferred(s).Reason, want)
	if err := os.Remove(must(filepath.Glob(filepath.Join(dir, "runs/*/*/summary.json")))[0]); err != nil {
		t.Fatal(err)
	}
	equal(t, "the reason without a summary", preferred(s).Reason, want)
}
