package against

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/rltrain/rltrain/envs/host"
)

// maxEffects bounds the pairs of an outcome and an action's input. Past it, only the reward's are compared.
const maxEffects = 1 << 12

// series sums up one number over an episode. All its figures are 0 while it is empty.
type series struct {
	count, first, last, least, most float64
	sum, squares                    float64 // of the distances from the first, which keeps a large offset from costing digits
}

func (s *series) add(x float64) {
	if s.count == 0 {
		s.first, s.least, s.most = x, x, x
	}
	s.count, s.last, s.least, s.most = s.count+1, x, min(s.least, x), max(s.most, x)
	s.sum, s.squares = s.sum+(x-s.first), s.squares+(x-s.first)*(x-s.first)
}

func (s series) size() float64 { return max(-s.least, s.most) }

func (s series) mean() float64 { return s.first + s.sum/max(s.count, 1) }

func (s series) deviation() float64 {
	n := max(s.count, 1)
	return math.Sqrt(max(s.squares-s.sum*s.sum/n, 0) / n)
}

type episode struct {
	*model
	observations, masks []series
	results, errors     []series  // of each outcome, and of its fit
	effects             []float64 // for each outcome from firstEffect on, its products with each input of the action
	terminated          bool
}

// firstEffect is the first outcome on which the actions' effects are compared.
func (m *model) firstEffect() int {
	if m.width*m.actions > maxEffects {
		return m.width
	}
	return 0
}

func newEpisode(m *model) *episode {
	outcomes := m.width + 1
	return &episode{
		model: m, observations: make([]series, m.width), masks: make([]series, m.spaces.MaskWidth()),
		results: make([]series, outcomes), errors: make([]series, outcomes), effects: make([]float64, (outcomes-m.firstEffect())*m.actions),
	}
}

func (e *episode) rewards() series { return e.results[e.width] }

func addEach(to []series, values []float32) {
	for i, x := range values {
		to[i].add(float64(x))
	}
}

func (e *episode) add(s step) {
	if e.rewards().count == 0 {
		addEach(e.observations, s.observation)
	}
	addEach(e.observations, s.next)
	addEach(e.masks, s.mask)
	e.terminated = s.next == nil
	if e.read(s); e.weights != nil {
		e.expand(e.inputs)
	}
	for i, outcome := range e.outcomes {
		if math.IsNaN(outcome) {
			continue
		}
		if e.results[i].add(outcome); e.weights != nil {
			e.errors[i].add(outcome - floats.Dot(e.weights[i], e.terms))
		}
		for a := 0; i >= e.firstEffect() && a < e.actions; a++ {
			e.effects[(i-e.firstEffect())*e.actions+a] += (outcome - e.usual[i]) * e.standard(e.width+a, e.inputs[e.width+a])
		}
	}
}

// outcomeSize is that of the numbers whose rounding an outcome has.
func (e *episode) outcomeSize(i int) float64 {
	if i == e.width {
		return e.rewards().size()
	}
	return e.observations[i].size()
}

// The checks, in the order in which they are shown.
const (
	sameStarts       = "same starts"
	sameObservations = "same observations"
	sameMasks        = "same masks"
	sameActions      = "same actions"
	sameDynamics     = "same dynamics"
	sameRewards      = "same rewards"
	sameEpisodes     = "same episodes"
)

// statistic is a figure of one episode.
type statistic struct {
	check, subject, name string
	// column is that of the observation, from 1, if the statistic is of that column alone.
	column int
	// of also gives the size of the numbers that went into the value, which bounds its rounding.
	of func(*episode) (value, size float64)
}

var figures = []struct {
	name string
	of   func(series) float64
}{
	{"first value", func(s series) float64 { return s.first }},
	{"mean", series.mean},
	{"deviation", series.deviation},
	{"least value", func(s series) float64 { return s.least }},
	{"greatest value", func(s series) float64 { return s.most }},
	{"last value", func(s series) float64 { return s.last }},
}

// statistics names its subjects as the port does.
func (m *model) statistics(names host.Spaces) (all []statistic) {
	for i := range m.width {
		subject := "observation" + names.Observation.Path(i)
		for k, figure := range figures {
			check := sameObservations
			if k == 0 {
				check = sameStarts
			}
			all = append(all, statistic{check, subject, figure.name, i + 1, func(e *episode) (float64, float64) {
				return figure.of(e.observations[i]), e.outcomeSize(i)
			}})
		}
		all = append(all, statistic{sameDynamics, subject, "deviation of the change in a step", i + 1, func(e *episode) (float64, float64) {
			return e.results[i].deviation(), e.outcomeSize(i)
		}})
		all = append(all, m.ofOutcome(i, sameDynamics, subject)...)
	}
	for i := range m.spaces.MaskWidth() {
		for k, name := range []string{"first value", "share of steps at which it allows"} {
			all = append(all, statistic{sameMasks, fmt.Sprintf("mask[%d]", i), name, 0, func(e *episode) (float64, float64) { return figures[k].of(e.masks[i]), 0 }})
		}
	}
	all = append(all, statistic{sameRewards, "return", "sum of the rewards", 0, func(e *episode) (float64, float64) {
		r := e.rewards()
		return r.mean() * r.count, (math.Abs(r.mean()) + r.deviation()) * r.count
	}})
	for _, figure := range figures {
		all = append(all, statistic{sameRewards, "reward", figure.name, 0, func(e *episode) (float64, float64) { return figure.of(e.rewards()), e.rewards().size() }})
	}
	return append(append(all, m.ofOutcome(m.width, sameRewards, "reward")...),
		statistic{sameEpisodes, "length", "steps", 0, func(e *episode) (float64, float64) { return e.rewards().count, 0 }},
		statistic{sameEpisodes, "terminated", "share of episodes", 0, func(e *episode) (float64, float64) {
			if e.terminated {
				return 1, 0
			}
			return 0, 0
		}})
}

// ofOutcome lists how an outcome follows from the inputs. Random actions are symmetric, so nothing else would show
// one whose sign is flipped.
func (m *model) ofOutcome(i int, check, subject string) (all []statistic) {
	for k := 1; k <= 2 && m.weights != nil; k++ {
		all = append(all, statistic{check, subject, figures[k].name + " of the error in a fit to the original", 0, func(e *episode) (float64, float64) {
			return figures[k].of(e.errors[i]), e.outcomeSize(i) + m.leverage(i, e.observations)
		}})
	}
	if i < m.firstEffect() {
		return all
	}
	for a, cause := range m.causes() {
		deviation := m.deviation[m.width+a]
		if cause == "" || deviation == 0 {
			continue
		}
		// This is the slope of a regression on that input alone.
		all = append(all, statistic{sameActions, subject, "effect of " + cause, 0, func(e *episode) (float64, float64) {
			return e.effects[(i-m.firstEffect())*m.actions+a] / max(e.results[i].count, 1) / deviation, e.outcomeSize(i) / deviation
		}})
	}
	return all
}

// causes names the inputs of an action. The first of two choices has no name, as it only mirrors the second.
func (m *model) causes() (names []string) {
	for i := range m.spaces.Action.Columns() {
		action := fmt.Sprintf("action[%d]", i)
		if m.choices == nil {
			names = append(names, "a unit of "+action)
			continue
		}
		if m.spaces.Action.Type == host.Discrete {
			action = "action"
		}
		for choice := range m.choices[i] {
			if names = append(names, fmt.Sprintf("%s = %d", action, choice)); choice == 0 && m.choices[i] == 2 {
				names[len(names)-1] = ""
			}
		}
	}
	return names
}
