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

// SquashedSample is column i of a draw from a SquashedGaussian, given standard normal noise, and that column's share of the
// draw's log-probability (Haarnoja et al., 2018, appendix C). The bounds on the deviation and the 1e-6, which keeps the
// logarithm finite where tanh is 1, are Stable-Baselines3's.
func SquashedSample(output trace.Array, i, noise trace.Value) (action, logProb trace.Value) {
	mean, logStd := output.Load(i), output.Load(i.Add(trace.Integer(output.Len()/2))).Clip(trace.Const(-20), trace.Const(2))
	action = mean.Add(logStd.Exp().Mul(noise)).Tanh()
	density := noise.Square().Times(-0.5).Sub(logStd).Plus(-halfLog2Pi)
	return action, density.Sub(trace.Const(1).Sub(action.Square()).Plus(1e-6).Log())
}
