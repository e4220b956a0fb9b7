// Package cuda holds the CUDA kernels, as source and compiled. `make fatbins` compiles them.
//
// It is exported only because its neighbours import it, and may change in any release.
package cuda

import _ "embed"

// Fatbin is kernels.cu, compiled.
//
//go:embed kernels.fatbin
var Fatbin []byte

// Architectures are the compute capabilities for which every fatbin holds machine code, oldest first: 90 is 9.0.
var Architectures = []int{70, 75, 80, 86, 90, 100, 120}
