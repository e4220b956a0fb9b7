package nn

import (
	"math"

	"github.com/rltrain/rltrain/kernels/trace"
)

// leastExponent keeps probabilities, and what is made of them, clear of the slow denormal numbers.
const leastExponent = -64

// Exp is e to the power of x, or 0 under -64.
func Exp(x trace.Value) trace.Value {
	return trace.Select(x.Below(leastExponent), trace.Const(0), x.Max(trace.Const(leastExponent)).Exp())
}

// The code for up to fewClasses is written out, and shares what it has computed. More take loops, which look their weights
// up in a table. That has a limit, since a GPU sets a table aside for every thread that it can hold.
const fewClasses, mostTabulated = 32, 1024

// categorical is the softmax of some logits, over one column of the action. Whatever they hold, it chooses an allowed class.
//
// A class whose mask is 0 has probability 0: it is never taken, adds no entropy and gets no gradient. The mask must allow a
// class, and if it allows only one, that one is certain whatever its logit.
type categorical struct {
	b            *trace.Builder
	logits, mask trace.Array // the mask is empty if all are allowed
	column       trace.Value

	forced         trace.Value // whether only one class is allowed
	largest, total trace.Value // of the logits, and of the weights
	weights        trace.Array // the table, if there is one
}

func newCategorical(b *trace.Builder, logits, mask trace.Array, column trace.Value) *categorical {
	c := &categorical{b: b, logits: logits, mask: mask, column: column, forced: trace.Truth(false)}
	choices := b.Var(trace.Const(0))
	c.largest = c.fold(trace.Const(math.Inf(-1)), func(largest, i trace.Value) trace.Value {
		choices.Add(c.allowed(i).To(trace.Float32))
		return largest.Max(c.logit(i))
	}).Detached()
	if mask.Len() > 0 {
		c.forced = choices.Get().Equal(trace.Const(1))
		c.largest = trace.Select(c.forced, trace.Const(0), c.largest)
	}
	if n := logits.Len(); n > fewClasses && n <= mostTabulated {
		weights := b.Local(trace.Float32, n)
		b.Repeat(n, func(i trace.Value) { weights.Store(i, c.weight(i)) })
		c.weights = weights
	}
	c.total = c.sum(c.weight)
	return c
}

func (c *categorical) allowed(i trace.Value) trace.Value {
	if c.mask.Len() == 0 {
		return trace.Truth(true)
	}
	return c.mask.Load(i).To(trace.Bool)
}

func (c *categorical) logit(i trace.Value) trace.Value {
	return trace.Select(c.allowed(i), c.unmasked(i), trace.Const(math.Inf(-1)))
}

func (c *categorical) unmasked(i trace.Value) trace.Value {
	return trace.Select(c.forced, trace.Const(0), c.logits.Load(i))
}

// logWeight is the log-probability of a class plus log(total).
func (c *categorical) logWeight(i trace.Value) trace.Value { return c.logit(i).Sub(c.largest) }

// weight is the probability of a class times total.
func (c *categorical) weight(i trace.Value) trace.Value {
	if c.weights.Len() == 0 {
		return Exp(c.logWeight(i))
	}
	weight := c.weights.Load(i)
	return weight.WithSlope(c.unmasked(i), weight)
}

// Sample takes the first class whose cumulative probability exceeds a uniform number, or else the last that is allowed.
func (c *categorical) Sample(action trace.Array, key trace.Key, row trace.Value) {
	uniform, before := key.Uniform(row, c.column), c.b.Var(trace.Const(0))
	action.Store(c.column, c.lastWhere(func(i trace.Value) trace.Value {
		reached := before.Get().Greater(uniform).Not()
		before.Add(c.weight(i).Div(c.total))
		return reached.And(c.allowed(i))
	}))
}

func (c *categorical) Mode(action trace.Array) {
	first, top := trace.Integer(0), c.b.Var(c.logit(trace.Integer(0)))
	best := c.lastWhere(func(i trace.Value) trace.Value {
		higher := c.logit(i).Greater(top.Get())
		top.Set(top.Get().Max(c.logit(i)))
		return higher
	})
	// Only logits that are not finite leave a class that is not allowed in the lead.
	action.Store(c.column, trace.Select(c.allowed(first).Or(best.Above(0)), best, c.lastWhere(c.allowed)))
}

// LogProb is finite even for a class of probability 0.
func (c *categorical) LogProb(action trace.Array) trace.Value {
	taken := action.Load(c.column)
	var logWeight trace.Value
	if c.logits.Len() > fewClasses {
		logWeight = c.logWeight(taken.To(trace.Int32))
	} else { // constant indices are quicker
		logWeight = c.sum(func(i trace.Value) trace.Value {
			return trace.Select(taken.Equal(i.To(trace.Float32)), c.logWeight(i), trace.Const(0))
		})
	}
	return logWeight.Max(trace.Const(-math.MaxFloat32)).Sub(c.total.Log())
}

// Entropy is -sum(p log p), where p = weight / total.
func (c *categorical) Entropy() trace.Value {
	weighted := c.sum(func(i trace.Value) trace.Value {
		weight := c.weight(i)
		if c.weights.Len() > 0 { // which spares reading the mask again
			return weight.Mul(trace.Select(weight.Above(0), c.unmasked(i).Sub(c.largest), trace.Const(0)))
		}
		return weight.Mul(c.logWeight(i).Max(trace.Const(leastExponent)))
	})
	return c.total.Log().Sub(weighted.Div(c.total))
}

func (c *categorical) sum(term func(i trace.Value) trace.Value) trace.Value {
	return c.b.Sum(c.logits.Len(), term)
}

// fold carries a value through the classes, in order.
func (c *categorical) fold(first trace.Value, next func(sofar, i trace.Value) trace.Value) trace.Value {
	sofar := c.b.Var(first)
	c.b.Each(c.logits.Len(), func(i trace.Value) { sofar.Set(next(sofar.Get(), i)) })
	return sofar.Get()
}

// lastWhere is the last class for which a condition holds, as a float, or else 0.
func (c *categorical) lastWhere(holds func(i trace.Value) trace.Value) trace.Value {
	return c.fold(trace.Const(0), func(last, i trace.Value) trace.Value { return trace.Select(holds(i), i.To(trace.Float32), last) })
}
