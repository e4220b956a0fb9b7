package main

import "github.com/mmcloughlin/avo/reg"

func (e *emitter) declareOptimizer() {
	e.routine("sumSquaresVector", "x *float32, count int", "(sum float32)", "is sum += x[i]², for i < count.", func() { e.withoutDenormals(e.sumSquares) })
	e.routine("addVector", "dst, src *float32, count int", "", "is ISA.Add.", e.addInPlace)
	e.routine("adamVector",
		"parameters, gradient, mean, square *float32, count int, scale, beta1, gain1, beta2, gain2, rate, epsilon, tiny float32",
		"", "is the loop of ISA.Adam.", func() { e.withoutDenormals(e.adam) })
	e.routine("peakVector", "rounds int", "", "runs 12 independent multiply-adds a round.", e.peak)
}

func (e *emitter) sumSquares() {
	x, left := e.integer("x"), e.integer("count")
	sums := []vector{e.zero(), e.zero(), e.zero(), e.zero()}
	e.consume(left, len(sums)*e.lanes(), len(sums)*e.lanes(), func() {
		for i, sum := range sums {
			v := e.load(at(x).Offset(i*e.vectorBytes()), nil)
			e.addProduct(sum, v, v)
		}
		e.ADDQ(imm(len(sums)*e.vectorBytes()), x)
	})
	e.eachElement(left, func(i reg.Register, live mask) {
		v := e.load(element(x, i), live)
		e.addProduct(sums[0], v, v)
	})
	e.returnTotal("sum", e.add(e.add(sums[0], sums[1]), e.add(sums[2], sums[3])))
}

func (e *emitter) addInPlace() {
	dst, src := e.integer("dst"), e.integer("src")
	e.eachElement(e.argument("count"), func(i reg.Register, live mask) {
		e.store(element(dst, i), e.add(e.load(element(dst, i), live), e.load(element(src, i), live)), live)
	})
}

// adam divides and takes roots exactly: the estimates differ between makers of processors, and Newton's steps are slower.
func (e *emitter) adam() {
	parameters, gradient, mean, square := e.integer("parameters"), e.integer("gradient"), e.integer("mean"), e.integer("square")
	scale, rate, epsilon, tiny := e.scalar("scale"), e.scalar("rate"), e.scalar("epsilon"), e.scalar("tiny")
	beta1, gain1, beta2, gain2 := e.scalar("beta1"), e.scalar("gain1"), e.scalar("beta2"), e.scalar("gain2")
	e.eachElement(e.argument("count"), func(i reg.Register, live mask) {
		g := e.mul(e.load(element(gradient, i), live), scale)
		m := e.addProduct(e.mul(g, gain1), beta1, e.load(element(mean, i), live))
		m = e.keep(e.compare(e.abs(m), notLess, tiny), m)
		e.store(element(mean, i), m, live)
		v := e.addProduct(e.mul(e.mul(g, gain2), g), beta2, e.load(element(square, i), live))
		v = e.keep(e.compare(v, notLess, tiny), v)
		e.store(element(square, i), v, live)
		step := e.div(m, e.add(e.unary(e.VSQRTPS, v), epsilon))
		e.store(element(parameters, i), e.subProduct(e.load(element(parameters, i), live), rate, step), live)
	})
}

func (e *emitter) peak() {
	factor := e.constant(1)
	sums := make([]vector, 12)
	for i := range sums {
		sums[i] = e.zero()
	}
	e.repeat(e.integer("rounds"), func() {
		for _, sum := range sums {
			e.addProduct(sum, factor, factor)
		}
	})
}
