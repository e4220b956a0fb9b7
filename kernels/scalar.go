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

// exp(x) is 2^n (1 + r + r² P(r)), where n is the whole number nearest to x / log(2) and r is what that leaves. These are
// the coefficients of P, lowest first, and the limits of x. At the upper one 2^n is infinite. The assembly reads them too.
var (
	expCoefficients = [5]float32{0.49999994, 0.16666521, 0.04166839, 0.008368716, 0.0013814602}
	expLimits       = [2]float32{-87, 88.5}
)

// splitExp gives exp(x) as power * (1 + fraction), for x within the limits.
func splitExp(x float32) (power, fraction float32) {
	const rounder = 3<<22 + 127 // a sum with it has n in its last bits, biased as an exponent is
	sum, p := mulAdd(x, math.Log2E, rounder), &expCoefficients
	r := float32(float64(x) - float64(float64(sum-rounder)*math.Ln2))
	series := mulAdd(mulAdd(mulAdd(mulAdd(mulAdd(p[4], r, p[3]), r, p[2]), r, p[1]), r, p[0]), r, 1)
	return math.Float32frombits(math.Float32bits(sum) << 23), float32(series * r)
}

// elu sums exp(x) - 1 so that a small one loses nothing.
func elu(x float32) (slope, y float32) {
	if x > 0 {
		return 1, x
	}
	power, fraction := splitExp(max(x, expLimits[0]))
	y = mulAdd(power, fraction, power-1)
	return y + 1, y
}

func silu(x float32) (slope, y float32) {
	power, fraction := splitExp(min(max(-x, expLimits[0]), expLimits[1]))
	sigmoid := 1 / mulAdd(power, fraction+1, 1)
	y = x * sigmoid
	return mulAdd(y, 1-sigmoid, sigmoid), y
}
