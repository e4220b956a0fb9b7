package cli_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/engine/internal/lab/results"
	"github.com/rltrain/rltrain/kernels"
)

const payingSource = `import pathlib
import gymnasium as gym

class Pays(gym.Env):
    observation_space = gym.spaces.Discrete(2)
    action_space = gym.spaces.Discrete(2)

    def __init__(self, fragile: bool = False) -> None:
        self.fragile, self.steps = fragile, 0

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple:
        return 0, {}

    def step(self, action: int) -> tuple:
        self.steps += 1
        pass  # more
        return 0, 1.0, True, False, {"is_success": True}

gym.register("Pays-v0", entry_point=Pays)
`

// payingStudy returns a function that runs a study of that environment, with its source edited.
func payingStudy(t *testing.T, arms string) (dir string, runWith func(before, after string, flags ...string) *process) {
	t.Helper()
	dir, project := newDir(t), t.TempDir()
	text := "comparable = 'env.options.fragile'\n" + strings.Replace(tinyBase, "seeds = 4", "seeds = 2", 1) + "threads = 1\nenv.id = 'gym:pays:Pays-v0'\n" + arms
	return dir, func(before, after string, flags ...string) *process {
		write(t, filepath.Join(project, "pays.py"), strings.Replace(payingSource, before, after, 1))
		p := command(t, with("PYTHONDONTWRITEBYTECODE=1", studyOf(t, text, dir, append(flags, "--python", python(t))...)...)...)
		p.Dir = project
		return p.start()
	}
}

const sturdyAndFragile = "[[arm]]\nname = 'sturdy'\n[[arm]]\nname = 'fragile'\nenv.options.fragile = true"

func TestGymStudyResumesAfterAFixAndRetrainsWhatItMadeStale(t *testing.T) {
	t.Parallel()
	dir, runWith := payingStudy(t, sturdyAndFragile)
	runWith("pass  # more", "assert not self.fragile or self.steps < 20").expect(1, "AssertionError")

	runWith("1.0", "1001.0").expect(0, `"sturdy"`, "--retrain-stale")
	study := gathered(t, dir)
	equal(t, "the stale units, the fixed arm, and its comparison", []any{len(study.Stale), *study.Arms[1].Mean, study.Arms[1].VsBaseline},
		[]any{1, 1001.0, (*results.Comparison)(nil)})

	runWith("1.0", "1001.0").expect(2, "source of gym:pays:Pays-v0", "--retrain-stale")
	if table := runWith("1.0", "1001.0", "--retrain-stale").expect(0).stdout.String(); !strings.Contains(table, "Success") || !strings.Contains(table, "100%") {
		t.Errorf("the table has no success rate:\n%s", table)
	}
	equal(t, "the difference", gathered(t, dir).Arms[1].VsBaseline.Difference, 0)
}

func TestGymStudyStopsIfTheSourceChangesWhileItRuns(t *testing.T) {
	t.Parallel()
	dir, runWith := payingStudy(t, sturdyAndFragile)
	const edit = "if self.steps == 1: pathlib.Path(__file__).write_text(pathlib.Path(__file__).read_text().replace('1.0,', '1001.0,'))"
	runWith("pass  # more", edit).expect(2, "changed while the study ran")
	equal(t, "the stale units", len(gathered(t, dir).Stale), 1)
	// The unit was trained on one source and evaluated on another, so to undo the edit does not redeem it.
	runWith("pass  # more", edit).expect(2, `1 unit of "sturdy"`, "--retrain-stale")
}

func TestGymStudyComparesAnOptionAtItsDefaultWithNone(t *testing.T) {
	t.Parallel()
	dir, runWith := payingStudy(t, "env.options.fragile = false\n[[arm]]\nname = 'plain'\n[[arm]]\nname = 'paid'\nenv.options.bonus = 5\n"+
		"[[arm]]\nname = 'shaped'\nenv.options.bonus = 5\neval.options.bonus = 0")
	runWith("False) ->", "False, bonus: float = 0.0) ->").expect(0, `no verdict on "paid" against "plain":`)
	arms := gathered(t, dir).Arms
	equal(t, "the verdicts", []results.Verdict{arms[1].Verdict, arms[2].Verdict}, []results.Verdict{results.NotComparable, results.NoEvidence})
}

// The sample has one of two identical arms, trained by a release that had other defaults and summed the learner's rewards.
// Users have such studies, so never make it again.
func TestGymStudyOfAnEarlierReleaseGoesOnByOneYardstick(t *testing.T) {
	t.Parallel()
	if !slices.Contains(kernels.Supported(), kernels.AVX2) {
		t.Skip("the stored arm was trained with AVX2, and other instruction sets round differently")
	}
	p := command(t, "PYTHONDONTWRITEBYTECODE=1", "RLTRAIN_ISA=avx2", "study", "study.toml", "--out", "out", "--python", python(t))
	check(t, os.CopyFS(p.Dir, os.DirFS("testdata/gym-study-v1")))
	dir := filepath.Join(p.Dir, "out")
	stored := gathered(t, dir).Arms[0]
	unit := filepath.Join(dir, stored.Dir, "seeds-1-1")
	before := files(t, unit)
	p.start().expect(0, "env.seed_bits = 32")

	arms := gathered(t, dir).Arms
	equal(t, "the stored return, and both since", []float64{*stored.Mean, *arms[0].Mean, *arms[1].Mean}, []float64{1, 7, 7})
	equal(t, "the stored unit", files(t, unit), before)
	equal(t, "the new arm's policy", export(t, filepath.Join(dir, arms[1].Dir, "seeds-1-1")), export(t, unit))

	check(t, os.Remove(unit+".replay.json"))
	equal(t, "what is missing without the new figures", gathered(t, dir).Missing, []string{stored.Dir + "/seeds-1-1"})
}

func TestGymStudyWithNoStepsBeginsAgainAfterAFix(t *testing.T) {
	t.Parallel()
	dir, runWith := payingStudy(t, "[[arm]]\nname = 'plain'\nenv.options.fragile = false")
	runWith("pass  # more", "assert self.steps < 5").expect(1, "AssertionError")
	runWith("1.0", "float('nan')", "--set", "ppo.gamma=0.5").expect(0, "failed")
	runWith("", "", "--set", "ppo.gamma=0.5").expect(0)
	arm := gathered(t, dir).Arms[0]
	equal(t, "the failed seeds and the mean", []any{arm.FailedSeeds, *arm.Mean}, []any{[]int64{}, 1.0})
}
