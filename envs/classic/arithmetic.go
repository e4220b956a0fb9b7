package classic

import (
	"math"

	"github.com/rltrain/rltrain/kernels/random"
)

// Under this size, an angle less a multiple of pi in float64 is still exact to float32's precision.
const reducibleAngle = 1 << 24

// sincos is within 3e-7 of the true sine and cosine of a reducible angle, and is faster than math.Sincos.
func sincos(angle float32) (sin, cos float32) {
	x := float64(angle)
	if !(math.Abs(x) < reducibleAngle) {
		x = float64(wrap(angle))
	}
	// Adding 1.5 * 2^52 rounds to a whole number, and leaves its parity in the last bit.
	const rounder = 3 << 51
	shifted := x*(1/math.Pi) + rounder
	r := float32(x - (shifted-rounder)*math.Pi)
	sign := math.Float32frombits(math.Float32bits(1) | uint32(math.Float64bits(shifted))<<31)

	// Taylor series on [-pi/2, pi/2], in pairs of terms so that few operations wait for each other.
	r2 := r * r
	r4 := r2 * r2
	sin = r + r*r2*((-1./6+r2*(1./120))+r4*((-1./5040+r2*(1./362880))+r4*(-1./39916800)))
	cos = 1 + r2*((-1./2+r2*(1./24))+r4*((-1./720+r2*(1./40320))+r4*(-1./3628800+r2*(1./479001600))))
	return sign * sin, sign * cos
}

// wrap brings an angle into [-pi, pi].
func wrap(angle float32) float32 {
	x := float64(angle)
	if !(math.Abs(x) < reducibleAngle) {
		return float32(math.Remainder(x, 2*math.Pi))
	}
	return float32(x - 2*math.Pi*math.RoundToEven(x*(1/(2*math.Pi))))
}

// clip leaves a NaN as it is, so that the learner sees it.
func clip(x, low, high float32) float32 {
	if x < low {
		return low
	}
	if x > high {
		return high
	}
	return x
}

// spread draws element i of a first state, uniformly within radius of 0.
func spread(key random.Key, i int, radius float32) float32 {
	return (2*key.Uniform(uint32(i), 0) - 1) * radius
}

func flag(set bool) int32 {
	if set {
		return 1
	}
	return 0
}
