package script

import (
	"fmt"
	"slices"

	"go.starlark.net/starlark"

	"github.com/rltrain/rltrain/kernels/trace"
)

// The library's functions that make arrays, and that rearrange them.

func init() {
	provide("array(a, dtype?)", func(t *tracer, args []value) value { return t.asType(args[0], args[1]) })
	for name, x := range map[string]value{"zeros": starlark.False, "ones": starlark.True} {
		provide(name+"(n, dtype?)", func(t *tracer, args []value) value {
			return t.full(t.shapeOf(args[0]), boxed(numeric(t.number(x, name))), args[1])
		})
		provide(name+"_like(a)", func(t *tracer, args []value) value {
			a := t.asArray(args[0])
			return t.full(a.shape, boxed(a.cast(t.number(x, name))), nil)
		})
	}
	provide("full(n, value, dtype?)", func(t *tracer, args []value) value { return t.full(t.shapeOf(args[0]), args[1], args[2]) })
	provide("full_like(a, value)", func(t *tracer, args []value) value { return t.full(t.asArray(args[0]).shape, args[1], nil) })
	provide("eye(n)", func(t *tracer, args []value) value {
		n := t.whole(args[0], "an array's length")
		return t.build([]int{n, n}, func(i int) trace.Value { return numeric(trace.Truth(i/n == i%n)) })
	})
	provide("arange(start, stop?, step?)", func(t *tracer, args []value) value {
		start, stop, step := 0.0, t.fixed(args[0], "arange's bound"), 1.0
		if given(args[1]) {
			start, stop = stop, t.fixed(args[1], "arange's bound")
		}
		if given(args[2]) {
			step = t.fixed(args[2], "arange's step")
		}
		return t.build([]int{t.stepsBetween(start, stop, step)}, func(i int) trace.Value { return trace.Const(start + float64(float64(i)*step)) })
	})
	provide("linspace(start, stop, num, endpoint?)", func(t *tracer, args []value) value {
		start, stop, n := numeric(t.number(args[0], "start")), numeric(t.number(args[1], "stop")), t.whole(args[2], "an array's length")
		gaps := max(n-1, 1)
		if given(args[3]) && !t.fixedTruth(args[3], "endpoint") {
			gaps = n
		}
		return t.build([]int{n}, func(i int) trace.Value {
			return pick(trace.Truth(i == gaps), stop, start.Add(stop.Sub(start).Div(trace.Const(float64(gaps))).Times(float64(i))))
		})
	})
	provide("one_hot(i, n)", (*tracer).oneHot)
	provide("concatenate(arrays, axis?)", func(t *tracer, args []value) value { return t.concatenate(t.items(args[0]), args[1]) })
	provide("hstack(arrays)", func(t *tracer, args []value) value { return t.concatenate(t.items(args[0]), starlark.MakeInt(-1)) })
	provide("vstack(arrays)", func(t *tracer, args []value) value {
		items := t.items(args[0])
		for i, item := range items {
			if a := t.asArray(item); len(a.shape) < 2 {
				items[i] = t.reshaped(a, []int{1, a.size()})
			}
		}
		return t.concatenate(items, nil)
	})
	provide("append(a, values, axis?)", func(t *tracer, args []value) value {
		if !given(args[2]) {
			args[0], args[1] = t.flat(t.asArray(args[0])), t.flat(t.asArray(args[1]))
		}
		return t.concatenate(args[:2], args[2])
	})
	provide("delete(a, i, axis?)", (*tracer).delete)
	provide("stack(arrays, axis?)", func(t *tracer, args []value) value {
		a := t.stack(t.items(args[0]))
		return a.along(t.axis(a, args[1], 0))
	})
	provide("roll(a, shift, axis?)", (*tracer).roll)
	provide("flip(a, axis?)", func(t *tracer, args []value) value {
		a := t.withAxes(args[0], "flip")
		for axis := range a.shape {
			if axis == t.axis(a, args[1], axis) {
				a = a.along(axis).flipped().along(axis)
			}
		}
		return a
	})
	provide("rot90(a, k?)", (*tracer).rotate)
	provide("tile(a, times)", func(t *tracer, args []value) value {
		a, times := t.asArray(args[0]), t.shapeOf(args[1])
		pad := func(shape []int) []int { return append([]int{1, 1}[len(shape):], shape...) }
		from, by := pad(a.shape), pad(times)
		shape := []int{from[0] * by[0], from[1] * by[1]}
		return t.build(shape[2-max(len(a.shape), len(times), 1):], func(i int) trace.Value { return t.at(a, i/shape[1]%from[0]*from[1]+i%from[1]) })
	})
	provide("repeat(a, times)", func(t *tracer, args []value) value {
		a, times := t.asArray(args[0]), t.whole(args[1], "the number of repeats")
		return t.build([]int{a.size() * times}, func(i int) trace.Value { return t.at(a, i/times) })
	})
	provide("diag(a)", func(t *tracer, args []value) value {
		a := t.withAxes(args[0], "diag")
		n := slices.Min(a.shape)
		if len(a.shape) == 2 {
			return t.build([]int{n}, func(i int) trace.Value { return t.at(a.row(i), i) })
		}
		return t.build([]int{n, n}, func(i int) trace.Value { return pick(trace.Truth(i/n == i%n), t.at(a, i%n), a.cast(zero)) })
	})
	for name, sign := range map[string]int{"triu": 1, "tril": -1} {
		provide(name+"(a, k?)", func(t *tracer, args []value) value {
			a, k := t.asArray(args[0]), 0
			if len(a.shape) != 2 {
				panic(t.errorf("%s needs an array of two dimensions, and is given %s", name, describe(a)))
			}
			if given(args[1]) {
				k = t.whole(args[1], "k")
			}
			return t.build(a.shape, func(i int) trace.Value {
				return pick(trace.Truth(sign*(i%a.shape[1]-i/a.shape[1]-k) >= 0), t.at(a, i), a.cast(zero))
			})
		})
	}
	provide("pad(a, width, *, constant_values?)", (*tracer).pad)
	provide("reshape(a, *)", (*tracer).reshape)
	provide("transpose(a)", func(t *tracer, args []value) value { return t.withAxes(args[0], "transpose").transposed() })
	provide("copy(a)", func(t *tracer, args []value) value { return t.asType(args[0], nil) })

	for signature, body := range map[string]func(t *tracer, args []value) value{
		"flatten(a)":       func(t *tracer, args []value) value { return t.flat(t.copyOf(args[0].(*array))) },
		"ravel(a)":         func(t *tracer, args []value) value { return t.flat(args[0].(*array)) },
		"astype(a, dtype)": func(t *tracer, args []value) value { return t.asType(args[0], args[1]) },
		"item(a)":          func(t *tracer, args []value) value { return boxed(t.number(args[0], "what .item() is taken of")) },
		"tolist(a)":        func(t *tracer, args []value) value { return t.toList(args[0]) },
		"fill(a, value)":   func(t *tracer, args []value) value { t.fill(args[0].(*array), args[1]); return starlark.None },
		"sort(a, axis?)": func(t *tracer, args []value) value {
			t.fill(args[0].(*array), t.call(library["sort"], args, nil))
			return starlark.None
		},
		"min(a, axis?, keepdims?)": extremumMethod("min"), "max(a, axis?, keepdims?)": extremumMethod("max"),
	} {
		f := native(signature, body)
		methods["array."+f.name] = f
	}
}

func extremumMethod(name string) func(t *tracer, args []value) value {
	return func(t *tracer, args []value) value {
		return t.call(library[name], args[:1], []keyword{{"axis", args[1]}, {"keepdims", args[2]}})
	}
}

// alsoMethods are the library's functions that an array has as methods too.
var alsoMethods = []string{
	"all", "any", "argmax", "argmin", "argsort", "clip", "copy", "cumprod", "cumsum", "dot", "mean", "prod", "repeat", "reshape",
	"round", "std", "sum", "transpose", "var",
}

func (t *tracer) arrayAttribute(a *array, name string) value {
	switch method := methods["array."+name]; {
	case name == "T":
		return a.transposed()
	case name == "shape":
		return shapeValue(a.shape)
	case name == "size":
		return starlark.MakeInt(a.size())
	case name == "ndim":
		return starlark.MakeInt(len(a.shape))
	case method != nil:
		return method.of(a)
	case slices.Contains(alsoMethods, name):
		return library[name].(*function).of(a)
	case name == "append":
		panic(t.errorf("an array keeps its length, and has no .append; append(a[1:], x) makes a new one"))
	case library[name] != nil:
		panic(t.errorf("an array has no .%s; write %[1]s(a)", name))
	}
	panic(t.errorf("an array has no .%s%s", name, suggest(name, ".", alsoMethods)))
}

func shapeValue(shape []int) (lengths starlark.Tuple) {
	for _, n := range shape {
		lengths = append(lengths, starlark.MakeInt(n))
	}
	return lengths
}

func (t *tracer) lengths(v value) (shape []int) {
	items := []value{v}
	if isSequence(v) {
		items = t.items(v)
	}
	for _, item := range items {
		shape = append(shape, t.whole(t.use(item, "a length"), "an array's length"))
	}
	return shape
}

func (t *tracer) shapeOf(v value) []int {
	shape := t.lengths(v)
	t.checkShape(shape)
	return shape
}

func (t *tracer) full(shape []int, v, dtype value) value {
	from := t.fitted(t.asType(v, dtype), shape)
	return t.unwrap(t.build(shape, func(i int) trace.Value { return t.at(from, i) }))
}

// asType copies. Numbers have one type, so int only drops their fractions.
func (t *tracer) asType(v, dtype value) value {
	convert := numeric
	switch f, _ := dtype.(*function); {
	case !given(dtype):
		convert = func(x trace.Value) trace.Value { return x }
	case f == library["bool"]:
		convert = func(x trace.Value) trace.Value { return x.To(trace.Bool) }
	case f == library["int"]:
		convert = func(x trace.Value) trace.Value { return numeric(x).Trunc() }
	case f != library["float"]:
		panic(t.errorf("dtype must be bool, int or float, and is %s; a shape goes in brackets, as in zeros((3, 4))", describe(dtype)))
	}
	return t.elementwise(func(x []trace.Value) trace.Value { return convert(x[0]) }, v)
}

func (t *tracer) toList(v value) value {
	if _, ok := v.(*array); !ok {
		return v
	}
	items := t.items(v)
	for i, item := range items {
		items[i] = t.toList(item)
	}
	return t.newList(items)
}

// reshaped is a view where the numbers lie evenly apart, and otherwise a copy.
func (t *tracer) reshaped(a *array, shape []int) *array {
	apart := 1
	switch {
	case len(a.shape) == 0:
	case len(a.shape) == 1 || a.shape[1] == 1:
		apart = a.strides[0]
	case a.shape[0] == 1 || a.strides[0] == a.shape[1]*a.strides[1]:
		apart = a.strides[1]
	default:
		a = t.copyOf(a)
	}
	view := viewOf(a.storage, shape)
	view.start = a.start
	for axis := range shape {
		view.strides[axis] *= apart
	}
	return view
}

func (t *tracer) flat(a *array) *array { return t.reshaped(a, []int{a.size()}) }

func (t *tracer) reshape(args []value) value {
	a, wanted := t.asArray(args[0]), args[1]
	if lengths := wanted.(starlark.Tuple); len(lengths) == 1 {
		wanted = lengths[0]
	}
	shape := t.lengths(wanted)
	asked := fmt.Sprint(shapeValue(shape))
	if free := slices.Index(shape, -1); free >= 0 && len(shape) <= 2 {
		shape[free] = a.size() / max(-sizeOf(shape), 1)
	}
	if t.checkShape(shape); sizeOf(shape) != a.size() {
		panic(t.errorf("%s cannot take the shape %s", describe(a), asked))
	}
	return t.unwrap(t.reshaped(a, shape))
}

func (t *tracer) oneHot(args []value) value {
	indices, n := t.asArray(args[0]), t.whole(args[1], "an array's length")
	problem := site{before: "one_hot is given ", after: fmt.Sprintf(", which is not a whole number from 0 to %d", n-1), detailed: true}
	checked := t.numbers(indices)
	for i, x := range checked {
		checked[i] = t.inRange(numeric(x), n, x, problem)
	}
	return t.build(append(slices.Clone(indices.shape), n), func(i int) trace.Value { return numeric(checked[i/n].Equal(trace.Const(float64(i % n)))) })
}

// concatenate takes a number as an array of one.
func (t *tracer) concatenate(items []value, axisValue value) *array {
	t.needNumbers(len(items))
	parts, axis := make([]*array, len(items)), 0
	var shape []int
	for i, item := range items {
		if parts[i] = t.asArray(item); len(parts[i].shape) == 0 {
			parts[i] = t.flat(parts[i])
		}
		if i == 0 {
			axis = t.axis(parts[0], axisValue, 0)
			shape = append([]int{0}, parts[0].along(axis).shape[1:]...)
		}
		if parts[i] = parts[i].along(axis); !slices.Equal(parts[i].shape[1:], shape[1:]) {
			panic(t.errorf("%s and %s cannot be joined along axis %d; .flatten() makes either one row", describe(items[0]), describe(item), axis))
		}
		shape[0] += parts[i].shape[0]
	}
	done := 0
	joined := t.build(shape, func(i int) trace.Value {
		for i-done == parts[0].size() {
			done, parts = i, parts[1:]
		}
		return t.at(parts[0], i-done)
	})
	return joined.along(axis)
}

// pad takes one width, or those before and after, for every axis.
func (t *tracer) pad(args []value) value {
	a, widths, filling := t.withAxes(args[0], "pad"), t.lengths(args[1]), zero
	if len(args[3].(starlark.Tuple)) > 0 || len(widths) < 1 || len(widths) > 2 || slices.Min(widths) < 0 {
		panic(t.errorf("pad takes a width, or one for before and one for after, as in pad(a, 1) or pad(a, (0, 2), constant_values=-1)"))
	}
	if given(args[2]) {
		filling = t.number(args[2], "constant_values")
	}
	shape, before := slices.Clone(a.shape), widths[0]
	for axis := range shape {
		shape[axis] += before + widths[len(widths)-1]
	}
	padded := t.build(shape, func(int) trace.Value { return a.cast(filling) })
	inner := padded
	for axis, n := range a.shape {
		inner = inner.along(axis)
		inner = inner.rows(inner.start.plus(before*inner.strides[0]), n, 1).along(axis)
	}
	t.fill(inner, a)
	return padded
}

// delete takes one index, which may change.
func (t *tracer) delete(args []value) value {
	a := t.withAxes(args[0], "delete")
	if !given(args[2]) {
		a = t.flat(a)
	}
	axis := t.axis(a, args[2], 0)
	gone := t.position(t.number(args[1], "the index to delete"), a.shape[axis])
	a = a.along(axis)
	kept, width := a.rows(a.start, a.shape[0]-1, 1), sizeOf(a.shape[1:])
	return t.build(kept.shape, func(i int) trace.Value { return pick(gone.Above(float64(i/width)), t.at(a, i), t.at(a, i+width)) }).along(axis)
}

func (t *tracer) roll(args []value) value {
	a, shift := t.withAxes(args[0], "roll"), numeric(t.number(args[1], "the shift"))
	lines, axis := t.flat(a), t.axis(a, args[2], 0)
	if given(args[2]) {
		lines = a.along(axis)
	}
	if a.size() == 0 {
		return a
	}
	n := trace.Const(float64(lines.shape[0]))
	_, shift = floorDivide(shift, n)
	shift = t.inRange(shift, lines.shape[0], zero, site{before: "roll's shift must be a whole number"})
	from := t.build(lines.shape[:1], func(i int) trace.Value { return trace.Const(float64(i)).Sub(shift) })
	rolled := t.index(lines, from).(*array)
	if given(args[2]) {
		return rolled.along(axis)
	}
	return t.reshaped(rolled, a.shape)
}

func (a *array) flipped() *array {
	return a.rows(a.start.plus(max(a.shape[0]-1, 0)*a.strides[0]), a.shape[0], -1)
}

// rotate gives a view, even if the number of turns changes.
func (t *tracer) rotate(args []value) value {
	a, turns := t.asArray(args[0]), one
	if len(a.shape) != 2 {
		panic(t.errorf("rot90 needs an array of two dimensions, and is given %s", describe(a)))
	}
	if given(args[1]) {
		_, turns = floorDivide(numeric(t.number(args[1], "k")), trace.Const(4))
	}
	views := starlark.Tuple{a}
	for range 3 {
		a = a.transposed().flipped()
		views = append(views, a)
	}
	return t.item(views, boxed(turns))
}
