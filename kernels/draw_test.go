package kernels

import (
	"math"
	"testing"

	"github.com/rltrain/rltrain/kernels/random"
)

func TestUniform(t *testing.T) {
	eachCount(t, func(r *rig) {
		for _, first := range []uint32{0, 12345, math.MaxUint32 - 5} {
			key, column, dst := random.SeedKey(r.random.Int64()), r.random.Uint32(), r.blankLanes()
			r.isa.Uniform(dst, key, first, column, r.n)
			for l := range r.n {
				r.near("a draw", dst[l], float64(key.Uniform(first+uint32(l), column)), 0)
			}
		}
	})
}

func TestNormal(t *testing.T) {
	eachCount(t, func(r *rig) {
		const first, column, size = math.MaxUint32 - 5, 3, 100
		key, dst, alone := random.SeedKey(r.random.Int64()), r.blankPanel(size), NewPanel(size)
		r.isa.Normal(dst, key, first, column, r.n)
		for l := range uint32(r.n) {
			r.isa.Normal(alone, key, first+l, column, 1)
			for c := range uint32(size) {
				r.near("a draw", dst[c][l], float64(key.Normal(first+l, column+c)), 1e-6)
				r.near("the same draw alone", alone[c][0], float64(dst[c][l]), 0)
			}
		}
	})
}
