package script

// In Python, two attributes can stay one array, list or dict from step to step. Here each has its own numbers, so a step that
// changes one of them in place would give another answer, and is refused.

// owners has the part of the state that was last seen to hold each thing.
type owners map[holding]*form

// holding is of a cell or a container.
type holding struct {
	thing any
	sure  bool // or else it depends on a changing number
}

type cell struct {
	*storage
	offset int
}

func (t *tracer) changedInPlace(f *form) bool {
	if home := t.state.arrays[f]; home != nil {
		t.settle(home.storage)
		return home.written
	}
	home := t.state.containers[f]
	return home != nil && home.written
}

func (t *tracer) checkTwins(f *form, v value, seen owners) {
	if t.loaded || f.kind == "number" || v.Type() == "tuple" {
		return
	}
	if f.twin != nil && t.changedInPlace(f) {
		panic(t.errorf("s.%s and s.%s are left as one %s, and step then changes that in place; assign a .copy() to one of them", f.name, f.twin.name, f.kind))
	}
	// Two that only may hold a thing are let pass, since a swap under a condition leaves them so.
	claim := func(thing any, sure bool) {
		t.spend(1)
		for _, other := range []*form{seen[holding{thing, true}], seen[holding{thing, !sure}]} {
			if other != nil && other != f && (f.twin == nil || other.twin == nil) {
				f.twin, other.twin, t.unsettled = other, f, true
			}
		}
		seen[holding{thing, sure}] = f
	}
	visited := map[value]bool{}
	var hold func(v value, sure bool)
	hold = func(v value, sure bool) {
		if visited[v] {
			return
		}
		t.descend()
		defer t.ascend()
		visited[v] = true
		if a, ok := v.(*array); !ok {
			c := t.containerOf(v)
			if c.born > t.sealed {
				claim(c, sure)
			}
			if c.a != nil {
				hold(c.a.of, false)
				hold(c.b.of, false)
			}
		} else if a.born > t.sealed {
			if a.start.terms != nil {
				a, sure = viewOf(a.storage, []int{a.storage.size}), false
			}
			for i := range a.size() {
				claim(cell{a.storage, a.address(i).offset}, sure)
			}
			if a.either != nil {
				hold(a.a, false)
				hold(a.b, false)
			}
		}
	}
	hold(v, true)
}
