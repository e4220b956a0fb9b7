package guard

import "math"

// Sample is some of a rollout's steps, drawn at random.
type Sample struct {
	Reported, Estimate []float32
	// Continues is 0 where a step terminated its episode. Such a reward is often a goal's, so it is never doubted.
	Continues []float32
}

const (
	// rare is the share of the largest misses that count for nothing. So few may be real rewards that the estimator has
	// not met often enough to learn.
	rare = 0.01
	// fewest is the least number of those, since rare rewards can by chance come together in a small rollout.
	fewest = 3
	// negligible, times the mean reward, is a deviation too small to be worth explaining.
	negligible = 0.05
)

// Products are converted before they are added throughout, so that no compiler fuses them.
func square(x float64) float64 { return float64(x * x) }

// misfit is how far rewards lie from their estimates, and from each other.
type misfit struct{ squaredMiss, mean, variance float64 }

// size is the variance, but not so small as to be negligible.
func (m misfit) size() float64 { return m.variance + square(negligible*m.mean) }

// absorb mixes in another's rewards, with a weight of at most 1.
func (m *misfit) absorb(other misfit, weight float64) {
	mix := func(old, latest float64) float64 { return float64((1-weight)*old) + float64(weight*latest) }
	m.squaredMiss = mix(m.squaredMiss, other.squaredMiss)
	m.variance = mix(m.variance+float64(weight*square(other.mean-m.mean)), other.variance)
	m.mean = mix(m.mean, other.mean)
}

// evidence is what a sample's steps say, those that terminated apart.
type evidence struct {
	estimate   moments
	common     misfit  // without the rare
	near       float64 // a miss that a quarter stay within
	far, zeros float64 // the shares that miss by much more, and that are exactly 0
}

func weigh(s Sample) (e evidence) {
	var misses histogram
	for i, reward := range s.Reported {
		if s.Continues[i] != 0 {
			e.estimate.add(float64(s.Estimate[i]))
			misses.add(reward - s.Estimate[i])
		}
	}
	count := e.estimate.count
	if count == 0 {
		return e
	}
	e.near = misses.bound(math.Ceil(count / 4))
	rareFrom := misses.bound(count - max(math.Floor(rare*count), fewest))
	farFrom := max(8*e.near, math.Sqrt(e.estimate.variance())/10)

	var common moments
	for i, reward := range s.Reported {
		if s.Continues[i] == 0 {
			continue
		}
		miss := math.Abs(float64(reward - s.Estimate[i]))
		if !(miss > rareFrom) {
			common.add(float64(reward))
			e.common.squaredMiss += square(miss)
		}
		if miss > farFrom {
			e.far++
		}
		if reward == 0 {
			e.zeros++
		}
	}
	e.common = misfit{e.common.squaredMiss / common.count, common.mean(), common.variance()}
	e.far, e.zeros = e.far/count, e.zeros/count
	return e
}

// moments measures numbers from the first, so that equal ones have a variance of exactly 0.
type moments struct{ count, first, sum, squares float64 }

func (m *moments) add(x float64) {
	if m.count == 0 {
		m.first = x
	}
	m.count, m.sum, m.squares = m.count+1, m.sum+(x-m.first), m.squares+square(x-m.first)
}

func (m *moments) mean() float64     { return m.first + m.sum/m.count }
func (m *moments) variance() float64 { return max(m.squares/m.count-square(m.sum/m.count), 0) }

// histogram counts sizes by a float32's exponent and its next three bits. The host does this for every seed in every
// iteration, and a sort would take several times as long.
type histogram [1 << (31 - binShift)]int32

const binShift = 20

func (h *histogram) add(x float32) { h[math.Float32bits(x)&math.MaxInt32>>binShift]++ }

// bound is a size that at least so many are within. It is at most an eighth too large, and at least one is within it.
func (h *histogram) bound(count float64) float64 {
	bin := 0
	for within := h[0]; float64(within) < max(count, 1); within += h[bin] {
		bin++
	}
	return float64(math.Float32frombits(uint32(bin+1)<<binShift - 1))
}
