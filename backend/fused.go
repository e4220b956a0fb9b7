package backend

import (
	"slices"

	"github.com/rltrain/rltrain/kernels/trace"
)

// The operations here say nothing that the others cannot. Each stands for a sequence that a backend has a tuned form of, and
// its Unfused method is that sequence. A backend falls back on it where the tuned form does not fit.

// Rollout is a Repeat in which a policy plays. Body is Maps and one Forward, all of the same number of rows, and no row
// touches what another writes at any turn. So each row may run ahead of the others, to the same bytes. It writes no gate.
type Rollout Repeat

// Unfused is the loop.
func (r Rollout) Unfused() []Op { return []Op{Repeat(r)} }

// Minibatch computes gradients. Its passes do not depend on each other, and may run at once.
type Minibatch struct{ Passes []Pass }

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

func (Rollout) isOp()   {}
func (Minibatch) isOp() {}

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
