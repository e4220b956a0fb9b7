package cpu

import "github.com/rltrain/rltrain/kernels"

// partCost is the least work that is worth handing to another core, in multiply-adds: a few microseconds.
const partCost = 1 << 18

// lineFloats is how many float32s a cache line holds.
const lineFloats = 16

// byRows makes a step of work whose rows are independent, and cost about so many multiply-adds each. Parts are whole
// panels, and few enough rows that cancellation is prompt.
func byRows(rows, cost int, run func(w *worker, from, to int)) step {
	return byGroups(rows, cost, kernels.PanelRows, run)
}

// byGroups is byRows with parts that are multiples of any number of rows.
func byGroups(rows, cost, group int, run func(w *worker, from, to int)) step {
	return byParts(rows, (partCost/max(cost, 1)/group+1)*group, run)
}

func byParts(rows, size int, run func(w *worker, from, to int)) step {
	if rows <= size {
		return func(w *worker) { run(w, 0, rows) }
	}
	part := func(w *worker, i int) {
		if !w.cancelled() {
			run(w, i*size, min((i+1)*size, rows))
		}
	}
	return func(w *worker) { w.split(divideUp(rows, size), part) }
}

// spanRows cuts a matrix into spans by its shape alone, so that a sum does not depend on the threads. The halves of a small
// model's parameters are about the actor and the critic, each of which then stays in the cache of the core that computes its
// gradient.
func spanRows(rows, width int) int {
	const minSpan, maxSpans = 4096, 16
	spans := min(max(rows*width/minSpan, 1), maxSpans)
	return roundUp(divideUp(rows, spans), lineFloats)
}

func divideUp(n, by int) int { return (n + by - 1) / by }

func roundUp(n, multiple int) int { return divideUp(n, multiple) * multiple }
