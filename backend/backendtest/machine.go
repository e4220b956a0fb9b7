package backendtest

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels/trace"
)

func testMachine(t *testing.T, b backend.Backend) {
	t.Run("info", func(t *testing.T) {
		if info := b.Info(); info.Name == "" || info.Device == "" || info.Threads < 1 {
			t.Errorf("Info is %+v", info)
		}
	})
	t.Run("memory", func(t *testing.T) { testMemory(t, b) })
	t.Run("load", func(t *testing.T) { testLoad(t, b) })
	t.Run("a bad plan", func(t *testing.T) { testBadPlan(t, b) })
	t.Run("transfers", func(t *testing.T) { testTransfers(t, b) })
	t.Run("cancellation", func(t *testing.T) { testCancellation(t, b) })
	t.Run("cancellation of a rollout", func(t *testing.T) { testEndlessRollout(t, b) })
	t.Run("allocations", func(t *testing.T) { testAllocations(t, b) })
}

func testMemory(t *testing.T, b backend.Backend) {
	for seeds, fits := range map[int]bool{1: true, 1 << 30: false} {
		plan := backend.NewPlan(seeds)
		plan.Program(backend.Clear{Tensor: plan.Tensor(backend.Float32, 1<<18)})
		memory, err := b.Memory(plan)
		must(t, err)
		if memory.Needed < int64(seeds)*int64(plan.SeedBytes) || (memory.Needed <= memory.Available) != fits {
			t.Errorf("%d seeds of %d bytes: %+v", seeds, plan.SeedBytes, memory)
		}
	}
}

func readAll(t *testing.T, m backend.Machine, plan *backend.Plan) []byte {
	t.Helper()
	data := bytes.Repeat([]byte{0xff}, plan.Seeds*plan.SeedBytes)
	must(t, m.Read(wholeSlab(plan), 0, data))
	return data
}

// counting adds a value to the first of the totals, and 1 to the second.
func counting(plan *backend.Plan, value, totals backend.Tensor) backend.Op {
	return plan.Map("count", 1, func(r *backend.Row) {
		sums := r.Own(totals)
		sums.SetValues(sums.At(0).Add(r.Number(value).To(trace.Float64)), sums.At(1).Plus(1))
	})
}

// testLoad leaves each machine dirty, and open while the next is used.
func testLoad(t *testing.T, b backend.Backend) {
	plan := backend.NewPlan(3)
	program := plan.Program(counting(plan, plan.Tensor(backend.Float32, 1), plan.Tensor(backend.Float64, 2)))
	zeros, ones := make([]byte, plan.Seeds*plan.SeedBytes), bytes.Repeat([]byte{1}, plan.Seeds*plan.SeedBytes)
	for range 2 {
		m := load(t, b, plan)
		must(t, m.Run(t.Context(), program))
		if !bytes.Equal(readAll(t, m, plan), zeros) {
			t.Fatal("a new machine is not all zeros, or has an active seed")
		}
		must(t, m.Write(wholeSlab(plan), 0, ones))
	}
}

func testBadPlan(t *testing.T, b backend.Backend) {
	plan := backend.NewPlan(1)
	turn := plan.Counter()
	plan.Program(backend.Repeat{Counter: turn, Times: 3, Body: []backend.Op{backend.Clear{Tensor: plan.Tensor(backend.Float32, 2).Each(turn, 1)}}})
	_, sizing := b.Memory(plan)
	_, loading := b.Load(plan)
	for _, err := range []error{sizing, loading} {
		if want := plan.Check(); err == nil || !strings.Contains(err.Error(), want.Error()) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func testTransfers(t *testing.T, b backend.Backend) {
	const seeds, n = 5, 7
	plan := backend.NewPlan(seeds)
	tensor := plan.Tensor(backend.Int32, 3*n).Slice(n, n)
	m := load(t, b, plan)

	data, want := make([]byte, 3*tensor.Bytes()), make([]byte, seeds*plan.SeedBytes)
	for i := range data {
		data[i] = byte(i + 1)
		want[(2+i/tensor.Bytes())*plan.SeedBytes+tensor.Offset+i%tensor.Bytes()] = data[i]
	}
	must(t, m.Write(tensor, 2, data))
	back := make([]byte, 2*tensor.Bytes())
	must(t, m.Read(tensor, 3, back))
	if !bytes.Equal(back, data[tensor.Bytes():]) {
		t.Errorf("read %v from the last two seeds, after writing %v to the last three", back, data)
	}

	for name, bad := range map[string]struct {
		tensor      backend.Tensor
		first, size int
	}{
		"before the first seed": {tensor, -1, tensor.Bytes()},
		"after the last seed":   {tensor, seeds, tensor.Bytes()},
		"over too many seeds":   {tensor, seeds - 1, 2 * tensor.Bytes()},
		"of part of a seed":     {tensor, 0, tensor.Bytes() + wordBytes},
		"of no tensor":          {backend.Tensor{}, 0, wordBytes},
		"outside the slab":      {backend.Tensor{Len: 1, Offset: plan.SeedBytes}, 0, wordBytes},
		"of a moving window":    {tensor.Each(1, 1), 0, wordBytes},
	} {
		marked := bytes.Repeat([]byte{0xee}, bad.size)
		buffer := slices.Clone(marked)
		if m.Write(bad.tensor, bad.first, buffer) == nil || m.Read(bad.tensor, bad.first, buffer) == nil || !bytes.Equal(buffer, marked) {
			t.Errorf("a transfer %s was not refused", name)
		}
	}
	if !bytes.Equal(readAll(t, m, plan), want) {
		t.Error("the slabs hold more, or less, than the one good write")
	}
}

func testCancellation(t *testing.T, b backend.Backend) {
	const turns = 1 << 15
	plan := backend.NewPlan(2)
	outer, inner := plan.Counter(), plan.Counter()
	values, totals := plan.Tensor(backend.Float32, turns), plan.Tensor(backend.Float64, 2)
	add := []backend.Op{counting(plan, values.Each(inner, 1), totals)}
	long := plan.Program(backend.Repeat{Counter: outer, Times: turns, Body: []backend.Op{backend.Repeat{Counter: inner, Times: turns, Body: add}}})
	short := plan.Program(backend.Clear{Tensor: totals}, backend.Repeat{Counter: inner, Times: 3, Body: add})
	m := load(t, b, plan)
	must(t, m.Write(plan.Active, 0, backend.Bytes([]int32{1, 1})))
	must(t, m.Write(values.Slice(0, 3), 0, backend.Bytes([]float32{1, 2, 4, 8, 16, 32})))

	got := make([]float64, 4)
	for _, delay := range []time.Duration{0, 20 * time.Millisecond} {
		ctx, cancel := context.WithTimeout(t.Context(), delay)
		err := m.Run(ctx, long)
		cancel()
		must(t, m.Read(totals, 0, backend.Bytes(got)))
		if !errors.Is(err, context.DeadlineExceeded) || max(got[1], got[3]) >= turns*turns {
			t.Fatalf("cancelled after %v, Run returned %v with totals %v", delay, err, got)
		}

		// The machine goes on working, and its loops start from their first turn.
		must(t, m.Run(t.Context(), short))
		must(t, m.Read(totals, 0, backend.Bytes(got)))
		if want := []float64{7, 3, 56, 3}; !slices.Equal(got, want) {
			t.Fatalf("after a cancellation the totals are %v, want %v", got, want)
		}
	}
}

func testEndlessRollout(t *testing.T, b backend.Backend) {
	r := newRig()
	g := r.game(3, []int{9}, evaluation)
	g.Times = 1 << 30
	program := r.plan.Program(g.ops()...)
	m := load(t, b, r.plan)
	must(t, m.Write(r.plan.Active, 0, backend.Bytes([]int32{1})))
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if err := m.Run(ctx, program); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("Run returned %v", err)
	}
}

func testAllocations(t *testing.T, b backend.Backend) {
	r := newRig()
	program := r.plan.Program(slices.Concat(everyOperationGated(r), nestedLoops(r))...)
	m := load(t, b, r.plan)
	s, _ := r.prepare(t, t.Name(), 0, program)
	slab, after, ctx := wholeSlab(r.plan), s.clone(), t.Context()
	// The runtime allocates when workers first sleep, as they do on a busy machine. What the backend allocates shows every time.
	allocations := 1.0
	for try := 0; try < 3 && allocations != 0; try++ {
		allocations = testing.AllocsPerRun(5, func() {
			must(t, m.Write(slab, 0, s.slab))
			must(t, m.Run(ctx, program))
			must(t, m.Read(slab, 0, after.slab))
		})
	}
	if allocations != 0 {
		t.Errorf("Write, Run and Read allocate %v times", allocations)
	}
}
