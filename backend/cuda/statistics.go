package cuda

import "github.com/rltrain/rltrain/backend"

// inParts launches a block for each part of n elements.
func (c *compiler) inParts(kernel string, n int, args ...any) {
	c.charge(c.blocks(kernel, c.parts(n), args...), n, elementWork)
}

// reduce launches a kernel whose last argument takes a number from each part, and then KERNEL_merge. With one part
// that argument is absent, and the first launch finishes the work.
func (c *compiler) reduce(kernel string, n int, args ...any) {
	if c.parts(n) == 1 {
		c.inParts(kernel, n, fields(args), backend.Tensor{})
		return
	}
	partials := c.scratch(backend.Float64, c.parts(n))
	c.inParts(kernel, n, fields(args), partials)
	c.blocks(kernel+"_merge", 1, fields(args), partials)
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
	args := fields{values, order, rows, width, parts, partials, out}
	c.charge(c.blocks("moments", parts*width, args), rows*width, elementWork)
	if parts > 1 {
		c.blocks("moments_merge", width, args)
	}
}

func (c *compiler) track(op backend.Track) {
	width := op.Stats.Len / 2
	batch := c.scratch(backend.Float64, 2*width)
	if rows := op.Values.Len / width; width > c.wideColumns {
		l := c.threads("moments_wide", width, op.Values, backend.Tensor{}, rows, width, 1, batch, batch)
		l.work += float64(2*rows/readsInFlight) * latencyWork
		c.charge(l, op.Values.Len, elementWork)
	} else {
		c.moments(op.Values, backend.Tensor{}, batch)
	}
	c.blocks("track", 1, batch, op.Values.Len/width, op.Stats)
}

func normalizeArgs(op backend.Normalize) fields { return fields{op.Scaling, op.Clip, op.In, op.Out} }

func (c *compiler) varianceWeights(op backend.VarianceWeights) {
	args := fields{op.Delta, op.Moments, op.Weight, c.scratch(backend.Float64, c.parts(op.Weight.Len))}
	c.inParts("variance_weights", op.Weight.Len, args)
	c.inParts("variance_weights_scale", op.Weight.Len, args)
}
