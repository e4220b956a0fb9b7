package cpu

import (
	"math"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels"
)

// loss is a backend.Loss bound to the kernels.
type loss interface {
	// differentiate writes the gradient by one panel of outputs, with zero pad lanes, and adds to dLogStd and sums.
	differentiate(w *worker, dOutput, output kernels.Panel, rows []int32, dLogStd []float32, sums *lossSums)
	// logStdGradient is where the gradient by Head.LogStd belongs, if there is one.
	logStdGradient(w *worker) []float32
	// report writes the means over the whole minibatch.
	report(w *worker, sums lossSums)
}

// lossSums are sums over samples.
type lossSums struct{ loss, entropy, kl, clipped float64 }

// gather collects a number for each row, or returns nil for an operand that is left out.
func gather(isa kernels.ISA, w *worker, lanes *kernels.Lanes, t *backend.Tensor, rows []int32) *kernels.Lanes {
	if !t.Present() {
		return nil
	}
	isa.Gather(single(lanes), w.floats(t), rows)
	return lanes
}

type policyLoss struct {
	backend.PolicyLoss
	head *head
	rows int
}

func (l *policyLoss) differentiate(w *worker, dOutput, output kernels.Panel, rows []int32, dLogStd []float32, sums *lossSums) {
	isa, lanes, n := l.head.isa, w.lanes, len(rows)
	isa.Gather(w.action[:l.head.actions], w.floats(&l.Action), rows)
	if l.head.mask.Present() {
		isa.Gather(w.allowed[:l.head.outputs], w.floats(&l.head.mask), rows)
	}
	l.head.prepare(w, output, n)
	l.head.logProb(w, output, n)

	surrogate := kernels.Surrogate{Factor: 1, ClipRange: w.float(&l.ClipRange), Scale: 1 / float32(l.rows)}
	if l.Moments.Present() && l.rows > 1 {
		moments, count := at[backend.MeanVariance](w, &l.Moments), float64(l.rows)
		surrogate.Shift = float32(moments.Mean)
		surrogate.Factor = float32(1 / (math.Sqrt(moments.Variance*count/(count-1)) + 1e-8))
	}
	panel := isa.SurrogateLoss(&lanes.dLogProb, &lanes.logProb, gather(isa, w, &lanes.old, &l.OldLogProb, rows),
		gather(isa, w, &lanes.goal, &l.Advantage, rows), gather(isa, w, &lanes.weight, &l.Weight, rows), surrogate, n)

	l.head.gradient(w, dOutput, output, dLogStd, -w.float(&l.EntropyWeight)*surrogate.Scale, n)
	*sums = lossSums{float64(panel.Loss), l.head.entropy(w, n), float64(panel.KL), float64(panel.Clipped)}
}

func (l *policyLoss) logStdGradient(w *worker) []float32 { return w.floats(&l.LogStdGradient) }

func (l *policyLoss) report(w *worker, sums lossSums) {
	n := float64(l.rows)
	*at[backend.PolicyStats](w, &l.Stats) = backend.PolicyStats{
		Loss: float32(sums.loss / n), Entropy: float32(sums.entropy / n), KL: float32(sums.kl / n), ClipFraction: float32(sums.clipped / n),
	}
}

type valueLoss struct {
	backend.ValueLoss
	isa  kernels.ISA
	rows int
}

func (l *valueLoss) differentiate(w *worker, dOutput, output kernels.Panel, rows []int32, _ []float32, sums *lossSums) {
	settings := kernels.ValueError{
		ClipRange:   w.float(&l.ClipRange),
		Scale:       w.float(&l.Coefficient) / float32(l.rows),
		Pessimistic: *at[int32](w, &l.Pessimistic) != 0,
	}
	var old *kernels.Lanes
	if settings.ClipRange != 0 {
		old = gather(l.isa, w, &w.lanes.old, &l.OldValue, rows)
	}
	target, weight := gather(l.isa, w, &w.lanes.goal, &l.Target, rows), gather(l.isa, w, &w.lanes.weight, &l.Weight, rows)
	if l.Tolerance.Present() && w.float(&l.Tolerance) != 0 {
		tolerance := w.float(&l.Tolerance)
		for i := range rows {
			z := (output[0][i] - target[i]) / tolerance
			near := 1 / (1 + float32(z*z))
			if weight != nil {
				near *= weight[i]
			}
			w.lanes.weight[i] = near
		}
		weight = &w.lanes.weight
	}
	sums.loss += float64(l.isa.ValueLoss(&dOutput[0], &output[0], old, target, weight, settings, len(rows)))
}

func (*valueLoss) logStdGradient(*worker) []float32 { return nil }

func (l *valueLoss) report(w *worker, sums lossSums) {
	*at[float32](w, &l.Loss) = float32(sums.loss / float64(l.rows))
}
