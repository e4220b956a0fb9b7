package cpu

import (
	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels"
	"github.com/rltrain/rltrain/kernels/random"
)

// head is a backend.Head bound to the kernels. Its methods work on one panel of n outputs, and keep what they find in
// the worker's scratch. Sampling and the loss share them, so an unchanged policy has a ratio of exactly 1.
type head struct {
	isa                     kernels.ISA
	logStd, mask            backend.Tensor
	categoricals, gaussians []segment
	outputs, actions        int
}

// segment is a distribution's size, and where it starts among the outputs, the action columns and the deviations.
type segment struct{ size, output, action, logStd int }

func (s segment) of(outputs kernels.Panel) kernels.Panel { return outputs[s.output:][:s.size] }
func (s segment) actions(w *worker) kernels.Panel        { return w.action[s.action:][:s.size] }
func (s segment) deviations(all []float32) []float32     { return all[s.logStd:][:s.size] }

func (c *compiler) head(h backend.Head) *head {
	bound := &head{isa: c.isa, logStd: h.LogStd, mask: h.Mask, outputs: h.Outputs(), actions: h.Actions()}
	var next segment
	for _, s := range h.Segments {
		next.size = s.Size
		if s.Distribution == backend.Gaussian {
			bound.gaussians = append(bound.gaussians, next)
			next.action += s.Size
			next.logStd += s.Size
		} else {
			bound.categoricals = append(bound.categoricals, next)
			next.action++
		}
		next.output += s.Size
	}
	c.needs.head(bound)
	return bound
}

// prepare comes before the other methods. It applies a mask, which must be in w.allowed, to the outputs themselves.
func (h *head) prepare(w *worker, output kernels.Panel, n int) {
	for i, s := range h.categoricals {
		if h.mask.Present() {
			h.isa.Mask(s.of(output), s.of(w.allowed), n)
		}
		h.isa.Softmax(s.of(w.logP), s.of(w.p), &w.entropy[i], s.of(output), n)
	}
}

// draw writes w.action, using the key's positions from first on.
func (h *head) draw(w *worker, output kernels.Panel, key random.Key, first uint32, n int) {
	for _, s := range h.categoricals {
		h.isa.Uniform(&w.lanes.uniform, key, first, uint32(s.action), n)
		h.isa.Choose(&w.action[s.action], s.of(w.p), &w.lanes.uniform, n)
	}
	for _, s := range h.gaussians {
		h.isa.Normal(s.actions(w), key, first, uint32(s.action), n)
		h.isa.GaussianSample(s.actions(w), s.of(output), s.actions(w), s.deviations(w.floats(&h.logStd)), n)
	}
}

// likeliest writes w.action.
func (h *head) likeliest(w *worker, output kernels.Panel, n int) {
	for _, s := range h.categoricals {
		h.isa.Likeliest(&w.action[s.action], s.of(output), n)
	}
	for _, s := range h.gaussians {
		copy(s.actions(w), s.of(output))
	}
}

// confine keeps w.action to the classes in w.allowed.
func (h *head) confine(w *worker, n int) {
	for _, s := range h.categoricals {
		h.isa.Confine(&w.action[s.action], s.of(w.allowed), n)
	}
}

// logProb writes w.lanes.logProb, of w.action.
func (h *head) logProb(w *worker, output kernels.Panel, n int) {
	clear(w.lanes.logProb[:kernels.Padded(n)])
	for _, s := range h.categoricals {
		h.isa.AddCategoricalLogProb(&w.lanes.logProb, s.of(w.logP), &w.action[s.action], n)
	}
	for _, s := range h.gaussians {
		h.isa.AddGaussianLogProb(&w.lanes.logProb, s.actions(w), s.of(output), s.deviations(w.floats(&h.logStd)), n)
	}
}

// entropy is summed over the samples.
func (h *head) entropy(w *worker, n int) float64 {
	sum := float64(float64(n) * float64(h.isa.GaussianEntropy(w.floats(&h.logStd))))
	for i := range h.categoricals {
		sum += float64(h.isa.Sum(&w.entropy[i], n))
	}
	return sum
}

// gradient takes w.lanes.dLogProb, and the derivative by each sample's entropy, back to the outputs and to dLogStd.
func (h *head) gradient(w *worker, dOutput, output kernels.Panel, dLogStd []float32, dEntropy float32, n int) {
	dLogProb := &w.lanes.dLogProb
	for i, s := range h.categoricals {
		h.isa.CategoricalGrad(s.of(dOutput), s.of(w.logP), s.of(w.p), &w.entropy[i], &w.action[s.action], dLogProb, dEntropy, n)
	}
	for _, s := range h.gaussians {
		h.isa.GaussianGrad(s.of(dOutput), s.deviations(dLogStd), s.actions(w), s.of(output),
			s.deviations(w.floats(&h.logStd)), dLogProb, dEntropy, n)
	}
}

// sampleCost is roughly what drawing costs for each output, in multiply-adds.
const sampleCost = 100

func (c *compiler) sample(op backend.Sample) step {
	h, rows := c.head(op.Head), op.LogProb.Len
	return byRows(rows, sampleCost*h.outputs, func(w *worker, from, to int) {
		key, position := w.stream(&op.Stream), w.counters[op.Step]*rows
		output, actions := w.layers[:h.outputs], w.floats(&op.Action)
		for first := from; first < to; first += kernels.PanelRows {
			n := min(to-first, kernels.PanelRows)
			h.isa.Load(output, w.floats(&op.Output)[first*h.outputs:], n)
			if h.mask.Present() {
				h.isa.Load(w.allowed[:h.outputs], w.floats(&h.mask)[first*h.outputs:], n)
			}
			h.prepare(w, output, n)
			if op.Greedy {
				h.likeliest(w, output, n)
			} else {
				h.draw(w, output, key, uint32(position+first), n)
			}
			if h.mask.Present() {
				h.confine(w, n)
			}
			h.logProb(w, output, n)
			copy(w.floats(&op.LogProb)[first:], w.lanes.logProb[:n])
			h.isa.Store(actions[first*h.actions:], w.action[:h.actions], n)
		}

		controls, low, high := w.floats(&op.Control), w.floats(&op.Low), w.floats(&op.High)
		for row := from * h.actions; row < to*h.actions; row += h.actions {
			for column := range low {
				controls[row+column] = clip(actions[row+column], low[column], high[column])
			}
		}
	})
}

// clip leaves a NaN as it is. The built-in min and max take several times as long.
func clip(x, low, high float32) float32 {
	if x < low {
		return low
	}
	if x > high {
		return high
	}
	return x
}
