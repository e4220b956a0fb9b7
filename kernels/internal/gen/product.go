package main

import (
	"slices"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// band is a number of rows that the product takes at once, and the widths in vectors of the register tiles that cover
// them, widest first. A masked tile of one vector takes what those leave. Two FMA units with a latency of four need at
// least eight sums in flight, so lower bands have wider tiles.
type band struct {
	height int
	widths []int
}

func (e *emitter) bands() []band {
	if e.paired {
		return []band{{6, []int{4, 2}}, {4, []int{4}}, {1, []int{8, 4}}}
	}
	if e.wide {
		return []band{{6, []int{4, 3, 2}}, {4, []int{4, 3, 2}}, {2, []int{4}}, {1, []int{8, 4}}}
	}
	return []band{{6, []int{2}}, {4, []int{2}}, {2, []int{4, 2}}, {1, []int{8, 4}}}
}

const productParameters = "c, a, b, start *float32, rows, columns, depth, cRow, aRow, aStep, bStep, startRow int, startPerRow bool, finish uint8"

func (e *emitter) declareProduct() {
	e.routine("productVector", productParameters, "",
		`is a matrix product. Strides are in bytes, and each sum is fused multiply-adds in the order of k.

	for i < rows, j < columns:
		s = start[i*startRow] if startPerRow, or else start[i*startRow + j]
		for k < depth: s += a[i*aRow + k*aStep] * b[k*bStep + j]
		g = c[i*cRow + j], if finish needs it
		c[i*cRow + j] = s, max(s, 0), s * (1 - g²), or 0 where g <= 0 and else s, for a finish of 0 to 3`, func() { e.withoutDenormals(e.product) })
}

// productState is the registers that last through a product. The pointers to the current band stay in the arguments.
type productState struct {
	aRow, aRow3, aRow5, aStep, bStep reg.GPVirtual
	column                           reg.GPVirtual
}

func (e *emitter) product() {
	s := productState{
		aRow: e.integer("aRow"), aRow3: e.GP64(), aRow5: e.GP64(), aStep: e.integer("aStep"), bStep: e.integer("bStep"),
	}
	e.LEAQ(at(s.aRow).Idx(s.aRow, 2), s.aRow3)
	e.LEAQ(at(s.aRow).Idx(s.aRow, 4), s.aRow5)
	for _, band := range e.bands() {
		e.consume(e.argument("rows"), band.height, band.height, func() {
			left := e.integer("columns")
			s.column = e.zeroInteger()
			for _, width := range band.widths {
				e.consume(left, width*e.lanes(), width*e.lanes(), func() { e.tile(s, band.height, width, nil) })
			}
			e.consume(left, 1, e.lanes(), func() { e.tile(s, band.height, 1, e.firstLanes(left)) })
			advance := func(pointer, stride string) {
				step := e.integer(stride)
				e.IMUL3Q(operand.U8(band.height), step, step)
				e.ADDQ(step, e.argument(pointer))
			}
			advance("a", "aRow")
			advance("start", "startRow")
			advance("c", "cRow")
		})
	}
}

// tile is a block of the result that is held in registers.
type tile struct {
	sums [][]vector
	live mask
}

// tile computes height rows by width vectors, and moves on to the next columns.
func (e *emitter) tile(s productState, height, width int, live mask) {
	e.Commentf("%d rows by %d vectors", height, width)
	t := tile{sums: make([][]vector, height), live: live}
	for i := range t.sums {
		for range width {
			t.sums[i] = append(t.sums[i], e.vector())
		}
	}
	e.branch("startPerRow", func() {
		e.eachSum(t, at(e.integer("start")), "startRow", func(sum vector, cell operand.Mem) {
			e.VBROADCASTSS(at(cell.Base), sum)
		})
	}, func() {
		e.eachSum(t, e.operand("start", s.column), "startRow", func(sum vector, cell operand.Mem) { e.loadInto(sum, cell, live) })
	})
	e.multiply(s, t)
	e.finish(s, t)
	e.eachSum(t, e.operand("c", s.column), "cRow", func(sum vector, cell operand.Mem) { e.store(cell, sum, live) })
	e.ADDQ(imm(width*e.lanes()), s.column)
}

// eachSum walks a matrix alongside the tile.
func (e *emitter) eachSum(t tile, first operand.Mem, stride string, body func(sum vector, cell operand.Mem)) {
	row := e.GP64()
	e.LEAQ(first, row)
	for i, sums := range t.sums {
		if i > 0 {
			e.ADDQ(e.argument(stride), row)
		}
		for j, sum := range sums {
			body(sum, at(row).Offset(j*e.vectorBytes()))
		}
	}
}

func (e *emitter) multiply(s productState, t tile) {
	a, b := e.integer("a"), e.GP64()
	e.LEAQ(e.operand("b", s.column), b)
	aRows := []operand.Mem{
		at(a), at(a).Idx(s.aRow, 1), at(a).Idx(s.aRow, 2), at(a).Idx(s.aRow3, 1), at(a).Idx(s.aRow, 4), at(a).Idx(s.aRow5, 1),
	}
	e.repeat(e.integer("depth"), func() {
		columns := make([]operand.Op, len(t.sums[0]))
		for j := range columns {
			source := at(b).Offset(j * e.vectorBytes())
			if columns[j] = source; len(t.sums) > 1 || t.live != nil || e.paired {
				columns[j] = e.load(source, t.live)
			}
		}
		for i, sums := range t.sums {
			factor := e.broadcast(aRows[i])
			for j, sum := range sums {
				if e.paired {
					e.VPDPWSSD(columns[j], factor, sum) // VDPBF16PS
				} else {
					e.addProduct(sum, factor, columns[j])
				}
			}
		}
		if len(t.sums) > 2 { // for later bands: a large layer's weights are read down a column, which no processor foresees
			e.PREFETCHT1(at(a).Offset(64))
		}
		e.ADDQ(s.aStep, a)
		e.ADDQ(s.bStep, b)
	})
}

// finish does what is cheap enough to repeat in every tile, and so saves a pass over the result.
func (e *emitter) finish(s productState, t tile) {
	eachGate := func(body func(sum, gate vector)) {
		e.eachSum(t, e.operand("c", s.column), "cRow", func(sum vector, cell operand.Mem) { body(sum, e.load(cell, t.live)) })
	}
	e.cases("finish", func() {}, func() {
		zero := e.zero()
		for _, sum := range slices.Concat(t.sums...) {
			e.VMAXPS(sum, zero, sum)
		}
	}, func() {
		one := e.constant(1)
		eachGate(func(sum, gate vector) {
			e.VFNMADD213PS(one, gate, gate)
			e.VMULPS(gate, sum, sum)
		})
	}, func() {
		zero := e.zero()
		eachGate(func(sum, gate vector) { e.keepInto(sum, e.compare(gate, notAtMost, zero), sum) })
	})
}
