package tracetest

import (
	"math"
	"math/bits"

	"github.com/rltrain/rltrain/kernels/trace"
)

// direct works out one row of a description in plain Go. A float64 holds a value of any type.
type direct struct {
	*description
	span   Span
	row    int
	values []float64
	types  []trace.Type
	locals [][]float64
}

func (p *Program) direct() []Span {
	d := &direct{description: p.description}
	d.values, d.types, d.locals = make([]float64, p.description.values), make([]trace.Type, p.description.values), make([][]float64, d.arrays)
	spans := p.Inputs()
	for _, d.span = range spans {
		for d.row = d.span.First; d.row < d.span.First+d.span.Count; d.row++ {
			d.run(d.body)
		}
	}
	return spans
}

// run returns whether it met a Break that held.
func (d *direct) run(body []statement) bool {
	for _, s := range body {
		var in [3]float64
		for k, number := range s.in {
			in[k] = d.values[number]
		}
		d.types[s.result] = s.typ
		switch result := &d.values[s.result]; s.kind {
		case "constant":
			*result = s.k
		case "row":
			*result = float64(d.row)
		case "parameter":
			*result = float64(d.span.Parameters[s.n])
		case "local":
			d.locals[s.array] = make([]float64, s.n)
		case "load", "store":
			*result = d.access(s, uint32(int32(in[0]))+uint32(s.n), in[1])
		case "if":
			if in[0] != 0 {
				d.run(s.body)
			}
		case "repeat":
			for *result = 0; *result < float64(s.n) && !d.run(s.body); {
				*result++
			}
		case "break":
			if in[0] != 0 {
				return true
			}
		default:
			if *result = in[0]; s.kind != "convert" || d.types[s.in[0]] != s.typ {
				*result = evaluate(s, in[0], in[1], in[2])
			}
		}
	}
	return false
}

func (d *direct) access(s statement, index uint32, v float64) float64 {
	if s.array >= len(d.arguments) {
		element := &d.locals[s.array][min(int(index), len(d.locals[s.array])-1)]
		if s.kind == "store" {
			*element = v
		}
		return *element
	}
	argument, buffer := d.arguments[s.array], d.span.Buffers[s.array]
	offset := Margin + (d.row*argument.Row+min(int(index), argument.Len-1)*argument.Element)*buffer.size()
	if s.kind == "store" {
		buffer.setNumber(offset, v)
	}
	return buffer.number(offset)
}

func truth(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func evaluate(s statement, a, b, c float64) float64 {
	switch {
	case s.kind == "less":
		return truth(a < b)
	case s.kind == "lessEqual":
		return truth(a <= b)
	case s.kind == "equal":
		return truth(a == b)
	case s.kind == "notEqual":
		return truth(a != b)
	case s.kind == "select" && a != 0, s.kind == "min" && b < a, s.kind == "max" && b > a:
		return b
	case s.kind == "select":
		return c
	case s.kind == "min", s.kind == "max":
		return a
	case s.kind == "bits":
		return float64(int32(math.Float32bits(float32(a))))
	case s.kind == "fromBits":
		return float64(math.Float32frombits(uint32(int32(a))))
	case s.typ == trace.Bool && s.kind == "convert":
		return truth(a != 0)
	case s.typ == trace.Bool && s.kind == "not":
		return 1 - a
	case s.typ == trace.Float32:
		return float64(ofFloats(s, float32(a), float32(b)))
	case s.typ == trace.Float64:
		return ofFloats(s, a, b)
	case s.kind == "convert" && math.IsNaN(a):
		return 0
	case s.kind == "convert":
		return float64(int32(max(math.MinInt32, min(a, 1<<31-128))))
	}
	return float64(ofIntegers(s, int32(a), int32(b)))
}

func ofFloats[T float32 | float64](s statement, a, b T) T {
	switch s.kind {
	case "convert":
		return a
	case "div":
		return a / b
	case "abs":
		return T(math.Abs(float64(a)))
	case "sqrt":
		return T(math.Sqrt(float64(a)))
	case "floor":
		return T(math.Floor(float64(a)))
	case "round":
		return T(math.RoundToEven(float64(a)))
	case "exp", "log", "tanh", "sin":
		// Only package trace knows the last bit of these, so this shows no more than that constants get the same.
		k, _ := operations[s.kind](trace.Const(float64(a)).To(s.typ), value{}, value{}).Constant()
		return T(k)
	}
	return ofNumbers(s, a, b)
}

func ofIntegers(s statement, a, b int32) int32 {
	switch s.kind {
	case "div":
		return a / max(b, 1)
	case "rem":
		return a % max(b, 1)
	case "abs":
		return max(a, -a)
	case "and":
		return a & b
	case "or":
		return a | b
	case "xor":
		return a ^ b
	case "not":
		return ^a
	case "left":
		return a << (b & 31)
	case "right":
		return int32(uint32(a) >> (b & 31))
	case "rotate":
		return int32(bits.RotateLeft32(uint32(a), s.n))
	}
	return ofNumbers(s, a, b)
}

func ofNumbers[T float32 | float64 | int32](s statement, a, b T) T {
	switch s.kind {
	case "add":
		return a + b
	case "sub":
		return a - b
	case "mul":
		return a * b
	case "neg":
		return -a
	}
	panic("no such operation: " + s.kind)
}
