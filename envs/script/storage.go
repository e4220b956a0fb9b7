package script

import (
	"crypto/sha256"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels/trace"
)

// mostSelected is the most places that a changing index chooses among by comparing. With more, it goes through memory.
const mostSelected = 16

// storage holds the numbers that arrays view, in one of three forms. It moves down the list as it must.
type storage struct {
	size    int
	boolean bool
	born    int

	// While all are constant. inData is 1 more than where the program's data has them, if it does.
	constants []float64
	inData    int
	borrowed  bool // from the files, so they are copied before one changes
	// As separate values, which the compiler keeps in registers.
	cells []trace.Value
	// In memory, behind a cache.
	memory    trace.Array
	cache     map[int]trace.Value
	gathered  map[trace.Value]trace.Value // by changing index, since the latest write
	unsaved   []int
	touched   []int     // the fixed addresses that were ever written
	scattered []address // and the changing ones

	written    bool
	sumOfMasks bool     // which counts here, and is their union in NumPy
	*either             // if it stands for either of two arrays
	group      *aliases // if it does, or is one of such two
}

// address is offset + index*stride + ..., over its terms.
type address struct {
	offset int
	terms  []term
}

// term has an index that changes, and that is from 0 to count-1 wherever it matters.
type term struct {
	index         trace.Value
	count, stride int
}

func (a address) plus(offset int) address { return address{a.offset + offset, a.terms} }

// with adds an index, which is in range if it is constant.
func (a address) with(index trace.Value, count, stride int) address {
	if k, fixed := index.Constant(); fixed {
		return a.plus(int(k) * stride)
	}
	return address{a.offset, append(slices.Clip(a.terms), term{index, count, stride})}
}

func (a address) few() bool {
	places := 1
	for _, term := range a.terms {
		if places *= term.count; places > mostSelected {
			return false
		}
	}
	return true
}

// index is an Int32.
func (a address) index() trace.Value {
	sum := trace.Integer(a.offset)
	for _, term := range a.terms {
		sum = sum.Add(term.index.To(trace.Int32).Mul(trace.Integer(term.stride)))
	}
	return sum
}

// each lists the places that the address can be, with where it is each.
func (a address) each(where trace.Value, visit func(offset int, where trace.Value)) {
	if len(a.terms) == 0 {
		visit(a.offset, where)
		return
	}
	first := a.terms[0]
	for k := range first.count {
		address{a.offset + k*first.stride, a.terms[1:]}.each(where.And(first.index.Equal(trace.Const(float64(k)))), visit)
	}
}

// cast makes a number one of the storage's kind.
func (s *storage) cast(x trace.Value) trace.Value {
	if s.boolean {
		return x.To(trace.Bool)
	}
	return numeric(x)
}

func (s *storage) get(i int) trace.Value {
	switch {
	case s.constants != nil && s.boolean:
		return trace.Truth(s.constants[i] != 0)
	case s.constants != nil:
		return trace.Const(s.constants[i])
	case s.cells != nil:
		return s.cells[i]
	}
	x, cached := s.cache[i]
	if !cached {
		x = s.cast(s.memory.At(i))
		s.cache[i] = x
	}
	return x
}

func (t *tracer) set(s *storage, i int, x trace.Value) {
	k, fixed := x.Constant()
	switch t.spend(1); {
	case s.cache != nil:
		t.spend(stepsToKeep)
		s.cache[i], s.gathered, s.unsaved, s.touched = x, nil, append(s.unsaved, i), append(s.touched, i)
	case s.constants != nil && fixed:
		if s.borrowed {
			s.constants, s.borrowed = slices.Clone(s.constants), false
		}
		s.constants[i], s.inData = k, 0
	default:
		t.separate(s)
		s.cells[i] = x
	}
}

// separate gives constants the second form.
func (t *tracer) separate(s *storage) {
	if s.constants == nil {
		return
	}
	t.spend(s.size)
	s.cells = make([]trace.Value, s.size)
	for i := range s.cells {
		s.cells[i] = s.get(i)
	}
	s.constants = nil
}

// save brings the memory up to date, and first makes it if there is none.
func (t *tracer) save(s *storage) {
	if s.cache == nil {
		t.occupy(s.size)
		memory, cache := t.b.Local(trace.Float32, s.size), map[int]trace.Value{}
		for i := range s.size {
			t.spend(1)
			if cache[i] = s.get(i); !cache[i].IsZero() {
				memory.Set(i, numeric(cache[i]))
			}
		}
		s.constants, s.cells, s.memory, s.cache = nil, nil, memory, cache
	}
	slices.Sort(s.unsaved)
	for _, i := range slices.Compact(s.unsaved) {
		s.memory.Set(i, numeric(s.cache[i]))
	}
	s.unsaved = nil
}

func (t *tracer) load(s *storage, at address) (x trace.Value) {
	switch {
	case len(at.terms) == 0:
		return s.get(at.offset)
	case at.few():
		first := true
		at.each(always, func(offset int, where trace.Value) {
			if first {
				x, first = s.get(offset), false
			}
			x = pick(where, s.get(offset), x)
		})
		return x
	case s.constants != nil:
		return s.cast(t.env.Data.Window(trace.Integer(t.tabulate(s)), s.size).Load(at.index()))
	}
	if t.save(s); s.gathered == nil {
		s.gathered = map[trace.Value]trace.Value{}
	}
	index := at.index()
	if _, known := s.gathered[index]; !known {
		s.gathered[index] = s.cast(s.memory.Load(index))
	}
	return s.gathered[index]
}

func (t *tracer) store(s *storage, at address, x, where trace.Value) {
	if x, s.written = s.cast(x), true; at.few() {
		at.each(where, func(offset int, where trace.Value) { t.set(s, offset, pick(where, x, s.get(offset))) })
		return
	}
	t.save(s)
	s.memory.Store(at.index(), trace.Select(where, numeric(x), s.memory.Load(at.index())))
	s.cache, s.gathered, s.scattered = map[int]trace.Value{}, nil, append(s.scattered, at)
}

// tabulate finds constants in the data that all environments share, and adds them if they are new.
func (t *tracer) tabulate(s *storage) (start int) {
	if s.inData > 0 {
		return s.inData - 1
	}
	if s.born > t.sealed { // the others are found once for all traces, which must spend alike
		t.handle(s.size)
	}
	digest := sha256.Sum256(backend.Bytes(s.constants))
	start, known := t.tables[digest]
	if !known {
		if start = len(t.data); start+s.size > maxData {
			panic(t.errorf("changing indices read more than the limit of %s constant numbers", comma(maxData)))
		}
		t.tables[digest], t.data = start, slices.Grow(t.data, s.size)
		for _, k := range s.constants {
			t.data = append(t.data, float32(k))
		}
	}
	s.inData = start + 1
	return start
}
