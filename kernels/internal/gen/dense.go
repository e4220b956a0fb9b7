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
		sum := e.XMM()
		e.VADDSS(at(dst), v, sum)
		e.VMOVSS(sum, at(dst))
		e.ADDQ(dstStep, dst)
	}
	// pairUp adds the lanes of a and of b in pairs, within each half: two sums of a, and then two of b.
	pairUp := func(a, b vector) vector {
		even, odd := e.YMM(), e.YMM()
		e.VSHUFPS(operand.U8(0b10_00_10_00), b, a, even)
		e.VSHUFPS(operand.U8(0b11_01_11_01), b, a, odd)
		e.VADDPS(odd, even, even)
		return even
	}
	e.consume(left, 4, 4, func() {
		sums := dots(4)
		for i, sum := range sums {
			sums[i] = e.foldTo8(sum)
		}
		totals := e.foldTo4(pairUp(pairUp(sums[0], sums[1]), pairUp(sums[2], sums[3])))
		for i := range sums {
			if i > 0 {
				e.VPSRLDQ(operand.U8(floatBytes), totals, totals)
			}
			addLowest(totals)
		}
	})
	e.consume(left, 1, 1, func() { addLowest(e.total(dots(1)[0])) })
}
