// Package guard is the regulator that notices corrupted rewards, and has a learner train on an estimate of them instead.
//
// The estimate comes from the [Estimator], a network on the device that predicts a step's reward from its transition. The
// [Guard] is the host's side: from a sample of rewards and estimates, it decides how that network is fitted, and whether it
// is used. It is apart from package regulate because the learner has to know it.
package guard

import (
	"math"

	"github.com/rltrain/rltrain/regulate"
)

// Kind is its name in a config.
const Kind = "guard"

func init() { regulate.Register(Kind, newGuard) }

const (
	// FirstRounds is how often the first rollout is fitted, so that it can be judged like any other.
	FirstRounds = 4
	// WarmUpdates is how many the estimator needs. Until it has had them, what it misses is its own fault.
	WarmUpdates = 500
	// An alarm rests on so many rewards. Smaller rollouts are pooled to about as many.
	enoughRewards = 2048
	// usualRewards is about how many the units follow. One rollout may hold only the quiet part of its episodes.
	usualRewards = 16384
	// With more than this share of rewards at exactly 0, the commonest value need not be the true one: it may stand for a
	// lost reading, or for a real chance of no reward. The mean is right in both cases.
	manyZeros = 0.02
	// With under this share of outliers, the noise is on every reward and none is to be preferred. The mean is best there too.
	fewOutliers = 0.02
	// A mean of noisy rewards needs more of them than one rollout has, so it is fitted at this share of the rate.
	averagingRate = 0.15
	// leastTolerance, in deviations of the rewards, keeps a nearly exact estimator able to follow them.
	leastTolerance = 0.02
	// leastScale keeps the estimator's factors within float32. Rewards that vary by less cannot be fitted closely,
	// so misses are judged against it.
	leastScale = 1e-15
)

// Guard is one seed's regulator. In each iteration the estimator calls Plan before each fit that Wants asks for, and then Judge.
type Guard struct {
	regulate.Hooks
	raiseAbove, clearBelow, tolerance, learningRate float64

	units            Units
	targets          misfit  // the recent rewards that the estimator was to follow, which give the units
	updates, rewards float64 // so far
	judged           float64 // the rewards since the estimator became warm, of rollouts that had any to judge
	unseen, fitted   misfit  // of the recent rollouts, before and after the estimator was fitted to them
	latest           misfit  // of this rollout, before its last fit

	alarm, unexplained, suspect float64
	history
}

func newGuard(s *regulate.Settings) regulate.Regulator {
	g := &Guard{
		raiseAbove:   s.Number("raise_above", 0.25, 0, 1),
		clearBelow:   s.Number("clear_below", 0.1, 0, 1),
		tolerance:    s.Number("tolerance", 2, 0, 1000),
		learningRate: s.Number("learning_rate", 3e-3, 1e-9, 1),
		units:        Units{Scale: 1},
	}
	g.clearBelow = min(g.clearBelow, g.raiseAbove)
	return g
}

// Units turn the estimator's output into a reward: Shift + Scale * output.
type Units struct{ Shift, Scale float64 }

// Fit is how the estimator is to be fitted to a rollout.
type Fit struct {
	Units
	LearningRate float64
	// Tolerance is the miss, in outputs, at which a reward counts for half. At 0 the fit is by least squares.
	Tolerance float64
}

// Units are those of the latest fit.
func (g *Guard) Units() Units { return g.units }

// Wants is whether the rollout is to be fitted again, after so many fits.
func (g *Guard) Wants(fits int) bool { return fits == 0 || g.rewards == 0 && fits < FirstRounds }

// Plan chooses a fit of so many updates to a rollout of so many rewards. Those that look sound are fitted by least squares,
// which overlooks nothing real. Doubtful ones are fitted by Cauchy's loss, which follows those that agree and ignores the
// rest. Its tolerance narrows as the fit improves.
func (g *Guard) Plan(s Sample, updates, rewards int) Fit {
	e := weigh(s)
	fit := Fit{LearningRate: g.learningRate}
	wanted := e.common
	doubtful := g.Alarmed() || g.updates >= WarmUpdates/FirstRounds && g.unexplainedIn(e.common) > g.raiseAbove
	allNoisy := g.Alarmed() && e.far < fewOutliers
	if doubtful && g.tolerance > 0 && e.zeros <= manyZeros && !allNoisy {
		fit.Tolerance = g.tolerance * e.near
		wanted.mean, wanted.variance = e.estimate.mean(), min(wanted.variance, e.estimate.variance()+square(fit.Tolerance))
	} else if doubtful {
		fit.LearningRate *= averagingRate
	}
	g.targets.absorb(wanted, weightOf(float64(rewards), g.rewards, usualRewards))
	if scale := math.Sqrt(g.targets.size()); scale > 0 {
		g.units = Units{g.targets.mean, max(scale, leastScale)}
	}
	if fit.Units = g.units; fit.Tolerance > 0 {
		fit.Tolerance = max(fit.Tolerance/fit.Scale, leastTolerance)
	}
	g.latest, g.updates = e.common, g.updates+float64(updates)
	return fit
}

// Judge raises or clears the alarm, once the estimator has been fitted to a rollout of so many rewards. Rewards that
// merely are new to it are missed before the fit, but only noise is still missed after it.
func (g *Guard) Judge(s Sample, rewards int) {
	e, n := weigh(s), float64(rewards)
	g.unseen.absorb(g.latest, weightOf(n, g.judged, enoughRewards))
	g.fitted.absorb(e.common, weightOf(n, g.judged, enoughRewards))
	if g.rewards += n; g.updates >= WarmUpdates && e.estimate.count > 0 {
		g.judged += n
	}
	g.unexplained, g.suspect = g.unexplainedIn(g.unseen), e.far
	if e.zeros > manyZeros {
		g.suspect = math.NaN() // the estimate lies between the zeros and the others, and is near to neither
	}

	was := g.Alarmed()
	switch after := g.unexplainedIn(g.fitted); {
	case !g.warm() || math.IsNaN(after) || g.unexplained < g.clearBelow:
		g.alarm = 0
	case g.unexplained > g.raiseAbove && after > g.raiseAbove/2:
		g.alarm = 1
	}
	if g.Alarmed() {
		g.record(g.rewards-n, g.rewards, !was, g.unexplained, e)
	}
}

// unexplainedIn is the share of some rewards' variance that their estimates miss, or of the usual variance if that is
// larger. It is NaN if they are not finite.
func (g *Guard) unexplainedIn(m misfit) float64 {
	if m.variance == 0 {
		return 0
	}
	return min(m.squaredMiss/max(m.size(), g.targets.variance, square(leastScale)), 1)
}

// weightOf is the share of the latest rewards in a pool that follows about so many.
func weightOf(latest, earlier, pool float64) float64 {
	return min(latest/min(earlier+latest, pool), 1)
}

func (g *Guard) warm() bool { return g.judged >= enoughRewards }

// Alarmed is whether the estimate stands in for the rewards.
func (g *Guard) Alarmed() bool { return g.alarm == 1 }

// Variables implements regulate.Regulator.
func (g *Guard) Variables() []regulate.Variable {
	return []regulate.Variable{
		{Name: "alarm", Value: &g.alarm, Logged: true},
		{Name: "unexplained", Value: &g.unexplained, Logged: true},
		{Name: "suspect", Value: &g.suspect, Logged: true},
		{Name: "shift", Value: &g.units.Shift},
		{Name: "scale", Value: &g.units.Scale},
		{Name: "targets.mean", Value: &g.targets.mean},
		{Name: "targets.variance", Value: &g.targets.variance},
		{Name: "updates", Value: &g.updates},
		{Name: "rewards", Value: &g.rewards},
		{Name: "judged", Value: &g.judged},
		{Name: "unseen.squared_miss", Value: &g.unseen.squaredMiss},
		{Name: "unseen.mean", Value: &g.unseen.mean},
		{Name: "unseen.variance", Value: &g.unseen.variance},
		{Name: "fitted.squared_miss", Value: &g.fitted.squaredMiss},
		{Name: "fitted.mean", Value: &g.fitted.mean},
		{Name: "fitted.variance", Value: &g.fitted.variance},
		{Name: "history.spells", Value: &g.spells},
		{Name: "history.from", Value: &g.from},
		{Name: "history.to", Value: &g.to},
		{Name: "history.steps", Value: &g.steps},
		{Name: "history.unexplained", Value: &g.meanUnexplained},
		{Name: "history.far", Value: &g.meanFar},
		{Name: "history.zeros", Value: &g.meanZeros},
	}
}
