package cpu

import (
	"unsafe"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels"
	"github.com/rltrain/rltrain/kernels/trace"
)

// fusedPass is a backend.Pass. One panel of samples goes through the network, the loss and back before the next, so that
// the activations stay in cache. The loss works on the panels as they lie.
type fusedPass struct {
	backend.Pass
	*network
	loss        *mapping
	means, sums int // how many terms the loss has of each kind
}

func (c *compiler) minibatch(op backend.Minibatch) step {
	c.paths.FusedUpdate = true
	passes := make([]*pass, len(op.Passes))
	for i, given := range op.Passes {
		loss := given.Loss
		for argument := range backend.LossArguments {
			loss.Function = loss.Function.WithLayout(argument, trace.Layout{Row: 1, Element: kernels.PanelRows})
		}
		f := &fusedPass{
			Pass: given, network: c.network(given.Network), loss: c.mapping(loss),
			means: loss.Function.Arguments[backend.LossMeanTerms].Len, sums: loss.Function.Arguments[backend.LossSumTerms].Len,
		}
		passes[i] = &pass{network: f.network, rows: f.Rows.Len, gradient: f.Gradient, begin: f.begin, report: f.report, terms: f.means + f.sums}
		c.needs.terms = max(c.needs.terms, passes[i].terms)
	}
	return c.passes(passes...)
}

func (f *fusedPass) begin(w *worker, first, n int, totals []float64) (layers, dOutput kernels.Panel) {
	f.isa.Gather(w.layers[:f.inputs], w.floats(&f.Input), w.ints(&f.Rows)[first:][:n])
	output, dOutput, terms := f.panel(w, w.layers, kernels.Padded(n), true), w.dOutput[:f.outputs], w.terms[:f.means+f.sums]

	span := &w.spans[0]
	f.loss.bind(w, span, w.slab, first, first+n)
	for argument, panel := range &[...]kernels.Panel{
		backend.LossOutput: output, backend.LossOutputGradient: dOutput, backend.LossMeanTerms: terms, backend.LossSumTerms: terms[f.means:],
	} {
		span.Arguments[argument] = unsafe.Pointer(unsafe.SliceData(panel))
	}
	f.loss.kernel.Run(w.kernel, w.spans[:1])

	for i := range dOutput {
		clear(dOutput[i][n:kernels.Padded(n)])
	}
	for i := range terms {
		totals[i] += float64(f.isa.Sum(&terms[i], n))
	}
	return w.layers, dOutput
}

func (f *fusedPass) report(w *worker, totals []float64) {
	for i := range f.Means.Len {
		w.store(&f.Means, i, totals[i]/float64(f.Rows.Len))
	}
	for i := range f.Sums.Len {
		w.store(&f.Sums, i, totals[f.means+i])
	}
}
