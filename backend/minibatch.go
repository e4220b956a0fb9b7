package backend

import (
	"fmt"
	"slices"

	"github.com/rltrain/rltrain/kernels/trace"
)

// Minibatch computes gradients. Its passes do not depend on each other, and may run at once. It says nothing that
// the general operations cannot: a backend falls back on [Pass.Unfused] where its tuned form does not fit.
type Minibatch struct{ Passes []Pass }

// All passes' operands are one operation's, so none may write what another uses.
func (op Minibatch) declare(d *declaration) {
	d.require(len(op.Passes) > 0, "Passes is empty")
	for i, pass := range op.Passes {
		d.owner = fmt.Sprintf("Passes[%d].", i)
		pass.declare(d)
	}
}

// Pass is a network's forward pass, a loss, and the backward pass. Fused, the activations between them stay in a backend's
// fastest memory. [Plan.Pass] makes one.
type Pass struct {
	Network  Network
	Input    Tensor // [samples][inputs]
	Rows     Tensor // Int32 [n]: the minibatch, as indices of samples
	Gradient Tensor // as Backward's
	// Loss has a row for each of Rows. Its first LossArguments operands are left out: a backend provides them, in any layout.
	// It writes every element of those that it writes, and no other operand.
	Loss Map
	// Means and Sums are optional outputs: those of the loss's two kinds of terms, as Reduce finds them. A backend may add up
	// a tile's terms in float32.
	Means, Sums Tensor
}

// The first arguments of Pass.Loss.
const (
	LossOutput         = iota // the network's
	LossOutputGradient        // by that
	LossMeanTerms
	LossSumTerms
	LossArguments
)

func (p Pass) declare(d *declaration) {
	d.require(p.Rows.Present(), "Rows is left out")
	rows := p.Network.declare(d, p.Input, p.Rows)
	if rows == 0 {
		return
	}
	p.Network.declareGradient(d, p.Gradient)
	d.writes("Means", p.Means, Float32, p.Means.Len)
	d.writes("Sums", p.Sums, Float32, p.Sums.Len)

	d.owner += "Loss."
	d.require(p.Loss.Rows == rows, "Rows is %d, for a minibatch of %d", p.Loss.Rows, rows)
	if !p.Loss.declareFrom(d, LossArguments) || !d.require(len(p.Loss.Operands) >= LossArguments, "Function has too few arguments") {
		return
	}
	provided := [LossArguments]int{p.Network.Outputs(), p.Network.Outputs(), p.Means.Len, p.Sums.Len}
	for i, a := range p.Loss.Function.Arguments {
		result := i > LossOutput && i < LossArguments && a.Len > 0
		d.require(result || !a.Written, "Operands[%d] is written, which only the gradient and the terms may be", i)
		d.require(!result || a.Written, "Operands[%d] is never written", i)
		if i < LossArguments {
			d.require(a.Type == trace.Float32 && a.Len == provided[i], "Operands[%d] is %d of %v, and the pass has %d of float32", i, a.Len, a.Type, provided[i])
		}
	}
}

// Objective is a loss to be traced, of which a Pass minimises the mean over its minibatch.
type Objective struct {
	Name string
	// Loss describes one sample's loss from the network's output for it, and any figures to report.
	Loss func(r *Row, output trace.Array, sample trace.Value) (loss trace.Value, figures []trace.Value)
	// Figures gets their means.
	Figures Tensor
	// Learnt is optional: parameters outside the network, which the loss reads through Shared. LearntGradient gets their gradient.
	Learnt, LearntGradient Tensor
}

// Pass traces an objective, and its derivatives.
func (p *Plan) Pass(network Network, input, rows, gradient Tensor, o Objective) Pass {
	loss := p.Map(o.Name, rows.Len, func(r *Row) {
		var provided [LossArguments]trace.Array
		for i, n := range [...]int{network.Outputs(), network.Outputs(), o.Figures.Len, o.Learnt.Len} {
			provided[i], r.op.Operands = r.Argument(trace.Float32, n, trace.Layout{Row: n, Element: 1}), append(r.op.Operands, Tensor{})
		}
		loss, figures := o.Loss(r, provided[LossOutput], r.Own(rows).At(0))
		provided[LossMeanTerms].SetValues(figures...)
		gradients := []trace.Gradient{{By: provided[LossOutput], Into: provided[LossOutputGradient]}}
		if o.Learnt.Present() {
			gradients = append(gradients, trace.Gradient{By: r.Shared(o.Learnt), Into: provided[LossSumTerms]})
		}
		r.Differentiate(loss.Times(1/float64(rows.Len)), gradients...)
	})
	return Pass{Network: network, Input: input, Rows: rows, Gradient: gradient, Loss: loss, Means: o.Figures, Sums: o.LearntGradient}
}

// Unfused is the pass as general operations, which work in Float32 tensors from scratch.
func (p Pass) Unfused(scratch func(n int) Tensor) []Op {
	loss := p.Loss
	loss.Operands = slices.Clone(loss.Operands)
	for i, argument := range loss.Function.Arguments[:LossArguments] {
		loss.Operands[i] = scratch(loss.Rows * argument.Len).Reshape(max(argument.Len, 1))
	}
	forward := Forward{
		Network: p.Network, Input: p.Input, Rows: p.Rows, Output: loss.Operands[LossOutput], Kept: scratch(p.Network.Kept(loss.Rows)),
	}
	ops := []Op{forward, loss, Backward{Of: forward, OutputGradient: loss.Operands[LossOutputGradient], Gradient: p.Gradient}}
	if p.Means.Present() {
		ops = append(ops, Reduce{Kind: Mean, Values: loss.Operands[LossMeanTerms], Out: p.Means})
	}
	if p.Sums.Present() {
		ops = append(ops, Reduce{Kind: Sum, Values: loss.Operands[LossSumTerms], Out: p.Sums})
	}
	return ops
}
