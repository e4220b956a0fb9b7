package engine

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cpu"
	"github.com/rltrain/rltrain/engine/internal/store/rundir"
	"github.com/rltrain/rltrain/kernels"
)

// echo is a device that takes no time: it runs programs until it is told to stop, and then repeats its last answers.
type echo struct {
	backend.Backend
	backend.Machine
	stopped bool
	answers map[backend.Tensor][]byte
}

func (e *echo) Load(plan *backend.Plan) (_ backend.Machine, err error) {
	e.Machine, err = e.Backend.Load(plan)
	return e, err
}

func (e *echo) Close() error { return e.Machine.Close() }

func (e *echo) Run(ctx context.Context, program backend.Program) error {
	if e.stopped {
		return nil
	}
	return e.Machine.Run(ctx, program)
}

func (e *echo) Write(t backend.Tensor, first int, data []byte) error {
	if e.stopped {
		return nil
	}
	return e.Machine.Write(t, first, data)
}

func (e *echo) Read(t backend.Tensor, first int, data []byte) error {
	if e.stopped {
		copy(data, e.answers[t])
		return nil
	}
	err := e.Machine.Read(t, first, data)
	e.answers[t] = slices.Clone(data)
	return err
}

// BenchmarkHostWork is the time for which a card would wait in each iteration of 4,096 seeds, logging included.
func BenchmarkHostWork(b *testing.B) {
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	for _, regulator := range []string{"none", "meta-trust", "reflection"} {
		b.Run(regulator, func(b *testing.B) {
			cfg, err := LoadConfig(fmt.Appendf(nil, "preset = 'sb3'\nseeds = 4096\nsteps = 1e9\nregulator = %q\n"+
				"network.hidden = [2]\nppo = {n_steps = 256, n_epochs = 1}", regulator))
			check(err)
			device := &echo{Backend: cpu.New(kernels.Portable, runtime.GOMAXPROCS(0)), answers: map[backend.Tensor][]byte{}}
			t := &trainer{config: cfg, path: b.TempDir()}
			batch := &batch{all: []*trainer{t}, live: []*trainer{t}, backend: device}
			check(batch.newLearner())
			t.dir, err = rundir.Lock(b.Context(), t.path)
			check(err)
			check(errors.Join(t.dir.Begin(nil, nil, nil), t.learner.Init(b.Context()), t.openEvents(b.Context()), batch.iterate(b.Context())))
			device.stopped = true
			for b.Loop() {
				check(batch.iterate(b.Context()))
			}
			check(errors.Join(t.close(), batch.learner.Close()))
		})
	}
}
