package cuda_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cuda"
	"github.com/rltrain/rltrain/backend/cuda/internal/driver"
	"github.com/rltrain/rltrain/backend/testbackends"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// emulator opens the backend for a test of something that a real driver cannot be made to do.
func emulator(t *testing.T) backend.Backend {
	t.Helper()
	b := testbackends.CUDA(t)
	if b.Info().Device != "emulator" {
		t.Skip("this test needs the emulator")
	}
	return b
}

// counting is a plan whose program counts its own turns.
type counting struct {
	*backend.Plan
	program backend.Program
	totals  backend.Tensor
}

func newCounting(seeds, turns int) counting {
	plan := backend.NewPlan(seeds)
	totals := plan.Tensor(backend.Float64, 2)
	body := []backend.Op{plan.Map("count", 1, func(r *backend.Row) { r.Own(totals).Set(1, r.Own(totals).At(1).Plus(1)) })}
	return counting{plan, plan.Program(backend.Repeat{Counter: plan.Counter(), Times: turns, Body: body}), totals}
}

func (c counting) activate(m backend.Machine) error {
	return m.Write(c.Active, 0, backend.Bytes(slices.Repeat([]int32{1}, c.Seeds)))
}

func (c counting) load(t *testing.T, b backend.Backend) backend.Machine {
	t.Helper()
	m, err := b.Load(c.Plan)
	must(t, err)
	t.Cleanup(func() { must(t, m.Close()) })
	must(t, c.activate(m))
	return m
}

// turns is the last seed's count.
func (c counting) turns(m backend.Machine) (int, error) {
	totals := make([]float64, 2)
	err := m.Read(c.totals, c.Seeds-1, backend.Bytes(totals))
	return int(totals[1]), err
}

// spy counts calls.
type spy struct {
	driver.Driver
	launches, graphs, drains int
	// recorded holds how many graphs came before each event, and finished how many the host has waited for.
	recorded   map[driver.Event]int
	finished   int
	afterGraph func()
}

func spyOn(b backend.Backend) *spy {
	s := &spy{recorded: map[driver.Event]int{}, afterGraph: func() {}}
	cuda.Wrap(b, func(d driver.Driver) driver.Driver {
		s.Driver = d
		return s
	})
	return s
}

func (s *spy) Launch(stream driver.Stream, f driver.Function, grid driver.Grid, parameters []int64) error {
	s.launches++
	return s.Driver.Launch(stream, f, grid, parameters)
}

func (s *spy) LaunchGraph(stream driver.Stream, g driver.Graph) error {
	s.graphs++
	s.afterGraph()
	return s.Driver.LaunchGraph(stream, g)
}

// Reached makes the host sleep, so that all its waits are seen.
func (s *spy) Reached(driver.Event) (bool, error) { return false, nil }

func (s *spy) Record(stream driver.Stream, e driver.Event) error {
	s.recorded[e] = s.graphs
	return s.Driver.Record(stream, e)
}

func (s *spy) Wait(e driver.Event) error {
	if s.finished = s.recorded[e]; s.finished == s.graphs {
		s.drains++
	}
	return s.Driver.Wait(e)
}

func TestALoopIsReplayedWithNoRoundTrip(t *testing.T) {
	const turns = 10_001
	b := testbackends.CUDA(t)
	s, plan := spyOn(b), newCounting(3, turns)
	m := plan.load(t, b)
	s.launches, s.drains = 0, 0
	s.afterGraph = func() {
		if s.graphs > 1 && s.finished == s.graphs-1 {
			t.Errorf("the card was left idle before graph %d", s.graphs)
		}
	}
	must(t, m.Run(t.Context(), plan.program))
	if s.launches != 0 || s.drains != 1 || s.graphs > turns/100 {
		t.Errorf("Run made %d lone launches, %d waits for an idle card and %d graph launches", s.launches, s.drains, s.graphs)
	}
	if got, err := plan.turns(m); got != turns || err != nil {
		t.Errorf("the loop made %d turns (%v)", got, err)
	}
}

func TestAnEndlessLoopLoadsAndIsCancelled(t *testing.T) {
	const graphs, ahead = 100, 12
	b := testbackends.CUDA(t)
	s, plan := spyOn(b), newCounting(1, 1<<30)
	m := plan.load(t, b)
	if s.launches > 600 {
		t.Errorf("Load captured %d launches", s.launches)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s.afterGraph = func() {
		if s.graphs-s.finished > ahead {
			t.Errorf("the host is %d graphs ahead of the card", s.graphs-s.finished)
		}
		if s.graphs == graphs {
			cancel()
		}
	}
	if err := m.Run(ctx, plan.program); !errors.Is(err, context.Canceled) || s.graphs != graphs {
		t.Errorf("Run returned %v after %d graphs", err, s.graphs)
	}
}

func TestMachinesRunSideBySideOnAnyGoroutine(t *testing.T) {
	b := testbackends.CUDA(t)
	var group sync.WaitGroup
	for turns := 300; turns < 304; turns++ {
		plan := newCounting(2, turns)
		m := plan.load(t, b)
		group.Go(func() {
			runErr := m.Run(t.Context(), plan.program)
			if got, err := plan.turns(m); got != turns || runErr != nil || err != nil {
				t.Errorf("%d of %d turns: %v, %v", got, turns, runErr, err)
			}
		})
	}
	group.Wait()
}

func TestALaunchCoversAllSeeds(t *testing.T) {
	b := emulator(t)
	for _, seeds := range []int{1, 1000} {
		plan := newCounting(seeds, 2)
		m, log := plan.load(t, b), filepath.Join(t.TempDir(), "log")
		t.Setenv("RLTRAIN_EMULATOR_LOG", log)
		must(t, m.Run(t.Context(), plan.program))
		names, err := os.ReadFile(log)
		must(t, err)
		if got := strings.Fields(string(names)); !slices.Equal(got, []string{"map", "advance", "map", "advance"}) {
			t.Errorf("%d seeds launched %v", seeds, got)
		}
		if got, err := plan.turns(m); got != 2 || err != nil {
			t.Errorf("the last of %d seeds made %d turns (%v)", seeds, got, err)
		}
	}
}

func TestAHugePlanIsSizedAtOnceAndRefused(t *testing.T) {
	b := testbackends.CUDA(t)
	for _, seeds := range []int{1, 1 << 30} {
		const rows, width = 1 << 30, 512
		plan := backend.NewPlan(seeds)
		plan.Tensor(backend.Float32, 1<<40)
		network := backend.Network{
			Layers:     []backend.Layer{backend.Dense{In: 1, Out: width, Bias: width}, backend.Tanh, backend.Dense{In: width, Out: 1, Weight: 2 * width, Bias: 3 * width}},
			Parameters: plan.Tensor(backend.Float32, 3*width+1),
		}
		plan.Program(backend.Forward{Network: network, Input: plan.Tensor(backend.Float32, rows), Output: plan.Tensor(backend.Float32, rows)})
		memory, err := b.Memory(plan)
		if err != nil || memory.Needed < 4<<40+8*rows || memory.Available <= 0 || memory.OnHost {
			t.Errorf("%d seeds: %+v (%v)", seeds, memory, err)
		}
		_, err = b.Load(plan)
		mentions(t, err, "out of memory", "fewer seeds", "needs")
	}
}
