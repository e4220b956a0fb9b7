package main

import (
	"math"

	"github.com/mmcloughlin/avo/reg"
)

func (e *emitter) declareGaussian() {
	e.routine("gaussianSampleVector", "action, mean, noise, logStd *float32, features, n int", "",
		"is ISA.GaussianSample.", func() { e.eachColumn(e.gaussianSample, "noise") })
	e.routine("addGaussianLogProbVector", "logProb, action, mean, logStd *float32, features, n int", "",
		"is ISA.AddGaussianLogProb.", func() { e.eachColumn(e.addGaussianLogProb) })
	e.routine("gaussianGradVector",
		"dMean, dLogStd, action, mean, logStd, dLogProb *float32, dEntropy float32, features, n int", "",
		"is ISA.GaussianGrad.", func() { e.eachColumn(e.gaussianGrad, "dMean") })
}

// eachColumn runs body with each column's logStd, moving action, mean and the other named panels on to that column.
func (e *emitter) eachColumn(body func(logStd vector), panels ...string) {
	logStd := e.integer("logStd")
	e.repeat(e.integer("features"), func() {
		body(e.broadcast(at(logStd)))
		e.ADDQ(imm(floatBytes), logStd)
		for _, name := range append(panels, "action", "mean") {
			e.ADDQ(imm(featureBytes), e.argument(name))
		}
	})
}

func (e *emitter) gaussianSample(logStd vector) {
	std := e.exp(logStd)
	e.eachLane(func(lane reg.Register) {
		e.write("action", lane, e.addProduct(e.read("mean", lane), std, e.read("noise", lane)))
	})
}

func (e *emitter) standardScore(lane reg.Register, precision vector) vector {
	return e.mul(e.sub(e.read("action", lane), e.read("mean", lane)), precision)
}

func (e *emitter) addGaussianLogProb(logStd vector) {
	precision := e.exp(e.negate(logStd))
	logNormalizer := e.add(logStd, e.constant(float32(math.Log(2*math.Pi)/2)))
	e.eachLane(func(lane reg.Register) {
		z := e.standardScore(lane, precision)
		cost := e.addProduct(e.clone(logNormalizer), e.mul(z, e.constant(0.5)), z)
		e.write("logProb", lane, e.sub(e.read("logProb", lane), cost))
	})
}

func (e *emitter) gaussianGrad(logStd vector) {
	precision, sum := e.exp(e.negate(logStd)), e.zero()
	e.eachPaddedLane(func(lane reg.Register, live mask) {
		z, dLogProb := e.standardScore(lane, precision), e.read("dLogProb", lane)
		e.write("dMean", lane, e.keep(live, e.mul(e.mul(dLogProb, z), precision)))
		e.addTo(sum, e.keep(live, e.addProduct(e.scalar("dEntropy"), dLogProb, e.addProduct(e.constant(-1), z, z))))
	})
	total, dLogStd := e.total(sum), e.integer("dLogStd")
	e.VADDSS(at(dLogStd), total, total)
	e.VMOVSS(total, at(dLogStd))
	e.ADDQ(imm(floatBytes), e.argument("dLogStd"))
}
