package cohort

import (
	"math"

	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/learn/collect"
	"github.com/rltrain/rltrain/engine/internal/learn/guard"
	"github.com/rltrain/rltrain/regulate"
)

// inTraining is an alias so that the agent's number, and not the embedded struct, is a Seed's field Seed.
type inTraining = collect.Seed

// Seed is the host's side of one agent: how far it has come, its regulators, and its evaluations.
type Seed struct {
	inTraining
	standing
	trainReturn float64
	card        learn.Scorecard
	shape       *collect.Shape
	dials       *collect.Dials
	gauges      *collect.Gauges
	returns     []float64

	Regulators []regulate.Regulator
	guard      *guard.Guard        // one of them, or nil
	variables  []regulate.Variable // named KIND/NAME
	state      []*float64          // their values alone, which every iteration copies
	logged     []regulate.Variable
	values     []learn.Value // of those, in the latest metrics

	// Lacks is the knobs that the algorithm says it has no use for.
	Lacks struct{ Entropy, Exploration bool }
	Held  Held // if its rollout is in rounds

	// The rest is of the current iteration. The algorithm fills in the signals that only it knows.
	Signals         regulate.Signals
	Knobs           regulate.Knobs
	improved        bool
	before          progress
	variablesBefore []float64
}

func (c *Cohort) newSeed(slot int) (*Seed, error) {
	agent, r := c.Agents[slot], c.Collector
	s := &Seed{
		inTraining:  collect.Seed{Agent: agent, Slot: slot, Planned: c.shape.Iterations(agent.Config)},
		trainReturn: math.NaN(), card: learn.NewScorecard(&agent.Config.Eval),
		shape: c.shape, dials: r.Dials.Of(slot), gauges: r.Gauges.Of(slot), returns: r.Returns.Seeds[slot][:],
	}
	var err error
	s.Regulators, s.variables, err = learn.NewRegulators(agent.Config.Regulators)
	for _, regulator := range s.Regulators {
		if g, ok := regulator.(*guard.Guard); ok {
			s.guard = g
		}
	}
	if c.shape.RoundSteps > 0 {
		s.Knobs = regulate.Neutral()
		s.Hold()
		s.variables = append(s.variables, s.Held.variables()...)
	}
	s.variablesBefore = make([]float64, len(s.variables))
	for _, variable := range s.variables {
		s.state = append(s.state, variable.Value)
	}
	s.logged = learn.Logged(s.variables)
	s.values = make([]learn.Value, 0, len(s.logged))
	return s, err
}

// Updating is whether it is learning, and no regulator has skipped its update.
func (s *Seed) Updating() bool { return s.Learning() && !s.Knobs.Skipped() }

// Schedules names those that Schedule knows.
var Schedules = []string{"constant", "linear", "cosine"}

// Schedule is the factor on a setting in the current iteration, under the named schedule.
func (s *Seed) Schedule(name string) float64 {
	done := float64(s.Iterations) / float64(s.Planned)
	switch name {
	case "linear":
		return 1 - done
	case "cosine":
		return (1 + math.Cos(math.Pi*done)) / 2
	default:
		return 1
	}
}

// Steps is how many it has taken in the iterations that stand.
func (s *Seed) Steps() int64 { return s.Iterations * int64(s.shape.Samples()) }

func (s *Seed) inIteration() bool { return s.Began }
func (s *Seed) justFailed() bool  { return s.Began && s.Failed() }
func (s *Seed) unfinished() bool  { return !s.Failed() && !s.card.Reached && s.Iterations < s.Planned }

func (s *Seed) scorecard() *learn.Scorecard { return &s.card }

// evaluationDue is whether the iteration just completed was the last, or passed a multiple of eval.every.
func (s *Seed) evaluationDue() bool {
	if !s.Learning() {
		return false
	}
	every, stepsBefore := s.Config.Eval.Every, s.Steps()-int64(s.shape.Samples())
	return !s.unfinished() || every > 0 && s.Steps()/every > stepsBefore/every
}
