package gym

import (
	"errors"
	"fmt"
	"testing"

	"github.com/rltrain/rltrain/envs/host"
)

func TestEveryResetIsToldTheProgress(t *testing.T) {
	recipe := module(t, wrapperNames+`
class Pupil(Game):
    def reset(self, *, seed=None, options):
        assert options.keys() == {"progress"} and type(options["progress"]) is float
        return np.float32([options.pop("progress"), 0]), super().reset(seed=seed)[1]
def make(): return TimeLimit(TransformReward(Record(Pupil(1)), np.sign), 5)`)
	recipe.Curriculum = true
	_, err := Maker{}.Inspect(t.Context(), recipe, 3)
	check(t, err)
	b, frame := openAs(t, recipe, gameSpaces, 3, 2)
	copy(frame.Progress, []float64{0, 0.25, 0.5})
	check(t, b.Reset(t.Context(), frame))
	equal(t, "at the first resets", frame.Observation, []float32{0, 0, 0.25, 0, 0.5, 0})
	copy(frame.Progress, []float64{0.125, 0.75, 1})
	frame.Active[1] = false
	check(t, b.Step(t.Context(), frame))
	equal(t, "at the next", frame.Observation, []float32{0.125, 0, 0.25, 0, 1, 0})
}

func TestAProgressThatNothingReadsIsNoticed(t *testing.T) {
	const classes = wrapperNames + `
class Pupil(Game):
    def reset(self, *, seed=None, options=None):
        options = options or {}
        %s
        return super().reset(seed=seed)
class Deaf(gymnasium.Wrapper):
    def reset(self, *, seed=None, options=None):
        %s
        return self.env.reset(seed=seed)
def make(): return TimeLimit(%s, 5)`
	for want, parts := range map[string][]any{
		"ignored":      {`options.get("low")`, "pass", "Pupil()"},
		"copied":       {"{**options}", "pass", "Pupil()"},
		"kept":         {"self.kept = options", "pass", "Pupil()"},
		"read outside": {"pass", `options["progress"]`, "Deaf(Pupil())"},
		"dropped":      {`options.get("progress")`, "pass", "Deaf(Pupil())"},
	} {
		t.Run(want, func(t *testing.T) {
			recipe := module(t, fmt.Sprintf(classes, parts...))
			recipe.Curriculum = true
			description, err := Maker{}.Describe(t.Context(), recipe)
			if want == "dropped" {
				wantError(t, err, "its wrapper Deaf drops the options")
				return
			}
			check(t, err)
			equal(t, "ignored", description.IgnoresProgress, want == "ignored")
		})
	}
}

func TestAResetWithoutOptionsIsRefusedOnlyACurriculum(t *testing.T) {
	recipe := module(t, "class make(Game):\n    def reset(self, seed=None): return super().reset(seed=seed)")
	b, frame := openAs(t, recipe, gameSpaces, 1, 1)
	check(t, b.Reset(t.Context(), frame))
	recipe.Curriculum = true
	_, err := Maker{}.Describe(t.Context(), recipe)
	wantError(t, err, "env.curriculum", "its reset takes no options")
	_, refused := errors.AsType[host.Refusal](err)
	equal(t, "refused", refused, true)
}
