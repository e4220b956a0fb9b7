package main

import "math"

// The coefficients here are minimax fits of the relative error, lowest power first. Each fit is good to 3e-8 or
// better, so rounding is what limits the results.

// polynomial evaluates the coefficients at x by Horner's rule.
func (e *emitter) polynomial(x vector, coefficients ...float32) vector {
	last := len(coefficients) - 1
	sum := e.constant(coefficients[last])
	for i := last - 1; i >= 0; i-- {
		sum = e.addProduct(e.constant(coefficients[i]), sum, x)
	}
	return sum
}

// log(2) in two parts, of which the first has so few bits that its multiples are exact.
const (
	ln2High = 45426.0 / 65536
	ln2Low  = math.Ln2 - ln2High
)

// exp is 2^n exp(r), with x = n log(2) + r and |r| <= log(2)/2. It is exactly 1 at 0, overflows from 88.4 on, and is 0
// under -64, so that products of it stay clear of the slow denormal numbers.
func (e *emitter) exp(x vector) vector {
	// Adding 1.5 * 2^23 rounds to an integer and leaves it in the lowest bits; 127 is the exponent's bias.
	const rounder = 3<<22 + 127
	large := e.compare(x, notLess, e.constant(-64))
	r := e.clip(x, e.constant(-64), e.constant(89))
	rounded := e.addProduct(e.constant(rounder), r, e.constant(math.Log2E))
	n := e.sub(rounded, e.constant(rounder))
	e.subProduct(r, n, e.constant(ln2High))
	e.subProduct(r, n, e.constant(ln2Low))
	p := e.polynomial(r, 1, 1, 0.49999994, 0.16666521, 0.04166839, 0.008368716, 0.0013814602)
	return e.keep(large, e.mul(p, e.shift(e.VPSLLD, rounded, 23)))
}

// log is n log(2) + log(1 + f), with x = 2^n (1 + f) and 1 + f within a factor of sqrt(2) of 1. It takes positive
// normal numbers and NaN, and is exactly 0 at 1.
func (e *emitter) log(x vector) vector {
	exponent := e.shift(e.VPSRAD, e.binary(e.VPSUBD, x, e.constant(math.Sqrt2/2)), 23)
	f := e.sub(e.binary(e.VPSUBD, x, e.shift(e.VPSLLD, exponent, 23)), e.constant(1))
	n := e.addProduct(e.unary(e.VCVTDQ2PS, exponent), x, e.zero()) // x * 0 brings back a NaN
	p := e.polynomial(f, -0.4999999, 0.3333395, -0.25001755, 0.19962072, -0.16570508, 0.14917974, -0.14307521, 0.08734841)
	square := e.mul(f, f)
	return e.addProduct(e.addProduct(f, square, p), n, e.constant(math.Ln2))
}

// cosTurns is cos(2 pi u) for u in [0, 1], as the sine of |u - 1/2| - 1/4 turns.
func (e *emitter) cosTurns(u vector) vector {
	s := e.sub(e.abs(e.sub(u, e.constant(0.5))), e.constant(0.25))
	square := e.mul(s, s)
	rest := e.mul(s, e.polynomial(square, 2*math.Pi-float32Tau, -41.341675, 81.602234, -76.575, 39.710957))
	return e.addProduct(rest, s, e.constant(float32Tau))
}

// float32Tau is 2 pi rounded to float32.
const float32Tau = 13176795.0 / (1 << 21)

// tanh loads the constants of the portable tanh in package kernels, and returns a function that follows its steps.
func (e *emitter) tanh() func(x vector) vector {
	const degree = 4
	var numerator, denominator [degree + 1]vector
	one, minusOne, limit := e.constant(1), e.constant(-1), e.broadcast(symbol("tanhSquareLimit"))
	numerator[0], denominator[0] = one, one
	for i := range degree {
		numerator[i+1] = e.broadcast(symbol("tanhNumerator").Offset(i * floatBytes))
		denominator[i+1] = e.broadcast(symbol("tanhDenominator").Offset(i * floatBytes))
	}
	horner := func(x vector, coefficients []vector) vector {
		sum := e.clone(coefficients[len(coefficients)-1])
		for i := len(coefficients) - 2; i >= 0; i-- {
			e.VFMADD213PS(coefficients[i], x, sum)
		}
		return sum
	}
	return func(x vector) vector {
		square := e.atMost(e.mul(x, x), limit)
		top := e.mul(x, horner(square, numerator[:]))
		return e.clip(e.div(top, horner(square, denominator[:])), minusOne, one)
	}
}
