package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func (e *emitter) declareTranspose() {
	e.routine("transposeVector", "dst, src, sums *float32, features, n int", "",
		"is dst[l*64+f] = src[f*64+l] and sums[f] += src[f*64+l], for f < features, which fill whole vectors, and l < n\n"+
			"rounded up to 4.", e.transpose)

	e.function("gatherVector", "func(dst, src *float32, srcRow int, rows *int32, octets, quads int)",
		"is dst[f*64+l] = src[rows[l]*srcRow/4+f], for l < 8*octets and f < 4*quads. AVX2 serves both widths, as the\n"+
			"addresses of 16 rows would not fit in the registers.")
	e.gather()
	e.leave()
}

func (e *emitter) transpose() {
	features := e.integer("features")
	e.consume(features, e.lanes(), e.lanes(), func() {
		dst, src, sums := e.integer("dst"), e.integer("src"), e.integer("sums")
		sum := e.load(at(sums), nil)
		e.consume(e.integer("n"), 1, 4, func() {
			v := e.transposeQuad(dst, func(row int) operand.Mem { return at(src).Offset(row * featureBytes) })
			e.addTo(sum, e.add(e.add(v[0], v[1]), e.add(v[2], v[3])))
			e.ADDQ(imm(4*floatBytes), src)
		})
		e.store(at(sums), sum, nil)
		e.ADDQ(imm(e.vectorBytes()), e.argument("sums"))
		e.ADDQ(imm(e.vectorBytes()), e.argument("dst"))
		e.ADDQ(imm(e.lanes()*featureBytes), e.argument("src"))
	})
}

func (e *emitter) gather() {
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
			e.transposeQuad(dst, func(row int) operand.Mem { return element(rows[row], column) })
			e.ADDQ(imm(4), column)
		})
		e.ADDQ(imm(len(rows)*4), e.argument("rows"))
		e.ADDQ(imm(len(rows)*floatBytes), e.argument("dst"))
	})
}

// transposeQuad turns four numbers from each of a vector's worth of rows into four features at dst, and moves dst past
// them. Rows i, i+4 and so on share a vector, which leaves a 4 by 4 transposition in each 128 bits.
func (e *emitter) transposeQuad(dst reg.Register, source func(row int) operand.Mem) (features []vector) {
	insert := e.VINSERTF128
	if e.wide {
		insert = func(part, quad, from, to operand.Op) { e.VINSERTF32X4(part, quad, from, to) }
	}
	var v [4]vector
	for i := range v {
		v[i] = e.vector()
		e.VMOVUPS(source(i), v[i].AsX())
		for part := 1; part < e.lanes()/4; part++ {
			insert(operand.U8(part), source(i+4*part), v[i], v[i])
		}
	}
	for _, unpack := range []instruction{e.VUNPCKLPS, e.VUNPCKHPS} {
		upper, lower := e.binary(unpack, v[0], v[1]), e.binary(unpack, v[2], v[3])
		features = append(features, e.binary(e.VUNPCKLPD, upper, lower), e.binary(e.VUNPCKHPD, upper, lower))
	}
	for i, feature := range features {
		e.store(at(dst).Offset(i*featureBytes), feature, nil)
	}
	e.ADDQ(imm(len(features)*featureBytes), dst)
	return features
}
