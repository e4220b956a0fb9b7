package script

import (
	"slices"

	"go.starlark.net/starlark"

	"github.com/rltrain/rltrain/kernels/trace"
)

// array views a storage, as NumPy's does. One with no axes is a number, and scripts never see it.
type array struct {
	opaque
	*storage
	start          address
	shape, strides []int
}

func (*array) Type() string { return "array" }

func sizeOf(shape []int) int {
	size := 1
	for _, n := range shape {
		size *= n
	}
	return size
}

func (a *array) size() int { return sizeOf(a.shape) }

func stridesOf(shape []int) []int {
	if len(shape) == 2 {
		return []int{shape[1], 1}
	}
	return []int{1}[:len(shape)]
}

func viewOf(s *storage, shape []int) *array {
	return &array{storage: s, shape: shape, strides: stridesOf(shape)}
}

// address is that of the ith number, row by row.
func (a *array) address(i int) address {
	switch len(a.shape) {
	case 0:
		return a.start
	case 1:
		return a.start.plus(i * a.strides[0])
	}
	return a.start.plus(i/a.shape[1]*a.strides[0] + i%a.shape[1]*a.strides[1])
}

// locate is address for an i that may change.
func (a *array) locate(i address) address {
	if len(i.terms) == 0 {
		return a.address(i.offset)
	}
	if slices.Equal(a.strides, stridesOf(a.shape)) {
		return address{a.start.offset + i.offset, slices.Concat(a.start.terms, i.terms)}
	}
	flat, at := i.index(), a.start
	for axis, n := range slices.Backward(a.shape) {
		at, flat = at.with(numeric(flat.Rem(trace.Integer(n))), n, a.strides[axis]), flat.Div(trace.Integer(n))
	}
	return at
}

func (t *tracer) at(a *array, i int) trace.Value {
	if a.constants != nil && a.group == nil && a.start.terms == nil { // as a table's millions are
		t.handle(1)
		return a.get(a.address(i).offset)
	}
	t.spend(1)
	return t.fetch(a.storage, a.address(i))
}

func (t *tracer) fetch(s *storage, at address) trace.Value {
	if t.handle(1); t.readsThrough(s) {
		t.descend()
		defer t.ascend()
		return s.cast(pick(s.where, t.fetch(s.a.storage, s.a.locate(at)), t.fetch(s.b.storage, s.b.locate(at))))
	}
	t.settle(s)
	return t.load(s, at)
}

func (t *tracer) numbers(a *array) []trace.Value {
	t.spend(a.size())
	all := make([]trace.Value, a.size())
	for i := range all {
		all[i] = t.at(a, i)
	}
	return all
}

func (a *array) row(i int) *array {
	return &array{storage: a.storage, start: a.start.plus(i * a.strides[0]), shape: a.shape[1:], strides: a.strides[1:]}
}

func (a *array) transposed() *array {
	if len(a.shape) < 2 {
		return a
	}
	return &array{storage: a.storage, start: a.start, shape: []int{a.shape[1], a.shape[0]}, strides: []int{a.strides[1], a.strides[0]}}
}

// along has the given axis first. Doing it twice gives the array back.
func (a *array) along(axis int) *array {
	if axis == 1 {
		return a.transposed()
	}
	return a
}

// rows takes count of them, a step apart, from one on.
func (a *array) rows(first address, count, step int) *array {
	view := &array{storage: a.storage, start: first, shape: slices.Clone(a.shape), strides: slices.Clone(a.strides)}
	if view.shape[0] = count; count > 1 {
		view.strides[0] *= step
	}
	return view
}

// unwrap gives a script a number for an array with no axes.
func (t *tracer) unwrap(a *array) value {
	if len(a.shape) == 0 {
		return boxed(t.at(a, 0))
	}
	return a
}

func (t *tracer) checkShape(shape []int) {
	if len(shape) > 2 {
		panic(t.errorf("an array has one or two dimensions, and this would have %d; keep a list of arrays instead", len(shape)))
	}
	for _, n := range shape {
		if n < 0 {
			panic(t.errorf("an array cannot have a length of %d", n))
		}
		if n > maxArray || sizeOf(shape) > maxArray {
			panic(t.errorf("%s has more than the limit of %s numbers", describeShape(shape), comma(maxArray)))
		}
	}
}

// build makes an array from its numbers, row by row. It holds booleans if they all are.
func (t *tracer) build(shape []int, number func(i int) trace.Value) *array {
	t.checkShape(shape)
	size := sizeOf(shape)
	t.handle(size)
	t.spend(stepsToKeep)
	s := &storage{size: size, boolean: size > 0, born: t.now(), constants: make([]float64, size)}
	for i := range size {
		x := number(i)
		if s.boolean && !isBool(x) {
			s.boolean = false
			for j := range s.cells {
				s.cells[j] = numeric(s.cells[j])
			}
		}
		if k, fixed := x.Constant(); fixed && s.constants != nil {
			s.constants[i] = k
			continue
		}
		t.set(s, i, s.cast(x))
	}
	return viewOf(s, shape)
}

func (t *tracer) vector(numbers []trace.Value) *array {
	return t.build([]int{len(numbers)}, func(i int) trace.Value { return numbers[i] })
}

func (t *tracer) copyOf(a *array) *array {
	return t.build(a.shape, func(i int) trace.Value { return t.at(a, i) })
}

// asArray takes a number, an array, or a list of either. It copies no array.
func (t *tracer) asArray(v value) *array {
	switch v := t.use(v, "an item").(type) {
	case *array:
		return v
	case starlark.Tuple, *starlark.List:
		return t.stack(t.items(v))
	default:
		x, ok := asNumber(v)
		if !ok {
			panic(t.errorf("this needs a number or an array, and is given %s", describe(v)))
		}
		return t.build(nil, func(int) trace.Value { return x })
	}
}

// withAxes is asArray for what cannot take a number.
func (t *tracer) withAxes(v value, name string) *array {
	a := t.asArray(v)
	if len(a.shape) == 0 {
		panic(t.errorf("%s needs an array or a list, and is given a number", name))
	}
	return a
}

func (t *tracer) stack(items []value) *array {
	t.descend()
	defer t.ascend()
	numbers := make([]trace.Value, 0, len(items))
	for _, item := range items {
		if x, ok := asNumber(item); ok {
			numbers = append(numbers, x)
		}
	}
	if len(numbers) == len(items) {
		return t.vector(numbers)
	}
	rows := make([]*array, len(items))
	for i, item := range items {
		if rows[i] = t.asArray(item); !slices.Equal(rows[i].shape, rows[0].shape) {
			panic(t.errorf("an array's rows must be alike, and these are %s and %s; to join them end to end, use concatenate([a, b])",
				describe(items[0]), describe(item)))
		}
	}
	width := rows[0].size()
	return t.build(append([]int{len(rows)}, rows[0].shape...), func(i int) trace.Value { return t.at(rows[i/width], i%width) })
}

// broadcast views an array in a shape, or is nil if NumPy's rules do not allow that.
func (a *array) broadcast(shape []int) *array {
	if slices.Equal(a.shape, shape) {
		return a
	}
	view, extra := &array{storage: a.storage, start: a.start, shape: shape, strides: make([]int, len(shape))}, len(shape)-len(a.shape)
	for axis, n := range a.shape {
		switch {
		case n == 1:
		case axis+extra >= 0 && shape[axis+extra] == n:
			view.strides[axis+extra] = a.strides[axis]
		default:
			return nil
		}
	}
	return view
}

// together broadcasts arrays against each other.
func (t *tracer) together(arrays []*array) (shape []int) {
	for _, a := range arrays {
		shape = append(slices.Repeat([]int{1}, max(len(a.shape)-len(shape), 0)), shape...)
		for axis, n := range a.shape {
			if at := axis + len(shape) - len(a.shape); shape[at] == 1 {
				shape[at] = n
			}
		}
	}
	for i, a := range arrays {
		if arrays[i] = a.broadcast(shape); arrays[i] == nil {
			panic(t.errorf("%s and %s do not go together: their lengths must be equal, or 1", describeShape(shape), describe(a)))
		}
	}
	return shape
}

// elementwise applies a function to numbers, or to each number of arrays.
func (t *tracer) elementwise(f func(x []trace.Value) trace.Value, operands ...value) value {
	x, plain := make([]trace.Value, len(operands)), true
	for i := 0; i < len(operands) && plain; i++ {
		x[i], plain = asNumber(operands[i])
	}
	if plain {
		return boxed(f(x))
	}
	arrays := make([]*array, len(operands))
	for i, operand := range operands {
		arrays[i] = t.asArray(operand)
	}
	return t.unwrap(t.build(t.together(arrays), func(i int) trace.Value {
		for k, a := range arrays {
			x[k] = t.at(a, i)
		}
		return f(x)
	}))
}

// fitted is the numbers that assigning a value to an array of this shape writes. They are read first, as the two may overlap.
func (t *tracer) fitted(v value, shape []int) *array {
	from := t.copyOf(t.asArray(v))
	view := from.broadcast(shape)
	if view == nil {
		panic(t.errorf("%s cannot be assigned to the place of %s", describe(from), describeShape(shape)))
	}
	return view
}

func (t *tracer) fill(a *array, v value) {
	from := t.fitted(v, a.shape)
	for i := range a.size() {
		t.put(a.storage, a.address(i), t.at(from, i), always)
	}
}
