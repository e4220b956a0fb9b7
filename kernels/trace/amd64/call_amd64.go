package amd64

// call runs a routine. One for consecutive rows takes the first of them, and goes on for so many vectors.
//
//go:noescape
func call(routine, scratch *byte, rows *lane, vectors int)
