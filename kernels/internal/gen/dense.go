package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func (e *emitter) declareDense() {
	const strips = ", for f < features and i < count."
	e.routine("tanhVector", "y *float32, count, features int", "", "is y[f*64+i] = tanh(y[f*64+i])"+strips, func() {
		tanh := e.tanh()
		e.eachStrip(func() { e.inPlace(tanh) }, "y")
	})
	e.routine("reluVector", "y *float32, count, features int", "", "is y[f*64+i] = max(y[f*64+i], 0)"+strips, func() {
		zero := e.zero()
		e.eachStrip(func() { e.inPlace(func(x vector) vector { return e.atLeast(x, zero) }) }, "y")
	})
	const slope = "dx, x *float32, count, features int"
	e.routine("tanhSlopeVector", slope, "", "is dx[f*64+i] *= 1 - x[f*64+i]²"+strips, func() {
		one := e.constant(1)
		e.throughActivation(func(dx, x vector) vector {
			e.VFNMADD213PS(one, x, x)
			return e.mul(dx, x)
		})
	})
	e.routine("reluSlopeVector", slope, "", "is dx[f*64+i] = 0 where x[f*64+i] <= 0"+strips, func() {
		zero := e.zero()
		e.throughActivation(func(dx, x vector) vector { return e.keep(e.compare(x, notAtMost, zero), dx) })
	})
	e.routine("addDotsVector", "dst *float32, dstStep int, x, y *float32, features, n int", "",
		"is dst[f*dstStep/4] += sum over l < n of x[f*64+l] * y[l], for f < features. It rounds n up to a vector.", e.addDots)

	e.function("transposeVector", "func(dst, src *float32, srcRow int, rows *int32, octets, quads int)",
		"is dst[c*64+r] = src[rows[r]*srcRow/4+c], for r < 8*octets and c < 4*quads. AVX2 serves both widths.")
	e.transpose()
	e.leave()
}

// eachStrip runs body for the parameter "features", moving the named panels on to each.
func (e *emitter) eachStrip(body func(), panels ...string) {
	e.repeat(e.integer("features"), func() {
		body()
		for _, name := range panels {
			e.ADDQ(imm(featureBytes), e.argument(name))
		}
	})
}

func (e *emitter) throughActivation(f func(dx, x vector) vector) {
	e.eachStrip(func() { e.combine("dx", "x", f) }, "dx", "x")
}

// inPlace is y[i] = f(y[i]) for count elements.
func (e *emitter) inPlace(f func(vector) vector) {
	y := e.integer("y")
	e.eachElement(e.argument("count"), func(i reg.Register, live mask) {
		e.store(element(y, i), f(e.load(element(y, i), live)), live)
	})
}

// combine is target[i] = f(target[i], source[i]) for count elements.
func (e *emitter) combine(target, source string, f func(a, b vector) vector) {
	a, b := e.integer(target), e.integer(source)
	e.eachElement(e.argument("count"), func(i reg.Register, live mask) {
		e.store(element(a, i), f(e.load(element(a, i), live), e.load(element(b, i), live)), live)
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

// transpose loads rows i and i+4 into the halves of a vector, which leaves a 4 by 4 transposition in each half.
func (e *emitter) transpose() {
	e.repeat(e.argument("octets"), func() {
		var rows [8]reg.GPVirtual
		indices := e.integer("rows")
		for i := range rows {
			rows[i] = e.GP64()
			e.MOVLQSX(at(indices).Offset(4*i), rows[i])
			e.IMULQ(e.argument("srcRow"), rows[i])
			e.ADDQ(e.argument("src"), rows[i])
		}
		dst, column := e.integer("dst"), e.zeroInteger()
		e.repeat(e.integer("quads"), func() {
			var v [4]vector
			for i := range v {
				v[i] = e.YMM()
				e.VMOVUPS(element(rows[i], column), v[i].AsX())
				e.VINSERTF128(operand.U8(1), element(rows[i+4], column), v[i], v[i])
			}
			for _, unpack := range []instruction{e.VUNPCKLPS, e.VUNPCKHPS} {
				upper, lower := e.binary(unpack, v[0], v[1]), e.binary(unpack, v[2], v[3])
				e.store(at(dst), e.binary(e.VUNPCKLPD, upper, lower), nil)
				e.store(at(dst).Offset(featureBytes), e.binary(e.VUNPCKHPD, upper, lower), nil)
				e.ADDQ(imm(2*featureBytes), dst)
			}
			e.ADDQ(imm(4), column)
		})
		e.ADDQ(imm(8*4), e.argument("rows"))
		e.ADDQ(imm(8*floatBytes), e.argument("dst"))
	})
}
