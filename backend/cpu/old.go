package cpu

import (
	"fmt"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels"
)

func (c *compiler) old(op backend.Op) step {
	switch op := op.(type) {
	case backend.OldBackward:
		return c.oldBackward(op)
	case backend.Accumulate:
		return bind(op, accumulate)
	case backend.StopAbove:
		return bind(op, stopAbove)
	case backend.CheckFinite:
		return bind(op, checkFinite)
	case backend.Sample:
		return c.sample(op)
	case backend.GradientNorm:
		return c.reduce(backend.Reduce{Kind: backend.Norm, Values: op.Gradient.Reshape(1), Out: op.Norm})
	case backend.Reset:
		return reset(op)
	case backend.Step:
		return c.stepEnvs(op)
	case backend.Corrupt:
		return bind(op, corrupt)
	case backend.Discount:
		return bind(op, discount)
	case backend.Advantages:
		return bind(op, advantages)
	case backend.Transitions:
		return bind(op, transitions)
	case backend.Gather:
		return bind(op, gatherValues)
	case backend.Replace:
		return bind(op, replace)
	case backend.Moments:
		return bind(op, moments)
	case backend.Track:
		return bind(op, track)
	case backend.Scaling:
		return bind(op, scaling)
	case backend.Normalize:
		return bind(op, normalize)
	case backend.VarianceWeights:
		return bind(op, varianceWeights)
	default:
		c.err = fmt.Errorf("cpu: unknown operation %T", op)
		return nil
	}
}

func bind[Op any](op Op, run func(*worker, *Op)) step {
	return func(w *worker) { run(w, &op) }
}

func (w *worker) active() *int32 { return at[int32](w, &w.plan.Active) }

func (c *compiler) oldBackward(op backend.OldBackward) step {
	var l loss
	switch given := op.Loss.(type) {
	case backend.PolicyLoss:
		l = &policyLoss{PolicyLoss: given, head: c.head(given.Head), rows: op.Rows.Len}
	case backend.ValueLoss:
		l = &valueLoss{ValueLoss: given, isa: c.isa, rows: op.Rows.Len}
	}
	n := c.network(op.Network)
	c.needs.terms = max(c.needs.terms, n.outputs)
	return c.passes(&pass{
		network: n, rows: op.Rows.Len, gradient: op.Gradient, terms: 4 + n.outputs,
		begin: func(w *worker, first, count int, terms []float64) (layers, dOutput kernels.Panel) {
			rows := w.ints(&op.Rows)[first:][:count]
			n.isa.Gather(w.layers[:n.inputs], w.floats(&op.Input), rows)
			var sums lossSums
			dLogStd := flat(w.terms)[:n.outputs]
			clear(dLogStd)
			l.differentiate(w, w.dOutput[:n.outputs], n.panel(w, w.layers, kernels.Padded(count)), rows, dLogStd, &sums)
			for i, x := range [...]float64{sums.loss, sums.entropy, sums.kl, sums.clipped} {
				terms[i] += x
			}
			for i, x := range dLogStd {
				terms[4+i] += float64(x)
			}
			return w.layers, w.dOutput[:n.outputs]
		},
		report: func(w *worker, terms []float64) {
			l.report(w, lossSums{terms[0], terms[1], terms[2], terms[3]})
			for i := range l.logStdGradient(w) {
				l.logStdGradient(w)[i] = float32(terms[4+i])
			}
		},
	})
}
