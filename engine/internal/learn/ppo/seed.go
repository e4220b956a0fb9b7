package ppo

import (
	"cmp"
	"math"

	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/learn/guard"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/regulate"
)

// progress is the state of a seed that the host keeps, apart from its regulators'.
type progress struct {
	iterations  int64 // completed
	trainReturn float64
	fault       fault
}

// seed is the host's side of one agent: its schedules, its regulators, and how far it has come.
type seed struct {
	Agent
	progress
	standing
	card    learn.Scorecard
	slot    int
	task    *task.Task
	dials   *dials
	gauges  *gauges
	returns []float64

	regulators []regulate.Regulator
	guard      *guard.Guard        // one of them, or nil
	variables  []regulate.Variable // named KIND/NAME
	state      []*float64          // their values alone, which every iteration copies
	logged     []regulate.Variable
	values     []learn.Value // of those, in the latest metrics

	// The rest is of the current iteration.
	infos           []learn.Value // what a user's environments reported
	began           bool
	improved        bool
	signals         regulate.Signals
	knobs           regulate.Knobs
	before          progress
	variablesBefore []float64
}

func newSeed(agent Agent, t *task.Task) (*seed, error) {
	s := &seed{Agent: agent, task: t, progress: progress{trainReturn: math.NaN()}, card: learn.NewScorecard(&agent.Config.Eval)}
	var err error
	s.regulators, s.variables, err = learn.NewRegulators(agent.Config.Regulators)
	for _, regulator := range s.regulators {
		if g, ok := regulator.(*guard.Guard); ok {
			s.guard = g
		}
	}
	s.variablesBefore = make([]float64, len(s.variables))
	for _, variable := range s.variables {
		s.state = append(s.state, variable.Value)
	}
	s.logged = learn.Logged(s.variables)
	s.values = make([]learn.Value, 0, len(s.logged))
	return s, err
}

func (s *seed) failed() bool      { return s.fault.Quantity != faultNone }
func (s *seed) inIteration() bool { return s.began }
func (s *seed) learning() bool    { return s.began && !s.failed() }
func (s *seed) updating() bool    { return s.learning() && !s.knobs.Skipped() }
func (s *seed) justFailed() bool  { return s.began && s.failed() }
func (s *seed) steps() int64      { return s.iterations * int64(s.Config.RolloutSize()) }

func (s *seed) unfinished() bool {
	return !s.failed() && !s.card.Reached && s.iterations < s.Config.Iterations()
}

func (s *seed) scorecard() *learn.Scorecard { return &s.card }

// evaluationDue is whether the iteration just completed was the last, or passed a multiple of eval.every.
func (s *seed) evaluationDue() bool {
	if !s.learning() {
		return false
	}
	every, stepsBefore := s.Config.Eval.Every, s.steps()-int64(s.Config.RolloutSize())
	return !s.unfinished() || every > 0 && s.steps()/every > stepsBefore/every
}

// beforeRollout sets the dials from the config and the schedules. Regulators turn some of them later.
func (s *seed) beforeRollout() {
	c, done := &s.Config.PPO, float64(s.iterations)/float64(s.Config.Iterations())
	*s.dials = dials{
		Iteration:      int32(s.iterations),
		Gamma:          float32(c.Gamma),
		RewardGamma:    float32(cmp.Or(s.Config.Env.RewardGamma, c.Gamma)),
		One:            1,
		Lambda:         float32(c.GAELambda),
		MaxGradNorm:    float32(c.MaxGradNorm),
		KLLimit:        float32(1.5 * c.TargetKL),
		ClipRange:      float32(c.ClipRange * schedule(c.ClipRangeSchedule, done)),
		ValueClipRange: float32(c.ClipRangeVF),
		ValueWeight:    float32(c.VFCoef),
		Corruption:     corruption(s.Config, s.iterations),
	}
	if c.ValueLoss == "cleanrl" {
		s.dials.PessimisticValue = 1
	}
	unknown := math.NaN()
	s.knobs = regulate.Neutral()
	s.signals = regulate.Signals{
		Iteration: s.iterations, LearningRate: c.LearningRate * schedule(c.LRSchedule, done),
		EpisodeReturn: unknown, SuccessRate: unknown, Efficiency: unknown,
		TDMean: unknown, TDVariance: unknown, KL: unknown, GradNorm: unknown, Entropy: unknown,
	}
}

func (s *seed) beforeAdvantages() {
	episodes := &s.gauges.Episodes
	s.signals.Episodes, s.signals.EpisodeReturn = int(episodes.Finished), episodes.ReportedReturn
	s.signals.Returns = s.returns[:min(s.signals.Episodes, len(s.returns))]
	if s.task.Goal {
		s.signals.SuccessRate = episodes.Terminated / episodes.Finished
	}
	if s.task.ShortestPath {
		s.signals.Efficiency = episodes.Efficiency
	}
	s.consult(regulate.Regulator.BeforeAdvantages)
	clip := s.knobs.RewardClip()
	if s.Config.Env.NormalizeReward {
		clip = min(clip, s.Config.Env.ClipReward)
	}
	s.dials.RewardClip = float32(clip)
}

func (s *seed) beforeUpdate() {
	s.signals.TDMean, s.signals.TDVariance = s.gauges.Delta.Mean, s.gauges.Delta.Variance
	s.consult(regulate.Regulator.BeforeUpdate)
	s.dials.LearningRate = float32(s.learningRate())
	s.dials.EntropyWeight = float32(s.Config.PPO.EntCoef + s.knobs.EntropyBonus())
}

// consult lets each regulator turn the knobs, and fails the seed at the first that turns one out of its range.
func (s *seed) consult(hook func(regulate.Regulator, regulate.Signals, *regulate.Knobs)) {
	for i, regulator := range s.regulators {
		hook(regulator, s.signals, &s.knobs)
		scale, bonus := s.knobs.RateScale(), s.knobs.EntropyBonus()
		if !(scale >= 0 && scale <= math.MaxFloat32 && math.Abs(bonus) <= math.MaxFloat32 && s.knobs.RewardClip() >= 0) {
			s.fault = fault{faultKnob, int32(i)}
			return
		}
	}
}

func (s *seed) learningRate() float64 { return s.signals.LearningRate * s.knobs.RateScale() }

func (s *seed) afterUpdate() {
	s.signals.KL = s.gauges.EpochKL.mean()
	s.signals.GradNorm = s.gauges.GradNorm.mean()
	s.signals.Entropy = s.gauges.Totals.Entropy / s.gauges.Totals.Count
	for _, regulator := range s.regulators {
		regulator.AfterUpdate(s.signals)
	}
	s.trainReturn = s.gauges.Episodes.Return
	s.iterations++
}
