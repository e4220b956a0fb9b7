// Package direct runs a simulator on the host, with no backend and no plan, for callers that take one step at a time.
//
// It is exported only because its neighbours import it, and may change in any release.
package direct

import (
	"slices"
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
	// Extras is the rest of what a script takes and gives. No built-in task needs it.
	Extras Extras

	reset, step, observe kernel

	scratch   []byte
	arguments [16]unsafe.Pointer
	key       [1]random.Key
	span      [1]trace.Span
}

// kernel takes the states, the options, the extras, and then arguments of its own.
type kernel struct {
	trace.Kernel
	usesExtras bool
}

// New compiles a simulator. That of a script also needs Extras.Data.
func New(isa kernels.ISA, of task.Simulator) *Simulator {
	s := &Simulator{Shape: of.Shape(), Extras: Extras{Progress: 1}}
	compile := func(name string, describe func(b *trace.Builder, state trace.Array, env task.Env)) kernel {
		b := trace.New(name)
		state, options := own(b, trace.Float32, s.State), shared(b, s.Options)
		traceExtras(b, s.Shape, name == "step", func(env task.Env) {
			env.Options = options
			describe(b, state, env)
		})
		f := b.Finish()
		return kernel{isa.Compile(f), slices.ContainsFunc(f.Arguments[2:][:extraArguments], func(a trace.Argument) bool { return a.Read || a.Written })}
	}
	s.reset = compile("reset", func(b *trace.Builder, state trace.Array, env task.Env) {
		env.Key = ownKey(b)
		of.Reset(b, state, env)
	})
	s.step = compile("step", func(b *trace.Builder, state trace.Array, env task.Env) {
		reward, terminated := of.Step(b, state, own(b, trace.Float32, s.Control), env)
		own(b, trace.Float32, 1).Set(0, reward)
		own(b, trace.Int32, 1).Set(0, terminated.To(trace.Int32))
	})
	s.observe = compile("observe", func(b *trace.Builder, state trace.Array, env task.Env) {
		of.Observe(b, own(b, trace.Float32, s.Observation), state, env)
	})
	return s.Clone()
}

func own(b *trace.Builder, t trace.Type, n int) trace.Array {
	return b.Argument(t, n, trace.Layout{Row: n, Element: 1})
}

func shared(b *trace.Builder, n int) trace.Array {
	return b.Argument(trace.Float32, n, trace.Layout{Element: 1})
}

func ownKey(b *trace.Builder) trace.Key {
	return trace.Key(own(b, trace.Int32, len(random.Key{})).Values())
}

// Clone shares the compiled code and a script's data.
func (s *Simulator) Clone() *Simulator {
	bytes := max(s.reset.ScratchBytes(), s.step.ScratchBytes(), s.observe.ScratchBytes())
	scratch := backend.Bytes(kernels.NewPanel(bytes/int(unsafe.Sizeof(kernels.Lanes{})) + 1))
	return &Simulator{
		Shape: s.Shape, Extras: Extras{Data: s.Extras.Data, Progress: s.Extras.Progress},
		reset: s.reset, step: s.step, observe: s.observe, scratch: scratch,
	}
}

// Interpreted is whether it runs without machine code.
func (s *Simulator) Interpreted() bool { return !kernels.IsMachineCode(s.step.Kernel) }

// Lanes is how many environments take little longer than one.
func (s *Simulator) Lanes() int { return s.step.Lanes() }

// first is the start of values, which must have room for n, since a kernel takes that on trust.
func first[T any](values []T, n int) unsafe.Pointer {
	return unsafe.Pointer(unsafe.SliceData(values[:n]))
}

func (s *Simulator) run(k kernel, envs int, states, options []float32, more ...unsafe.Pointer) {
	s.arguments[0], s.arguments[1] = first(states, envs*s.State), first(options, s.Options)
	if k.usesExtras {
		*(*[extraArguments]unsafe.Pointer)(s.arguments[2:]) = s.Extras.arguments(s.Shape, envs)
	}
	s.span[0] = trace.Span{Count: envs, Arguments: append(s.arguments[:2+extraArguments], more...)}
	k.Run(s.scratch, s.span[:])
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
