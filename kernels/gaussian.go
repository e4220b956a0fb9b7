package kernels

// halfLog2Pi is log(2 pi) / 2.
const halfLog2Pi = 0.9189385332046727

// GaussianSample turns standard normal noise into actions. The action may be the noise.
//
//	action[c][l] = mean[c][l] + exp(logStd[c]) * noise[c][l]
func (isa ISA) GaussianSample(action, mean, noise Panel, logStd []float32, n int) {
	size := len(logStd)
	require(validCount(n) && size > 0 && len(action) == size && len(mean) == size && len(noise) == size,
		"GaussianSample")
	if isa != Portable {
		gaussianSampleVector(isa.wide(), action.data(), mean.data(), noise.data(), &logStd[0], size, n)
		return
	}
	for c, s := range logStd {
		std := exp(s)
		for l := range n {
			action[c][l] = mulAdd(std, noise[c][l], mean[c][l])
		}
	}
}

// AddGaussianLogProb adds the log-density of each action.
//
//	z = (action[c][l] - mean[c][l]) * exp(-logStd[c])
//	for c in order: logProb[l] -= z²/2 + logStd[c] + log(2 pi)/2
func (isa ISA) AddGaussianLogProb(logProb *Lanes, action, mean Panel, logStd []float32, n int) {
	size := len(logStd)
	require(validCount(n) && size > 0 && len(action) == size && len(mean) == size, "AddGaussianLogProb")
	if isa != Portable {
		addGaussianLogProbVector(isa.wide(), &logProb[0], action.data(), mean.data(), &logStd[0], size, n)
		return
	}
	for c, s := range logStd {
		precision := exp(-s)
		for l := range n {
			z := (action[c][l] - mean[c][l]) * precision
			logProb[l] -= mulAdd(0.5*z, z, s+halfLog2Pi)
		}
	}
}

// GaussianEntropy is the entropy of any one sample.
//
//	sum over c of logStd[c] + (1 + log(2 pi))/2
func (isa ISA) GaussianEntropy(logStd []float32) float32 {
	var sum float32
	for _, s := range logStd {
		sum += s + (0.5 + halfLog2Pi)
	}
	return sum
}

// GaussianGrad writes a loss's gradient by the means, zeroing the pad lanes, and adds to its gradient by logStd. It
// takes the loss's derivatives by each sample's log-probability and by any one sample's entropy.
//
//	dMean[c][l] = dLogProb[l] * z * exp(-logStd[c]), with z as in AddGaussianLogProb
//	dLogStd[c] += sum over l < n of dLogProb[l] * (z² - 1) + dEntropy
func (isa ISA) GaussianGrad(
	dMean Panel, dLogStd []float32, action, mean Panel, logStd []float32, dLogProb *Lanes, dEntropy float32, n int,
) {
	size := len(logStd)
	require(validCount(n) && size > 0 && len(dMean) == size && len(dLogStd) == size && len(action) == size &&
		len(mean) == size, "GaussianGrad")
	if isa != Portable {
		gaussianGradVector(isa.wide(), dMean.data(), &dLogStd[0], action.data(), mean.data(), &logStd[0], &dLogProb[0],
			dEntropy, size, n)
		return
	}
	for c, s := range logStd {
		precision := exp(-s)
		var sum float32
		for l, d := range dLogProb[:n] {
			z := (action[c][l] - mean[c][l]) * precision
			dMean[c][l] = d * z * precision
			sum += mulAdd(d, mulAdd(z, z, -1), dEntropy)
		}
		dLogStd[c] += sum
		clear(dMean[c][n:Padded(n)])
	}
}
