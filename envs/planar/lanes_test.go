package planar

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels"
	"github.com/rltrain/rltrain/kernels/random"
)

// herd is robots that thrash about, and are not reset when they fall.
type herd struct {
	*locomotion
	states, controls, options, rewards []float32
	terminated                         []int32
	lanes                              []backend.Lane
	rng                                *rand.Rand
}

func newHerd(simulator backend.Simulator, options []float32, n int) *herd {
	shape := simulator.Shape()
	h := &herd{
		simulator.(*locomotion), make([]float32, n*shape.State), make([]float32, n*shape.Control), options, make([]float32, n),
		make([]int32, n), make([]backend.Lane, n), rand.New(rand.NewPCG(1, 2)),
	}
	for e := range h.lanes {
		h.lanes[e] = backend.Lane{
			State: h.states[e*shape.State:][:shape.State], Control: h.controls[e*shape.Control:][:shape.Control], Options: options,
			Reward: &h.rewards[e], Terminated: &h.terminated[e],
		}
		h.Reset(h.lanes[e].State, options, random.Key{}.At(uint32(e), 0))
	}
	return h
}

func (h *herd) step(inLanes bool) {
	for e, lane := range h.lanes {
		thrash(lane.Control, e+2, h.rng)
	}
	if inLanes {
		h.StepLanes(h.lanes)
	} else {
		h.Step(h.states, h.controls, h.options, h.rewards, h.terminated)
	}
}

func mostLanes() int { return slices.Max(kernels.Supported()).Lanes() }

// The first robot of the larger herds holds a NaN, which must not reach its neighbours.
func TestLanesGiveTheScalarBytes(t *testing.T) {
	for _, of := range Tasks() {
		for _, n := range []int{1, 8, 11, 16} {
			if max(n, 8) > mostLanes() {
				continue
			}
			scalar, vector := newHerd(of.Simulator, of.OptionValues(nil), n), newHerd(of.Simulator, of.OptionValues(nil), n)
			spoilt := min(n-1, 1)
			for step := range 400 {
				if step == 300 && spoilt > 0 {
					scalar.states[3], vector.states[3] = float32(math.NaN()), float32(math.NaN())
				}
				scalar.step(false)
				vector.step(true)
				from := spoilt * of.Simulator.Shape().State
				if !bytes.Equal(backend.Bytes(vector.states[from:]), backend.Bytes(scalar.states[from:])) ||
					!slices.Equal(vector.rewards[spoilt:], scalar.rewards[spoilt:]) || !slices.Equal(vector.terminated, scalar.terminated) {
					t.Fatalf("%s, step %d of %d robots: %v, and the scalar step's %v", of.ID, step, n, vector.states, scalar.states)
				}
			}
		}
	}
}

func BenchmarkStep(b *testing.B) {
	for _, of := range Tasks() {
		for _, n := range []int{0, 1, 8, 16} {
			if strings.HasSuffix(of.ID, "v5") || n > 0 && max(n, 8) > mostLanes() {
				continue
			}
			b.Run(fmt.Sprint(of.ID, "/lanes=", n), func(b *testing.B) {
				h := newHerd(of.Simulator, of.OptionValues(nil), max(n, 1))
				for b.Loop() {
					h.step(n > 0)
				}
				b.ReportMetric(float64(b.N*len(h.lanes))/b.Elapsed().Seconds(), "steps/s")
			})
		}
	}
}
