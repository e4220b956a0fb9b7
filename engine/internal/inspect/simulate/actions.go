package simulate

import (
	"math/rand/v2"
	"slices"

	"github.com/rltrain/rltrain/envs/host"
)

const (
	// overshoot is how far past each bound a draw may fall before it is clipped, as a share of the range. A policy's
	// actions often lie exactly on a bound, and that is where an environment divides by zero.
	overshoot = 0.1
	// widestRange is the most that is drawn from evenly. No policy would fill a wider one.
	widestRange = 1e4
)

// Actions draws random actions for an environment on the host.
type Actions struct {
	space   host.Space
	choices []int
	source  *rand.Rand
}

// NewActions gives the same actions for the same seed and masks.
func NewActions(space host.Space, seed uint64) *Actions {
	return &Actions{space, space.Choices(), rand.New(rand.NewPCG(seed, 1))}
}

// EmptyMask finds the first number of an action for which one environment's mask allows no choice.
func (a *Actions) EmptyMask(mask []float32) (column int, empty bool) {
	for column = 0; len(mask) > 0; column++ {
		if slices.Max(mask[:a.choices[column]]) == 0 {
			return column, true
		}
		mask = mask[a.choices[column]:]
	}
	return 0, false
}

// Draw fills one environment's control, from the choices that its mask allows. It reports whether there were any.
func (a *Actions) Draw(control, mask []float32) bool {
	if _, empty := a.EmptyMask(mask); empty {
		return false
	}
	for i := range control {
		switch {
		case a.choices == nil:
			control[i] = a.between(float64(a.space.Low[i]), float64(a.space.High[i]))
		case len(mask) == 0:
			control[i] = float32(a.source.IntN(a.choices[i]))
		default:
			control[i], mask = a.allowed(mask[:a.choices[i]]), mask[a.choices[i]:]
		}
	}
	return true
}

func (a *Actions) between(low, high float64) float32 {
	clip := func(x float64) float64 { return min(max(x, low), high) }
	if high-low > widestRange {
		return float32(clip(clip(0) + a.source.NormFloat64()))
	}
	return float32(clip(low + (high-low)*((1+2*overshoot)*a.source.Float64()-overshoot)))
}

// allowed samples in one pass: the nth allowed choice replaces the one before with a chance of 1/n.
func (a *Actions) allowed(mask []float32) (choice float32) {
	seen := 0
	for i, flag := range mask {
		if flag != 0 {
			if seen++; a.source.IntN(seen) == 0 {
				choice = float32(i)
			}
		}
	}
	return choice
}
