package classic

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestSincosAndWrap(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for range 200_000 {
		angle := float32((2*rng.Float64() - 1) * math.Exp2(rng.Float64()*34-10))
		sin, cos := sincos(angle)
		wantSin, wantCos := math.Sincos(float64(angle))
		if !(max(math.Abs(float64(sin)-wantSin), math.Abs(float64(cos)-wantCos)) < 3e-7) {
			t.Fatalf("sincos(%v) is %v, %v; want %v, %v", angle, sin, cos, wantSin, wantCos)
		}
		if got, want := wrap(angle), math.Atan2(wantSin, wantCos); !(math.Abs(float64(got)-want) < 3e-7) {
			t.Fatalf("wrap(%v) is %v, want %v", angle, got, want)
		}
	}
}

func TestHugeAnglesStayOnTheCircle(t *testing.T) {
	for _, angle := range []float32{reducibleAngle, -1e9, 1e20, math.MaxFloat32} {
		sin, cos := sincos(angle)
		if !(math.Abs(float64(sin*sin+cos*cos)-1) < 1e-6 && wrap(angle) >= -math.Pi && wrap(angle) <= math.Pi) {
			t.Errorf("%v has sine %v and cosine %v, and wraps to %v", angle, sin, cos, wrap(angle))
		}
	}
}
