//go:build !linux && !darwin

package kernels

import "testing"

// fenced has no fence here, so only the sentinels watch the end of a buffer.
func fenced(_ *testing.T, size int) []float32 { return make([]float32, size) }
