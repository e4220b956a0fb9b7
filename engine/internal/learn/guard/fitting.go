package guard

import (
	"context"
	"errors"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels/random"
)

// Configure gives every seed the bounds of an action, in the policy's units.
func (e *Estimator) Configure(machine backend.Machine, low, high []float32) error {
	return errors.Join(
		machine.Write(e.low, 0, backend.Bytes(slices.Repeat(low, e.plan.Seeds))),
		machine.Write(e.high, 0, backend.Bytes(slices.Repeat(high, e.plan.Seeds))))
}

// Init starts the estimators of the machine's first seeds.
func (e *Estimator) Init(machine backend.Machine, seeds []int64) error {
	var parameters []float32
	for _, seed := range seeds {
		parameters = append(parameters, e.network.Initial(random.SeedKey(seed))...)
	}
	return errors.Join(
		machine.Write(e.features.Stats, 0, backend.Bytes(slices.Repeat(e.features.Initial(), len(seeds)))),
		machine.Write(e.network.Parameters, 0, backend.Bytes(parameters)))
}

// HostBytes is what the host keeps for each seed.
func (e *Estimator) HostBytes() int { return e.probe.Tensor.Bytes() }

// Seed is one seed's guard, which is nil if the seed has no rollout to judge, and the number of its iteration.
type Seed struct {
	*Guard
	Iteration int64
}

// Judge has each seed's guard fit the estimator to the rollout, and raise or clear its alarm.
func (e *Estimator) Judge(ctx context.Context, machine backend.Machine, seeds []Seed) error {
	clear(e.mask)
	for i, s := range seeds {
		if s.Guard != nil {
			e.mask[i], e.dials.Seeds[i] = 1, newEstimatorDials(s.Units(), Fit{Units: s.Units()}, 0)
		}
	}
	program := e.predict
	for fits := 0; slices.Contains(e.mask, 1); fits++ {
		if err := e.run(ctx, machine, program); err != nil {
			return err
		}
		program = e.fit
		for i, s := range seeds {
			if e.mask[i] = 0; s.Guard != nil && s.Wants(fits) {
				old := s.Units()
				fit := s.Plan(e.sample(i), e.epochs*e.minibatches, e.order.Len)
				e.mask[i], e.dials.Seeds[i] = 1, newEstimatorDials(old, fit, int32(s.Iteration*FirstRounds)+int32(fits))
			}
		}
	}
	for i, s := range seeds {
		if s.Guard != nil {
			s.Judge(e.sample(i), e.order.Len)
		}
	}
	return nil
}

// run runs a program for the seeds in the mask with their current dials, and reads their probes.
func (e *Estimator) run(ctx context.Context, machine backend.Machine, program backend.Program) error {
	if err := errors.Join(e.dials.Upload(machine), machine.Write(e.plan.Active, 0, backend.Bytes(e.mask))); err != nil {
		return err
	}
	if err := machine.Run(ctx, program); err != nil {
		return err
	}
	return e.probe.Download(machine)
}

func (e *Estimator) sample(seed int) Sample {
	p, n := &e.probe.Seeds[seed], min(e.order.Len, probeRows)
	return Sample{Reported: p.Reported[:n], Estimate: p.Estimate[:n], Continues: p.Continues[:n]}
}
