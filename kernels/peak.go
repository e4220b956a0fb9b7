package kernels

import "runtime"

// one is a variable, so that the compiler cannot fold what is done with it.
var one float32 = 1

// PeakLoop runs rounds of independent multiply-adds on registers, and returns how many floating-point operations that
// was, at two for each. Timed, it gives the core's peak. A round takes about six cycles, and a call cannot be
// interrupted, so keep to a few million.
func (isa ISA) PeakLoop(rounds int) int64 {
	require(rounds > 0, "PeakLoop")
	operations := 2 * 12 * int64(isa.Lanes()) * int64(rounds)
	if isa != Portable {
		peakVector(isa.wide(), rounds)
		return operations
	}
	var a, b, c, d, e, f, g, h, i, j, k, l float32
	x := one
	for range rounds {
		a, b, c, d = mulAdd(a, x, x), mulAdd(b, x, x), mulAdd(c, x, x), mulAdd(d, x, x)
		e, f, g, h = mulAdd(e, x, x), mulAdd(f, x, x), mulAdd(g, x, x), mulAdd(h, x, x)
		i, j, k, l = mulAdd(i, x, x), mulAdd(j, x, x), mulAdd(k, x, x), mulAdd(l, x, x)
	}
	runtime.KeepAlive(a + b + c + d + e + f + g + h + i + j + k + l)
	return operations
}
