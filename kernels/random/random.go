// Package random is rltrain's one source of random numbers. It is counter-based: a number is a pure function of a
// key and a position, so it does not depend on threads, on other seeds or on the backend, and nothing needs saving.
//
// It is exported only because its neighbours import it, and may change in any release.
package random

import (
	"math"
	"math/bits"
)

// Purpose keeps apart the streams of one seed. Stored runs depend on the values: only append.
type Purpose uint32

// The purposes.
const (
	Weights Purpose = iota + 1
	Actions
	Resets
	Order
	Corruption
	EvalActions
	EvalResets
	Replays
	EstimatorWeights
	EstimatorOrder
	EstimatorProbe
	UpdateNoise
)

// Key names a stream.
type Key [2]uint32

// SeedKey is the root of all of a seed's streams.
func SeedKey(seed int64) Key { return Key{uint32(seed), uint32(uint64(seed) >> 32)} }

// Stream derives the key for one purpose. The index is an iteration or an environment.
func (k Key) Stream(purpose Purpose, index uint32) Key { return k.At(uint32(purpose), index) }

// At returns the 64 bits at position (i, j): Threefry-2x32 with 20 rounds (Salmon et al., 2011), which needs only
// additions, rotations and XORs and so vectorises. The result serves as random bits or as a further key.
func (k Key) At(i, j uint32) Key {
	a, b, c := k[0], k[1], k[0]^k[1]^0x1BD11BDA
	x, y := i+a, j+b
	x, y = mix(x, y, 13, 15, 26, 6)
	x, y = mix(x+b, y+c+1, 17, 29, 16, 24)
	x, y = mix(x+c, y+a+2, 13, 15, 26, 6)
	x, y = mix(x+a, y+b+3, 17, 29, 16, 24)
	x, y = mix(x+b, y+c+4, 13, 15, 26, 6)
	return Key{x + c, y + a + 5}
}

func mix(x, y uint32, r0, r1, r2, r3 int) (uint32, uint32) {
	x += y
	y = bits.RotateLeft32(y, r0) ^ x
	x += y
	y = bits.RotateLeft32(y, r1) ^ x
	x += y
	y = bits.RotateLeft32(y, r2) ^ x
	x += y
	return x, bits.RotateLeft32(y, r3) ^ x
}

// Unit maps 32 random bits to the open interval (0, 1). Every step is exact in float32.
func Unit(word uint32) float32 { return (float32(word>>9) + 0.5) / (1 << 23) }

// Uniform is the number in (0, 1) at position (i, j).
func (k Key) Uniform(i, j uint32) float32 { return Unit(k.At(i, j)[0]) }

// Normal is the standard normal number at position (i, j), by the Box-Muller transform.
func (k Key) Normal(i, j uint32) float32 {
	words := k.At(i, j)
	radius := math.Sqrt(-2 * math.Log(float64(Unit(words[0]))))
	return float32(radius * math.Cos(2*math.Pi*float64(Unit(words[1]))))
}

// Permutation is a keyed bijection of [0, n) that is computed per index, so no backend shuffles or sorts. For n
// under 16, an index has some images a little more often than others.
type Permutation struct {
	n, mask, shift uint32
	add, multiply  [4]uint32
}

// Permutation returns the stream's permutation of [0, n) with the given number, an epoch for instance.
func (k Key) Permutation(number, n uint32) Permutation {
	// Multiplying and shifting mixes too little in fewer than four bits.
	width := max(uint32(bits.Len32(n-1)), 4)
	p := Permutation{n: n, mask: 1<<width - 1, shift: (width + 1) / 2}
	for round := range p.add {
		words := k.At(number, uint32(round))
		p.add[round], p.multiply[round] = words[0], words[1]|1
	}
	return p
}

// At returns the image of i. Each round is a bijection of a power of two; a value past n goes through again.
func (p *Permutation) At(i uint32) uint32 {
	for {
		for round := range p.add {
			i = (i*p.multiply[round] + p.add[round]) & p.mask
			i ^= i >> (p.shift & 31)
		}
		if i < p.n {
			return i
		}
	}
}
