package backend

import "fmt"

// Type is the type of a tensor's elements.
type Type uint8

// The element types. Statistics that accumulate over a run are Float64.
const (
	Float32 Type = iota
	Int32
	Float64
)

// Size is an element's size in bytes.
func (t Type) Size() int {
	if t == Float64 {
		return 8
	}
	return 4
}

func (t Type) String() string {
	if t > Float64 {
		return fmt.Sprintf("Type(%d)", t)
	}
	return [...]string{"Float32", "Int32", "Float64"}[t]
}

// Tensor names Len consecutive elements of every seed, as a row-major matrix. The zero Tensor stands for an optional operand
// that is left out.
//
// Each seed owns one slab of [Plan.SeedBytes], and element 0 lies Offset + Step * (the value of Counter) bytes into it.
type Tensor struct {
	Type    Type
	Len     int
	Offset  int
	Counter Counter
	Step    int
	Shape   Shape
}

// Shape is what only the host needs to know of a tensor.
type Shape struct {
	Width   int // of a row; 0 stands for 1
	Windows int // of a tensor that moves with a counter: how many turns it has room for
}

// Present is whether the tensor is not the zero Tensor.
func (t Tensor) Present() bool { return t.Len > 0 }

// Bytes is one seed's share of the tensor.
func (t Tensor) Bytes() int { return t.Len * t.Type.Size() }

// Width is the number of elements in a row.
func (t Tensor) Width() int { return max(t.Shape.Width, 1) }

// Rows is the number of rows.
func (t Tensor) Rows() int { return t.Len / t.Width() }

// Reshape is the same elements in rows of another width.
func (t Tensor) Reshape(width int) Tensor {
	if width < 1 || t.Len%width != 0 {
		panic(fmt.Sprintf("backend: rows of %d in a tensor of %d", width, t.Len))
	}
	if t.Shape.Width = width; width == 1 {
		t.Shape.Width = 0
	}
	return t
}

// Slice is the n rows from start on.
func (t Tensor) Slice(start, n int) Tensor {
	if start < 0 || n < 0 || start+n > t.Rows() {
		panic(fmt.Sprintf("backend: slice [%d, %d) of a tensor of %d rows", start, start+n, t.Rows()))
	}
	t.Offset += start * t.Width() * t.Type.Size()
	t.Len = n * t.Width()
	return t
}

// Each is a window of n rows that moves on by n with each turn of the loop that has the counter.
func (t Tensor) Each(counter Counter, n int) Tensor {
	if t.Counter != 0 {
		panic("backend: a window of a window, which would have to move with two counters")
	}
	window := t.Slice(0, n)
	window.Counter, window.Step, window.Shape.Windows = counter, window.Bytes(), t.Rows()/max(n, 1)
	return window
}
