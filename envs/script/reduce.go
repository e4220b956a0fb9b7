package script

import (
	"cmp"
	"math/bits"
	"slices"

	"go.starlark.net/starlark"

	"github.com/rltrain/rltrain/kernels/trace"
)

// The library's functions of a whole array, or of each of its rows or columns.

// reducer gives one number for n.
type reducer func(t *tracer, n int, at func(i int) trace.Value) trace.Value

var reducers = map[string]reducer{
	"sum": (*tracer).sum, "mean": (*tracer).mean, "var": (*tracer).variance,
	"prod": folding(one, ofNumbers(trace.Value.Mul)),
	"any":  folding(never, ofTwo["logical_or"]), "all": folding(always, ofTwo["logical_and"]),
	"argmin": firstOf(trace.Value.Less), "argmax": firstOf(trace.Value.Greater),
	"std": func(t *tracer, n int, at func(int) trace.Value) trace.Value { return t.variance(n, at).Sqrt() },
	"norm": func(t *tracer, n int, at func(int) trace.Value) trace.Value {
		return t.sum(n, func(i int) trace.Value { return numeric(at(i)).Square() }).Sqrt()
	},
	"median": func(t *tracer, n int, at func(int) trace.Value) trace.Value {
		t.needNumbers(n)
		sorted := t.numbers(t.build([]int{n}, func(i int) trace.Value { return numeric(at(i)) }))
		t.order(sorted)
		return pick(isNaN(sorted[n-1]), sorted[n-1], sorted[(n-1)/2].Add(sorted[n/2]).Times(0.5))
	},
	"count_nonzero": func(t *tracer, n int, at func(int) trace.Value) trace.Value {
		return t.sum(n, func(i int) trace.Value { return at(i).To(trace.Bool) })
	},
}

func init() {
	for name, f := range reducers {
		signature := name + "(a, axis?, *, keepdims?)"
		if name == "norm" { // NumPy's second argument is the norm's order
			signature = "norm(a, *, axis?, keepdims?)"
		}
		provide(signature, func(t *tracer, args []value) value {
			if len(args[3].(starlark.Tuple)) > 0 && name == "norm" {
				panic(t.errorf("norm takes one array, as in norm([x, y]); %s", otherNorms))
			} else if len(args[3].(starlark.Tuple)) > 0 {
				panic(t.errorf("%s takes one array, and an axis as in axis=0; for several numbers write %[1]s([a, b, c])", name))
			}
			if name == "sum" && isSequence(args[0]) {
				if total := t.sumOfArrays(t.items(args[0]), args[1]); total != nil && !given(args[2]) {
					return total
				}
			}
			return t.reduce(f, args[0], args[1], args[2])
		})
	}
	provide("min(a, *, axis?, keepdims?, key?)", extremum("min", minimum))
	provide("max(a, *, axis?, keepdims?, key?)", extremum("max", maximum))
	provide("array_equal(a, b)", func(t *tracer, args []value) value {
		a, b := t.asArray(args[0]), t.asArray(args[1])
		if !slices.Equal(a.shape, b.shape) {
			return starlark.False
		}
		return boxed(reducers["all"](t, a.size(), func(i int) trace.Value { return numeric(t.at(a, i)).Equal(numeric(t.at(b, i))) }))
	})
	provide("cumsum(a, axis?)", running(trace.Value.Add))
	provide("cumprod(a, axis?)", running(trace.Value.Mul))
	provide("sort(a, axis?)", func(t *tracer, args []value) value {
		return t.eachLine(t.withAxes(args[0], "sort"), args[1], func(line []trace.Value) []trace.Value { t.order(line); return line })
	})
	provide("argsort(a, axis?)", func(t *tracer, args []value) value {
		return t.eachLine(t.withAxes(args[0], "argsort"), args[1], t.order)
	})
	provide("diff(a, *, axis?)", func(t *tracer, args []value) value {
		if len(args[2].(starlark.Tuple)) > 0 {
			panic(t.errorf("diff takes one array, and an axis as in axis=0"))
		}
		return t.eachLine(t.withAxes(args[0], "diff"), args[1], func(line []trace.Value) (differences []trace.Value) {
			for i := 1; i < len(line); i++ {
				t.handle(1)
				differences = append(differences, line[i].Sub(line[i-1]))
			}
			return differences
		})
	})
}

// sumOfArrays is nil unless the items are arrays that are added to each other. Stacking them could take a third dimension.
func (t *tracer) sumOfArrays(items []value, axis value) (total value) {
	if !slices.ContainsFunc(items, func(v value) bool { a, ok := t.use(v, "an item").(*array); return ok && a.size() > 1 }) {
		return nil
	}
	if !given(axis) {
		panic(t.errorf("the sum of a list of arrays is an array in Python, and one number in NumPy; write sum([a, b], axis=0) or sum(concatenate([a, b]))"))
	}
	if t.whole(axis, "the axis") != 0 {
		return nil
	}
	return t.elementwise(func(x []trace.Value) trace.Value { return t.sum(len(x), func(i int) trace.Value { return x[i] }) }, items...)
}

func (t *tracer) axis(a *array, v value, otherwise int) int {
	if !given(v) {
		return otherwise
	}
	axis := t.whole(v, "the axis")
	if axis < -len(a.shape) || axis >= len(a.shape) {
		panic(t.errorf("%s has no axis %d", describe(a), axis))
	}
	return (axis + len(a.shape)) % len(a.shape)
}

func (t *tracer) reduce(f reducer, of, axisValue, keep value) value {
	a := t.asArray(of)
	axis, kept := t.axis(a, axisValue, -1), slices.Repeat([]int{1}, len(a.shape))
	lines := func(int) *array { return a }
	var shape []int
	if len(a.shape) == 2 && axis >= 0 {
		lines, shape, kept[1-axis] = a.along(1-axis).row, []int{a.shape[1-axis]}, a.shape[1-axis]
	}
	if t.fixedTruth(keep, "keepdims") {
		shape = kept
	}
	return t.unwrap(t.build(shape, func(k int) trace.Value {
		line := lines(k)
		return f(t, line.size(), func(i int) trace.Value { return t.at(line, i) })
	}))
}

// pairwise combines halves, which rounds less than going in order, and leaves the processor more to do at once.
func pairwise(from, to int, at func(int) trace.Value, combine func(a, b trace.Value) trace.Value) trace.Value {
	if to-from == 1 {
		return at(from)
	}
	middle := (from + to + 1) / 2
	return combine(pairwise(from, middle, at, combine), pairwise(middle, to, at, combine))
}

func folding(empty trace.Value, combine func(a, b trace.Value) trace.Value) reducer {
	return func(_ *tracer, n int, at func(int) trace.Value) trace.Value {
		if n == 0 {
			return empty
		}
		return combine(pairwise(0, n, at, combine), empty)
	}
}

func (t *tracer) sum(n int, at func(int) trace.Value) trace.Value {
	if n == 0 {
		return zero
	}
	return pairwise(0, n, func(i int) trace.Value { return numeric(at(i)) }, trace.Value.Add)
}

func (t *tracer) needNumbers(n int) {
	if n == 0 {
		panic(t.errorf("this needs at least one number, and is given none"))
	}
}

func (t *tracer) mean(n int, at func(int) trace.Value) trace.Value {
	t.needNumbers(n)
	return t.sum(n, at).Div(trace.Const(float64(n)))
}

func (t *tracer) variance(n int, at func(int) trace.Value) trace.Value {
	mean := t.mean(n, at)
	return t.mean(n, func(i int) trace.Value { return numeric(at(i)).Sub(mean).Square() })
}

// firstOf finds the first number that no other is better than, or the first NaN.
func firstOf(better func(a, b trace.Value) trace.Value) reducer {
	return func(t *tracer, n int, at func(int) trace.Value) trace.Value {
		t.needNumbers(n)
		place, best := zero, numeric(at(0))
		for i := 1; i < n; i++ {
			x := numeric(at(i))
			wins := better(x, best).Or(isNaN(x).And(notNaN(best)))
			place, best = pick(wins, trace.Const(float64(i)), place), pick(wins, x, best)
		}
		return place
	}
}

// extremum is both Python's max(x, y) and NumPy's max(a, axis=0).
func extremum(name string, ofTwo func(a, b trace.Value) trace.Value) func(*tracer, []value) value {
	return func(t *tracer, args []value) value {
		of, axis, keep, key, more := args[0], args[1], args[2], args[3], args[4].(starlark.Tuple)
		if len(more) > 0 {
			if more = append(starlark.Tuple{of}, more...); !given(key) && slices.ContainsFunc(more, func(v value) bool { return v.Type() == "array" }) {
				panic(t.errorf("%s of an array and something else could mean two things; write %[1]simum(a, b) for each number, or %[1]s(a, axis=0)", name))
			}
			of = more
		}
		isTuple := func(v value) bool { return v.Type() == "tuple" }
		if !given(key) && (given(axis) || !isSequence(of) || !slices.ContainsFunc(t.items(of), isTuple)) {
			return t.reduce(func(t *tracer, n int, at func(int) trace.Value) trace.Value {
				t.needNumbers(n)
				return pairwise(0, n, at, ofTwo)
			}, of, axis, keep)
		}
		items := t.items(of)
		t.needNumbers(len(items))
		keys := t.keysOf(items, key)
		best, bestKey := items[0], keys[0]
		for i := 1; i < len(items); i++ {
			low, high := keys[i], bestKey
			if name == "max" {
				low, high = high, low
			}
			wins := t.less(low, high)
			best, bestKey = t.merge(wins, items[i], best, t.line), t.merge(wins, keys[i], bestKey, t.line)
		}
		return best
	}
}

func running(combine func(a, b trace.Value) trace.Value) func(*tracer, []value) value {
	return func(t *tracer, args []value) value {
		a := t.asArray(args[0])
		if !given(args[1]) {
			a = t.flat(a)
		}
		return t.eachLine(a, args[1], func(line []trace.Value) []trace.Value {
			for i := 1; i < len(line); i++ {
				t.handle(1)
				line[i] = combine(line[i-1], line[i])
			}
			return line
		})
	}
}

// eachLine changes each line of numbers along an axis, by default the last.
func (t *tracer) eachLine(a *array, axisValue value, change func(line []trace.Value) []trace.Value) *array {
	axis := t.axis(a, axisValue, len(a.shape)-1)
	changed := func(line *array) *array {
		numbers := t.numbers(line)
		for i, x := range numbers {
			numbers[i] = numeric(x)
		}
		return t.vector(change(numbers))
	}
	if len(a.shape) == 1 {
		return changed(a)
	}
	lines := t.items(a.along(1 - axis))
	for i, line := range lines {
		lines[i] = changed(line.(*array))
	}
	return t.stack(lines).along(1 - axis)
}

// order sorts numbers in place, equal ones as they stood and NaN last, and returns where each came from.
func (t *tracer) order(numbers []trace.Value) (from []trace.Value) {
	n := len(numbers)
	type entry struct{ x, from trace.Value }
	entries := make([]entry, n)
	for i, x := range numbers {
		entries[i] = entry{x, trace.Const(float64(i))}
	}
	if !slices.ContainsFunc(numbers, func(x trace.Value) bool { return !isFixed(x) }) {
		t.handle(n * bits.Len(uint(n)))
		slices.SortFunc(entries, func(a, b entry) int {
			compare := func(a, b trace.Value) int { x, _ := a.Constant(); y, _ := b.Constant(); return cmp.Compare(-y, -x) }
			return cmp.Or(compare(a.x, b.x), compare(a.from, b.from))
		})
	} else {
		mergeExchange(n, func(i, j int) {
			t.handle(1)
			a, b := entries[i], entries[j]
			swap := b.x.Less(a.x).Or(isNaN(a.x).And(notNaN(b.x)))
			swapFrom := swap.Or(a.x.Equal(b.x).And(b.from.Less(a.from))) // a plain sort then drops all that concerns from
			entries[i], entries[j] = entry{pick(swap, b.x, a.x), pick(swapFrom, b.from, a.from)}, entry{pick(swap, a.x, b.x), pick(swapFrom, a.from, b.from)}
		})
	}
	from = make([]trace.Value, n)
	for i, e := range entries {
		numbers[i], from[i] = e.x, e.from
	}
	return from
}

// mergeExchange is Batcher's sorting network for any n: it compares the same pairs whatever the numbers are.
func mergeExchange(n int, exchange func(i, j int)) {
	if n < 2 {
		return
	}
	top := 1 << (bits.Len(uint(n-1)) - 1)
	for p := top; p > 0; p /= 2 {
		for q, r, d := top, 0, p; d > 0; q, r, d = q/2, p, q-p {
			for i := range n - d {
				if i&p == r {
					exchange(i, i+d)
				}
			}
		}
	}
}
