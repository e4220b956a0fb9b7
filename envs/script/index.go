package script

import (
	"fmt"
	"math"
	"slices"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/rltrain/rltrain/kernels/trace"
)

// slice is start:stop:step, any of which may be nil.
type slice struct {
	opaque
	start, stop, step value
}

func (*slice) Type() string { return "slice" }

// offset says that a changing number is another plus a constant, from which a[i:i+3] is known to have three numbers.
type offset struct {
	base trace.Value
	by   float64
}

func (x changing) offset() offset {
	if x.from != nil {
		return *x.from
	}
	return offset{base: numeric(x.Value)}
}

// offsetAfter is that of a changing number and a constant under an operator, if there is one.
func offsetAfter(op syntax.Token, a, b value) *offset {
	if _, changes := b.(changing); changes && op != syntax.MINUS {
		a, b = b, a
	}
	x, changes := a.(changing)
	y, _ := asNumber(b)
	k, fixed := y.Constant()
	if !changes || !fixed {
		return nil
	}
	switch from := x.offset(); {
	case op == syntax.PLUS:
		return &offset{from.base, from.by + k}
	case op == syntax.MINUS:
		return &offset{from.base, from.by - k}
	case op == syntax.STAR && x.from != nil && k == math.Trunc(k): // as in a[3 * i:3 * (i + 1)]
		return &offset{from.base.Times(k), from.by * k}
	}
	return nil
}

// inRange fails the environment unless x is a whole number from 0 to count-1. It returns such a number in any case.
func (t *tracer) inRange(x trace.Value, count int, shown trace.Value, problem site) trace.Value {
	good := zero.LessEqual(x).And(x.Below(float64(count))).And(x.Floor().Equal(x))
	if count <= 0 {
		good = never
	}
	t.failIf(good.Not(), problem, shown)
	if count <= 1 || isFixed(x) && good == never {
		return zero
	}
	return x
}

// position is an index into n items, which counts from the end if it is negative.
func (t *tracer) position(x trace.Value, n int) trace.Value {
	x = numeric(x)
	if k, fixed := x.Constant(); fixed && k >= 0 && k < float64(n) && k == float64(int(k)) {
		return x
	}
	if n == 0 {
		panic(t.errorf("this has no items, so no index is in range"))
	}
	problem := site{before: "the index ", after: fmt.Sprintf(" is out of range: it must be a whole number from %d to %d", -n, n-1), detailed: true}
	return t.inRange(trace.Select(x.Below(0), x.Plus(float64(n)), x), n, x, problem)
}

// span is the items that a slice takes of n. The first may change, from 0 to places-1.
func (t *tracer) span(s *slice, n int) (first trace.Value, places, count, step int) {
	if step = 1; given(s.step) {
		if step = t.whole(s.step, "a slice's step"); step == 0 {
			panic(t.errorf("a slice's step cannot be 0"))
		}
	}
	start, startChanges := s.start.(changing)
	stop, stopChanges := s.stop.(changing)
	if startChanges || stopChanges {
		from, to := start.offset(), stop.offset()
		length := to.by - from.by
		if !startChanges || !stopChanges || from.base != to.base || step < 0 || !(length >= 0) {
			panic(t.errorf("this slice's length would change; write a[i:i + 3] with a fixed 3, or keep the whole array, as in where(arange(len(a)) < i, a, 0)"))
		}
		width := t.whole(starlark.Float(length), "a slice's length")
		if width > n {
			panic(t.errorf("a slice of %d does not fit in %d items", width, n))
		}
		problem := site{before: "a slice from ", after: fmt.Sprintf(" is out of range: to take %d of %d, it must start from 0 to %d", width, n, n-width), detailed: true}
		return t.inRange(numeric(start.Value), n-width+1, start.Value, problem), n - width + 1, (width + step - 1) / step, step
	}
	low, high := 0, n
	if step < 0 {
		low, high = -1, n-1
	}
	bound := func(v value, otherwise int) int {
		if !given(v) {
			return otherwise
		}
		i := t.whole(v, "a slice's bound")
		if i < 0 {
			i += n
		}
		return min(max(i, low), high)
	}
	if step < 0 {
		from, to := bound(s.start, high), bound(s.stop, low)
		return trace.Const(float64(max(from, 0))), 1, max(from-to-step-1, 0) / -step, step
	}
	from, to := bound(s.start, low), bound(s.stop, high)
	return trace.Const(float64(from)), 1, max(to-from+step-1, 0) / step, step
}

// selection is the numbers of an array that an index names: a view, or else a list of addresses.
type selection struct {
	view    *array
	shape   []int
	address func(i int) address
}

func (t *tracer) selectFrom(a *array, index value) selection {
	if s, ok := index.(*slice); ok {
		first, places, count, step := t.span(s, a.shape[0])
		return selection{view: a.rows(a.start.with(first, places, a.strides[0]), count, step)}
	}
	indices, several := index.(starlark.Tuple)
	if !several {
		indices = starlark.Tuple{index}
	}
	if len(indices) > len(a.shape) || len(indices) == 0 {
		panic(t.errorf("%s is given %d indices", describe(a), len(indices)))
	}
	rest := &array{storage: a.storage, start: a.start, shape: a.shape[len(indices):], strides: a.strides[len(indices):]}
	if !slices.ContainsFunc(indices, func(v value) bool { _, ok := asNumber(v); return !ok }) {
		for axis, v := range indices {
			x, _ := asNumber(v)
			rest.start = rest.start.with(t.position(x, a.shape[axis]), a.shape[axis], a.strides[axis])
		}
		return selection{view: rest}
	}
	arrays := make([]*array, len(indices))
	for axis, v := range indices {
		if arrays[axis] = t.asArray(v); arrays[axis].boolean && len(arrays[axis].shape) > 0 {
			if len(indices) > 1 {
				panic(t.errorf("an array of booleans must be the only index"))
			}
			return t.selectWhere(a, arrays[axis])
		}
		if arrays[axis].sumOfMasks {
			panic(t.errorf("a sum of two masks counts them, and cannot choose; join them with |, or for indices write .astype(int)"))
		}
	}
	shape, width := t.together(arrays), rest.size()
	shape = slices.Concat(shape, rest.shape)
	t.checkShape(shape)
	return selection{shape: shape, address: func(i int) address {
		at := rest.address(i % width)
		for axis, index := range arrays {
			at = at.with(t.position(t.at(index, i/width), a.shape[axis]), a.shape[axis], a.strides[axis])
		}
		return at
	}}
}

// spread gives a mask the shape of the array whose rows or numbers it chooses.
func (t *tracer) spread(mask, a *array) *array {
	if len(mask.shape) > len(a.shape) || !slices.Equal(mask.shape, a.shape[:len(mask.shape)]) {
		panic(t.errorf("the booleans that choose from %s must be as many, and are %s", describe(a), describe(mask)))
	}
	return mask.transposed().broadcast(a.transposed().shape).transposed()
}

func (t *tracer) selectWhere(a, mask *array) selection {
	rest := a.shape[min(len(mask.shape), len(a.shape)):]
	var chosen []int
	for i, where := range t.numbers(t.spread(mask, a)) {
		if !isFixed(where) {
			panic(t.errorf("how many numbers these booleans choose would change; keep them all, as in where(condition, a, 0)"))
		}
		if where == always {
			chosen = append(chosen, i)
		}
	}
	return selection{shape: append([]int{len(chosen) / max(sizeOf(rest), 1)}, rest...), address: func(i int) address { return a.address(chosen[i]) }}
}

// changingMask is the index, if it is an array of booleans that change.
func (t *tracer) changingMask(of, index value) (a, mask *array) {
	a, _ = of.(*array)
	if mask, _ = index.(*array); a == nil || mask == nil || !mask.boolean || !slices.ContainsFunc(t.numbers(mask), func(x trace.Value) bool { return !isFixed(x) }) {
		return nil, nil
	}
	return a, t.copyOf(t.spread(mask, a))
}

func (t *tracer) index(of, index value) value {
	switch of := of.(type) {
	case *array:
		s := t.selectFrom(of, index)
		if s.view != nil {
			return t.unwrap(s.view)
		}
		return t.unwrap(t.build(s.shape, func(i int) trace.Value { return t.fetch(of.storage, s.address(i)) }))
	case *starlark.Dict:
		return t.valueAt(of, index)
	case *starlark.List, starlark.Tuple:
		return t.item(of.(starlark.Indexable), index)
	case starlark.String:
		item := t.item(starlark.Tuple(t.letters(of)), index)
		if letters, ok := item.(starlark.Tuple); ok && t.weigh(letters) {
			return t.call(t.attribute(starlark.String(""), "join"), []value{letters}, nil)
		}
		return item
	}
	panic(t.errorf("%s has no items to index", describe(of)))
}

func (t *tracer) item(of starlark.Indexable, index value) value {
	if s, ok := index.(*slice); ok {
		first, _, count, step := t.span(s, of.Len())
		t.spend(count)
		if k, fixed := first.Constant(); fixed && count > 0 {
			return of.(starlark.Sliceable).Slice(int(k), int(k)+(count-1)*step+min(max(step, -1), 1), step)
		}
		items := make([]value, count)
		for i := range items {
			items[i] = t.item(of, boxed(first.Plus(float64(i*step))))
		}
		if _, list := of.(*starlark.List); list {
			return t.newList(items)
		}
		return starlark.Tuple(items)
	}
	i := t.position(t.listIndex(index), of.Len())
	if k, fixed := i.Constant(); fixed {
		return of.Index(int(k))
	}
	items := t.items(of)
	if !slices.ContainsFunc(items, func(v value) bool { _, ok := asNumber(v); return !ok }) {
		table := t.stack(items)
		return boxed(t.fetch(table.storage, table.start.with(i, len(items), 1)))
	}
	chosen := items[0]
	for k, item := range items[1:] {
		chosen = t.merge(i.Equal(trace.Const(float64(k+1))), item, chosen, t.line)
	}
	return chosen
}

func (t *tracer) listIndex(index value) trace.Value {
	x, ok := asNumber(index)
	if !ok {
		panic(t.errorf("a list's index must be a number, and is %s; an array takes more: array(...)", describe(index)))
	}
	return x
}

func (t *tracer) valueAt(dict *starlark.Dict, key value) value {
	found := t.find(dict, key)
	if found == nil {
		problem := site{before: "this dict has no such key"}
		if t.weigh(key) {
			problem.before = "this dict has no key " + key.String()
		}
		t.failIf(always, problem, zero)
		return starlark.MakeInt(0)
	}
	return found
}

// find is nil or partial where the dict lacks the key. For a key that changes, it looks through them all.
func (t *tracer) find(dict *starlark.Dict, key value) (found value) {
	if t.weigh(key) && key.Type() != "bool" { // Starlark's True is not the key 1
		return t.lookUp(dict, key)
	}
	for _, other := range t.items(dict) {
		found = t.merge(t.equal(key, other), t.lookUp(dict, other), found, t.line)
	}
	return found
}

func (t *tracer) setIndex(of, index, v value) {
	if a, mask := t.changingMask(of, index); mask != nil {
		if from := t.asArray(v); from.size() != 1 && len(from.shape) > len(a.shape)-len(index.(*array).shape) {
			panic(t.errorf("how many numbers these booleans choose would change; write a = where(condition, b, a)"))
		}
		t.fillWhere(a, mask, v)
		return
	}
	switch of := of.(type) {
	case *array:
		s := t.selectFrom(of, index)
		if s.view != nil {
			t.fill(s.view, v)
			return
		}
		from := t.fitted(v, s.shape)
		t.spend(from.size())
		addresses := make([]address, from.size()) // the indices may be in the array that is written
		for i := range addresses {
			addresses[i] = s.address(i)
		}
		for i, at := range addresses {
			t.put(of.storage, at, t.at(from, i), always)
		}
	case *starlark.List:
		t.change(of, func(list value) value { t.setItem(list.(*starlark.List), index, v); return starlark.None })
	case *starlark.Dict:
		t.change(of, func(dict value) value { t.setEntry(dict.(*starlark.Dict), index, v); return starlark.None })
	default:
		panic(t.errorf("%s has no items to assign; use a list or an array", describe(of)))
	}
}

func (t *tracer) fillWhere(a, mask *array, v value) {
	from := t.fitted(v, a.shape)
	for i := range a.size() {
		t.put(a.storage, a.address(i), t.at(from, i), t.at(mask, i))
	}
}

func (t *tracer) setItem(list *starlark.List, index, v value) {
	if s, ok := index.(*slice); ok {
		first, _, count, step := t.span(s, list.Len())
		items := t.items(v)
		if len(items) != count {
			panic(t.errorf("%s cannot be assigned to a slice of %d", describe(v), count))
		}
		for i, item := range items {
			t.setItem(list, boxed(first.Plus(float64(i*step))), item)
		}
		return
	}
	i := t.position(t.listIndex(index), list.Len())
	if k, fixed := i.Constant(); fixed {
		t.check(list.SetIndex(int(k), v))
		return
	}
	for k := range list.Len() {
		t.check(list.SetIndex(k, t.merge(i.Equal(trace.Const(float64(k))), v, list.Index(k), t.line)))
	}
}

func (t *tracer) setEntry(dict *starlark.Dict, key, v value) {
	if t.weigh(key) {
		t.check(dict.SetKey(key, v))
		return
	}
	found := never
	for _, other := range t.items(dict) {
		where := t.equal(key, other)
		found = found.Or(where)
		t.check(dict.SetKey(other, t.merge(where, v, t.lookUp(dict, other), t.line)))
	}
	t.failIf(found.Not(), site{before: "a changing key must be one that the dict already has"}, zero)
}

// updateIndex is a[index] += ..., and returns what it wrote.
func (t *tracer) updateIndex(of, index value, update func(old value) value) (updated value) {
	if a, mask := t.changingMask(of, index); mask != nil {
		updated = update(t.copyOf(a))
		t.fillWhere(a, mask, updated)
		return a
	}
	updated = update(t.use(t.index(of, index), "this item"))
	whole, _ := of.(*array)
	if part, inPlace := updated.(*array); !inPlace || whole != nil && whole.storage != part.storage {
		t.setIndex(of, index, updated)
	}
	return updated
}
