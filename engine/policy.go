package engine

import (
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/store/rundir"
)

// Policy is one seed's trained networks, with the observation statistics that they expect, or its table.
type Policy struct {
	run    *Run
	seed   int64
	arrays []backend.Array
}

// Seed is the seed that trained the policy.
func (p *Policy) Seed() int64 { return p.seed }

// Policies are those of all of a run's seeds, from one save. A live run's later saves do not change them.
type Policies struct {
	// Restored is whether their file was damaged or changed, so that they come from the checkpoint.
	Restored bool

	run    *Run
	arrays []backend.Array // with the seed axis first
}

// Policies reads the latest policy of every seed.
func (r *Run) Policies() (*Policies, error) { return r.policies(rundir.PolicyFile) }

// BestPolicies reads, for every seed, the policy that evaluated best. Only a run with eval.every keeps them.
func (r *Run) BestPolicies() (*Policies, error) {
	if r.Config.Eval.Every == 0 {
		return nil, invalidf("the run in %s keeps no best policy: it was trained without eval.every", r.Dir)
	}
	return r.policies(rundir.BestFile)
}

// Policy reads the latest policy of a seed. If its file is damaged, the policy comes from the checkpoint.
func (r *Run) Policy(seed int64) (*Policy, error) { return policyOf(r.Policies, seed) }

// BestPolicy reads the policy of a seed that evaluated best. Only a run with eval.every keeps one.
func (r *Run) BestPolicy(seed int64) (*Policy, error) { return policyOf(r.BestPolicies, seed) }

func policyOf(read func() (*Policies, error), seed int64) (*Policy, error) {
	all, err := read()
	if err != nil {
		return nil, err
	}
	return all.Of(seed)
}

// Of gives one seed's policy.
func (s *Policies) Of(seed int64) (*Policy, error) {
	r := s.run
	if !r.hasSeed(seed) {
		return nil, invalidf("the run in %s has no seed %d: its seeds are %d to %d", r.Dir, seed, r.Config.Seed, r.Config.Seed+int64(r.Config.Seeds)-1)
	}
	arrays := s.arraysOf(seed)
	for i := range arrays {
		arrays[i].Data = slices.Clone(arrays[i].Data) // or it would keep every seed's in memory
	}
	return &Policy{run: r, seed: seed, arrays: arrays}, nil
}

// arraysOf is a view of a seed's share, with no seed axis.
func (s *Policies) arraysOf(seed int64) []backend.Array {
	arrays := slices.Clone(s.arrays)
	for i, array := range arrays {
		arrays[i].Shape, arrays[i].Data = array.Shape[1:], s.run.shareOf(array, seed)
	}
	return arrays
}

func (r *Run) hasSeed(seed int64) bool {
	return seed >= r.Config.Seed && seed-r.Config.Seed < int64(r.Config.Seeds)
}
