// Package lanes steps 8 robots at once with AVX2, or 16 with AVX-512, to the same bytes as the scalar steps.
//
// All but this file and the two that define the macros, avx2.h and avx512.h, is generated.
package lanes

// Most is the number of lanes of the widest vector.
const Most = 16

// Vectors has room for a vector for each of a robot's numbers: number i of lane k is at i*lanes + k.
type Vectors [32 * Most]float32

// Step advances a robot in each of 8 or 16 lanes, which the processor must have.
type Step func(lanes int, state, control *Vectors)
