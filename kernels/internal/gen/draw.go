package main

import "github.com/mmcloughlin/avo/reg"

func (e *emitter) declareDraw() {
	e.routine("drawVector", "dst *float32, key0, key1, first, column uint32, normal bool, features, n int", "",
		"is ISA.Normal, or ISA.Uniform for each feature.", e.draw)
}

func (e *emitter) draw() {
	key := [3]vector{e.scalar("key0"), e.scalar("key1")}
	key[2] = e.binary(e.VXORPS, e.binary(e.VXORPS, key[0], key[1]), e.bits(0x1BD11BDA))
	rows := e.binary(e.VPADDD, e.scalar("first"), laneNumbers)
	e.eachLane(func(lane reg.Register) {
		column := e.scalar("column")
		e.eachFeature(lane, func(i reg.Register) {
			x, y := e.threefry(key, rows, column)
			number := e.unit(x)
			e.branch("normal", func() {
				radius := e.unary(e.VSQRTPS, e.mul(e.log(number), e.constant(-2)))
				e.VMULPS(e.cosTurns(e.unit(y)), radius, number)
			}, func() {})
			e.write("dst", i, number)
			e.VPADDD(e.bits(1), column, column)
		})
		e.VPADDD(e.bits(uint32(e.lanes())), rows, rows)
	})
}

// threefry is random.Key.At, with the key's parity as its third word.
func (e *emitter) threefry(key [3]vector, i, j vector) (x, y vector) {
	rotations := [2][4]int{{13, 15, 26, 6}, {17, 29, 16, 24}}
	x, y = e.binary(e.VPADDD, i, key[0]), e.binary(e.VPADDD, j, key[1])
	for block := range 5 {
		for _, by := range rotations[block%2] {
			e.VPADDD(y, x, x)
			e.rotateLeft(y, by)
			e.VXORPS(x, y, y)
		}
		e.VPADDD(key[(block+1)%3], x, x)
		e.VPADDD(e.binary(e.VPADDD, key[(block+2)%3], e.bits(uint32(block+1))), y, y)
	}
	return x, y
}

// unit is random.Unit.
func (e *emitter) unit(word vector) vector {
	return e.addProduct(e.constant(0.5/(1<<23)), e.unary(e.VCVTDQ2PS, e.shift(e.VPSRLD, word, 9)), e.constant(1.0/(1<<23)))
}
