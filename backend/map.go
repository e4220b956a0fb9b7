package backend

import (
	"fmt"

	"github.com/rltrain/rltrain/kernels/trace"
)

// Map runs a traced function for each of so many rows, in any order. [Plan.Map] makes one.
type Map struct {
	Function *trace.Function
	Rows     int
	Operands []Tensor  // one for each of the function's arguments
	Counters []Counter // one for each of its parameters
	// Constants stands in for the operands that are left out, by their places. See [Row.Constant].
	Constants map[int][]float32
}

func (op Map) declare(d *declaration) { op.declareFrom(d, 0) }

// declareFrom declares the operands from the given one on, and reports whether they are as the function needs.
func (op Map) declareFrom(d *declaration, first int) bool {
	f := op.Function
	if !d.require(f != nil, "Function is missing") {
		return false
	}
	d.require(op.Rows > 0, "Rows is %d", op.Rows)
	d.indexes("Rows", op.Rows)
	d.require(len(op.Counters) == f.Parameters, "Counters has %d, for %d parameters", len(op.Counters), f.Parameters)
	for _, counter := range op.Counters {
		d.counts("one of Counters", counter)
	}
	if !d.require(len(op.Operands) == len(f.Arguments), "Operands has %d, for %d arguments", len(op.Operands), len(f.Arguments)) {
		return false
	}
	for i := first; i < len(f.Arguments); i++ {
		a, t, name := f.Arguments[i], op.Operands[i], fmt.Sprintf("Operands[%d]", i)
		if !a.Read && !a.Written {
			continue
		}
		d.indexes(name+"'s length in a row", a.Len)
		if values, constant := op.Constants[i]; constant {
			whole := trace.Argument{Type: trace.Float32, Len: len(values), Layout: trace.Layout{Element: 1}, Read: true}
			d.require(a == whole && !t.Present(), "%s is a constant, and must be read whole and never written", name)
			continue
		}
		reach := (op.Rows-1)*a.Row + (a.Len-1)*a.Element + 1
		d.require(a.Len > 0 && min(a.Row, a.Element) >= 0 && reach <= t.Len, "%s has %d elements, and the rows reach %d", name, t.Len, max(reach, 1))
		d.require(!a.Written || a.Row > 0 || op.Rows == 1 || !storesAtOnePlace(f, i), "%s has an element that every row writes", name)
		u := d.reads(name, t, typeOf[a.Type], t.Len)
		if u.written = a.Written; a.Layout == (trace.Layout{Row: a.Len, Element: 1}) || a.Layout == (trace.Layout{Row: 1, Element: op.Rows}) {
			u.rowBytes = a.Row * t.Type.Size()
		}
	}
	return d.err == nil
}

var typeOf = map[trace.Type]Type{trace.Float32: Float32, trace.Int32: Int32, trace.Float64: Float64}

// storesAtOnePlace is whether the function stores to a fixed element of an argument, under no condition. Rows that compute where
// they store, as in a replay buffer, must keep apart by themselves.
func storesAtOnePlace(f *trace.Function, argument int) bool {
	depth := 0
	for _, i := range f.Code {
		switch {
		case i.Op == trace.OpIf || i.Op == trace.OpRepeat:
			depth++
		case i.Op == trace.OpEnd:
			depth--
		case i.Op == trace.OpStore && i.N == argument && i.A == 0 && depth == 0:
			return true
		}
	}
	return false
}
