package ppo

import (
	"context"
	"errors"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/learn/guard"
	"github.com/rltrain/rltrain/kernels/random"
)

// guardRewards has each seed's guard fit the estimator to the rollout, and decide whether its rewards are replaced.
func (l *Learner) guardRewards(ctx context.Context) error {
	e := l.estimator
	if e == nil {
		return nil
	}
	l.each(func(s *seed) {
		e.dials.Seeds[s.slot] = newEstimatorDials(s.guard.Units(), guard.Fit{Units: s.guard.Units()}, 0)
	})
	if err := l.estimate(ctx, e.predict, (*seed).learning); err != nil {
		return err
	}
	for fits := 0; ; fits++ {
		fitting := func(s *seed) bool { return s.learning() && s.guard.Wants(fits) }
		if !slices.ContainsFunc(l.seeds, fitting) {
			break
		}
		l.each(func(s *seed) {
			if fitting(s) {
				old := s.guard.Units()
				fit := s.guard.Plan(e.sample(s), e.epochs*e.minibatches, e.order.Len)
				e.dials.Seeds[s.slot] = newEstimatorDials(old, fit, int32(s.iterations*guard.FirstRounds)+int32(fits))
			}
		})
		if err := l.estimate(ctx, e.fit, fitting); err != nil {
			return err
		}
	}
	l.each(func(s *seed) {
		if s.guard.Judge(e.sample(s), e.order.Len); s.guard.Alarmed() {
			s.dials.Alarm = 1
		}
	})
	return nil
}

// diagnosis is the guard's. That rests on whole iterations, so it knows nothing of one in which the seed failed.
func (s *seed) diagnosis() string {
	switch s.fault.Quantity {
	case faultNone:
		return s.guard.Diagnosis()
	case faultReward:
		return s.guard.DiagnosisBefore("A reward was not finite, which guard does not repair, and the seed failed.")
	default:
		return s.guard.DiagnosisBefore("The seed failed, and guard cannot say whether its last rewards were the cause.")
	}
}

// estimate is Learner.stage for the estimator's programs, dials and probe.
func (l *Learner) estimate(ctx context.Context, program backend.Program, chosen func(*seed) bool) error {
	if err := l.estimator.dials.Upload(l.machine); err != nil {
		return err
	}
	if err := l.run(ctx, program, chosen); err != nil {
		return err
	}
	return l.estimator.probe.Download(l.machine)
}

func (e *estimator) sample(s *seed) guard.Sample {
	p, n := &e.probe.Seeds[s.slot], min(e.order.Len, probeRows)
	return guard.Sample{Reported: p.Reported[:n], Estimate: p.Estimate[:n], Continues: p.Continues[:n]}
}

func (p *part) initEstimator() error {
	e := p.learner.estimator
	if e == nil {
		return nil
	}
	return errors.Join(
		writeEach(p.machine, e.features.Stats, p.agents, func(Agent) []float64 { return e.features.Initial() }),
		writeEach(p.machine, e.network.Parameters, p.agents, func(a Agent) []float32 { return e.network.Initial(random.SeedKey(a.Seed)) }))
}
