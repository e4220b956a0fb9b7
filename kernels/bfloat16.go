package kernels

import (
	"math"

	"github.com/klauspost/cpuid/v2"
)

// BFloat16 has a layer's kernels with both operands of each product rounded to bfloat16. Each equals its namesake of [ISA] on
// rounded operands, except that biases' gradients and slopes come from the numbers as they were.
//
// Where AVX-512 has instructions for it, two rounded numbers take the place of a float32, as a pair, and one instruction adds both
// products. It adds them in turn, so the bytes are those of AVX-512 without it. Elsewhere rounded numbers stay float32s.
type BFloat16 struct {
	isa     ISA
	paired  bool
	scratch Panel
}

// BFloat16 takes scratch memory of [BFloat16Features] for the largest layer.
func (isa ISA) BFloat16(scratch Panel) BFloat16 {
	return BFloat16{isa, isa == AVX512 && cpuid.CPU.Supports(cpuid.AVX512BF16, cpuid.AVX512BW), scratch}
}

// BFloat16Features is room for a layer's rounded input and gradient.
func BFloat16Features(in, out int) int { return in + out + laneGroup }

// RoundedLen is the room for a layer's rounded weights, in whole cache lines.
func RoundedLen(in, out int) int { return Padded((in + 1) * out) }

// Which of 32 rounded numbers goes to each half of 16 pairs, the lower half first.
//
//nolint:unused // the assembly reads them
var rowPairs, columnPairs = func() (rows, columns [2 * laneGroup]uint16) {
	for i := range uint16(laneGroup) {
		rows[2*i], rows[2*i+1] = laneGroup+i, i
		columns[2*i], columns[2*i+1] = 2*i+1, 2*i
	}
	return rows, columns
}()

func pairsOf(n int) int { return (n + 1) / 2 }

// spread is the stride of a matrix of pairs. An odd number of cache lines keeps a column from crowding into a few sets of the cache.
func spread(columns int) int {
	if columns < PanelRows {
		return columns
	}
	return Padded(columns) | laneGroup
}

// roundToBFloat16 rounds to the nearest, and ties to even. A denormal number becomes zero.
func roundToBFloat16(x float32) float32 {
	const sign, exponent, quiet = 1 << 31, 0xff << 23, 1 << 22
	switch bits := math.Float32bits(x); {
	case bits&exponent == 0:
		return math.Float32frombits(bits & sign)
	case bits&^sign > exponent:
		return math.Float32frombits((bits | quiet) &^ 0xffff)
	default:
		return math.Float32frombits((bits + 0x7fff + bits>>16&1) &^ 0xffff)
	}
}

// round takes the first columns of rows that lie stride apart in both matrices.
func (isa ISA) round(dst, src []float32, rows, columns, stride int) {
	if isa != Portable {
		roundVector(isa.wide(), &dst[0], &src[0], rows, columns, stride*floatBytes, stride*floatBytes)
		return
	}
	for i := range rows {
		row := dst[i*stride:][:columns]
		for j, x := range src[i*stride:][:columns] {
			row[j] = roundToBFloat16(x)
		}
	}
}

// rounded is a copy of x in the scratch memory, from a feature on.
func (b BFloat16) rounded(x Panel, first, n int) Panel {
	to := b.scratch[first:][:len(x)]
	b.isa.round(to.floats(), x.floats(), len(x), Padded(n), PanelRows)
	return to
}

// pairedFeatures is likewise a copy in which neighbouring features are paired.
func (b BFloat16) pairedFeatures(x Panel, n int) *float32 {
	pairRowsVector(b.scratch.data(), x.data(), len(x), Padded(n), featureBytes, featureBytes)
	return b.scratch.data()
}

func (b BFloat16) fits(in, out int) bool {
	return in > 0 && out > 0 && len(b.scratch) >= BFloat16Features(in, out)
}

// RoundWeights makes a layer's weights w [in][out] ready for Dense and DenseRows.
func (b BFloat16) RoundWeights(dst, w []float32, in, out int) {
	require(b.fits(in, out) && len(w) == in*out && len(dst) == RoundedLen(in, out), "RoundWeights")
	if b.paired {
		pairRowsVector(&dst[0], &w[0], in, out, spread(out)*floatBytes, out*floatBytes)
	} else {
		b.isa.round(dst, w, 1, len(w), 0)
	}
}

// RoundWeightsBack makes them ready for DenseInputGrad, which sums over outputs and so pairs those.
func (b BFloat16) RoundWeightsBack(dst, w []float32, in, out int) {
	require(b.fits(in, out) && len(w) == in*out && len(dst) == RoundedLen(in, out), "RoundWeightsBack")
	if b.paired {
		pairColumnsVector(&dst[0], &w[0], in, out, pairsOf(out)*floatBytes, out*floatBytes)
	} else {
		b.isa.round(dst, w, 1, len(w), 0)
	}
}

// Dense takes weights from RoundWeights.
func (b BFloat16) Dense(y, x Panel, w, bias []float32, activation Activation, n int) {
	in, out := len(x), len(y)
	require(validCount(n) && b.fits(in, out) && len(w) == RoundedLen(in, out) && len(bias) == out, "Dense")
	if !b.paired {
		b.isa.Dense(y, b.rounded(x, 0, n), w[:in*out], bias, activation, n)
		return
	}
	pairProductVector(y.data(), &w[0], b.pairedFeatures(x, n), &bias[0], out, Padded(n), pairsOf(in),
		featureBytes, floatBytes, spread(out)*floatBytes, featureBytes, floatBytes, true, forwardFinish[activation])
	b.isa.activatePanel(y, y, activation, n)
}

// DenseRows takes weights from RoundWeights, and at most PanelRows rows.
func (b BFloat16) DenseRows(y, x, w, bias []float32, activation Activation, rows, in int) {
	out, rounded := len(bias), b.scratch.floats()
	require(validCount(rows) && b.fits(in, out) && len(w) == RoundedLen(in, out) && len(x) == rows*in && len(y) == rows*out, "DenseRows")
	if !b.paired {
		b.isa.round(rounded, x, 1, len(x), 0)
		b.isa.DenseRows(y, rounded[:len(x)], w[:in*out], bias, activation, rows, in)
		return
	}
	row := pairsOf(in) * floatBytes
	pairColumnsVector(&rounded[0], &x[0], rows, in, row, in*floatBytes)
	pairProductVector(&y[0], &rounded[0], &w[0], &bias[0], rows, out, pairsOf(in),
		out*floatBytes, row, floatBytes, spread(out)*floatBytes, 0, false, forwardFinish[activation])
	b.isa.activate(y, activation)
}

// DenseInputGrad takes weights from RoundWeightsBack.
func (b BFloat16) DenseInputGrad(x, dy Panel, w []float32, activation Activation, n int) {
	in, out := len(x), len(dy)
	require(validCount(n) && b.fits(in, out) && len(w) == RoundedLen(in, out), "DenseInputGrad")
	if !b.paired {
		b.isa.DenseInputGrad(x, b.rounded(dy, 0, n), w[:in*out], activation, n)
		return
	}
	pairProductVector(x.data(), &w[0], b.pairedFeatures(dy, n), &zero, in, Padded(n), pairsOf(out),
		featureBytes, pairsOf(out)*floatBytes, floatBytes, featureBytes, 0, true, backwardFinish[activation])
}

// DenseWeightGrad pairs neighbouring samples.
func (b BFloat16) DenseWeightGrad(dw, db []float32, x, dy, scratch Panel, accumulate bool, n int) {
	in, out := len(x), len(dy)
	require(validCount(n) && b.fits(in, out) && len(dw) == in*out && len(db) == out && len(scratch) >= ScratchFeatures, "DenseWeightGrad")
	if !accumulate {
		clear(db)
	}
	// As in float32, whole vectors of outputs are transposed, and the others take dot products.
	transposed := out & -b.isa.Lanes()
	if !accumulate && transposed < out {
		clear(dw)
	}
	if !b.paired || transposed < out {
		b.rounded(x, 0, n)
	}
	for o := transposed; o < out; o++ {
		addDotsVector(b.isa.wide(), &dw[o], out*floatBytes, b.scratch.data(), b.rounded(dy[o:o+1], in, n).data(), in, n)
		db[o] += b.isa.Sum(&dy[o], n)
	}

	pairs, stride := b.scratch[in:].floats(), spread(transposed)
	for o := 0; o < transposed; o += PanelRows {
		columns := min(transposed-o, PanelRows)
		b.isa.transpose(scratch, dy[o:][:columns], db[o:], n)
		if b.paired {
			pairRowsVector(&pairs[o], scratch.data(), n, columns, stride*floatBytes, featureBytes)
		} else {
			b.isa.round(scratch.floats(), scratch.floats(), n, columns, PanelRows)
			b.isa.outerProducts(dw[o:], out, b.scratch[:in], scratch, columns, accumulate, n)
		}
	}
	if b.paired && transposed > 0 {
		start, startRow := sumsStart(dw, out, accumulate)
		pairColumnsVector(b.scratch.data(), x.data(), in, n, featureBytes/2, featureBytes)
		pairProductVector(&dw[0], b.scratch.data(), &pairs[0], start, in, transposed, pairsOf(n),
			out*floatBytes, featureBytes/2, floatBytes, stride*floatBytes, startRow, !accumulate, finishPlain)
	}
}
