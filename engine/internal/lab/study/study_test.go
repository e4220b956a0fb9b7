package study

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cpu"
	"github.com/rltrain/rltrain/engine"
	"github.com/rltrain/rltrain/engine/internal/lab/results"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/kernels"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func placed(dir, text string) *Study {
	return must(place(context.Background(), must(settings.ResolveStudy(&settings.File{Name: "study.toml", Data: []byte(text)}, nil, nil, nil, nil, nil)),
		Request{Dir: dir, Warn: func(string) {}}))
}

func trainQuietly(t *testing.T, s *Study) {
	t.Helper()
	quiet := func(string) {}
	if err := s.Train(t.Context(), Whole, engine.Monitor{Info: quiet, Warn: quiet, Progress: func(engine.Progress) {}}); err != nil {
		t.Fatal(err)
	}
}

func folders(units []*unit) string {
	var names []string
	for _, u := range units {
		names = append(names, strings.TrimPrefix(u.folder(), "seeds-"))
	}
	return strings.Join(names, " ")
}

func TestMoreSeedsMakeNewBlocks(t *testing.T) {
	dir := t.TempDir()
	for _, c := range []struct {
		seeds int
		want  string
	}{
		{3, "1-3"},
		{20, "1-3 4-16 17-20"},
		{5, "1-3 4-16"},
		{300, "1-3 4-16 17-20 21-32 33-48 49-64 65-80 81-96 97-112 113-128 129-256 257-300"},
	} {
		s := placed(dir, fmt.Sprintf("seeds = %d\narm.name = 'a'", c.seeds))
		units, wanted := must(s.units())[0], 0
		for _, u := range units {
			wanted += u.wanted()
			if err := os.MkdirAll(s.path(u.dir()), 0o777); err != nil {
				t.Fatal(err)
			}
		}
		equal(t, "the units", folders(units), c.want)
		equal(t, "their seeds", wanted, c.seeds)
		equal(t, "the units once they exist", folders(must(s.units())[0]), c.want)
	}
}

func TestShardsShareEveryUnitEvenlyWhateverIsStored(t *testing.T) {
	const text = "seeds = 100\narm = [{name = 'a'}, {name = 'b'}, {name = 'c'}, {name = 'd'}]"
	fresh, grown := placed(t.TempDir(), text), placed(t.TempDir(), text)
	if err := os.MkdirAll(grown.path(grown.Arms[0].Dir, "seeds-1-5"), 0o777); err != nil {
		t.Fatal(err)
	}
	seedsOf := func(s *Study, shard Shard) (seeds []string) {
		for _, u := range shard.pick(slices.Concat(must(s.units())...)) {
			for seed := u.first; seed <= u.last; seed++ {
				seeds = append(seeds, fmt.Sprint(u.arm.Name, seed))
			}
		}
		return seeds
	}
	for _, count := range []int{1, 2, 4, 7, 50} {
		var all []string
		for index := range count {
			seeds := seedsOf(fresh, Shard{index, count})
			equal(t, "a shard of a study that has grown", seedsOf(grown, Shard{index, count}), seeds)
			if len(seeds) > 400/count+smallWindow {
				t.Errorf("shard %d/%d has %d runs", index, count, len(seeds))
			}
			all = append(all, seeds...)
		}
		equal(t, "all shards' runs", slices.Sorted(slices.Values(all)), slices.Sorted(slices.Values(seedsOf(fresh, Whole))))
	}
}

func TestUnitsOfOneShapeTrainTogether(t *testing.T) {
	w := must(placed(t.TempDir(), `seeds = 20
		base = {backend = "cpu", threads = 1}
		arm = [{name = "a"}, {name = "wide", network.hidden = [8]}, {name = "b", ppo.gamma = 0.5, regulator = "elastic"}]`).plan(Whole, nil))
	var batches []string
	for _, b := range w.batches {
		batches = append(batches, b.units[0].arm.Name+": "+folders(b.units))
	}
	equal(t, "the batches", batches, []string{"a: 1-16 17-20 1-16", "b: 17-20", "wide: 1-16 17-20"})
}

// cramped is a device with room for so many seeds.
type cramped struct {
	backend.Backend
	seeds int64
}

func (c cramped) Memory(plan *backend.Plan) (backend.Memory, error) {
	return backend.Memory{Needed: int64(plan.Seeds), Available: c.seeds}, nil
}

func TestABatchFitsTheMemory(t *testing.T) {
	units := must(placed(t.TempDir(), "seeds = 128\narm.name = 'a'").units())[0]
	device := cpu.New(kernels.Portable, 4)
	equal(t, "with room for 40 seeds", folders(must(fit(cramped{device, 40}, units)).units), "1-16 17-32")
	_, err := fit(cramped{device, 15}, units)
	if !errors.Is(err, learn.ErrTooLarge) {
		t.Errorf("with room for 15 seeds: %v", err)
	}
}

func TestAnyNameMakesAFolderOfItsOwn(t *testing.T) {
	seen := map[string]bool{}
	for _, name := range []string{"a", "A", "../a", "a/", "-a", "..", "con", "信頼", "疑い", strings.Repeat("a", 200)} {
		label := results.Label{Name: name, Cell: map[string]any{"env.options.layout": "../x"}}
		dir := folderOf(label, label)
		leaf := strings.TrimPrefix(dir, "runs/")
		if seen[strings.ToLower(dir)] || strings.Trim(leaf, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" || leaf[0] == '-' || len(leaf) > 64 {
			t.Errorf("%q gets %q", name, dir)
		}
		seen[strings.ToLower(dir)] = true
	}
}

func TestTheBuiltInStudiesAndExamplesKeepEveryVerdict(t *testing.T) {
	for _, name := range slices.Concat(Names(), []string{"Meta_Trust", "../../../../examples/study.toml"}, must(filepath.Glob("../../../../bench/guard/*.toml"))) {
		s := must(Load(t.Context(), name, Request{Dir: t.TempDir(), Warn: func(message string) { t.Errorf("%s: %s", name, message) }}))
		if len(s.Arms) < 2 {
			t.Errorf("%s has %d arms", name, len(s.Arms))
		}
	}
}

// The sample is a study in version 1 of its format, with one of its two arms trained. Users have such studies, so never
// make it again: when the format changes, add a sample.
func TestTheSampleStudyOpensAndContinues(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/study-v1")); err != nil {
		t.Fatal(err)
	}
	before := must(must(Open(dir)).Report(t.Context()))
	equal(t, "what is missing", before.Missing, []string{before.Arms[1].Dir + "/seeds-1-2"})
	stored := must(engine.Open(filepath.Join(dir, before.Arms[0].Dir, "seeds-1-2"))).Summary.Seeds
	equal(t, "the returns", before.Arms[0].Returns, []*float64{stored[0].EvalReturn, stored[1].EvalReturn})

	// The trained arm's gamma is not today's default, as if that had changed since.
	s := placed(dir, string(must(os.ReadFile("testdata/study-v1.toml"))))
	equal(t, "the stored gamma", s.Arms[0].config.PPO.Gamma, 0.9)
	trainQuietly(t, s)
	after := must(s.Report(t.Context()))
	equal(t, "the trained arm", after.Arms[0], before.Arms[0])
	equal(t, "what is missing, and the other's seeds", []int{len(after.Missing), after.Arms[1].N}, []int{0, 2})
}
