// Package direct runs a simulator on the host, with no backend and no plan, for callers that take one step at a time.
//
// It is exported only because its neighbours import it, and may change in any release.
package direct

import (
	"unsafe"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/kernels"
	"github.com/rltrain/rltrain/kernels/random"
	"github.com/rltrain/rltrain/kernels/trace"
)

// Simulator is a compiled [task.Simulator]. Its slices hold a row for each environment, except the options, which all share.
// One goroutine at a time may use it, and another may use its Clone.
type Simulator struct {
	task.Shape
	reset, step, observe trace.Kernel

	scratch   []byte
	arguments [5]unsafe.Pointer
	key       [1]random.Key
	span      [1]trace.Span
}

// New compiles a simulator.
func New(isa kernels.ISA, of task.Simulator) *Simulator {
	s := &Simulator{Shape: of.Shape()}
	own := func(b *trace.Builder, t trace.Type, n int) trace.Array {
		return b.Argument(t, n, trace.Layout{Row: n, Element: 1})
	}
	compile := func(name string, describe func(b *trace.Builder, state, options trace.Array)) trace.Kernel {
		b := trace.New(name)
		describe(b, own(b, trace.Float32, s.State), b.Argument(trace.Float32, s.Options, trace.Layout{Element: 1}))
		return isa.Compile(b.Finish())
	}
	s.reset = compile("reset", func(b *trace.Builder, state, options trace.Array) {
		of.Reset(b, state, options, trace.Key(own(b, trace.Int32, len(random.Key{})).Values()))
	})
	s.step = compile("step", func(b *trace.Builder, state, options trace.Array) {
		reward, terminated := of.Step(b, state, own(b, trace.Float32, s.Control), options)
		own(b, trace.Float32, 1).Set(0, reward)
		own(b, trace.Int32, 1).Set(0, terminated.To(trace.Int32))
	})
	s.observe = compile("observe", func(b *trace.Builder, state, options trace.Array) {
		of.Observe(b, own(b, trace.Float32, s.Observation), state, options)
	})
	return s.Clone()
}

// Clone shares the compiled code.
func (s *Simulator) Clone() *Simulator {
	bytes := max(s.reset.ScratchBytes(), s.step.ScratchBytes(), s.observe.ScratchBytes())
	scratch := backend.Bytes(kernels.NewPanel(bytes/int(unsafe.Sizeof(kernels.Lanes{})) + 1))
	return &Simulator{Shape: s.Shape, reset: s.reset, step: s.step, observe: s.observe, scratch: scratch}
}

// Interpreted is whether it runs without machine code.
func (s *Simulator) Interpreted() bool { return !kernels.IsMachineCode(s.step) }

// Lanes is how many environments take little longer than one.
func (s *Simulator) Lanes() int { return s.step.Lanes() }

// first is the start of values, which must have room for n, since a kernel takes that on trust.
func first[T any](values []T, n int) unsafe.Pointer {
	return unsafe.Pointer(unsafe.SliceData(values[:n]))
}

func (s *Simulator) run(kernel trace.Kernel, envs int, states, options []float32, more ...unsafe.Pointer) {
	arguments := append(append(s.arguments[:0], first(states, envs*s.State), first(options, s.Options)), more...)
	s.span[0] = trace.Span{Count: envs, Arguments: arguments}
	kernel.Run(s.scratch, s.span[:])
}

// Reset writes one environment's first state.
func (s *Simulator) Reset(state, options []float32, key random.Key) {
	s.key[0] = key
	s.ResetEach(state, options, s.key[:])
}

// ResetEach writes a first state for each key.
func (s *Simulator) ResetEach(states, options []float32, keys []random.Key) {
	s.run(s.reset, len(keys), states, options, first(keys, len(keys)))
}

// Step advances len(rewards) environments, and writes 0 or 1 to terminated.
func (s *Simulator) Step(states, controls, options, rewards []float32, terminated []int32) {
	n := len(rewards)
	s.run(s.step, n, states, options, first(controls, n*s.Control), first(rewards, n), first(terminated, n))
}

// Observe writes a row of observations for each row of states.
func (s *Simulator) Observe(observations, states, options []float32) {
	n := len(states) / s.State
	s.run(s.observe, n, states, options, first(observations, n*s.Observation))
}
