package collect

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels/trace"
	"github.com/rltrain/rltrain/nn"
)

// A user's own environment may observe at any offset and scale, so its statistics start from no prior: a mean of 0 and a
// variance of 1 would outweigh the data. Nor can its first rollout go unnormalised, since observations that are all
// clipped teach nothing. That one is scaled by itself: while it is played by what it has seen so far, and in the update
// by all of it. A script's cannot stop for that, as it stays on the device, so it is rehearsed instead.

func (s Shape) newNormalizer(plan *backend.Plan, width int, center bool) nn.Normalizer {
	n := nn.NewNormalizer(plan, width, center)
	if s.Task.Hosted != nil || s.Task.Script != nil {
		n.Prior = 0
	}
	return n
}

// findUnprimed lists the seeds whose observation statistics have taken nothing in.
func (r *hostedRollout) findUnprimed() (unprimed []*Seed, err error) {
	for _, s := range r.learning {
		if !r.rollout.Shape.normalizeObs || s.Iterations > 0 {
			continue
		}
		var count [1]float64
		if err := r.machine.Read(r.rollout.Policy.Observations.Count, s.Slot, backend.Bytes(count[:])); err != nil {
			return nil, err
		}
		if count[0] == 0 {
			unprimed = append(unprimed, s)
		}
	}
	return unprimed, nil
}

// prime gives those seeds the statistics of the first so many steps of the rollout. Their count stays 0, so the whole rollout
// replaces them when it is tracked.
func (r *hostedRollout) prime(ctx context.Context, steps int) error {
	if r.unprimed = slices.DeleteFunc(r.unprimed, (*Seed).Failed); len(r.unprimed) == 0 {
		return nil
	}
	for _, s := range r.unprimed {
		stats := uncounted(share(r.hostedEnvs, r.observation.values, s.Slot)[:steps*r.envs*r.width], r.width)
		if err := r.machine.Write(r.rollout.Policy.Observations.Stats, s.Slot, backend.Bytes(stats)); err != nil {
			return err
		}
	}
	return r.machine.Run(ctx, r.freeze)
}

// uncounted is the statistics of rows, laid out as a normaliser has them, with a count of 0.
func uncounted(rows []float32, width int) []float64 {
	stats, n := make([]float64, 1+2*width), float64(len(rows)/width)
	means, variances := stats[1:1+width], stats[1+width:]
	for i, x := range rows {
		means[i%width] += float64(x)
	}
	for c := range means {
		means[c] /= n
	}
	for i, x := range rows {
		d := float64(x) - means[i%width]
		variances[i%width] += d * d / n
	}
	return stats
}

// rehearsal plays a script's first rollout once beforehand, with a policy that sees only zeros, and takes it back. The
// statistics of that then scale the real one. It has the same random numbers, and an untrained policy heeds little else.
type rehearsal struct {
	rollout *Rollout
	program backend.Program
	mask    []int32
}

func newRehearsal(r *Rollout) *rehearsal {
	plan, stats, state := r.Plan, r.Policy.Observations, r.envState()
	backup, seen := nn.Alike(plan, "", state), plan.Matrix(backend.Float64, stats.Means.Len, 2)
	return &rehearsal{rollout: r, mask: make([]int32, plan.Seeds), program: plan.Program(slices.Concat(
		[]backend.Op{
			plan.Map("unless primed", 1, func(seed *backend.Row) { // as a policy from another run is
				seed.If(seed.Number(stats.Count).Above(0), func() { seed.Own(plan.Active).Set(0, trace.Integer(0)) })
			}),
			plan.Map("blindfold", stats.Means.Len, func(column *backend.Row) {
				stats.SetColumn(column, nn.Moments{Mean: trace.Const(0), Variance: trace.Const(math.Inf(1))})
			}),
		},
		nn.Copies(state, backup), r.openingOps(), []backend.Op{r.playing}, nn.Copies(backup, state),
		[]backend.Op{
			backend.Reduce{Kind: backend.MeanAndVariance, Values: r.ActedOn(r.Observation), Out: seen},
			plan.Map("prime", stats.Means.Len, func(column *backend.Row) {
				// What is not finite is for the real rollout to meet, and to name.
				mean, variance := column.Own(seen).At(0), column.Own(seen).At(1)
				sound := mean.IsFinite().And(variance.IsFinite())
				stats.SetColumn(column, nn.Moments{Mean: trace.Select(sound, mean, trace.Const(0)), Variance: trace.Select(sound, variance, trace.Const(1))})
			}),
		})...)}
}

// run rehearses for the seeds that are about to take their first rollout.
func (h *rehearsal) run(ctx context.Context, machine backend.Machine, seeds []*Seed) error {
	for i, s := range seeds {
		if h.mask[i] = 0; s.Learning() && s.Iterations == 0 {
			h.mask[i] = 1
		}
	}
	if !slices.Contains(h.mask, 1) {
		return nil
	}
	if err := errors.Join(h.rollout.Dials.Upload(machine), machine.Write(h.rollout.Plan.Active, 0, backend.Bytes(h.mask))); err != nil {
		return err
	}
	return machine.Run(ctx, h.program)
}
