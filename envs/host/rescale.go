package host

import "slices"

// noBound is the size from which a bound stands for none, as 1e30 and the largest int64 or float32 do.
const noBound = 1e18

// Rescaling takes each number of a policy's action to the environment's: (x - Shifts[i]) * Scales[i]. The zero value
// changes nothing.
type Rescaling struct{ Shifts, Scales []float32 }

// Changes is whether it changes any number.
func (r Rescaling) Changes() bool { return r.Scales != nil }

// Rescaling maps [-1, 1] onto each pair of bounds of a Box of actions. A number with one bound, or with only one value,
// has no width to go by. It keeps its scale, and moves no further than brings [-1, 1] up to the bound, or 0 to the value.
func (s Space) Rescaling() Rescaling {
	var r Rescaling
	for i := range s.Low {
		low, high := float64(s.Low[i]), float64(s.High[i])
		center, scale := (low+high)/2, (high-low)/2
		switch {
		case float32(scale) == 0:
			scale = 1
		case low <= -noBound || high >= noBound:
			center, scale = min(max(0, low+1), high-1), 1
		}
		r.Shifts, r.Scales = append(r.Shifts, float32(-center/scale)), append(r.Scales, float32(scale))
	}
	other := func(than float32) func(float32) bool { return func(x float32) bool { return x != than } }
	if !slices.ContainsFunc(r.Shifts, other(0)) && !slices.ContainsFunc(r.Scales, other(1)) {
		return Rescaling{}
	}
	return r
}

// Undo takes an action of the environment to the policy's.
func (r Rescaling) Undo(action []float32) []float32 {
	action = slices.Clone(action)
	for i, scale := range r.Scales {
		action[i] = action[i]/scale + r.Shifts[i]
	}
	return action
}

// FirstUnbounded is the first number of a Box of actions that lacks a bound, or -1.
func (s Space) FirstUnbounded() int {
	for i := range s.Low {
		if s.Low[i] <= -noBound || s.High[i] >= noBound {
			return i
		}
	}
	return -1
}
