package kernels

import "math"

// mulAdd rounds the product, which stops the compiler from fusing it on some architectures and not on others.
func mulAdd(a, b, c float32) float32 { return float32(a*b) + c }

func exp(x float32) float32 {
	if x < -64 {
		return 0
	}
	return float32(math.Exp(float64(x)))
}

func log(x float32) float32 { return float32(math.Log(float64(x))) }

func tanh(x float32) float32 { return float32(math.Tanh(float64(x))) }

func abs(x float32) float32 { return math.Float32frombits(math.Float32bits(x) &^ (1 << 31)) }
