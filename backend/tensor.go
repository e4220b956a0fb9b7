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

// Tensor names Len consecutive elements of every seed. Matrices are row-major, and the operation gives their shape.
// The zero Tensor stands for an optional operand that is left out.
//
// Each seed owns one slab of [Plan.SeedBytes], and element 0 lies Offset + Step * (the value of Counter) bytes into it.
type Tensor struct {
	Type    Type
	Len     int
	Offset  int
	Counter Counter
	Step    int
}

// Present is whether the tensor is not the zero Tensor.
func (t Tensor) Present() bool { return t.Len > 0 }

// Bytes is one seed's share of the tensor.
func (t Tensor) Bytes() int { return t.Len * t.Type.Size() }

// Slice is the n elements from start on.
func (t Tensor) Slice(start, n int) Tensor {
	if start < 0 || n < 0 || start+n > t.Len {
		panic(fmt.Sprintf("backend: slice [%d, %d) of a tensor of %d", start, start+n, t.Len))
	}
	t.Offset += start * t.Type.Size()
	t.Len = n
	return t
}

// Each is a window of n elements that moves on by n with each turn of the loop that has the counter.
func (t Tensor) Each(counter Counter, n int) Tensor {
	t = t.Slice(0, n)
	t.Counter, t.Step = counter, t.Bytes()
	return t
}
