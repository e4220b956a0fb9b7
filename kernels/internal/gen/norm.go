package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func (e *emitter) declareNorm() {
	e.routine("normalizeVector", "y, normalized, scale, gain, bias *float32, features, n int, share, epsilon, floor float32", "",
		"is the loop of ISA.Normalize, for an n that fills whole vectors. share is 1 / features, and its activation is\nmax(y, floor).",
		func() { e.eachStrip(e.normalize) })
	e.routine("normalizeGradVector", "y, normalized, scale, gain *float32, features, n int, share float32", "",
		"is what ISA.NormalizeGrad does to dy, which is y here, with n and share as in normalizeVector.",
		func() { e.withoutDenormals(func() { e.eachStrip(e.normalizeGrad) }) })
	e.routine("normSumsVector", "dGain, dBias, y, normalized *float32, features, n int", "",
		"is what ISA.NormalizeGrad adds to dGain and dBias. It rounds n up to a vector.",
		func() { e.withoutDenormals(e.normSums) })
}

// strip is a few vectors' lanes of the parameters y, normalized and scale.
type strip struct {
	*emitter
	vectors              int
	y, normalized, scale reg.GPVirtual
}

// eachStrip takes four vectors at a time where it can, since a lone sum over the features would wait for each addition.
func (e *emitter) eachStrip(body func(s strip)) {
	s, left := strip{e, 0, e.integer("y"), e.integer("normalized"), e.integer("scale")}, e.integer("n")
	for _, s.vectors = range []int{4, 1} {
		e.consume(left, s.vectors*e.lanes(), s.vectors*e.lanes(), func() {
			body(s)
			for _, pointer := range []reg.GPVirtual{s.y, s.normalized, s.scale} {
				e.ADDQ(imm(s.vectors*e.vectorBytes()), pointer)
			}
		})
	}
}

func (s strip) each(value func(v int) vector) (values []vector) {
	for v := range s.vectors {
		values = append(values, value(v))
	}
	return values
}

func (s strip) zeros() []vector { return s.each(func(int) vector { return s.zero() }) }

func (s strip) scaleAt(v int) operand.Mem { return at(s.scale).Offset(v * s.vectorBytes()) }

// eachFeature runs body on each vector of each feature. It broadcasts the feature's own number of each named parameter.
func (s strip) eachFeature(body func(v int, y, normalized operand.Mem, own []vector), parameters ...string) {
	var pointers []reg.GPVirtual
	for _, name := range parameters {
		pointers = append(pointers, s.integer(name))
	}
	y, normalized := s.copyOf(s.y), s.copyOf(s.normalized)
	s.repeat(s.integer("features"), func() {
		var own []vector
		for _, pointer := range pointers {
			own = append(own, s.broadcast(at(pointer)))
			s.ADDQ(imm(floatBytes), pointer)
		}
		for v := range s.vectors {
			body(v, at(y).Offset(v*s.vectorBytes()), at(normalized).Offset(v*s.vectorBytes()), own)
		}
		s.ADDQ(imm(featureBytes), y)
		s.ADDQ(imm(featureBytes), normalized)
	})
}

func (s strip) means(sums []vector) []vector {
	share := s.scalar("share")
	return s.each(func(v int) vector { return s.mul(sums[v], share) })
}

// normalize must round as NormalizeRows does, so it fuses nothing and keeps denormal numbers.
func (e *emitter) normalize(s strip) {
	sums := s.zeros()
	s.eachFeature(func(v int, y, _ operand.Mem, _ []vector) { e.addTo(sums[v], e.load(y, nil)) })
	means, squares := s.means(sums), s.zeros()
	s.eachFeature(func(v int, y, _ operand.Mem, _ []vector) {
		centred := e.sub(e.load(y, nil), means[v])
		e.addTo(squares[v], e.mul(centred, centred))
	})
	variances := s.means(squares)
	scales := s.each(func(v int) vector {
		scale := e.div(e.constant(1), e.unary(e.VSQRTPS, e.add(variances[v], e.scalar("epsilon"))))
		e.store(s.scaleAt(v), scale, nil)
		return scale
	})
	floor := e.scalar("floor")
	s.eachFeature(func(v int, y, normalized operand.Mem, own []vector) {
		value := e.mul(e.sub(e.load(y, nil), means[v]), scales[v])
		e.store(normalized, value, nil)
		e.store(y, e.atLeast(e.add(e.mul(value, own[0]), own[1]), floor), nil)
	}, "gain", "bias")
}

func (e *emitter) normalizeGrad(s strip) {
	sums, along := s.zeros(), s.zeros()
	s.eachFeature(func(v int, y, normalized operand.Mem, gain []vector) {
		gradient := e.mul(e.load(y, nil), gain[0])
		e.addTo(sums[v], gradient)
		e.addProduct(along[v], gradient, normalized)
	}, "gain")
	sums, along = s.means(sums), s.means(along)
	s.eachFeature(func(v int, y, normalized operand.Mem, gain []vector) {
		gradient := e.sub(e.mul(e.load(y, nil), gain[0]), sums[v])
		e.store(y, e.binary(e.VMULPS, e.subProduct(gradient, along[v], e.load(normalized, nil)), s.scaleAt(v)), nil)
	}, "gain")
}

func (e *emitter) normSums() {
	dGain, dBias, y, normalized := e.integer("dGain"), e.integer("dBias"), e.integer("y"), e.integer("normalized")
	e.repeat(e.integer("features"), func() {
		byGain, byBias := e.zero(), e.zero()
		e.eachLane(func(lane reg.Register) {
			gradient := e.load(element(y, lane), nil)
			e.addProduct(byGain, gradient, element(normalized, lane))
			e.addTo(byBias, gradient)
		})
		// Both sums share their last steps, and end in the two lowest lanes.
		totals := e.foldTo4(e.pairUp(e.foldTo8(byGain), e.foldTo8(byBias)))
		e.VHADDPS(totals, totals, totals)
		e.addLowest(dGain, totals)
		e.VMOVSHDUP(totals, totals)
		e.addLowest(dBias, totals)
		e.ADDQ(imm(floatBytes), dGain)
		e.ADDQ(imm(floatBytes), dBias)
		e.ADDQ(imm(featureBytes), y)
		e.ADDQ(imm(featureBytes), normalized)
	})
}
