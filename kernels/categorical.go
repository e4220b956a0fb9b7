package kernels

import "math"

// Mask gives the classes that are not allowed a logit that Softmax turns into probability 0. A class that is allowed
// alone gets a finite one, and so is certain whatever it held.
//
//	logits[c][l] = -Inf where allowed[c][l] is 0, or else 0 if no other class is allowed
func (isa ISA) Mask(logits, allowed Panel, n int) {
	require(validCount(n) && len(logits) > 0 && len(allowed) == len(logits), "Mask")
	if isa != Portable {
		maskVector(isa.wide(), logits.data(), allowed.data(), len(logits), n)
		return
	}
	for l := range n {
		count, last := 0, 0
		for c := range logits {
			if allowed[c][l] == 0 {
				logits[c][l] = float32(math.Inf(-1))
			} else {
				count, last = count+1, c
			}
		}
		if count == 1 {
			logits[last][l] = 0
		}
	}
}

// Confine replaces each action that is not allowed by the last class that is, or by 0 if none is. Choose and Likeliest
// give such actions only through rounding, or from logits that are not finite.
func (isa ISA) Confine(action *Lanes, allowed Panel, n int) {
	require(validCount(n) && len(allowed) > 0, "Confine")
	for l, a := range action[:n] {
		if allowed[int(a)][l] != 0 {
			continue
		}
		class := len(allowed) - 1
		for class > 0 && allowed[class][l] == 0 {
			class--
		}
		action[l] = float32(class)
	}
}

// Softmax turns one segment's logits into log-probabilities, probabilities and its entropy. A class whose logit is
// more than 64 under the largest, or is -Inf, has probability 0 and a finite log-probability.
//
//	z[c] = logits[c][l] - max over c; s = sum of exp(z[c])
//	logP[c][l] = z[c] - log(s); p[c][l] = exp(z[c]) / s; entropy[l] = -sum of p[c][l] * logP[c][l]
func (isa ISA) Softmax(logP, p Panel, entropy *Lanes, logits Panel, n int) {
	classes := len(logits)
	require(validCount(n) && classes > 0 && len(logP) == classes && len(p) == classes, "Softmax")
	if isa != Portable {
		softmaxVector(isa.wide(), logP.data(), p.data(), &entropy[0], logits.data(), classes, n)
		return
	}
	for l := range n {
		largest := logits[0][l]
		for c := range logits {
			largest = max(largest, logits[c][l])
		}
		var sum, h float32
		for c := range logits {
			logP[c][l] = max(logits[c][l]-largest, -math.MaxFloat32)
			p[c][l] = exp(logP[c][l])
			sum += p[c][l]
		}
		logSum := log(sum)
		for c := range logits {
			logP[c][l] -= logSum
			p[c][l] /= sum
			h = mulAdd(-p[c][l], logP[c][l], h)
		}
		entropy[l] = h
	}
}

// Choose draws classes. Whatever p holds, the action is a valid index.
//
//	action[l] = the first c at which p[0][l] + ... + p[c][l] > uniform[l], or else the last
func (isa ISA) Choose(action *Lanes, p Panel, uniform *Lanes, n int) {
	require(validCount(n) && len(p) > 0, "Choose")
	if isa != Portable {
		chooseVector(isa.wide(), &action[0], p.data(), &uniform[0], len(p), n)
		return
	}
	for l := range n {
		class := 0
		for sum := p[0][l]; class < len(p)-1 && !(sum > uniform[l]); sum += p[class][l] {
			class++
		}
		action[l] = float32(class)
	}
}

// Likeliest writes the first class with the largest logit. Whatever the logits hold, the action is a valid index.
func (isa ISA) Likeliest(action *Lanes, logits Panel, n int) {
	require(validCount(n) && len(logits) > 0, "Likeliest")
	for l := range n {
		best := 0
		for c := range logits {
			if logits[c][l] > logits[best][l] {
				best = c
			}
		}
		action[l] = float32(best)
	}
}

// AddCategoricalLogProb adds the log-probability of each action. One that is not a valid index adds nothing.
//
//	logProb[l] += logP[action[l]][l]
func (isa ISA) AddCategoricalLogProb(logProb *Lanes, logP Panel, action *Lanes, n int) {
	require(validCount(n) && len(logP) > 0, "AddCategoricalLogProb")
	if isa != Portable {
		addCategoricalLogProbVector(isa.wide(), &logProb[0], logP.data(), &action[0], len(logP), n)
		return
	}
	for c := range logP {
		for l, a := range action[:n] {
			if a == float32(c) {
				logProb[l] += logP[c][l]
			}
		}
	}
}

// CategoricalGrad writes a loss's gradient by the logits, and zeroes the pad lanes. It takes Softmax's results, and the
// loss's derivatives by each sample's log-probability and by any one sample's entropy.
//
//	dLogits[c][l] = dLogProb[l] * ((action[l] == c) - p[c][l]) - dEntropy * p[c][l] * (logP[c][l] + entropy[l])
func (isa ISA) CategoricalGrad(dLogits, logP, p Panel, entropy, action, dLogProb *Lanes, dEntropy float32, n int) {
	classes := len(dLogits)
	require(validCount(n) && classes > 0 && len(logP) == classes && len(p) == classes, "CategoricalGrad")
	if isa != Portable {
		categoricalGradVector(isa.wide(), dLogits.data(), logP.data(), p.data(), &entropy[0], &action[0], &dLogProb[0],
			dEntropy, classes, n)
		return
	}
	for c := range dLogits {
		for l := range n {
			surprise := -p[c][l]
			if action[l] == float32(c) {
				surprise++
			}
			spread := p[c][l] * (logP[c][l] + entropy[l])
			dLogits[c][l] = mulAdd(-dEntropy, spread, float32(dLogProb[l]*surprise))
		}
		clear(dLogits[c][n:Padded(n)])
	}
}
