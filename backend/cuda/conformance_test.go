package cuda_test

import (
	"testing"

	"github.com/rltrain/rltrain/backend/backendtest"
	"github.com/rltrain/rltrain/backend/cuda"
	"github.com/rltrain/rltrain/backend/testbackends"
)

func TestConformance(t *testing.T) { backendtest.Run(t, testbackends.CUDA(t)) }

func TestConformanceInSmallPieces(t *testing.T) {
	b := testbackends.CUDA(t)
	cuda.Shrink(b)
	backendtest.Run(t, b)
}

func TestConformanceUnfused(t *testing.T) {
	b := testbackends.CUDA(t)
	cuda.Unfuse(b)
	backendtest.Run(t, b)
}

func TestConformanceUnfusedInSmallPieces(t *testing.T) {
	b := testbackends.CUDA(t)
	cuda.Unfuse(b)
	cuda.Shrink(b)
	backendtest.Run(t, b)
}
