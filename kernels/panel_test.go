package kernels

import (
	"testing"
	"unsafe"
)

var widths = []int{1, 3, 4, 5, 8, 17, 70}

func TestGather(t *testing.T) {
	eachCount(t, func(r *rig) {
		const height = 100
		for _, width := range widths {
			src, dst, rows := r.floats(height*width, 1), r.blankPanel(width), make([]int32, r.n)
			r.inputs(src)
			for l := 1; l < r.n; l++ {
				rows[l] = r.random.Int32N(height)
			}
			rows[r.n/2] = height - 1
			r.isa.Gather(dst, src, rows)
			r.zeroPads(dst...)
			for l, row := range rows {
				for f := range dst {
					r.near("an element", dst[f][l], float64(src[int(row)*width+f]), 0)
				}
			}
		}
	})
}

func TestGatherRefusesRowsOutsideItsSource(t *testing.T) {
	eachCount(t, func(r *rig) {
		for _, width := range widths {
			src, dst := r.floats(10*width, 1), r.blankPanel(width)
			for _, bad := range []int32{-1, 10, 1 << 30, -1 << 31} {
				rows := make([]int32, r.n)
				rows[r.random.IntN(r.n)] = bad
				if panicOf(func() { r.isa.Gather(dst, src, rows) }) == nil {
					r.Fatalf("row %d of 10 was accepted at width %d", bad, width)
				}
			}
		}
	})
}

func TestStoreUndoesLoad(t *testing.T) {
	eachCount(t, func(r *rig) {
		for _, width := range widths {
			src, panel, dst := r.floats(r.n*width, 1), r.blankPanel(width), r.blank((r.n+1)*width)
			r.keep("the next row", dst[len(src):])
			r.isa.Load(panel, src, r.n)
			r.zeroPads(panel...)
			r.isa.Store(dst, panel, r.n)
			r.same("the rows", dst, src)
		}
	})
}

func TestSum(t *testing.T) {
	eachCount(t, func(r *rig) {
		x := r.lanes(1)
		var want exactSum
		for _, v := range x[:r.n] {
			want.add(float64(v))
		}
		r.near("the sum", r.isa.Sum(x, r.n), want.value, want.tolerance())
	})
}

func TestNewPanelStartsOnACacheLine(t *testing.T) {
	for features := 1; features < 50; features++ {
		if p := NewPanel(features); len(p) != features || uintptr(unsafe.Pointer(p.data()))%64 != 0 {
			t.Fatalf("NewPanel(%d) has %d features at %p", features, len(p), p)
		}
	}
}

func panicOf(f func()) (value any) {
	defer func() { value = recover() }()
	f()
	return nil
}
