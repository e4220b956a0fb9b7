package kernels

import "github.com/rltrain/rltrain/kernels/random"

// Uniform draws numbers in (0, 1), the same on every instruction set.
//
//	dst[l] = key.Uniform(first + l, column)
func (isa ISA) Uniform(dst *Lanes, key random.Key, first, column uint32, n int) {
	require(validCount(n), "Uniform")
	if isa != Portable && n > 1 { // one draw is quicker in integer registers
		drawVector(isa.wide(), &dst[0], key[0], key[1], first, column, false, 1, n)
		return
	}
	for l := range dst[:n] {
		dst[l] = key.Uniform(first+uint32(l), column)
	}
}

// Normal draws standard normal numbers. Vector code is within 1e-6 of this, and independent of n:
//
//	dst[c][l] = key.Normal(first + l, column + c)
func (isa ISA) Normal(dst Panel, key random.Key, first, column uint32, n int) {
	require(validCount(n) && len(dst) > 0, "Normal")
	if isa != Portable {
		drawVector(isa.wide(), dst.data(), key[0], key[1], first, column, true, len(dst), n)
		return
	}
	for c := range dst {
		for l := range dst[c][:n] {
			dst[c][l] = key.Normal(first+uint32(l), column+uint32(c))
		}
	}
}
