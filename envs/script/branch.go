package script

import (
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/rltrain/rltrain/kernels/trace"
)

// Code under a changing condition is traced like any other. What it assigns is then undone, and merged with what the other
// side left. So within a side, a loop's counter is still a constant and a name may hold any shape. Only the numbers in arrays
// are not undone: each write to one selects between the new number and the old.

// place is a variable, an attribute of the state, or the contents of a list or a dict.
type place interface {
	content() value
	restore(value)
	birth() int
}

// variable holds nil until it is assigned.
type variable struct {
	value value
	born  int
	owner *frame // if nothing can read it once that has returned
}

func (v *variable) content() value      { return v.value }
func (v *variable) restore(other value) { v.value = other }
func (v *variable) birth() int          { return v.born }

// region is code that runs only where a condition holds.
type region struct {
	live   trace.Value // with the conditions of the regions around it
	opened int
	line   int32
	places []place         // older than the region, in the order in which it changed them
	values map[place]value // what they held before it; once it is left, what they held at its end
	// returned is whether all that entered it have returned, and othersReturned whether all have that did not.
	returned, othersReturned bool
}

func (t *tracer) region() *region   { return t.regions[len(t.regions)-1] }
func (t *tracer) live() trace.Value { return t.region().live }

func (t *tracer) enter(live trace.Value) *region {
	t.regions = append(t.regions, &region{live: live, opened: t.now(), line: t.line})
	return t.region()
}

// willChange must come before any change to a place.
func (t *tracer) willChange(p place) {
	r := t.region()
	if _, saved := r.values[p]; saved || p.birth() >= r.opened || len(t.regions) == 1 {
		return
	}
	if r.values == nil {
		r.values = map[place]value{}
	}
	r.places, r.values[p] = append(r.places, p), t.contentOf(p)
}

func (t *tracer) contentOf(p place) value {
	if c, ok := p.(*container); ok {
		t.spend(starlark.Len(c.of))
		t.changes++
	}
	return p.content()
}

func (t *tracer) assignTo(p place, v value) {
	t.willChange(p)
	p.restore(v)
}

// leave undoes the innermost region.
func (t *tracer) leave() *region {
	r := t.region()
	t.regions = t.regions[:len(t.regions)-1]
	for _, p := range r.places {
		before := r.values[p]
		r.values[p] = t.contentOf(p)
		p.restore(before)
	}
	return r
}

// join gives each place what one region left where the condition holds, and what the other left elsewhere.
func (t *tracer) join(where trace.Value, yes, no *region) {
	left := func(r *region, p place) value {
		if v, changed := r.values[p]; changed {
			return v
		}
		return t.contentOf(p)
	}
	onlyNo := slices.DeleteFunc(no.places, func(p place) bool { _, both := yes.values[p]; return both })
	places := slices.Concat(yes.places, onlyNo)
	merged := make([]value, len(places))
	for i, p := range places {
		a, b := left(yes, p), left(no, p)
		switch v, _ := p.(*variable); {
		case v == nil:
			merged[i] = t.mergeContents(where, a, b, yes.line)
		case v.owner == t.frame && yes.returned:
			merged[i] = b
		case v.owner == t.frame && no.returned:
			merged[i] = a
		default:
			merged[i] = t.merge(where, a, b, yes.line)
		}
	}
	for i, p := range places {
		t.assignTo(p, merged[i])
		if _, contents := p.(*container); contents {
			t.changes++
		}
	}
}

// leaveUntil ends the regions that returns, breaks and continues have opened for the code after them.
func (t *tracer) leaveUntil(outer *region) {
	for t.region() != outer {
		r := t.leave()
		t.join(r.live, r, &region{returned: r.othersReturned})
	}
}

// fork evaluates `yes if where else no`.
func (t *tracer) fork(where trace.Value, yes, no func() value) value {
	switch where {
	case always:
		return yes()
	case never:
		return no()
	}
	line := t.line
	t.enter(t.live().And(where))
	a, first := yes(), t.leave()
	t.enter(t.live().And(where.Not()))
	b, second := no(), t.leave()
	t.join(where, first, second)
	return t.merge(where, a, b, line)
}

// conflict is what two sides left that cannot be merged. It is an error only if it is used.
type conflict struct {
	opaque
	line int32
	a, b string // empty for a list that is lost
}

func (conflict) Type() string { return "conflict" }

// partial is a value that exists only where a condition holds.
type partial struct {
	opaque
	value value
	where trace.Value
}

func (*partial) Type() string { return "partial" }

func existing(v value) (value, trace.Value) {
	switch p := v.(type) {
	case nil:
		return nil, never
	case *partial:
		return p.value, p.where
	}
	return v, always
}

// use must see each value before code does. The name is for messages.
func (t *tracer) use(v value, name string) value {
	switch u := v.(type) {
	case *partial:
		t.failIf(u.where.Not(), site{before: name + " has no value, because no branch that gives it one was taken"}, zero)
		return t.use(u.value, name)
	case conflict:
		panic(t.errorf("%s", u.explain(name)))
	case *starlark.List, *starlark.Dict:
		if problem := t.refresh(t.containerOf(v)); problem != nil {
			panic(t.errorf("%s", problem.explain(name)))
		}
	}
	return v
}

func (c conflict) explain(name string) string {
	if c.a == "" {
		return fmt.Sprintf("%s may be the list whose length changes at line %d, or may not; change a copy there: list(...)", name, c.line)
	}
	if c.a == c.b {
		return fmt.Sprintf("%s is %s that depends on a changing condition at line %d; only numbers can depend on one, so use a number for each case", name, c.a, c.line)
	}
	return fmt.Sprintf("%s is %s or %s, depending on a changing condition at line %d; %s", name, c.a, c.b, c.line,
		reconcile(c.a, c.b, "give it the same shape on both sides: a number, or an array or list of one length"))
}

// reconcile advises on two things, as described, that must become one.
func reconcile(a, b, otherwise string) string {
	either := func(prefix string) bool { return strings.HasPrefix(a, prefix) != strings.HasPrefix(b, prefix) }
	switch {
	case either("a number") && (a == "an array of 1" || b == "an array of 1"):
		return "take the number out with [0], as in action[0]"
	case either("None"):
		return "only numbers can depend on one, so use a number such as -1 or inf for None"
	case either("a list") && either("a tuple"):
		return "write both with the same brackets"
	case either("an array") && (either("a list") || either("a tuple")):
		return "make both arrays, with array([...])"
	}
	return otherwise
}

// merge is a where the condition holds, and b elsewhere. Either may be nil, for no value.
func (t *tracer) merge(where trace.Value, a, b value, line int32) value {
	t.descend()
	defer t.ascend()
	a, hasA := existing(a)
	b, hasB := existing(b)
	var merged value
	switch {
	case a == nil && b == nil:
		return nil
	case a == nil || where == never && b != nil:
		merged = b
	case b == nil || where == always:
		merged = a
	default:
		merged = t.mergeExisting(where, a, b, line)
	}
	if has := pick(where, hasA, hasB); has != always {
		return &partial{value: merged, where: has}
	}
	return merged
}

func (t *tracer) mergeExisting(where trace.Value, a, b value, line int32) value {
	x, isX := asNumber(a)
	y, isY := asNumber(b)
	if _, tuple := a.(starlark.Tuple); isX && isY && x == y || !tuple && a == b {
		return a
	}
	if isX && isY {
		return boxed(pick(where, x, y))
	}
	if c, ok := b.(conflict); ok {
		return c
	}
	switch a := a.(type) {
	case conflict:
		return a
	case *array:
		if b, ok := b.(*array); ok && slices.Equal(a.shape, b.shape) {
			return t.mergeArrays(where, a, b)
		}
	case starlark.Tuple:
		if b, ok := b.(starlark.Tuple); ok && len(a) == len(b) {
			return t.mergeContents(where, a, b, line)
		}
	case *starlark.List, *starlark.Dict:
		if a.Type() == b.Type() {
			return t.mergeContainers(where, a, b, line)
		}
	}
	return conflict{line: line, a: describe(a), b: describe(b)}
}
