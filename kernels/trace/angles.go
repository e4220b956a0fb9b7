package trace

import "math"

// piHigh has so few bits that its multiples are exact, and so has the next part of pi.
const (
	piHigh   = 201.0 / 64
	piMiddle = 4059.0 / (1 << 22)
	piLow    = math.Pi - piHigh - piMiddle
)

// reduction is an angle less an even number of periods of so many times pi, as head - tail.
type reduction struct {
	head, tail Value
	period     float64
}

// reduce leaves about 1024 periods at most. Below 2^24, the head is then exact, here and after a further step.
func reduce(angle Value, period float64) reduction {
	return reduction{angle, Const(0), period}.less(angle.Times(1 / (2048 * period * math.Pi)).Round().Times(2048))
}

func (r reduction) less(periods Value) reduction {
	part := func(k float64) Value { return periods.Times(r.period * k) }
	return reduction{r.head.Sub(part(piHigh)).Sub(part(piMiddle)), accumulate(r.tail, part(piLow)), r.period}
}

func (r reduction) angle() Value { return r.head.Sub(r.tail) }

func (r reduction) periods() Value { return r.angle().Times(1 / (r.period * math.Pi)).Round() }

// WrapAngle brings an angle into [-pi, pi], as accurately as SinCos. One that is not finite becomes NaN.
func (a Value) WrapAngle() Value {
	r := reduce(a, 2)
	r = r.less(r.periods())
	// The count may have been rounded the wrong way.
	return r.less(r.periods()).angle().Clip(Const(-math.Pi), Const(math.Pi)).WithSlope(a, Const(1))
}

// SinCos is the sine and the cosine, within 3e-7 in Float32 and 1e-15 in Float64 for angles below 2^24. Those of a larger one
// are some point on the circle, or NaN if it is not finite. Neither is ever beyond 1.
//
// In [Builder.Relaxed] they are within 4e-7 and 4e-15 for angles below 1e4, and may be anything for far larger ones.
func (a Value) SinCos() (sin, cos Value) {
	if a.typ == Untyped {
		return Const(math.Sin(a.k)), Const(math.Cos(a.k))
	}
	// The angle is halves * pi + r.
	if a.b != nil && a.b.relaxed {
		halves := a.Times(1 / math.Pi).Round()
		sin, cos = taylorSinCos(a.Sub(halves.Times(piHigh)).Sub(halves.Times(math.Pi - piHigh)))
		sin, cos = sin.Mul(signOf(halves)), cos.Mul(signOf(halves))
	} else {
		var sign Value
		large := a.Abs().Above(1.5)
		sin, cos = taylorSinCos(a.unless(large, func() Value {
			reduced := reduce(a, 1)
			halves := reduced.periods()
			sign = signOf(halves)
			return reduced.less(halves).angle().Clip(Const(-1.6), Const(1.6))
		}))
		sin = sin.unless(large, func() Value { return sin.Mul(sign).Clip(Const(-1), Const(1)) })
		cos = cos.unless(large, func() Value { return cos.Mul(sign) })
	}
	return sin.WithSlope(a, cos), cos.WithSlope(a, sin.Neg())
}

// signOf is -1 to the power of a whole number.
func signOf(n Value) Value { return n.Sub(n.Times(0.5).Round().Times(2)).Square().Times(-2).Plus(1) }

// taylorSinCos is for an angle of up to about pi/2.
func taylorSinCos(r Value) (sin, cos Value) {
	degree := 13
	if r.typ == Float64 {
		degree = 21
	}
	return polynomial(r.Square().Neg(), taylor(1, degree, 2)...).Mul(r), polynomial(r.Square().Neg(), taylor(0, degree, 2)...)
}

// Atan2 is the angle of the point (x, y), from -pi to pi, within 4 units in the last place of a Float32.
func Atan2(y, x Value) Value {
	if y.typ == Untyped && x.typ == Untyped {
		return Const(math.Atan2(y.k, x.k))
	}
	y, x = y.as(Float32), x.as(Float32)
	steep := y.Abs().Greater(x.Abs())
	small, large := Select(steep, x.Abs(), y.Abs()), Select(steep, y.Abs(), x.Abs())
	slope := Select(small.Equal(large), large.Above(0).To(Float32), small.Div(large))
	// Turning back by pi/4 leaves a slope of at most tan(pi/8), where the series is short.
	turned := slope.Above(math.Sqrt2 - 1)
	slope = Select(turned, slope.Plus(-1).Div(slope.Plus(1)), slope)
	angle := polynomial(slope.Square().Neg(), 1, 1./3, 1./5, 1./7, 1./9, 1./11, 1./13, 1./15, 1./17).Mul(slope)
	angle = Select(turned, angle.Plus(math.Pi/4), angle)
	angle = Select(steep, Const(math.Pi/2).Sub(angle), angle)
	angle = Select(x.Bits().Below(0), Const(math.Pi).Sub(angle), angle)
	return Select(y.Bits().Below(0), angle.Neg(), angle)
}
