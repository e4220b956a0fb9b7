package physics

import (
	"slices"

	"github.com/rltrain/rltrain/kernels/trace"
)

// matrix is the lower triangle of a symmetric, positive definite matrix over the coordinates.
type matrix [][]value

func newMatrix(size int) matrix {
	m := make(matrix, size)
	for i := range m {
		m[i] = make([]value, i+1)
	}
	return m
}

// solve returns x with m x = b, and overwrites m. Eliminating children before their parents keeps the zeros between
// branches of the tree, and they cost nothing.
func (m matrix) solve(b []value) []value {
	x := slices.Clone(b)
	for k, row := range slices.Backward(m) {
		inverse := trace.Const(1).Div(row[k])
		for i := k - 1; i >= 0; i-- {
			factor := row[i].Mul(inverse)
			for j := range i + 1 {
				m[i][j] = m[i][j].Sub(factor.Mul(row[j]))
			}
			x[i], row[i] = x[i].Sub(factor.Mul(x[k])), factor
		}
		x[k] = x[k].Mul(inverse)
	}
	for k, row := range m {
		x[k] = x[k].Sub(dot(row[:k], x))
	}
	return x
}

func dot(a, b []value) (sum value) {
	for i := range a {
		sum = sum.Add(a[i].Mul(b[i]))
	}
	return sum
}

// addScaled is a + k b.
func addScaled(a []value, k value, b []value) []value {
	sum := make([]value, len(a))
	for i := range a {
		sum[i] = a[i].Add(b[i].Mul(k))
	}
	return sum
}

// variables are numbers that change as the step runs.
type variables []trace.Var

func newVariables(p *trace.Builder, first ...value) variables {
	v := make(variables, len(first))
	for i := range v {
		v[i] = p.Var(first[i])
	}
	return v
}

func (v variables) get() []value {
	values := make([]value, len(v))
	for i := range v {
		values[i] = v[i].Get()
	}
	return values
}

func (v variables) set(values []value) {
	for i := range v {
		v[i].Set(values[i])
	}
}

func (v variables) add(values ...value) {
	for i := range v {
		v[i].Add(values[i])
	}
}
