package gym

import (
	"slices"
	"testing"
)

func hot(flags []float32) float32 { return float32(slices.Index(flags, 1)) }

// The tasks check each action's dtype and shape, and pay in full only if its start was added.
func TestTheRightActionsEarnTheBestReturn(t *testing.T) {
	dials := func(o []float32) []float32 { return []float32{hot(o[:3]), hot(o[3:])} }
	index := func(o []float32) []float32 { return []float32{hot(o)} }
	for name, policy := range map[string]func([]float32) []float32{
		"Start": index, "Masked": index, "Dials": dials, "MaskedDials": dials, "Switches": slices.Clone[[]float32], "Aim": slices.Clone[[]float32],
		"Parts": func(o []float32) []float32 {
			if o[0] > 0 {
				return o[2:3]
			}
			return o[1:2]
		},
	} {
		t.Run(name, func(t *testing.T) {
			needPython(t)
			const count = 3
			recipe := recipeOf("tasks:"+name+"-v0", nil)
			b, frame := begin(t, recipe, count, 1)
			for step := 1; step <= 20; step++ {
				for i := range count {
					copy(row(frame.Control, i, len(frame.Control)/count), policy(row(frame.Observation, i, len(frame.Observation)/count)))
				}
				check(t, b.Step(t.Context(), frame))
				if slices.Min(frame.Reward) < 0.9999 || (frame.Terminated[2] == 1) != (step%10 == 0) {
					t.Fatalf("step %d: rewards %v, terminated %v", step, frame.Reward, frame.Terminated)
				}
			}
			findings, err := Maker{}.Inspect(t.Context(), recipe, 50)
			if err != nil || len(findings) > 0 {
				t.Errorf("Inspect: %q, %v", findings, err)
			}
		})
	}
}
