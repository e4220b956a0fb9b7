package kernels

import "unsafe"

// PanelRows is how many samples a panel holds.
const PanelRows = 64

// laneGroup is the widest vector, in float32s.
const laneGroup = 16

// Strides, as the assembly takes them.
const (
	floatBytes   = 4
	featureBytes = PanelRows * floatBytes
)

// gatherVector works on blocks of an octet of rows by a quad of columns.
const octet, quad = 8, 4

// Lanes is one number for each sample of a panel.
type Lanes [PanelRows]float32

// Panel is a matrix of up to PanelRows samples, stored by feature, so that a vector holds one feature of several
// samples and no layer width wastes any of it.
//
// Kernels take n, the number of samples, from 1 to PanelRows. The lanes from n to Padded(n) are pad lanes: a kernel
// may read them, and may write anything to those of its outputs unless it says that it zeroes them. Later lanes are
// never touched. Passing Padded(n) for n is harmless wherever nothing is summed over lanes.
type Panel []Lanes

// Padded rounds a number of samples up to 16, 32, 48 or 64.
func Padded(n int) int { return (n + laneGroup - 1) &^ (laneGroup - 1) }

// NewPanel allocates a zeroed panel that starts on a cache line, where kernels are fastest.
func NewPanel(features int) Panel {
	const line = 64
	floats := make([]float32, (features+1)*PanelRows)
	skip := -uintptr(unsafe.Pointer(&floats[0])) % line / 4
	return unsafe.Slice((*Lanes)(floats[skip:]), features)
}

func (p Panel) data() *float32 { return &p[0][0] }

func (p Panel) floats() []float32 { return unsafe.Slice(p.data(), len(p)*PanelRows) }

func validCount(n int) bool { return 1 <= n && n <= PanelRows }

// Gather copies len(rows) rows of src, a row-major matrix len(dst) wide, into a panel, and zeroes the pad lanes.
//
//	dst[f][l] = src[rows[l]*len(dst) + f]
func (isa ISA) Gather(dst Panel, src []float32, rows []int32) {
	n, width := len(rows), len(dst)
	require(validCount(n) && width > 0, "Gather")
	if width < quad {
		for f := range dst {
			gatherColumn(dst[f][:Padded(n)], src[f:], width, rows)
		}
		return
	}
	done := 0
	if isa != Portable && n >= octet {
		done = n / octet * octet
		var last uint32
		for _, row := range rows[:done] {
			last = max(last, uint32(row))
		}
		require((int64(last)+1)*int64(width) <= int64(len(src)) && int32(last) >= 0, "Gather")
		gatherVector(dst.data(), &src[0], width*floatBytes, &rows[0], done/octet, width/quad)
		if f := width - quad; width%quad != 0 { // the last columns, and some of those before them again
			gatherVector(&dst[f][0], &src[f], width*floatBytes, &rows[0], done/octet, 1)
		}
	}
	if done == Padded(n) {
		return
	}
	for f := range dst {
		clear(dst[f][n:Padded(n)])
	}
	for l := done; l < n; l++ {
		for f, v := range src[int(rows[l])*width:][:width] {
			dst[f][l] = v
		}
	}
}

func gatherColumn(lanes, src []float32, width int, rows []int32) {
	clear(lanes[len(rows):])
	lanes = lanes[:len(rows)]
	for l, row := range rows {
		lanes[l] = src[int(row)*width]
	}
}

// Load is Gather of the first n rows of src.
//
//	dst[f][l] = src[l*len(dst) + f]
func (isa ISA) Load(dst Panel, src []float32, n int) {
	require(validCount(n) && len(src) >= n*len(dst), "Load")
	if len(dst) == 1 {
		clear(dst[0][copy(dst[0][:], src[:n]):Padded(n)])
		return
	}
	isa.Gather(dst, src, consecutive[:n])
}

// Store is the reverse of Load. It writes the first n rows of dst, and nothing else.
//
//	dst[l*len(src) + f] = src[f][l]
func (isa ISA) Store(dst []float32, src Panel, n int) {
	width := len(src)
	require(validCount(n) && len(dst) >= n*width, "Store")
	if width == 1 {
		copy(dst, src[0][:n])
		return
	}
	for f := range src {
		for l, v := range src[f][:n] {
			dst[l*width+f] = v
		}
	}
}

var consecutive = func() (rows [PanelRows]int32) {
	for i := range rows {
		rows[i] = int32(i)
	}
	return rows
}()

// Sum adds the first n lanes.
func (isa ISA) Sum(x *Lanes, n int) float32 {
	require(validCount(n), "Sum")
	if isa != Portable {
		return sumVector(isa.wide(), &x[0], n)
	}
	var sum float32
	for _, v := range x[:n] {
		sum += v
	}
	return sum
}
