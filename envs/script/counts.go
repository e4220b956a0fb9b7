package script

import (
	"math"

	"github.com/rltrain/rltrain/kernels/trace"
)

// Poisson and binomial numbers are exact at any mean. Under a mean of 10 they come from walking up the distribution, and from
// there on from Hörmann's transformed rejection (1993), whose constants these are.
const (
	walkedMean  = 10
	longestWalk = 64
	mostTries   = 32 // of which at least two in three succeed
)

// counting works out one of two numbers, each only where it is needed.
func (t *tracer) counting(mean trace.Value, small, large func(position trace.Value) trace.Value) trace.Value {
	position, count, walks := t.nextPosition(), t.b.Var(zero), mean.Below(walkedMean)
	t.b.If(walks.And(t.live()), func() { count.Set(small(position)) })
	t.b.If(walks.Not().And(t.live()), func() { count.Set(large(position)) })
	return count.Get()
}

// walk inverts a distribution, from the chance of 0 and the ratio of each chance to the one before.
func (t *tracer) walk(position, first trace.Value, ratio func(k trace.Value) trace.Value) trace.Value {
	const negligible = 1e-9 // rounding can leave the chances' sum short of 1
	left := t.b.Var(unit(t.env.Key.At(position, trace.Integer(0))[0].ShiftRight(one)))
	chance, count := t.b.Var(first), t.b.Var(zero)
	t.b.Repeat(longestWalk, func(trace.Value) {
		t.b.Break(left.Get().LessEqual(chance.Get()))
		k := count.Get().Plus(1)
		next := chance.Get().Mul(ratio(k))
		t.b.Break(next.Below(negligible))
		left.Set(left.Get().Sub(chance.Get()))
		chance.Set(next)
		count.Set(k)
	})
	return count.Get()
}

// hat lies over a distribution. A try is floor((2a/edge + b)u + center), for u within 1/2 of 0 and edge = 1/2 - |u|.
type hat struct {
	a, b, center, height trace.Value
	sure                 trace.Value // a try that is away from the edges and under this height needs no test
	most                 trace.Value
	logChance            func(k trace.Value) trace.Value
}

func (t *tracer) reject(position trace.Value, h hat) trace.Value {
	whole, count := h.center.Floor(), t.b.Var(h.center.Floor())
	t.b.Repeat(mostTries, func(try trace.Value) {
		words := t.env.Key.At(position, try)
		u, v := unit(words[0].ShiftRight(one)).Plus(-0.5), unit(words[1].ShiftRight(one))
		edge := trace.Const(0.5).Sub(u.Abs())
		k := h.a.Times(2).Div(edge).Add(h.b).Mul(u).Add(h.center.Sub(whole)).Floor().Add(whole)
		under := v.Mul(h.height).Div(h.a.Div(edge.Square()).Add(h.b)).Log().LessEqual(h.logChance(k))
		accepted := edge.Above(0.07).And(v.LessEqual(h.sure)).Or(under).And(zero.LessEqual(k)).And(k.LessEqual(h.most))
		count.Set(trace.Select(accepted, k, count.Get()))
		t.b.Break(accepted)
	})
	return count.Get()
}

// logPoisson is log(mean^k e^-mean / k!), in a form whose large terms never cancel (Loader, 2000).
func logPoisson(k, mean trace.Value) trace.Value {
	gap := k.Sub(mean)
	deviance := k.Mul(gap.Div(mean).Log1p()).Sub(gap)
	stirling := trace.Const(1. / 12).Sub(trace.Const(1. / 360).Sub(trace.Const(1. / 1260).Div(k.Square())).Div(k.Square())).Div(k)
	return trace.Select(k.Above(0), deviance.Add(k.Times(2*math.Pi).Log().Times(0.5)).Add(stirling).Neg(), mean.Neg())
}

func (t *tracer) poisson(rate trace.Value) trace.Value {
	return t.counting(rate, func(position trace.Value) trace.Value {
		return t.walk(position, rate.Neg().Exp(), rate.Div)
	}, func(position trace.Value) trace.Value {
		b := rate.Sqrt().Times(2.53).Plus(0.931)
		return t.reject(position, hat{
			a: b.Times(0.02483).Plus(-0.059), b: b, center: rate.Plus(0.43), most: trace.Const(math.MaxFloat32),
			height: trace.Const(1.1328).Div(b.Plus(-3.4)).Plus(1.1239), sure: trace.Const(-3.6224).Div(b.Plus(-2)).Plus(0.9277),
			logChance: func(k trace.Value) trace.Value { return logPoisson(k, rate) },
		})
	})
}

func (t *tracer) binomial(trials, success trace.Value) trace.Value {
	likely := success.Above(0.5) // failures are then counted
	p := trace.Select(likely, one.Sub(success), success)
	q, mean := one.Sub(p), trials.Mul(p)
	count := t.counting(mean, func(position trace.Value) trace.Value {
		odds := p.Div(q)
		return t.walk(position, p.Neg().Log1p().Mul(trials).Exp(), func(k trace.Value) trace.Value { return trials.Sub(k).Plus(1).Mul(odds).Div(k) })
	}, func(position trace.Value) trace.Value {
		// Up to a factor, a binomial chance is the product of the Poisson chances of its successes and of its failures.
		logChance := func(k trace.Value) trace.Value {
			return logPoisson(k, mean).Add(logPoisson(trials.Sub(k), trials.Sub(mean)))
		}
		spread, atMode := mean.Mul(q).Sqrt(), logChance(mean.Add(p).Floor())
		b := spread.Times(2.53).Plus(1.15)
		return t.reject(position, hat{
			a: b.Times(0.0248).Add(p.Times(0.01)).Plus(-0.0873), b: b, center: mean.Plus(0.5), most: trials,
			height: trace.Const(5.1).Div(b).Plus(2.83).Mul(spread), sure: trace.Const(-4.2).Div(b).Plus(0.92),
			logChance: func(k trace.Value) trace.Value { return logChance(k).Sub(atMode) },
		})
	})
	return trace.Select(likely, trials.Sub(count), count)
}
