// Package cuda holds the CUDA kernels, as source and compiled. `make fatbins` compiles them.
//
// It is exported only because its neighbours import it, and may change in any release.
package cuda

import (
	"bytes"
	"compress/gzip"
	"embed"
	"fmt"
	"io"
)

// Fatbin is kernels.cu, compiled.
//
//go:embed kernels.fatbin
var Fatbin []byte

// Architectures are the compute capabilities for which the fatbin holds machine code, oldest first: 90 is 9.0.
var Architectures = []int{70, 75, 80, 86, 90, 100, 120}

//go:embed stitched/*.ptx.gz
var stitched embed.FS

// Target is the architecture of the PTX that a card of the given capability gets.
func Target(capability int) int {
	if capability < 80 {
		return 70
	}
	return 80
}

// PTX is a kernel of the folder stitched, for a card of the given capability. It declares the hooks of traced.cuh, and is
// ready for the driver once their bodies are appended.
func PTX(kernel string, capability int) ([]byte, error) {
	file, err := stitched.ReadFile(fmt.Sprintf("stitched/%s.sm_%d.ptx.gz", kernel, Target(capability)))
	if err != nil {
		return nil, err
	}
	text, err := gzip.NewReader(bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(text)
}
