package main

import (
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
	if e.wide {
		return []band{{6, []int{4, 2}}, {4, []int{4, 2}}, {2, []int{4}}, {1, []int{8, 4}}}
	}
	return []band{{6, []int{2}}, {4, []int{2}}, {2, []int{4, 2}}, {1, []int{8, 4}}}
}

func (e *emitter) declareProduct() {
	e.routine("productVector",
		"c, a, b, start *float32, rows, columns, depth, cRow, aRow, aStep, bStep, startRow int, startPerRow bool", "",
		`is a matrix product. Strides are in bytes, and each sum is fused multiply-adds in the order of k.

	for i < rows, j < columns:
		s = start[i*startRow] if startPerRow, or else start[i*startRow + j]
		for k < depth: s += a[i*aRow + k*aStep] * b[k*bStep + j]
		c[i*cRow + j] = s`, e.product)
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
			for _, pointer := range []string{"c", "a", "start"} {
				step := e.integer(pointer + "Row")
				e.IMUL3Q(operand.U8(band.height), step, step)
				e.ADDQ(step, e.argument(pointer))
			}
		})
	}
}

// tile computes height rows by width vectors in registers, and moves on to the next columns.
func (e *emitter) tile(s productState, height, width int, live mask) {
	e.Commentf("%d rows by %d vectors", height, width)
	sums := make([][]vector, height)
	for i := range sums {
		for range width {
			sums[i] = append(sums[i], e.vector())
		}
	}
	// eachSum walks a matrix alongside the tile.
	eachSum := func(name string, first operand.Mem, body func(sum vector, row operand.Mem, offset int)) {
		row := e.GP64()
		e.LEAQ(first, row)
		for i := range sums {
			if i > 0 {
				e.ADDQ(e.argument(name+"Row"), row)
			}
			for j, sum := range sums[i] {
				body(sum, at(row), j*e.vectorBytes())
			}
		}
	}

	e.branch("startPerRow", func() {
		eachSum("start", at(e.integer("start")), func(sum vector, row operand.Mem, _ int) { e.VBROADCASTSS(row, sum) })
	}, func() {
		eachSum("start", e.operand("start", s.column), func(sum vector, row operand.Mem, offset int) {
			e.loadInto(sum, row.Offset(offset), live)
		})
	})

	a, b := e.integer("a"), e.GP64()
	e.LEAQ(e.operand("b", s.column), b)
	aRows := []operand.Mem{
		at(a), at(a).Idx(s.aRow, 1), at(a).Idx(s.aRow, 2), at(a).Idx(s.aRow3, 1), at(a).Idx(s.aRow, 4), at(a).Idx(s.aRow5, 1),
	}
	e.repeat(e.integer("depth"), func() {
		columns := make([]operand.Op, width)
		for j := range columns {
			source := at(b).Offset(j * e.vectorBytes())
			if columns[j] = source; height > 1 || live != nil {
				columns[j] = e.load(source, live)
			}
		}
		for i := range sums {
			factor := e.broadcast(aRows[i])
			for j, sum := range sums[i] {
				e.addProduct(sum, factor, columns[j])
			}
		}
		e.ADDQ(s.aStep, a)
		e.ADDQ(s.bStep, b)
	})

	eachSum("c", e.operand("c", s.column), func(sum vector, row operand.Mem, offset int) {
		e.store(row.Offset(offset), sum, live)
	})
	e.ADDQ(imm(width*e.lanes()), s.column)
}
