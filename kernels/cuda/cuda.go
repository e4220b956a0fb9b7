// Package cuda holds the CUDA kernels, as source and compiled. `make fatbins` compiles them.
//
// It is exported only because its neighbours import it, and may change in any release.
package cuda

import _ "embed"

// Fatbin is kernels.cu, compiled.
//
//go:embed kernels.fatbin
var Fatbin []byte
