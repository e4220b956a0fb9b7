package script

import (
	"slices"

	"go.starlark.net/syntax"

	"github.com/rltrain/rltrain/kernels/trace"
)

// The library's linear algebra.

func init() {
	provide("dot(a, b)", (*tracer).dot)
	provide("outer(a, b)", func(t *tracer, args []value) value {
		a := t.asArray(args[0])
		return t.binary(syntax.STAR, t.reshaped(a, []int{a.size(), 1}), t.flat(t.asArray(args[1])))
	})
	provide("cross(a, b)", (*tracer).cross)
	provide("solve(a, b)", func(t *tracer, args []value) value { return t.solve(t.asArray(args[0]), t.withAxes(args[1], "solve")) })
	provide("inv(a)", func(t *tracer, args []value) value {
		a := t.withAxes(args[0], "inv")
		return t.solve(a, t.call(library["eye"], shapeValue(a.shape[:1]), nil).(*array))
	})
}

func (t *tracer) dot(args []value) value {
	a, b := t.asArray(args[0]), t.asArray(args[1])
	if len(a.shape) == 0 || len(b.shape) == 0 {
		return t.binary(syntax.STAR, t.unwrap(a), t.unwrap(b))
	}
	inner, columns := b.shape[0], sizeOf(b.shape[1:])
	if a.shape[len(a.shape)-1] != inner {
		panic(t.errorf("dot cannot multiply %s by %s: the first's last length must be the second's first", describe(a), describe(b)))
	}
	return t.unwrap(t.build(slices.Concat(a.shape[:len(a.shape)-1], b.shape[1:]), func(i int) trace.Value {
		return t.sum(inner, func(k int) trace.Value {
			return numeric(t.at(a, i/columns*inner+k)).Mul(numeric(t.at(b, k*columns+i%columns)))
		})
	}))
}

// cross takes vectors of 3, or rows of them. Of vectors of 2 it gives the one number that is not 0.
func (t *tracer) cross(args []value) value {
	pair := []*array{t.withAxes(args[0], "cross"), t.withAxes(args[1], "cross")}
	shape := t.together(pair)
	n := shape[len(shape)-1]
	area := func(row, j, k int) trace.Value {
		at := func(a *array, i int) trace.Value { return numeric(t.at(a, row*n+i%n)) }
		return at(pair[0], j).Mul(at(pair[1], k)).Sub(at(pair[0], k).Mul(at(pair[1], j)))
	}
	switch n {
	case 2:
		return t.unwrap(t.build(shape[:len(shape)-1], func(row int) trace.Value { return area(row, 0, 1) }))
	case 3:
		return t.build(shape, func(i int) trace.Value { return area(i/3, i+1, i+2) })
	}
	panic(t.errorf("cross needs vectors of 2 or 3 numbers, and these have %d", n))
}

// solve is Gauss-Jordan elimination, with the largest pivot of each column.
func (t *tracer) solve(a, b *array) *array {
	n, columns := b.shape[0], sizeOf(b.shape[1:])
	if !slices.Equal(a.shape, []int{n, n}) {
		panic(t.errorf("this needs a square array of %d by %d, and is given %s", n, n, describe(a)))
	}
	rows := make([][]trace.Value, n)
	for i := range rows {
		for _, x := range append(t.numbers(a.row(i)), t.numbers(b.row(i))...) {
			rows[i] = append(rows[i], numeric(x))
		}
	}
	for k, pivot := range rows {
		for _, row := range rows[k+1:] {
			larger := row[k].Abs().Greater(pivot[k].Abs())
			for j := k; j < len(row); j++ {
				t.handle(1)
				pivot[j], row[j] = pick(larger, row[j], pivot[j]), pick(larger, pivot[j], row[j])
			}
		}
		t.failIf(pivot[k].Equal(zero), site{before: "this matrix is singular"}, zero)
		for i, row := range rows {
			factor := row[k].Div(pivot[k])
			for j := k + 1; j < len(row) && i != k; j++ {
				t.handle(1)
				row[j] = row[j].Sub(factor.Mul(pivot[j]))
			}
		}
	}
	return t.build(b.shape, func(i int) trace.Value { row := rows[i/columns]; return row[n+i%columns].Div(row[i/columns]) })
}
