package results

import "github.com/rltrain/rltrain/engine/internal/stats"

// significance is the chance that a study may have of any false verdict.
const significance = 0.05

// compareWithRivals leaves out a rival with which the arm shares no scored seed.
func compareWithRivals(arm *scored, byName map[armKey]*scored) (baseline *Comparison, others []Comparison) {
	done := map[string]bool{arm.Name: true}
	against := func(name string) *Comparison {
		rival := byName[armKey{arm.cell, name}]
		if rival == nil || done[name] {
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
	paired := pairedScores(m, arm, rival)
	ours, theirs := paired[0], paired[1]
	if len(ours) == 0 {
		return nil
	}
	differences := make([]float64, len(ours))
	for i := range differences {
		differences[i] = ours[i] - theirs[i]
	}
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
	}
	return comparison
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
		case arm.VsBaseline == nil:
			arm.Verdict = NoEvidence
		default:
			arm.Verdict = arm.VsBaseline.Verdict
		}
	}
	return len(tested)
}
