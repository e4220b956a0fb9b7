package nn

import "github.com/rltrain/rltrain/kernels/trace"

// halfLog2Pi is log(2 pi) / 2.
const halfLog2Pi = 0.9189385332046727

// gaussian is a normal distribution with a diagonal covariance, over the action's columns from the first on.
type gaussian struct {
	b            *trace.Builder
	mean, logStd trace.Array
	first        int
}

func (g gaussian) column(i trace.Value) trace.Value { return i.Add(trace.Integer(g.first)) }

func (g gaussian) Sample(action trace.Array, key trace.Key, row trace.Value) {
	g.b.Each(g.mean.Len(), func(i trace.Value) {
		action.Store(g.column(i), g.mean.Load(i).Add(Exp(g.logStd.Load(i)).Mul(key.Normal(row, g.column(i)))))
	})
}

func (g gaussian) Mode(action trace.Array) { action.Slice(g.first, g.mean.Len()).Copy(g.mean) }

func (g gaussian) LogProb(action trace.Array) trace.Value {
	return g.b.Sum(g.mean.Len(), func(i trace.Value) trace.Value {
		logStd := g.logStd.Load(i)
		z := action.Load(g.column(i)).Sub(g.mean.Load(i)).Mul(Exp(logStd.Neg()))
		return z.Times(0.5).Mul(z).Add(logStd.Plus(halfLog2Pi))
	}).Neg()
}

func (g gaussian) Entropy() trace.Value {
	return g.b.Sum(g.mean.Len(), func(i trace.Value) trace.Value { return g.logStd.Load(i).Plus(0.5 + halfLog2Pi) })
}
