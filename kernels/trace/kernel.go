package trace

import "unsafe"

// Kernel is a Function that is ready to run on the host. Any number of goroutines may run it at once.
type Kernel interface {
	// Lanes is how many rows it takes at a time. Fewer take nearly as long.
	Lanes() int
	// ScratchBytes is the memory that Run needs.
	ScratchBytes() int
	// Run runs the function for every row of the spans, which may share a vector, and allocates nothing. A row's results do
	// not depend on the rows around it. The scratch starts on a boundary of 64 bytes, and may hold anything.
	Run(scratch []byte, spans []Span)
}

// Span is consecutive rows, such as those of one seed.
type Span struct {
	First, Count int
	// Arguments point to element 0 of row First. One that is neither read nor written may be nil.
	Arguments  []unsafe.Pointer
	Parameters []int32
}
