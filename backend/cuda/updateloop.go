package cuda

import (
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cuda/internal/abi"
)

const (
	// updateShuffle is the longest order that one block shuffles by itself.
	updateShuffle = 1 << 20
	// updateShare is the most rows, or numbers, of an operation that one warp takes.
	updateShare = 16 * abi.Warp
)

// updateLoop is a loop that holds only small operations, the minibatches of one or two networks, and the steps of one optimizer
// on those. It may lie within a loop that holds the same kinds of operation before and after it.
type updateLoop struct {
	outer, inner  backend.Repeat // a loop that is alone has an outer one of one turn, with no counter
	before, after []backend.Op
	ops           []backend.Op // all of them
	adam          backend.Adam
	passes        []backend.Pass
	networks      []backend.Network
}

// updateLoopOf recognises such a loop, if its minibatches have at most so many rows.
func updateLoopOf(op backend.Repeat, rows int) (*updateLoop, bool) {
	l := &updateLoop{outer: backend.Repeat{Times: 1}, inner: op}
	for i, step := range op.Body {
		if inner, ok := step.(backend.Repeat); ok {
			l.outer, l.before, l.inner, l.after = op, op.Body[:i], inner, op.Body[i+1:]
		}
	}
	l.ops = slices.Concat(l.before, l.inner.Body, l.after)
	for _, op := range l.ops {
		switch op := op.(type) {
		case backend.Adam:
			l.adam = op
		case backend.Minibatch:
			l.passes = append(l.passes, op.Passes...)
		}
	}
	for _, p := range l.passes {
		if l.networkOf(p) < 0 {
			l.networks = append(l.networks, p.Network)
		}
	}
	ok := l.outer.Within == 0 && l.inner.Within == 0 && l.outer.Times*l.inner.Times > 0 &&
		len(l.networks) > 0 && len(l.networks) <= 2 && l.adam.Parameters.Len <= abi.NoParameter
	return l, ok && l.rowsAreSteady() && !slices.ContainsFunc(l.ops, func(op backend.Op) bool { return !l.isSmall(op, rows) || l.followsOuter(op) })
}

func sameNetwork(a backend.Network) func(backend.Network) bool {
	return func(b backend.Network) bool { return slices.Equal(a.Layers, b.Layers) }
}

func (l *updateLoop) networkOf(p backend.Pass) int {
	return slices.IndexFunc(l.networks, sameNetwork(p.Network))
}

func (l *updateLoop) isSmall(op backend.Op, rows int) bool {
	switch op := op.(type) {
	case backend.Copy:
		return min(op.From.Bytes(), op.To.Bytes()) <= updateShare*wordBytes
	case backend.Clear:
		return op.Tensor.Bytes() <= updateShare*wordBytes
	case backend.Shuffle:
		return op.Order.Len <= updateShuffle
	case backend.Map:
		return op.Rows <= updateShare && op.Function.Cost() <= linkCost
	case backend.Reduce:
		args := reduceArgs(op, 1)
		return l.isNorm(op) || roundUp(args.Rows, abi.Warp)*args.Width <= updateShare
	case backend.Minibatch:
		return !slices.ContainsFunc(op.Passes, func(p backend.Pass) bool {
			return p.Rows.Len > rows || p.Network.Precision != backend.Single || p.Network.Parameters != l.adam.Parameters || p.Gradient != l.adam.Gradient
		})
	case backend.Adam:
		return op == l.adam
	}
	return false
}

// isNorm is whether a Reduce measures the gradient for the optimizer.
func (l *updateLoop) isNorm(op backend.Reduce) bool {
	return op == backend.Reduce{Kind: backend.Norm, Values: l.adam.Gradient, Out: l.adam.Norm}
}

// followsOuter is whether an operation goes by the outer loop's counter, which the kernel gives only to a Shuffle's Epoch.
func (l *updateLoop) followsOuter(op backend.Op) bool {
	var counters []backend.Counter
	switch op := op.(type) {
	case backend.Map:
		counters = slices.Clone(op.Counters)
	case backend.Minibatch:
		for _, p := range op.Passes {
			counters = append(append(counters, p.Loss.Counters...), p.Sums.Counter)
		}
	}
	read, written := operandsOf(op)
	for _, t := range append(read, written...) {
		counters = append(counters, t.Counter)
	}
	return l.outer.Counter != 0 && slices.Contains(counters, l.outer.Counter)
}

// keepsOffOptimizer is whether nothing else in the loop uses what the kernel keeps to itself, or changes the settings that it
// reads ahead. A loss may use loose parameters, and their gradient.
func (l *updateLoop) keepsOffOptimizer(memory *updateMemory) bool {
	a := l.adam
	kept := []backend.Tensor{a.Parameters, a.Gradient, a.Mean, a.Square, a.Steps}
	all := append(slices.Clip(kept), a.Constants, a.LearningRate, a.Norm, a.MaxNorm)
	if slices.ContainsFunc(all, func(t backend.Tensor) bool { return t.Counter != 0 }) {
		return false
	}
	for _, op := range l.ops {
		read, written := operandsOf(op)
		switch op := op.(type) {
		case backend.Reduce:
			if l.isNorm(op) {
				continue
			}
		case backend.Minibatch:
			read = slices.DeleteFunc(read, func(t backend.Tensor) bool { return memory.isLoose(t, a.Parameters) })
			for _, p := range op.Passes {
				if !memory.isLoose(p.Sums, a.Gradient) {
					written = append(written, p.Sums)
				}
			}
		}
		if anyOverlap(read, kept...) || anyOverlap(written, all...) {
			return false
		}
	}
	return true
}

// rowsAreSteady is whether only a Shuffle changes the passes' rows, since the kernel loads them during the small operations.
func (l *updateLoop) rowsAreSteady() bool {
	return !slices.ContainsFunc(l.ops, func(op backend.Op) bool {
		_, shuffles := op.(backend.Shuffle)
		_, written := operandsOf(op)
		return !shuffles && slices.ContainsFunc(l.passes, func(p backend.Pass) bool { return anyOverlap(written, p.Input, p.Rows) })
	})
}

// operandsOf lists the tensors that an operation of an update uses, but for Adam's, and a pass's parameters and gradients.
func operandsOf(op backend.Op) (read, written []backend.Tensor) {
	switch op := op.(type) {
	case backend.Copy:
		return []backend.Tensor{op.From}, []backend.Tensor{op.To}
	case backend.Clear:
		return nil, []backend.Tensor{op.Tensor}
	case backend.Shuffle:
		return []backend.Tensor{op.Stream.Round}, []backend.Tensor{op.Order}
	case backend.Reduce:
		return []backend.Tensor{op.Values, op.Rows}, []backend.Tensor{op.Out}
	case backend.Map:
		for i, argument := range op.Function.Arguments {
			if argument.Written {
				written = append(written, op.Operands[i])
			} else if argument.Read {
				read = append(read, op.Operands[i])
			}
		}
	case backend.Minibatch:
		for _, p := range op.Passes {
			ofLoss, _ := operandsOf(p.Loss)
			read, written = append(append(read, ofLoss...), p.Input, p.Rows), append(written, p.Means)
		}
	}
	return read, written
}

// end is the offset just past a tensor's last window.
func end(t backend.Tensor) int { return t.Offset + t.Step*max(t.Shape.Windows-1, 0) + t.Bytes() }

func overlap(a, b backend.Tensor) bool {
	return a.Present() && b.Present() && a.Offset < end(b) && b.Offset < end(a)
}

func anyOverlap(some []backend.Tensor, others ...backend.Tensor) bool {
	return slices.ContainsFunc(some, func(a backend.Tensor) bool {
		return slices.ContainsFunc(others, func(b backend.Tensor) bool { return overlap(a, b) })
	})
}

// within is whether a tensor is a fixed part of another.
func within(part, whole backend.Tensor) bool {
	return part.Present() && part.Counter == 0 && part.Offset >= whole.Offset && end(part) <= end(whole)
}

func indexIn(part, whole backend.Tensor) int { return (part.Offset - whole.Offset) / whole.Type.Size() }
