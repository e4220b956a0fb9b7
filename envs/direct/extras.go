package direct

import (
	"unsafe"

	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/kernels/random"
	"github.com/rltrain/rltrain/kernels/trace"
)

// Extras is a [task.Env] on the host. But for Data, its slices hold a row for each environment. A call that uses any of them
// lengthens those that are too short, with zeros.
type Extras struct {
	// The caller sets these.
	Data              []float32    // Script.Data
	Progress          float32      // at first 1
	Keys              []random.Key // of the next Step or Observe, which should each get new ones
	Ended, Terminated []int32      // 0 or 1, for Observe

	Masks     []float32 // Observe writes them
	Infos     []float32 // Step writes them
	Truncated []int32   // Step writes them if Shape.Truncates, even where the episode terminates too

	// Every call may write these, and they stay until the caller clears them. A failure's Episode and Step are 0.
	Printed  []float32
	Failures []task.Failure
}

const extraArguments = 10

// traceExtras adds the arguments, and traces a call with them.
func traceExtras(b *trace.Builder, s task.Shape, stepping bool, call func(task.Env)) {
	flag := func() trace.Value { return own(b, trace.Int32, 1).At(0).Above(0) }
	env := task.Env{
		Data: shared(b, s.Data), Progress: shared(b, 1).At(0), Key: ownKey(b), Ended: flag(), Terminated: flag(),
		Mask: own(b, trace.Float32, s.Mask), Infos: own(b, trace.Float32, s.Infos), Printed: own(b, trace.Float32, s.Printed),
	}
	truncated, failure := own(b, trace.Int32, 1), own(b, trace.Int32, task.FailureWords)
	if !s.Fails {
		failure = trace.Array{}
	}
	if cut := env.Catch(b, failure, trace.Integer(0), trace.Integer(0), call); stepping && s.Truncates {
		truncated.Set(0, cut.To(trace.Int32))
	}
}

// arguments lists them in the same order.
func (e *Extras) arguments(s task.Shape, envs int) [extraArguments]unsafe.Pointer {
	return [...]unsafe.Pointer{
		first(e.Data, s.Data), unsafe.Pointer(&e.Progress), atLeast(&e.Keys, envs), atLeast(&e.Ended, envs), atLeast(&e.Terminated, envs),
		atLeast(&e.Masks, envs*s.Mask), atLeast(&e.Infos, envs*s.Infos), atLeast(&e.Printed, envs*s.Printed),
		atLeast(&e.Truncated, envs), atLeast(&e.Failures, envs),
	}
}

func atLeast[T any](values *[]T, n int) unsafe.Pointer {
	if missing := n - len(*values); missing > 0 {
		*values = append(*values, make([]T, missing)...)
	}
	return first(*values, n)
}
