package results

import (
	"slices"

	"github.com/rltrain/rltrain/engine/internal/lab/stats"
)

// significance is the chance that a study may have of any false verdict.
const significance = 0.05

// compareWithRivals leaves out a rival that has another yardstick, or with which the arm shares no scored seed.
func compareWithRivals(arm *scored, byName map[armKey]*scored) (baseline *Comparison, others []Comparison) {
	done := map[string]bool{arm.Name: true}
	against := func(name string) *Comparison {
		rival := byName[armKey{arm.cell, name}]
		if rival == nil || done[name] || rival.yardstickNumber != arm.yardstickNumber {
			return nil
		}
		done[name] = true
		return compare(arm, rival)
	}
	baseline = against(arm.Baseline)
	for _, name := range arm.AlsoAgainst {
		if comparison := against(name); comparison != nil {
			others = append(others, *comparison)
		}
	}
	return baseline, others
}

// compare leaves the verdict to [judge], because it depends on the study's other comparisons.
func compare(arm, rival *scored) *Comparison {
	m := commonMeasure(arm, rival)
	paired, strict := pairedScores(m, arm, rival)
	ours, theirs := paired[0], paired[1]
	if len(ours) == 0 {
		return nil
	}
	g, differences := arm.gauge(m), subtract(ours, theirs)
	comparison := &Comparison{
		Against: rival.Name, Measure: g.name, Pairs: len(differences), Difference: stats.Mean(differences),
		ProbabilityOfImprovement: stats.ProbabilityOfImprovement(g.gains(ours), g.gains(theirs)), SeedsWon: stats.ShareWon(g.gains(differences)),
		Verdict: NoEvidence,
	}
	if len(differences) > 1 {
		low, high := stats.MeanInterval(differences)
		if g.share {
			low, high = max(low, -1), min(high, 1)
		}
		comparison.CI95, comparison.PValue = &Interval{low, high}, new(stats.PairedPValue(differences))
		leader := 0
		if stats.Mean(g.gains(differences)) < 0 {
			leader = 1
		}
		if !slices.Equal(strict[leader], paired[leader]) {
			*comparison.PValue = max(*comparison.PValue, pValueOfLead(g.gains(strict[leader]), g.gains(paired[1-leader])))
		}
	}
	return comparison
}

// pValueOfLead is 1 if there is none. It takes the leader's strict scores, since a policy that a failure left behind may
// happen to score well, and no arm may win by failing.
func pValueOfLead(leader, other []float64) float64 {
	leads := subtract(leader, other)
	if stats.Mean(leads) <= 0 {
		return 1
	}
	return stats.PairedPValue(leads)
}

func subtract(ours, theirs []float64) []float64 {
	differences := make([]float64, len(ours))
	for i := range differences {
		differences[i] = ours[i] - theirs[i]
	}
	return differences
}

// judge gives every comparison and every arm its verdict, and returns how many comparisons it corrected for.
func judge(arms []Arm) int {
	var tested []*Comparison
	var pValues []float64
	var minimized []bool
	add := func(c *Comparison, minimize bool) {
		if c != nil && c.PValue != nil {
			tested, pValues, minimized = append(tested, c), append(pValues, *c.PValue), append(minimized, minimize)
		}
	}
	for i := range arms {
		add(arms[i].VsBaseline, arms[i].Minimize)
		for j := range arms[i].VsOthers {
			add(&arms[i].VsOthers[j], arms[i].Minimize)
		}
	}
	for i, adjusted := range stats.Holm(pValues) {
		c := tested[i]
		c.AdjustedPValue = &adjusted
		higher, lower := Better, Worse
		if minimized[i] {
			higher, lower = lower, higher
		}
		switch {
		case adjusted < significance && c.CI95[0] > 0:
			c.Verdict = higher
		case adjusted < significance && c.CI95[1] < 0:
			c.Verdict = lower
		}
	}
	for i := range arms {
		switch arm := &arms[i]; {
		case arm.Name == arm.Baseline:
			arm.Verdict = Baseline
		case len(arm.NotCompared) > 0 && arm.NotCompared[0].Against == arm.Baseline:
			arm.Verdict = NotComparable
		case arm.VsBaseline == nil:
			arm.Verdict = NoEvidence
		default:
			arm.Verdict = arm.VsBaseline.Verdict
		}
	}
	return len(tested)
}
