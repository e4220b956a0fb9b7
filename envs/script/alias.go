package script

import (
	"slices"

	"github.com/rltrain/rltrain/kernels/trace"
)

// After `a = b if c else d`, a write to a must reach b or d, and a write to those must show in a. Following that at every
// access would take time that grows with each such line, though as a rule b and d are never read again. So a is a copy, and
// its writes wait in a log until another array of its group is touched.

// either is the two arrays that a storage stands for.
type either struct {
	where   trace.Value
	a, b    *array
	current int // the time at which the copy was last right
}

// aliases is storages that may share numbers. Groups are joined as in union-find.
type aliases struct {
	into    *aliases
	written int // the time of the latest write
	log     []write
}

// write is one to a storage that stands for others.
type write struct {
	to       *storage
	at       address
	x, where trace.Value
}

func (s *storage) aliases() *aliases {
	for s.group.into != nil {
		if next := s.group.into; next.into != nil {
			s.group.into = next.into
		}
		s.group = s.group.into
	}
	return s.group
}

func (t *tracer) mergeArrays(where trace.Value, a, b *array) *array {
	// A later trace may know two changing starts to be equal, and must not then refuse a write that the first took to a copy.
	sameStart := a.start.offset == b.start.offset && slices.Equal(a.start.terms, b.start.terms) && (a.born > t.sealed || a.start.terms == nil)
	if a.storage == b.storage && sameStart && slices.Equal(a.strides, b.strides) {
		return a
	}
	group := &aliases{}
	s := &storage{size: a.size(), boolean: a.boolean && b.boolean, born: t.now(), either: &either{where, a, b, -1}, group: group}
	for _, source := range [...]*storage{a.storage, b.storage} {
		switch {
		case source.born <= t.sealed: // it never changes
		case source.group == nil:
			source.group = group
		case source.aliases() != group:
			other := source.aliases()
			if len(other.log) < len(group.log) {
				other, group = group, other
			}
			other.log, other.written = append(other.log, group.log...), max(other.written, group.written)
			group.into, group.log, group = other, nil, other
		}
	}
	return viewOf(s, a.shape)
}

// settle must come before any access to a storage.
func (t *tracer) settle(s *storage) {
	if s.group == nil {
		return
	}
	group := s.aliases()
	stale := s.either != nil && s.current < group.written
	if s.either == nil || stale && t.standsForTable(s) { // other sources settle as they are read
		log := group.log
		group.log = nil
		for _, w := range log {
			t.passOn(w)
		}
	}
	if stale {
		t.descend()
		defer t.ascend()
		t.spend(s.size)
		s.cells, s.cache, s.gathered, s.constants, s.unsaved = make([]trace.Value, s.size), nil, nil, nil, nil
		for i := range s.cells {
			s.cells[i] = s.cast(pick(s.where, t.at(s.a, i), t.at(s.b, i)))
		}
		s.current = t.now()
	}
}

// passOn takes a write to the storages that really hold the number.
func (t *tracer) passOn(w write) {
	t.descend()
	defer t.ascend()
	s := w.to
	if s.either == nil {
		t.store(s, w.at, w.x, w.where)
		return
	}
	// What the top of the script made is taken as a copy, as when the state is given it.
	for _, source := range [...]**array{&s.a, &s.b} {
		if (*source).born <= t.sealed {
			*source = t.copyOf(*source)
			(*source).group = s.group
		}
	}
	t.passOn(write{s.a.storage, s.a.locate(w.at), w.x, w.where.And(s.where)})
	t.passOn(write{s.b.storage, s.b.locate(w.at), w.x, w.where.And(s.where.Not())})
}

func (t *tracer) standsForTable(s *storage) bool {
	return s.either != nil && min(s.a.born, s.b.born) <= t.sealed
}

// readsThrough is whether a storage needs no copy, which for a table would cost each step far more than the few numbers read.
func (t *tracer) readsThrough(s *storage) bool {
	return t.standsForTable(s) && s.size > mostSelected && s.aliases().written == 0
}

// put writes a number where the code is live and the condition holds.
func (t *tracer) put(s *storage, at address, x, where trace.Value) {
	t.handle(1)
	if s.born <= t.sealed {
		panic(t.errorf("this array was made at the top of the script, for all environments, and cannot change; take a .copy() of it first"))
	}
	t.settle(s)
	live := t.live().And(where)
	if s.born < t.region().opened { // a younger one is unseen wherever the code is not live
		where = live
	}
	if t.store(s, at, x, where); s.group == nil {
		return
	}
	group := s.aliases()
	if group.written = t.now(); s.either != nil {
		t.spend(stepsToKeep)
		s.current, group.log = group.written, append(group.log, write{s, at, x, live})
	}
}
