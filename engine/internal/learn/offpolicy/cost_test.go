package offpolicy_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/kernels/random"
)

func TestAnIterationAllocatesNothing(t *testing.T) {
	each(t, builtIn, func(t *testing.T, r run) {
		for _, threads := range []int{1, 3} {
			l, ctx := start(t, onCPU(t, threads), r.with(busy).with("seeds=2 steps=1e6")), t.Context()
			if n := testing.AllocsPerRun(10, func() { _, _ = l.Iterate(ctx) }); n != 0 || l.Results()[0].Steps != 11*24 {
				t.Errorf("%v allocations an iteration on %d threads, in %d steps", n, threads, l.Results()[0].Steps)
			}
		}
	})
}

// tally is a machine that counts what the host asks of it. Each call waits for the device once.
type tally struct {
	backend.Machine
	runs, transfers, bytes int
}

func (m *tally) Run(ctx context.Context, program backend.Program) error {
	m.runs++
	return m.Machine.Run(ctx, program)
}

func (m *tally) Read(t backend.Tensor, first int, data []byte) error {
	m.transfers, m.bytes = m.transfers+1, m.bytes+len(data)
	return m.Machine.Read(t, first, data)
}

func (m *tally) Write(t backend.Tensor, first int, data []byte) error {
	m.transfers, m.bytes = m.transfers+1, m.bytes+len(data)
	return m.Machine.Write(t, first, data)
}

func TestAnIterationsTransfersAndWaitsGrowWithNeitherRoundsNorBuffer(t *testing.T) {
	each(t, builtIn, func(t *testing.T, r run) {
		testbackends.Each(t, func(t *testing.T, b backend.Backend) {
			var counts []string
			for _, words := range []string{".iteration_steps=12", ".iteration_steps=96 .buffer_size=10000"} {
				l := start(t, b, r.with(busy).with("steps=1e6").with(words))
				machine, backedUp := &tally{Machine: l.Machine}, 0
				l.Machine = machine
				l.advance(1)
				for _, part := range l.State {
					backedUp += part.Tensor.Bytes()
				}
				counts = append(counts, fmt.Sprintf("%d programs, %d transfers of %d bytes, and a backup of %d", machine.runs, machine.transfers, machine.bytes, backedUp))
			}
			if t.Log(counts[0]); counts[0] != counts[1] || !strings.HasPrefix(counts[0], "2 programs") {
				t.Errorf("2 rounds take %s, and 16 with a larger buffer %s", counts[0], counts[1])
			}
		})
	})
}

func TestABufferCostsLittleMoreThanItsNumbers(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		// A step has two observations, an action, a reward and whether it ended an episode.
		for r, numbers := range map[run]int64{sac.with("env.id=HalfCheetah-v5"): 2*17 + 6 + 2, hostedTD3: 2*3 + 2 + 2, dqn: 2*4 + 1 + 2} {
			memory := func(words string) int64 {
				c := r.with("seeds=2 .iteration_steps=1024").with(words).config(t)
				bytes, err := learn.Of(c).Training.Memory(b, c)
				must(t, err)
				return bytes
			}
			least, want := memory("steps=1e7 .buffer_size=1"), 2*4*numbers*1_000_000
			for _, words := range []string{"steps=1e7 .buffer_size=1_000_000", "steps=1e6 .buffer_size=500_000_000"} {
				if ratio := float64(memory(words)-least) / float64(want); ratio < 0.99 || ratio > 1.2 {
					t.Errorf("%s, %s: the buffer takes %v times its numbers", r.value("algorithm"), words, ratio)
				}
			}
		}
	})
}

func TestABufferTooLargeIsRefusedBeforeAnythingIsAllocated(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		// The second has more numbers than an index can reach, whatever the memory.
		for size, words := range map[int]string{100_000_000: "seeds=1000", 300_000_000: "seeds=1"} {
			c := sac.with(fmt.Sprintf("steps=1e9 .buffer_size=%d %s", size, words)).config(t)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := learn.Of(c).Training.New(b, c)
			runtime.ReadMemStats(&after)
			if !errors.Is(err, learn.ErrTooLarge) || !strings.Contains(err.Error(), fmt.Sprintf("sac.buffer_size (%d)", size)) {
				t.Errorf("got %v", err)
			}
			if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 100<<20 {
				t.Errorf("the refusal allocated %d bytes", allocated)
			}
		}
	})
}

func TestAnIterationTooLargeIsBlamedOnItsOwnKeys(t *testing.T) {
	for _, key := range []string{"train_freq", "iteration_steps"} {
		c := sac.with("." + key + "=10000000 seeds=1000").config(t)
		_, err := learn.Of(c).Training.New(onCPU(t, 1), c)
		if !errors.Is(err, learn.ErrTooLarge) || !strings.Contains(err.Error(), "sac."+key+" (10000000)") {
			t.Errorf("%s: got %v", key, err)
		}
	}
}

// It needs 6 GiB of memory, so it runs only with RLTRAIN_LARGE_TESTS=1. The emulator also needs RLTRAIN_EMULATOR_MEMORY.
func TestARingOfOver4GiBIsIndexedRightly(t *testing.T) {
	if os.Getenv("RLTRAIN_LARGE_TESTS") != "1" {
		t.Skip("set RLTRAIN_LARGE_TESTS=1")
	}
	const size, width, iteration = 150_000_000, 9, 5_900_000 // the iteration's rows lie 4.7 GiB into the ring
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		defer runtime.GC()
		l := start(t, b, td3.with(fmt.Sprintf("steps=1e9 .buffer_size=%d .batch_size=100", size)))
		l.Seeds[0].Iterations = iteration
		// Only the records that the last update will draw are written, each with its sample's number.
		key, end, want := random.SeedKey(1).Stream(random.Replays, iteration).At(3, 1), int64(24*(iteration+1)), []float64{}
		var past [3]int
		for sample := range uint32(100) {
			words := key.At(sample, 0)
			number := end - 1 - int64(words[0]>>1+words[1]>>1)%end
			must(t, l.WriteRecords(0, number, backend.Bytes([]float32{width - 1: 0, 0: float32(sample + 1)})))
			want = append(want, float64(sample+1))
			past[number*4*width>>31]++
		}
		l.advance(1)
		testbackends.Expect(t, "the draws", column(l.rows(l.Batch.Observation), 0), 0, want...)

		stored := make([]float32, 24*width)
		must(t, l.ReadRecords(0, end-24, backend.Bytes(stored)))
		for i, action := range l.peek(l.Collector.Action) {
			if got := float64(stored[i*width+3]); got != action {
				t.Errorf("record %d holds the action %v, want %v", i, got, action)
			}
		}
		if slices.Contains(past[:], 0) {
			t.Errorf("the ring's parts of 2 GiB had %v draws", past)
		}
	})
}
