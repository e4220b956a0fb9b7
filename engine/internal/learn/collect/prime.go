package collect

import (
	"context"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/nn"
)

// A user's own environment may observe at any offset and scale, so its statistics start from no prior: a mean of 0 and a
// variance of 1 would outweigh the data. Nor can its first rollout go unnormalised, since observations that are all
// clipped teach nothing. That one is scaled by itself: while it is played by what it has seen so far, and in the update
// by all of it.

func (s Shape) newNormalizer(plan *backend.Plan, width int, center bool) nn.Normalizer {
	n := nn.NewNormalizer(plan, width, center)
	if s.Task.Hosted != nil {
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
