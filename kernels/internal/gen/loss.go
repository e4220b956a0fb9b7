package main

import "github.com/mmcloughlin/avo/reg"

func (e *emitter) declareLosses() {
	e.routine("sumVector", "x *float32, n int", "(sum float32)", "is sum += x[l], for l < n.", func() {
		sum := e.zero()
		e.eachPaddedLane(func(lane reg.Register, live mask) { e.addTo(sum, e.keep(live, e.read("x", lane))) })
		e.returnTotal("sum", sum)
	})
	e.routine("surrogateVector",
		"dLogProb, logProb, oldLogProb, advantage, weight *float32, shift, factor, clipRange, scale float32, n int",
		"(loss, kl, clipped float32)", "is ISA.SurrogateLoss.", e.surrogate)
	e.routine("valueLossVector",
		"dValue, value, oldValue, target, weight *float32, clipRange, scale float32, pessimistic bool, n int",
		"(sum float32)", "is the loop of ISA.ValueLoss, but for its constant factors.", e.valueLoss)
}

func (e *emitter) surrogate() {
	loss, kl, clipped := e.zero(), e.zero(), e.zero()
	one, clipRange := e.constant(1), e.scalar("clipRange")
	e.eachPaddedLane(func(lane reg.Register, live mask) {
		logRatio := e.sub(e.read("logProb", lane), e.read("oldLogProb", lane))
		ratio := e.exp(logRatio)
		change := e.keep(live, e.sub(ratio, one))
		e.addTo(kl, e.sub(change, e.keep(live, logRatio)))
		e.addTo(clipped, e.keep(e.compare(e.abs(change), greater, clipRange), one))

		a := e.mul(e.sub(e.read("advantage", lane), e.scalar("shift")), e.scalar("factor"))
		gain, clippedGain := e.mul(a, ratio), e.mul(a, e.clip(ratio, e.sub(one, clipRange), e.add(one, clipRange)))
		term := e.keep(live, e.mul(e.negate(e.read("weight", lane)), e.atMost(gain, clippedGain)))
		e.addTo(loss, term)
		e.write("dLogProb", lane, e.keep(e.compare(clippedGain, notLess, gain), e.mul(term, e.scalar("scale"))))
	})
	e.returnTotal("loss", loss)
	e.returnTotal("kl", kl)
	e.returnTotal("clipped", clipped)
}

func (e *emitter) valueLoss() {
	sum, clipRange := e.zero(), e.scalar("clipRange")
	e.eachPaddedLane(func(lane reg.Register, live mask) {
		value, oldValue, target := e.read("value", lane), e.read("oldValue", lane), e.read("target", lane)
		miss, change := e.sub(value, target), e.sub(value, oldValue)
		clippedMiss := e.sub(e.add(oldValue, e.clip(change, e.negate(clipRange), clipRange)), target)
		// The clipped error counts where this exceeds the range.
		reach := e.abs(change)
		e.branch("pessimistic", func() {
			e.keepInto(reach, e.compare(e.abs(clippedMiss), greater, e.abs(miss)), reach)
		}, func() {})
		free := e.compare(reach, notGreater, clipRange)
		miss = e.pick(free, miss, clippedMiss)
		weighted := e.mul(e.read("weight", lane), miss)
		e.addTo(sum, e.keep(live, e.mul(weighted, miss)))
		e.write("dValue", lane, e.keep(live, e.keep(free, e.mul(weighted, e.scalar("scale")))))
	})
	e.returnTotal("sum", sum)
}
