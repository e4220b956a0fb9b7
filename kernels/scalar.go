package kernels

import "math"

// mulAdd rounds the product, which stops the compiler from fusing it on some architectures and not on others.
func mulAdd(a, b, c float32) float32 { return float32(a*b) + c }

// tanh(x) is x P(x²) / Q(x²) to 2e-8 before rounding, for x² up to the limit. Past it P and Q are held, so the
// quotient grows until it is clipped. The coefficients start at x², as both constants are 1; the assembly reads them too.
var (
	tanhSquareLimit = float32(8.75 * 8.75)
	tanhNumerator   = [4]float32{0.13400029, 0.0035181306, 2.0979867e-05, 1.3870443e-08}
	tanhDenominator = [4]float32{0.46733353, 0.025962802, 0.00033224805, 7.9870944e-07}
)

func tanh(x float32) float32 {
	s, p, q := min(x*x, tanhSquareLimit), &tanhNumerator, &tanhDenominator
	top := mulAdd(mulAdd(mulAdd(mulAdd(p[3], s, p[2]), s, p[1]), s, p[0]), s, 1)
	bottom := mulAdd(mulAdd(mulAdd(mulAdd(q[3], s, q[2]), s, q[1]), s, q[0]), s, 1)
	return min(max(x*top/bottom, -1), 1)
}

func abs(x float32) float32 { return math.Float32frombits(math.Float32bits(x) &^ (1 << 31)) }
