package cuda

import (
	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cuda/internal/abi"
)

// inParts launches a block for each part of n elements.
func (c *compiler) inParts(kernel string, n int, args any) {
	c.charge(c.blocks(kernel, c.parts(n), args), n, elementWork)
}

// partials takes a number from each part of n elements. It is absent where one block finishes the work.
func (c *compiler) partials(n int) backend.Tensor {
	if c.parts(n) == 1 {
		return backend.Tensor{}
	}
	return c.scratch(backend.Float64, c.parts(n))
}

// reduce launches a kernel in parts, and then KERNEL_merge over their partials.
func (c *compiler) reduce(kernel string, n int, args any) {
	c.inParts(kernel, n, args)
	if c.parts(n) > 1 {
		c.blocks(kernel+"_merge", 1, args)
	}
}

// moments writes a backend.MeanVariance to out for each column of values, over the rows in order or else over all.
func (c *compiler) moments(values, order, out backend.Tensor) {
	width := out.Len / 2
	rows := values.Len / width
	parts := c.parts(rows)
	if order.Present() {
		rows, parts = order.Len, c.gatheredParts(order.Len)
	}
	partials := out
	if parts > 1 {
		partials = c.scratch(backend.Float64, parts*out.Len)
	}
	args := abi.MomentsArgs{Values: values, Order: order, Rows: rows, Width: width, Parts: parts, Partials: partials, Out: out}
	c.charge(c.blocks("moments", parts*width, args), rows*width, elementWork)
	if parts > 1 {
		c.blocks("moments_merge", width, args)
	}
}

func (c *compiler) track(op backend.Track) {
	width := op.Stats.Len / 2
	batch := c.scratch(backend.Float64, 2*width)
	if rows := op.Values.Len / width; width > c.wideColumns {
		l := c.threads("moments_wide", width, abi.MomentsArgs{Values: op.Values, Rows: rows, Width: width, Parts: 1, Out: batch})
		l.work += float64(2*rows/readsInFlight) * latencyWork
		c.charge(l, op.Values.Len, elementWork)
	} else {
		c.moments(op.Values, backend.Tensor{}, batch)
	}
	c.blocks("track", 1, abi.TrackArgs{Batch: batch, Rows: op.Values.Len / width, Stats: op.Stats})
}

func (c *compiler) varianceWeights(op backend.VarianceWeights) {
	args := abi.VarianceWeightsArgs{VarianceWeights: op, Sums: c.scratch(backend.Float64, c.parts(op.Weight.Len))}
	c.inParts("variance_weights", op.Weight.Len, args)
	c.inParts("variance_weights_scale", op.Weight.Len, args)
}
