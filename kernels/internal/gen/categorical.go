package main

import (
	"math"

	"github.com/mmcloughlin/avo/reg"
)

func (e *emitter) declareCategorical() {
	e.routine("maskVector", "logits, allowed *float32, features, n int", "",
		"is ISA.Mask.", func() { e.eachLane(e.maskLogits) })
	e.routine("softmaxVector", "logP, p, entropy, logits *float32, features, n int", "",
		"is ISA.Softmax.", func() { e.eachLane(e.softmax) })
	e.routine("chooseVector", "action, p, uniform *float32, features, n int", "",
		"is ISA.Choose.", func() { e.eachLane(e.choose) })
	e.routine("addCategoricalLogProbVector", "logProb, logP, action *float32, features, n int", "",
		"is ISA.AddCategoricalLogProb.", func() { e.eachLane(e.addCategoricalLogProb) })
	e.routine("categoricalGradVector",
		"dLogits, logP, p, entropy, action, dLogProb *float32, dEntropy float32, features, n int", "",
		"is ISA.CategoricalGrad.", func() { e.eachPaddedLane(e.categoricalGrad) })
}

func (e *emitter) maskLogits(lane reg.Register) {
	zero, one, never, count := e.zero(), e.constant(1), e.constant(float32(math.Inf(-1))), e.zero()
	barred := func(i reg.Register) mask { return e.compare(e.read("allowed", i), equal, zero) }
	e.eachFeature(lane, func(i reg.Register) { e.addTo(count, e.pick(barred(i), zero, one)) })
	several := e.compare(count, greater, one)
	e.eachFeature(lane, func(i reg.Register) {
		e.write("logits", i, e.pick(barred(i), never, e.keep(several, e.read("logits", i))))
	})
}

func (e *emitter) softmax(lane reg.Register) {
	largest := e.read("logits", lane)
	e.eachFeature(lane, func(i reg.Register) { e.VMAXPS(e.operand("logits", i), largest, largest) })
	sum := e.zero()
	e.eachFeature(lane, func(i reg.Register) {
		z := e.atLeast(e.sub(e.read("logits", i), largest), e.constant(-math.MaxFloat32))
		e.write("logP", i, z)
		weight := e.exp(z)
		e.write("p", i, weight)
		e.addTo(sum, weight)
	})
	logSum, entropy := e.log(sum), e.zero()
	e.eachFeature(lane, func(i reg.Register) {
		logP, p := e.sub(e.read("logP", i), logSum), e.div(e.read("p", i), sum)
		e.write("logP", i, logP)
		e.write("p", i, p)
		e.subProduct(entropy, p, logP)
	})
	e.write("entropy", lane, entropy)
}

// choose moves each lane on to the next class until its cumulative probability has passed the draw.
func (e *emitter) choose(lane reg.Register) {
	uniform, one := e.read("uniform", lane), e.constant(1)
	cumulative, action, class, undecided := e.zero(), e.zero(), e.zero(), e.clone(one)
	e.eachFeature(lane, func(i reg.Register) {
		e.VMAXPS(e.mul(undecided, class), action, action)
		e.addTo(cumulative, e.read("p", i))
		e.keepInto(undecided, e.compare(cumulative, notGreater, uniform), undecided)
		e.addTo(class, one)
	})
	e.write("action", lane, action)
}

// eachClass is eachFeature that also tells which lanes took the class as their action.
func (e *emitter) eachClass(lane reg.Register, body func(i reg.Register, taken mask)) {
	action, class := e.read("action", lane), e.zero()
	e.eachFeature(lane, func(i reg.Register) {
		body(i, e.compare(action, equal, class))
		e.addTo(class, e.constant(1))
	})
}

func (e *emitter) addCategoricalLogProb(lane reg.Register) {
	sum := e.read("logProb", lane)
	e.eachClass(lane, func(i reg.Register, taken mask) { e.addTo(sum, e.keep(taken, e.read("logP", i))) })
	e.write("logProb", lane, sum)
}

func (e *emitter) categoricalGrad(lane reg.Register, live mask) {
	entropy, dLogProb, dEntropy := e.read("entropy", lane), e.read("dLogProb", lane), e.scalar("dEntropy")
	e.eachClass(lane, func(i reg.Register, taken mask) {
		p := e.read("p", i)
		gradient := e.mul(dLogProb, e.sub(e.keep(taken, e.constant(1)), p))
		e.subProduct(gradient, dEntropy, e.mul(p, e.add(e.read("logP", i), entropy)))
		e.write("dLogits", i, e.keep(live, gradient))
	})
}
