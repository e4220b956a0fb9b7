package kernels

import (
	"fmt"
	"math"
	"strings"
	"testing"
)

func TestSelectISA(t *testing.T) {
	for setting, want := range map[string]string{
		"":         "avx2",
		"portable": "portable",
		"AVX2":     "avx2",
		"avx512":   "RLTRAIN_ISA=avx512: this processor supports only portable, avx2",
		"neon":     `RLTRAIN_ISA=" neon\n": unknown instruction set; use one of portable, avx2, avx512`,
	} {
		isa, err := selectISA(" "+setting+"\n", []ISA{Portable, AVX2})
		got := isa.String()
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%q gave %q, want %q", setting, got, want)
		}
	}
}

func TestDetectObeysTheEnvironment(t *testing.T) {
	for _, want := range Supported() {
		t.Setenv("RLTRAIN_ISA", want.String())
		if got, err := Detect(); got != want || err != nil {
			t.Errorf("got %v and %v, want %v", got, err, want)
		}
	}
}

func TestOperandsThatDoNotFitAreRefused(t *testing.T) {
	one, two, l := NewPanel(1), NewPanel(2), new(Lanes)
	f := func(n int) []float32 { return make([]float32, n) }
	eachISA(t, func(r *rig) {
		isa := r.isa
		for name, call := range map[string]func(){
			"Dense":           func() { isa.Dense(two, one, f(1), f(2), Tanh, 1) },
			"DenseRows":       func() { isa.DenseRows(f(3), f(2), f(2), f(2), Tanh, 2, 1) },
			"DenseInputGrad":  func() { isa.DenseInputGrad(two, one, f(1), Tanh, 1) },
			"DenseWeightGrad": func() { isa.DenseWeightGrad(f(2), f(2), one, two, one, false, 1) },
			"Gather":          func() { isa.Gather(two, f(2), nil) },
			"Load":            func() { isa.Load(two, f(3), 2) },
			"Store":           func() { isa.Store(f(3), two, 2) },
			"Sum":             func() { isa.Sum(l, 65) },
			"Add":             func() { isa.Add(f(2), f(3)) },
			"Adam":            func() { isa.Adam(f(2), f(2), f(2), f(1), AdamStep{}) },
			"PeakLoop":        func() { isa.PeakLoop(0) },
		} {
			if got := fmt.Sprint(panicOf(call)); !strings.Contains(got, " "+name+" ") {
				r.Errorf("%s: the panic is %s", name, got)
			}
		}
	})
}

func TestKernelsLeaveDenormalsToOtherCode(t *testing.T) {
	eachISA(t, func(r *rig) {
		x, y, w := r.panel(1, 1), r.panel(1, 1), r.floats(4, 1)
		for name, call := range map[string]func(){
			"Dense":           func() { r.isa.Dense(y, x, w[:1], w[1:2], Tanh, r.n) },
			"DenseWeightGrad": func() { r.isa.DenseWeightGrad(w[:1], w[1:2], x, y, NewPanel(ScratchFeatures), false, r.n) },
			"SumSquares":      func() { r.isa.SumSquares(w) },
			"Adam":            func() { r.isa.Adam(w[:1], w[1:2], w[2:3], w[3:], adamStep(1)) },
		} {
			call()
			if math.Float32bits(one*math.SmallestNonzeroFloat32) != 1 {
				r.Fatalf("%s left the processor flushing denormal numbers", name)
			}
		}
	})
}

func TestPeakLoopCountsItsOperations(t *testing.T) {
	eachISA(t, func(r *rig) {
		if got, want := r.isa.PeakLoop(10), map[ISA]int64{Portable: 240, AVX2: 1920, AVX512: 3840}[r.isa]; got != want {
			r.Fatalf("got %d, want %d", got, want)
		}
	})
}

func TestUpdateAllocatesNothing(t *testing.T) {
	eachISA(t, func(r *rig) {
		update, _ := newUpdate(20)
		if allocations := testing.AllocsPerRun(3, func() { update(r.isa) }); allocations != 0 {
			r.Fatalf("%v allocations", allocations)
		}
	})
}
