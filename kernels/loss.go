package kernels

// Surrogate holds the scalars of PPO's clipped surrogate.
type Surrogate struct {
	Shift, Factor float32 // A = (advantage - Shift) * Factor; 0 and 1 leave advantages as they are
	ClipRange     float32
	Scale         float32 // of the gradient alone: 1 / the minibatch's size
}

// SurrogateSums are sums over a panel's samples.
type SurrogateSums struct {
	Loss    float32
	KL      float32 // r - 1 - log r
	Clipped float32 // how many have |r - 1| > ClipRange
}

// SurrogateLoss evaluates the clipped surrogate, writes its derivatives and zeroes their pad lanes. A nil weight is 1.
//
//	r = exp(logProb[l] - oldLogProb[l])
//	loss = -weight[l] * min(A r, A clip(r, 1 - ClipRange, 1 + ClipRange))
//	dLogProb[l] = Scale * loss, or 0 if the clipped term is the smaller
func (isa ISA) SurrogateLoss(dLogProb, logProb, oldLogProb, advantage, weight *Lanes, s Surrogate, n int) SurrogateSums {
	require(validCount(n), "SurrogateLoss")
	if weight == nil {
		weight = &ones
	}
	var sums SurrogateSums
	if isa != Portable {
		sums.Loss, sums.KL, sums.Clipped = surrogateVector(isa.wide(), &dLogProb[0], &logProb[0], &oldLogProb[0],
			&advantage[0], &weight[0], s.Shift, s.Factor, s.ClipRange, s.Scale, n)
		return sums
	}
	for l := range n {
		logRatio := logProb[l] - oldLogProb[l]
		ratio, a := exp(logRatio), (advantage[l]-s.Shift)*s.Factor
		gain, clipped := a*ratio, a*min(max(ratio, 1-s.ClipRange), 1+s.ClipRange)
		dLogProb[l] = -weight[l] * gain * s.Scale
		if clipped < gain {
			gain, dLogProb[l] = clipped, 0
		}
		sums.Loss = mulAdd(-weight[l], gain, sums.Loss)
		sums.KL += ratio - 1 - logRatio
		if abs(ratio-1) > s.ClipRange {
			sums.Clipped++
		}
	}
	clear(dLogProb[n:Padded(n)])
	return sums
}

// ValueError holds the scalars of the value loss.
type ValueError struct {
	ClipRange   float32 // 0 for no clipping
	Scale       float32 // of the gradient alone: the loss's coefficient / the minibatch's size
	Pessimistic bool
}

// ValueLoss returns the sum of weight[l] * e, writes the derivatives and zeroes their pad lanes. A nil weight is 1, and
// oldValue may be nil if there is no clipping.
//
//	c = oldValue[l] + clip(value[l] - oldValue[l], -ClipRange, ClipRange), or value[l] with no clipping
//	e = (c - target[l])², or if Pessimistic max((value[l] - target[l])², (c - target[l])²) / 2
//	dValue[l] = Scale * weight[l] * de/dvalue[l]
func (isa ISA) ValueLoss(dValue, value, oldValue, target, weight *Lanes, s ValueError, n int) float32 {
	if s.ClipRange == 0 {
		oldValue = value
	}
	require(validCount(n) && oldValue != nil, "ValueLoss")
	if weight == nil {
		weight = &ones
	}
	factor := float32(1)
	if s.Pessimistic {
		factor = 0.5
	}
	scale := 2 * factor * s.Scale
	if isa != Portable {
		return factor * valueLossVector(isa.wide(), &dValue[0], &value[0], &oldValue[0], &target[0], &weight[0],
			s.ClipRange, scale, s.Pessimistic, n)
	}
	var sum float32
	for l := range n {
		miss := value[l] - target[l]
		slope := miss
		if change := value[l] - oldValue[l]; abs(change) > s.ClipRange {
			clipped := oldValue[l] + min(max(change, -s.ClipRange), s.ClipRange) - target[l]
			if !s.Pessimistic || abs(clipped) > abs(miss) {
				miss, slope = clipped, 0
			}
		}
		sum = mulAdd(weight[l]*miss, miss, sum)
		dValue[l] = scale * weight[l] * slope
	}
	clear(dValue[n:Padded(n)])
	return factor * sum
}

var ones = func() (lanes Lanes) {
	for l := range lanes {
		lanes[l] = 1
	}
	return lanes
}()
