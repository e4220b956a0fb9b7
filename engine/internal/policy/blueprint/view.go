package blueprint

import (
	"slices"

	"github.com/rltrain/rltrain/envs/host"
)

// View is an environment as an actor has it. Its input is the latest Frames observations one after another, oldest first.
type View struct {
	Spaces host.Spaces // without the keys that only the critic sees
	Frames int
}

// ViewOf takes a task's spaces, and the settings that it was trained under.
func ViewOf(spaces host.Spaces, frames int, criticOnly []string) View {
	if whole := spaces.Observation; len(criticOnly) > 0 {
		seen := host.Space{Type: host.Dict}
		for i, key := range whole.Keys {
			if !slices.Contains(criticOnly, key) {
				seen.Keys, seen.Parts = append(seen.Keys, key), append(seen.Parts, whole.Parts[i])
			}
		}
		spaces.Observation = seen
	}
	return View{spaces, max(frames, 1)}
}

// FrameWidth is how many numbers one observation flattens to.
func (v View) FrameWidth() int { return v.Spaces.Observation.Width() }

// Width is how many numbers the input has.
func (v View) Width() int { return v.Frames * v.FrameWidth() }

// MaskColumns is host.Spaces' for the newest frame, since the older ones' masks no longer hold.
func (v View) MaskColumns() []int {
	columns, older := v.Spaces.MaskColumns(), v.Width()-v.FrameWidth()
	for i := range columns {
		columns[i] += older
	}
	return columns
}
