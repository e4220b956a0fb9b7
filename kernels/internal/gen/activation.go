package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func (e *emitter) declareActivations() {
	const parameters, each = "y, slopes *float32, count, features int", ", for f < features and i < count."
	e.routine("eluVector", parameters, "", "is slopes[f*64+i], y[f*64+i] = elu(y[f*64+i])"+each, func() { e.withSlopes(e.elu()) })
	e.routine("siluVector", parameters, "", "is slopes[f*64+i], y[f*64+i] = silu(y[f*64+i])"+each, func() { e.withSlopes(e.silu()) })
	e.routine("multiplyVector", parameters, "", "is y[f*64+i] *= slopes[f*64+i]"+each, func() {
		e.eachWithSlope(func(y, slope operand.Mem, live mask) { e.store(y, e.mul(e.load(y, live), e.load(slope, live)), live) })
	})
}

func (e *emitter) eachWithSlope(body func(y, slope operand.Mem, live mask)) {
	e.withoutDenormals(func() {
		y, slopes := e.integer("y"), e.integer("slopes")
		e.repeat(e.integer("features"), func() {
			e.eachElement(e.argument("count"), func(i reg.Register, live mask) { body(element(y, i), element(slopes, i), live) })
			e.ADDQ(imm(featureBytes), y)
			e.ADDQ(imm(featureBytes), slopes)
		})
	})
}

// withSlopes stores the slope first, so that it is lost if both have one place.
func (e *emitter) withSlopes(activation func(x vector) (slope, y vector)) {
	e.eachWithSlope(func(toY, toSlope operand.Mem, live mask) {
		slope, y := activation(e.load(toY, live))
		e.store(toSlope, slope, live)
		e.store(toY, y, live)
	})
}

// splitExp loads the constants of the portable splitExp in package kernels, and returns a function that follows its steps and
// uses x up.
func (e *emitter) splitExp(one vector) func(x vector) (power, fraction vector) {
	const coefficients = 5
	log2e, ln2, rounder, series := e.constant(math.Log2E), e.constant(math.Ln2), e.constant(3<<22+127), []vector{one}
	for i := range coefficients {
		series = append(series, e.broadcast(symbol("expCoefficients").Offset(i*floatBytes)))
	}
	return func(x vector) (power, fraction vector) {
		power = e.addProduct(e.clone(rounder), x, log2e)
		r := e.subProduct(x, e.sub(power, rounder), ln2)
		e.VPSLLD(operand.U8(23), power, power)
		return power, e.mul(e.horner(r, series), r)
	}
}

// expLimit is loaded where it is used, since AVX2 has no register to spare for it.
func (e *emitter) expLimit(i int) vector {
	return e.broadcast(symbol("expLimits").Offset(i * floatBytes))
}

// elu adds max(x, 0) to exp(min(x, 0)) - 1, of which one is always 0.
func (e *emitter) elu() func(x vector) (slope, y vector) {
	one := e.constant(1)
	splitExp := e.splitExp(one)
	return func(x vector) (slope, y vector) {
		power, fraction := splitExp(e.clip(x, e.expLimit(0), e.zero()))
		below := e.addProduct(e.sub(power, one), power, fraction)
		return e.add(below, one), e.add(below, e.atLeast(x, e.zero()))
	}
}

func (e *emitter) silu() func(x vector) (slope, y vector) {
	one := e.constant(1)
	splitExp := e.splitExp(one)
	return func(x vector) (slope, y vector) {
		power, fraction := splitExp(e.clip(e.sub(e.zero(), x), e.expLimit(0), e.expLimit(1)))
		sigmoid := e.div(one, e.addProduct(e.clone(one), power, e.add(fraction, one)))
		y = e.mul(x, sigmoid)
		return e.addProduct(sigmoid, y, e.sub(one, sigmoid)), y
	}
}
