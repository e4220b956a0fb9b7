package planar

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/envs/direct"
	"github.com/rltrain/rltrain/kernels"
	"github.com/rltrain/rltrain/kernels/random"
)

// The robots thrash about, and are not reset when they fall.
func BenchmarkStep(b *testing.B) {
	isa, err := kernels.Detect()
	if err != nil {
		b.Fatal(err)
	}
	for _, of := range Tasks() {
		if strings.HasSuffix(of.ID, "v5") {
			continue
		}
		b.Run(of.ID+"/compile", func(b *testing.B) {
			for b.Loop() {
				direct.New(isa, of.Simulator)
			}
		})
		for _, n := range []int{1, 8, 16} {
			b.Run(fmt.Sprint(of.ID, "/robots=", n), func(b *testing.B) {
				s, options, rng := direct.New(isa, of.Simulator), of.OptionValues(nil), rand.New(rand.NewPCG(1, 2))
				states, controls, rewards, terminated := make([]float32, n*s.State), make([]float32, n*s.Control), make([]float32, n), make([]int32, n)
				for e := range n {
					s.Reset(states[e*s.State:], options, random.Key{}.At(uint32(e), 0))
				}
				for b.Loop() {
					for e := range n {
						thrash(controls[e*s.Control:][:s.Control], e+2, rng)
					}
					s.Step(states, controls, options, rewards, terminated)
				}
				b.ReportMetric(float64(b.N*n)/b.Elapsed().Seconds(), "steps/s")
			})
		}
	}
}
