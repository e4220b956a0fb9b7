package guard

import (
	"fmt"
	"math"

	"github.com/dustin/go-humanize"
)

// history describes the steps that were taken under an alarm.
type history struct {
	spells, from, to, steps             float64
	meanUnexplained, meanFar, meanZeros float64
}

func (h *history) record(from, to float64, raised bool, unexplained float64, e evidence) {
	if h.spells == 0 {
		h.from = from
	}
	if raised {
		h.spells++
	}
	h.to, h.steps = to, h.steps+(to-from)
	weight := (to - from) / h.steps
	h.meanUnexplained += float64(weight * (unexplained - h.meanUnexplained))
	h.meanFar += float64(weight * (e.far - h.meanFar))
	h.meanZeros += float64(weight * (e.zeros - h.meanZeros))
}

// RepairedSteps is how many were taken under an alarm.
func (g *Guard) RepairedSteps() int64 { return int64(g.steps) }

// Diagnosis says in a few sentences what the guard has seen and done so far, under the algorithm of that title.
func (g *Guard) Diagnosis(algorithm string) string {
	const lost = " rewards could not be judged, because their estimate was not finite."
	switch {
	case g.spells > 0 && math.IsNaN(g.unexplained):
		return g.describeSpells(algorithm) + " Later" + lost
	case g.spells > 0:
		return g.describeSpells(algorithm)
	case !g.warm():
		return "There have been too few steps to judge the rewards, not counting those that terminated an episode."
	case math.IsNaN(g.unexplained):
		return "The" + lost
	case g.raiseAbove == 1:
		return fmt.Sprintf("Since raise_above is 1, guard changed nothing. Of the latest rewards' variance, %.0f%% could not be predicted.", 100*g.unexplained)
	}
	return "The rewards looked sound, and guard changed nothing."
}

// DiagnosisBefore stands for Diagnosis once the seed has failed, as the sentence says, on rewards that were never judged.
func (g *Guard) DiagnosisBefore(algorithm, failure string) string {
	if g.spells > 0 {
		return g.describeSpells(algorithm) + " " + failure
	}
	return failure + " Until then guard had changed nothing."
}

func (g *Guard) describeSpells(algorithm string) string {
	count := func(steps float64) string { return humanize.Comma(int64(steps)) }
	var when string
	switch {
	case g.raiseAbove == 0:
		when = "were replaced whether sound or not, since raise_above is 0"
	case g.spells > 1:
		when = fmt.Sprintf("were unreliable in %s spells from step %s to step %s", count(g.spells), count(g.from), count(g.to))
	case g.Alarmed():
		when = "have been unreliable since step " + count(g.from)
	default:
		when = fmt.Sprintf("were unreliable from step %s to step %s", count(g.from), count(g.to))
	}
	what := fmt.Sprintf("%.0f%% of their variance could not be predicted", 100*g.meanUnexplained)
	if g.meanZeros > manyZeros {
		what += fmt.Sprintf(", and about %.0f%% of them were exactly 0", 100*g.meanZeros)
	} else if g.meanFar > rare {
		what += fmt.Sprintf(", and about %.0f%% of them looked corrupted", 100*g.meanFar)
	}
	return fmt.Sprintf("The rewards %s: %s. For %s steps, %s trained on guard's estimate instead.", when, what, count(g.steps), algorithm)
}
