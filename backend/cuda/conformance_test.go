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
