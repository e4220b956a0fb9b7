package trace

import "math"

// SinCos is the sine and the cosine, from additions and multiplications alone, so that every form of a program rounds
// alike. In single precision they are within 4e-7 for angles of up to 1e4.
func (a Value) SinCos() (sin, cos Value) {
	if a.node == nil {
		return Const(math.Sin(a.k)), Const(math.Cos(a.k))
	}
	// Adding 1.5 times a power of two, so large that its last bit is worth 1, rounds to a whole number.
	rounder, terms := float64(3<<22), 6
	if a.node.block.program.precision == Double {
		rounder, terms = 3<<51, 10
	}
	round := func(x Value) Value { return x.Plus(rounder).Plus(-rounder) }

	// The angle is halves * pi + r. The leading part of pi has so few bits that its product is exact.
	const leading = 3.140625
	halves := round(a.Times(1 / math.Pi))
	r := a.Sub(halves.Times(leading)).Sub(halves.Times(math.Pi - leading))
	odd := halves.Sub(round(halves.Times(0.5)).Times(2)).Square()
	sign := odd.Times(-2).Plus(1)

	// Taylor series on [-pi/2, pi/2]: the sum of (-r²)^i / (first + 2i)!, by Horner's rule.
	series := func(first int) (sum Value) {
		for i := terms; i >= 0; i-- {
			sum = Const(1 / math.Gamma(float64(first+2*i+1))).Sub(sum.Mul(r.Square()))
		}
		return sum
	}
	return series(1).Mul(r.Mul(sign)), series(0).Mul(sign)
}
