package script

import (
	"fmt"
	"slices"

	"go.starlark.net/starlark"

	"github.com/rltrain/rltrain/kernels/trace"
)

// container is what the tracer knows of a list or a dict. Its content is a Tuple or a Dict that nothing changes, or a conflict.
type container struct {
	of       value
	born     int
	conflict *conflict
	written  bool

	// One that stands for either of two others is changed through them, and is a copy as of the tracer's count of changes.
	where  trace.Value
	a, b   *container
	line   int32
	copied int
	// lost is the line at which one that may be this one changed its length, or 0.
	lost int32
}

func (c *container) birth() int { return c.born }

func (c *container) problem() *conflict {
	if c.lost > 0 {
		return &conflict{line: c.lost}
	}
	return c.conflict
}

func (c *container) content() value {
	if problem := c.problem(); problem != nil {
		return *problem
	}
	if list, ok := c.of.(*starlark.List); ok {
		return starlark.Tuple(slices.Collect(list.Elements()))
	}
	return c.of.(*starlark.Dict).Union(new(starlark.Dict))
}

// restore cannot fail, since nothing is frozen, and loops go through copies.
func (c *container) restore(content value) {
	c.conflict = nil
	switch content := content.(type) {
	case conflict:
		c.conflict = &content
	case starlark.Tuple:
		*c.of.(*starlark.List) = *starlark.NewList(slices.Clone(content))
	case *starlark.Dict:
		dict := c.of.(*starlark.Dict)
		_ = dict.Clear()
		for key, item := range content.Entries() {
			_ = dict.SetKey(key, item)
		}
	}
}

// containerOf dates a list or a dict by when it is first seen.
func (t *tracer) containerOf(v value) *container {
	if c, ok := t.shared[v]; ok {
		return c
	}
	if t.containers[v] == nil {
		t.spend(stepsToKeep)
		t.containers[v] = &container{of: v, born: t.now()}
	}
	return t.containers[v]
}

func (t *tracer) newList(items []value) value { return t.containerOf(starlark.NewList(items)).of }

func (t *tracer) mergeContainers(where trace.Value, a, b value, line int32) value {
	var merged value = new(starlark.Dict)
	if _, ok := a.(*starlark.List); ok {
		merged = new(starlark.List)
	}
	c := t.containerOf(merged)
	c.where, c.a, c.b, c.line, c.copied = where, t.containerOf(a), t.containerOf(b), line, -1
	return merged
}

// refresh brings a merged container up to date, and returns any container's conflict.
func (t *tracer) refresh(c *container) *conflict {
	if c.a != nil && c.copied != t.changes {
		t.descend()
		defer t.ascend()
		t.refresh(c.a)
		t.refresh(c.b)
		c.restore(t.mergeContents(c.where, c.a.content(), c.b.content(), c.line))
		c.copied = t.changes
	}
	return c.problem()
}

func (t *tracer) mergeContents(where trace.Value, a, b value, line int32) value {
	if c, ok := b.(conflict); ok {
		return c
	}
	switch a := a.(type) {
	case starlark.Tuple:
		b := b.(starlark.Tuple)
		if len(a) != len(b) {
			return conflict{line: line, a: fmt.Sprint("a list of ", len(a)), b: fmt.Sprint("a list of ", len(b))}
		}
		merged := make(starlark.Tuple, len(a))
		for i := range a {
			merged[i] = t.merge(where, a[i], b[i], line)
		}
		return merged
	case *starlark.Dict:
		b := b.(*starlark.Dict)
		merged := a.Union(b)
		for _, key := range merged.Keys() {
			t.weigh(key)
			_ = merged.SetKey(key, t.merge(where, t.lookUp(a, key), t.lookUp(b, key), line))
		}
		return merged
	}
	return a
}

// change applies a change to a list or a dict, and returns its result.
func (t *tracer) change(v value, apply func(container value) value) value {
	c := t.containerOf(v)
	if c.a != nil {
		t.descend()
		defer t.ascend()
		return t.fork(c.where, func() value { return t.change(c.a.of, apply) }, func() value { return t.change(c.b.of, apply) })
	}
	if c.born <= t.sealed {
		panic(t.errorf("this %s was made at the top of the script, for all environments, and cannot change; keep a copy in the state: %[1]s(...)", v.Type()))
	}
	t.use(v, "this "+v.Type())
	t.willChange(c)
	t.changes, c.written = t.changes+1, true
	return apply(v)
}

// resize is change for a list's length. A list that stands for two others cannot pass that on, since their lengths would then
// depend on the condition. So it takes their place.
func (t *tracer) resize(list value, apply func(list value) value) value {
	t.lose(t.containerOf(t.use(list, "this list")))
	return t.change(list, apply)
}

func (t *tracer) lose(c *container) {
	t.descend()
	defer t.ascend()
	for _, source := range []*container{c.a, c.b} {
		if source != nil && source.born > t.sealed {
			source.lost, source.written = t.line, true
			t.lose(source)
		}
	}
	c.a, c.b = nil, nil
}

// lookUp is nil for a key that the dict lacks.
func (t *tracer) lookUp(dict *starlark.Dict, key value) value {
	item, found, err := dict.Get(key)
	if t.check(err); !found {
		return nil
	}
	return item
}

// check takes an error of Starlark's own library.
func (t *tracer) check(err error) {
	if err != nil {
		panic(t.errorf("%v", err))
	}
}

// items is what a loop over the value goes through, in a new slice.
func (t *tracer) items(v value) (items []value) {
	switch v := t.use(v, "this").(type) {
	case *array:
		t.spend(v.shape[0])
		for i := range v.shape[0] {
			items = append(items, t.unwrap(v.row(i)))
		}
		return items
	case *starlark.Dict:
		for key, item := range v.Entries() {
			if _, ok := item.(*partial); ok {
				panic(t.errorf("whether this dict has the key %s depends on a changing condition; give the key a value, such as 0, beforehand", key))
			}
		}
		items = v.Keys()
	case starlark.Tuple:
		items = slices.Clone(v)
	case *starlark.List:
		items = slices.Collect(v.Elements())
	case starlark.String:
		return t.letters(v)
	case changing, starlark.Int, starlark.Float:
		panic(t.errorf("this needs a list or an array, and is given a number; for a loop, write range(n)"))
	default:
		panic(t.errorf("this needs a list or an array, and is given %s", describe(v)))
	}
	t.spend(len(items))
	return items
}

// weigh spends what Starlark's library may take to compare, hash or format a value, and says if all of it is constant.
func (t *tracer) weigh(v value) (constant bool) {
	t.descend()
	defer t.ascend()
	var inner []value
	switch v := t.use(v, "an item").(type) {
	case changing, *array:
		return false
	case starlark.String:
		t.spend(len(v))
	case *starlark.Dict:
		for _, key := range t.items(v) {
			inner = append(inner, key, t.lookUp(v, key))
		}
	case starlark.Tuple, *starlark.List:
		inner = t.items(v)
	}
	constant = true
	for _, item := range inner {
		constant = t.weigh(item) && constant
	}
	return constant
}
