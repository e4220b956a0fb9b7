// Package backendtest is the conformance suite that every backend and instruction set passes.
//
// A case is one small program with random inputs. The suite runs it on the backend and on a float64 reference, and
// compares every word of every seed's slab, so a write outside an output fails as a wrong result does. Each file holds
// the reference for a group of operations, and then their cases. A traced function's reference is the same in ordinary Go.
//
// It is exported only because its neighbours import it, and may change in any release.
package backendtest

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/backend"
)

// Run tests a backend against the contract. It must not run in or beside a parallel test.
func Run(t *testing.T, b backend.Backend) {
	t.Run("Machine", func(t *testing.T) { testMachine(t, b) })
	for _, c := range allCases() {
		t.Run(c.name, func(t *testing.T) { c.fixture(t).run(t, b) })
	}
}

// Plans lists those of Run's and Compare's cases in a fixed order, without working out any result.
func Plans() (plans []*backend.Plan) {
	cases := slices.Concat(allCases(), wholeForwardCases())
	slices.SortStableFunc(cases, func(a, b testCase) int { return strings.Compare(a.name, b.name) })
	for _, c := range cases {
		r := newRig()
		r.plan.Program(c.build(r)...)
		plans = append(plans, r.plan)
	}
	return plans
}

func allCases() []testCase {
	return slices.Concat(controlCases(), mapCases(), reduceCases(), episodesCases(), forwardCases(), backwardCases(),
		adamCases(), minibatchCases(), updateCases(), rolloutCases(), bfloat16Cases(),
		[]testCase{{"Update/an actor through its critic", offPolicyUpdate}, {"Update/watched", watchedUpdates}})
}

// testCase builds a program on a rig.
type testCase struct {
	name  string
	build func(r *rig) []backend.Op
}

// inactiveSlot holds a seed with inputs like any other's, which no operation may touch.
const inactiveSlot = 1

// fixture is a case with its inputs drawn and its results worked out, a seed for each slot.
type fixture struct {
	rig          *rig
	program      backend.Program
	before, want []*seed
}

// fixtures keeps them by name for the next backend, because the reference takes longer than the CPU backend does.
var fixtures = map[string]*fixture{}

func (c testCase) fixture(t *testing.T) *fixture {
	if fixtures[c.name] == nil {
		f := &fixture{rig: newRig()}
		f.program = f.rig.plan.Program(c.build(f.rig)...)
		for slot := range f.rig.plan.Seeds {
			before, want := f.rig.prepare(t, c.name, slot, f.program)
			f.before, f.want = append(f.before, before), append(f.want, want)
		}
		fixtures[c.name] = f
	}
	return fixtures[c.name]
}

// check holds a backend's results to the reference's.
func (f *fixture) check(t *testing.T, got []*seed) {
	t.Helper()
	for slot := range got {
		if differences := f.rig.differences(got[slot], f.want[slot]); differences != "" {
			t.Fatalf("slot %d:\n%s", slot, differences)
		}
		if slot != inactiveSlot {
			for _, check := range f.rig.checks {
				check(t, got[slot])
			}
		}
	}
}

func (f *fixture) run(t *testing.T, b backend.Backend) {
	r, program, before := f.rig, f.program, f.before
	if _, err := b.Memory(r.plan); r.precision == backend.BFloat16 && errors.Is(err, errors.ErrUnsupported) {
		t.Skip(err)
	}
	m := load(t, b, r.plan)
	got := replay(t, m, program, before)
	f.check(t, got)

	// A seed gives the same bytes in another slot: alone, when a backend may spread it over more threads, and among
	// seeds that fill any shared scratch memory with NaN.
	last := len(before) - 1
	neighbours := map[string]*seed{"inactive": before[inactiveSlot]}
	if len(r.poisonable) > 0 {
		neighbours["NaN"] = before[0].poisoned(r.poisonable)
	}
	for kind, neighbour := range neighbours {
		moved := slices.Repeat([]*seed{neighbour}, len(before))
		moved[inactiveSlot] = before[last]
		if differences := r.byteDifferences(replay(t, m, program, moved)[inactiveSlot], got[last]); differences != "" {
			t.Errorf("a seed's bytes changed when it was moved among %s seeds:\n%s", kind, differences)
		}
	}
}

func load(t *testing.T, b backend.Backend, plan *backend.Plan) backend.Machine {
	t.Helper()
	m, err := b.Load(plan)
	must(t, err)
	t.Cleanup(func() { must(t, m.Close()) })
	return m
}

// replay runs a program from the given slabs, and returns those that it leaves.
func replay(t *testing.T, m backend.Machine, program backend.Program, seeds []*seed) []*seed {
	t.Helper()
	for slot, s := range seeds {
		must(t, m.Write(wholeSlab(s.plan), slot, s.slab))
	}
	must(t, m.Run(t.Context(), program))
	after := make([]*seed, len(seeds))
	for slot, s := range seeds {
		after[slot] = s.clone()
		must(t, m.Read(wholeSlab(s.plan), slot, after[slot].slab))
	}
	return after
}

func wholeSlab(plan *backend.Plan) backend.Tensor {
	return backend.Tensor{Type: backend.Int32, Len: plan.SeedBytes / wordBytes}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
