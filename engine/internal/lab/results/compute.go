package results

import (
	"runtime"

	"golang.org/x/sync/errgroup"
)

// Compute gives the statistics of the arms, in their order. It leaves Name, Description, Missing and Traces for the caller
// to fill. docs/statistics.md gives the methods.
func Compute(samples []Sample) Study {
	arms := score(samples)
	byName := make(map[armKey]*scored, len(arms))
	for _, arm := range arms {
		byName[armKey{arm.cell, arm.Name}] = arm
	}
	mismatches := Mismatches(samples)
	study := Study{FormatVersion: Version, Missing: []string{}, Unreported: Unreported(samples), Arms: make([]Arm, len(arms))}
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	workers.Go(func() error {
		study.Rankings = rankGroups(arms)
		return nil
	})
	for i, arm := range arms {
		workers.Go(func() error {
			study.Arms[i] = describe(arm)
			study.Arms[i].NotCompared = mismatches[i]
			study.Arms[i].VsBaseline, study.Arms[i].VsOthers = compareWithRivals(arm, byName)
			return nil
		})
	}
	_ = workers.Wait() // none can fail
	study.Comparisons = judge(study.Arms)
	return study
}

// armKey finds an arm, or a group of arms, by its name in a cell.
type armKey struct{ cell, name string }
