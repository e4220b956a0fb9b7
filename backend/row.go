package backend

import (
	"fmt"

	"github.com/rltrain/rltrain/kernels/trace"
)

// Row is what a Map's description sees: one row, and its views of the plan's tensors. A tensor that is written may be viewed
// in one way only, and asking for that view again gives the same array, so that a Map can work in place.
type Row struct {
	*trace.Builder
	plan  *Plan
	op    Map
	views map[view]trace.Array
}

type view struct {
	tensor   Tensor
	layout   trace.Layout
	constant *float32
}

// Map traces what happens to one of so many rows.
func (p *Plan) Map(name string, rows int, describe func(r *Row)) Map {
	r := &Row{Builder: trace.New(name), plan: p, op: Map{Rows: rows}, views: map[view]trace.Array{}}
	describe(r)
	r.op.Function = r.Finish()
	return r.op
}

// Traced is the type that a traced function has for such elements.
func (t Type) Traced() trace.Type {
	return [...]trace.Type{Float32: trace.Float32, Int32: trace.Int32, Float64: trace.Float64}[t]
}

func (r *Row) view(t Tensor, n int, layout trace.Layout) trace.Array {
	if r.op.Rows == 1 { // all views are then the same
		layout = trace.Layout{Row: n, Element: 1}
	}
	key := view{tensor: t.Reshape(1), layout: layout}
	if _, seen := r.views[key]; !seen {
		r.views[key], r.op.Operands = r.Argument(t.Type.Traced(), n, layout), append(r.op.Operands, t)
	}
	return r.views[key]
}

func (r *Row) share(t Tensor) int {
	if t.Len%r.op.Rows != 0 {
		panic(fmt.Sprintf("backend: a tensor of %d is shared among %d rows", t.Len, r.op.Rows))
	}
	return t.Len / r.op.Rows
}

// Own is the row's part of a tensor [rows][n].
func (r *Row) Own(t Tensor) trace.Array {
	return r.view(t, r.share(t), trace.Layout{Row: r.share(t), Element: 1})
}

// Column is the row's part of a tensor [n][rows], such as one environment's rewards in a rollout.
func (r *Row) Column(t Tensor) trace.Array {
	return r.view(t, r.share(t), trace.Layout{Row: 1, Element: r.op.Rows})
}

// Shared is the whole of a tensor.
func (r *Row) Shared(t Tensor) trace.Array { return r.view(t, t.Len, trace.Layout{Element: 1}) }

// Constant is numbers that all seeds share, and that nothing may change while the plan is in use. A backend holds them once,
// however many seeds and Maps read the same slice.
func (r *Row) Constant(values []float32) trace.Array {
	if len(values) == 0 {
		return trace.Array{}
	}
	key := view{constant: &values[0], tensor: Tensor{Len: len(values)}}
	if _, seen := r.views[key]; !seen {
		if r.op.Constants == nil {
			r.op.Constants = map[int][]float32{}
		}
		r.op.Constants[len(r.op.Operands)] = values
		r.views[key], r.op.Operands = r.Argument(trace.Float32, len(values), trace.Layout{Element: 1}), append(r.op.Operands, Tensor{})
	}
	return r.views[key]
}

// Pick is the row of a tensor that an index chooses.
func (r *Row) Pick(t Tensor, index trace.Value) trace.Array {
	return r.Shared(t).Window(index.Mul(trace.Integer(t.Width())), t.Width())
}

// Number is the first element of a tensor, such as a dial.
func (r *Row) Number(t Tensor) trace.Value { return r.Shared(t).At(0) }

// Turn is the value of a counter.
func (r *Row) Turn(counter Counter) trace.Value {
	r.op.Counters = append(r.op.Counters, counter)
	return r.Parameter()
}

// Key is the seed's.
func (r *Row) Key() trace.Key { return trace.Key(r.Shared(r.plan.Key).Values()) }

// Stream is the key that s names.
func (r *Row) Stream(s Stream) trace.Key { return r.Key().Stream(s.Purpose, r.Number(s.Round)) }
