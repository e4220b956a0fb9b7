package results

import (
	"slices"

	"github.com/rltrain/rltrain/engine/internal/stats"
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
	differences := subtract(ours, theirs)
	comparison := &Comparison{
		Against: rival.Name, Measure: measures[m].name, Pairs: len(differences), Difference: stats.Mean(differences),
		ProbabilityOfImprovement: stats.ProbabilityOfImprovement(ours, theirs), SeedsWon: stats.ShareWon(differences),
		Verdict: NoEvidence,
	}
	if len(differences) > 1 {
		low, high := stats.MeanInterval(differences)
		if measures[m].share {
			low, high = max(low, -1), min(high, 1)
		}
		comparison.CI95, comparison.PValue = &Interval{low, high}, new(stats.PairedPValue(differences))
		leader := 0
		if comparison.Difference < 0 {
			leader = 1
		}
		if !slices.Equal(strict[leader], paired[leader]) {
			*comparison.PValue = max(*comparison.PValue, pValueOfLead(strict[leader], paired[1-leader]))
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
	add := func(c *Comparison) {
		if c != nil && c.PValue != nil {
			tested, pValues = append(tested, c), append(pValues, *c.PValue)
		}
	}
	for i := range arms {
		add(arms[i].VsBaseline)
		for j := range arms[i].VsOthers {
			add(&arms[i].VsOthers[j])
		}
	}
	for i, adjusted := range stats.Holm(pValues) {
		c := tested[i]
		c.AdjustedPValue = &adjusted
		switch {
		case adjusted < significance && c.CI95[0] > 0:
			c.Verdict = Better
		case adjusted < significance && c.CI95[1] < 0:
			c.Verdict = Worse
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
