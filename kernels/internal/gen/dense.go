package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func (e *emitter) declareDense() {
	e.routine("tanhVector", "y *float32, count, features int", "",
		"is y[f*64+i] = tanh(y[f*64+i]), for f < features and i < count.", e.tanhInPlace)
	e.routine("addDotsVector", "dst *float32, dstStep int, x, y *float32, features, n int", "",
		"is dst[f*dstStep/4] += sum over l < n of x[f*64+l] * y[l], for f < features. It rounds n up to a vector.",
		func() { e.withoutDenormals(e.addDots) })
	e.routine("sumVector", "x *float32, n int", "(sum float32)", "is sum += x[l], for l < n.", e.sum)
}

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
	return func(x vector) vector {
		square := e.atMost(e.mul(x, x), limit)
		top := e.mul(x, e.horner(square, numerator[:]))
		return e.clip(e.div(top, e.horner(square, denominator[:])), minusOne, one)
	}
}

func (e *emitter) tanhInPlace() {
	tanh, y := e.tanh(), e.integer("y")
	e.repeat(e.integer("features"), func() {
		e.eachElement(e.argument("count"), func(i reg.Register, live mask) {
			e.store(element(y, i), tanh(e.load(element(y, i), live)), live)
		})
		e.ADDQ(imm(featureBytes), y)
	})
}

func (e *emitter) addDots() {
	dst, dstStep, x, y := e.integer("dst"), e.integer("dstStep"), e.integer("x"), e.integer("y")
	left := e.integer("features")
	dots := func(count int) []vector {
		sums := make([]vector, count)
		for i := range sums {
			sums[i] = e.zero()
		}
		e.eachLane(func(lane reg.Register) {
			factor := e.load(element(y, lane), nil)
			for i, sum := range sums {
				e.addProduct(sum, factor, element(x, lane).Offset(i*featureBytes))
			}
		})
		e.ADDQ(imm(count*featureBytes), x)
		return sums
	}
	addLowest := func(v vector) {
		e.addLowest(dst, v)
		e.ADDQ(dstStep, dst)
	}
	e.consume(left, 4, 4, func() {
		sums := dots(4)
		for i, sum := range sums {
			sums[i] = e.foldTo8(sum)
		}
		totals := e.foldTo4(e.pairUp(e.pairUp(sums[0], sums[1]), e.pairUp(sums[2], sums[3])))
		for i := range sums {
			if i > 0 {
				e.VPSRLDQ(operand.U8(floatBytes), totals, totals)
			}
			addLowest(totals)
		}
	})
	e.consume(left, 1, 1, func() { addLowest(e.total(dots(1)[0])) })
}

func (e *emitter) sum() {
	x, sum := e.integer("x"), e.zero()
	e.eachElement(e.argument("n"), func(i reg.Register, live mask) { e.addTo(sum, e.load(element(x, i), live)) })
	e.returnTotal("sum", sum)
}
