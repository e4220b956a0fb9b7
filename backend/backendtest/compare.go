package backendtest

import (
	"testing"

	"github.com/rltrain/rltrain/backend"
)

// Compare holds a backend's fused forms to the general ones of another, such as its [backend.Unfused]. It calls inspect at the end
// of each case, so that the caller can check which path ran. The groups are:
//
//	Rollout    a policy in its environments: the same bytes
//	Forward    the same bytes
//	Minibatch  gradients, whose sums may have another order: both within the reference's tolerance
//	Update     whole steps of the optimizer: likewise
func Compare(t *testing.T, fused, unfused backend.Backend, inspect func(t *testing.T, group string)) {
	for group, cases := range map[string][]testCase{
		"Rollout": rolloutCases(), "Forward": wholeForwardCases(), "Minibatch": minibatchCases(), "Update": updateCases(),
	} {
		for _, c := range cases {
			t.Run(c.name, func(t *testing.T) {
				f := c.fixture(t)
				got, want := replay(t, load(t, fused, f.rig.plan), f.program, f.before), replay(t, load(t, unfused, f.rig.plan), f.program, f.before)
				f.check(t, got)
				f.check(t, want)
				for slot := range got {
					if differences := f.rig.byteDifferences(got[slot], want[slot]); differences != "" && (group == "Rollout" || group == "Forward") {
						t.Errorf("slot %d:\n%s", slot, differences)
					}
				}
				inspect(t, group)
			})
		}
	}
}

// CompareUpdates requires the same bytes of whole updates from backends that differ only in how they cut them, or where they keep
// their tensors.
func CompareUpdates(t *testing.T, backends ...backend.Backend) {
	for _, c := range updateCases() {
		t.Run(c.name, func(t *testing.T) {
			f := c.fixture(t)
			want := replay(t, load(t, backends[0], f.rig.plan), f.program, f.before)
			f.check(t, want)
			for i, b := range backends[1:] {
				for slot, got := range replay(t, load(t, b, f.rig.plan), f.program, f.before) {
					if differences := f.rig.byteDifferences(got, want[slot]); differences != "" {
						t.Errorf("backend %d, slot %d:\n%s", i+1, slot, differences)
					}
				}
			}
		})
	}
}

func wholeForwardCases() []testCase {
	var cases []testCase
	for _, of := range []shape{
		{1, backend.Tanh, []int{4, 64, 64}}, {70, backend.ReLU, []int{17, 65, 33}}, {17_000, backend.Tanh, []int{2, 5}},
		{70, varied, []int{17, 65, 33, 9, 12, 8, 20}},
	} {
		cases = append(cases, testCase{"Forward/whole " + of.String(), func(r *rig) []backend.Op {
			const outputs = 3
			if of.rows > 1000 {
				r.plan.Seeds = 1
			}
			op := backend.Forward{
				Network: r.networks(of, outputs)[0], Input: r.floats("Input", of.rows*of.widths[0], normal(0, 1)),
				Output: r.output("Output", of.rows*outputs),
			}
			r.expectFinite(op.Output)
			sparse := op
			sparse.Output, sparse.Only = r.output("Output where needed", op.Output.Len), r.ints("Only", of.rows, chance(0.01))
			return []backend.Op{op, sparse}
		}})
	}
	return cases
}
