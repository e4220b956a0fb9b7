package engine_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/engine"
	"github.com/rltrain/rltrain/regulate"
)

// litterer leaves a megabyte of garbage in each iteration, and notes the heap.
type litterer struct{ regulate.Hooks }

var littered struct {
	garbage []byte
	heaps   []uint64
	stop    func()
}

func init() {
	regulate.Register("litterer", func(*regulate.Settings) regulate.Regulator { return litterer{} })
}

func (litterer) Variables() []regulate.Variable { return nil }

func (litterer) BeforeUpdate(s regulate.Signals, _ *regulate.Knobs) {
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	littered.garbage, littered.heaps = make([]byte, 1<<20), append(littered.heaps, memory.HeapAlloc)
	if s.Iteration == 60 {
		littered.stop()
	}
}

func TestGarbageStaysSmallBesideAReplayBuffer(t *testing.T) {
	const buffer = 2_000_000 * 11 * 4
	cfg := must(engine.LoadConfig([]byte(`algorithm = "dqn"
		backend = "cpu"
		steps = 2_000_000
		regulator = "litterer"
		env.id = "CartPole-v1"
		dqn = {buffer_size = 2_000_000, iteration_steps = 16, learning_starts = 1}`)))
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	littered.heaps, littered.stop = nil, stop
	runtime.GC()
	if _, err := engine.Train(ctx, cfg, t.TempDir(), engine.Monitor{}); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	if grown := slices.Max(littered.heaps) - littered.heaps[0]; grown > buffer/8 {
		t.Errorf("the heap grew by %d bytes beside a buffer of %d", grown, buffer)
	}
}
