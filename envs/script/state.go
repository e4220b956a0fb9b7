package script

import (
	"fmt"
	"slices"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/kernels/trace"
)

// form is the shape of something that reset put in the state, which every step must leave it in.
type form struct {
	kind  string // number, array, list, tuple or dict
	name  string // as in queue[2]
	key   value  // within a dict
	parts []*form
	twin  *form // another that reset or step may leave as the same array, list or dict

	// Of a number or an array.
	shape   []int
	start   int
	boolean bool // whether reset and step both leave it so
}

func (f *form) String() string {
	if f.kind == "number" || f.kind == "array" {
		return describeShape(f.shape)
	}
	return fmt.Sprintf("a %s of %d", f.kind, len(f.parts))
}

// state is the s of a script's functions.
type state struct {
	opaque
	memory     trace.Array
	names      []string
	attributes map[string]*attribute
	arrays     map[*form]*array // as they were loaded
	containers map[*form]*container
	history    []assignment
	remembered int
}

func (*state) Type() string { return "state" }

type attribute struct {
	variable
	line     int32 // of its latest assignment, or else of its latest use
	assigned bool
}

// assignment is kept to find where a NaN first appeared.
type assignment struct {
	name    string
	line    int32
	where   trace.Value
	numbers []trace.Value
}

func (t *tracer) openState(memory trace.Array) {
	t.state = &state{memory: memory, attributes: map[string]*attribute{}, arrays: map[*form]*array{}, containers: map[*form]*container{}}
	if t.entry == "reset" {
		return
	}
	for _, f := range t.layout {
		t.state.names = append(t.state.names, f.name)
		t.state.attributes[f.name] = &attribute{variable: variable{value: t.loadForm(f)}}
	}
}

func (t *tracer) loadForm(f *form) value {
	parts := make([]value, len(f.parts))
	for i, part := range f.parts {
		parts[i] = t.loadForm(part)
	}
	switch f.kind {
	case "list":
		t.state.containers[f] = t.containerOf(starlark.NewList(parts))
		return t.state.containers[f].of
	case "tuple":
		return starlark.Tuple(parts)
	case "dict":
		dict := new(starlark.Dict)
		for i, part := range f.parts {
			t.check(dict.SetKey(part.key, parts[i]))
		}
		t.state.containers[f] = t.containerOf(dict)
		return dict
	}
	size := sizeOf(f.shape)
	a := viewOf(&storage{size: size, boolean: f.boolean, born: t.now(), memory: t.state.memory.Slice(f.start, size), cache: map[int]trace.Value{}}, f.shape)
	t.state.arrays[f] = a
	return t.unwrap(a)
}

func (s *state) get(t *tracer, name string) value {
	a := s.attributes[name]
	switch {
	case a != nil && a.value != nil:
		if !a.assigned {
			a.line = t.line
		}
		return a.value
	case t.entry == "reset":
		panic(t.errorf("s.%s is read before reset has set it; each episode begins with an empty state%s", name, suggest(name, "s.", s.names)))
	}
	panic(t.errorf("%s", s.neverSet(name)))
}

func (s *state) neverSet(name string) string {
	hint := suggest(name, "s.", s.names)
	if hint == "" {
		hint = fmt.Sprintf("; give it a first value there, as in s.%s = 0", name)
	}
	return fmt.Sprintf("reset never set s.%s%s", name, hint)
}

func (s *state) set(t *tracer, name string, v value) {
	if t.readsOnly() {
		panic(t.errorf("%s may only read the state; change s.%s in step", t.entry, name))
	}
	if s.attributes[name] == nil {
		if t.entry != "reset" {
			panic(t.errorf("%s", s.neverSet(name)))
		}
		s.names, s.attributes[name] = append(s.names, name), &attribute{}
	}
	t.assignTo(&s.attributes[name].variable, t.owned(v))
	s.note(t, name, v)
}

// owned copies what the top of the script made, so that `s.stock = FULL` gives each environment its own.
func (t *tracer) owned(v value) value {
	t.descend()
	defer t.ascend()
	switch shared := v.(type) {
	case *array:
		if shared.born <= t.sealed && shared.size() <= maxState {
			return t.copyOf(shared)
		}
	case *starlark.List:
		if t.shared[v] != nil {
			items := t.items(v)
			for i, item := range items {
				items[i] = t.owned(item)
			}
			return t.newList(items)
		}
	case *starlark.Dict:
		if t.shared[v] != nil {
			dict := t.containerOf(new(starlark.Dict)).of
			for key, item := range shared.Entries() {
				t.setIndex(dict, key, t.owned(item))
			}
			return dict
		}
	}
	return v
}

func (t *tracer) readsOnly() bool { return t.entry != "reset" && t.entry != "step" }

// noteWrite takes an assignment to an item, which may be one of the state's.
func (s *state) noteWrite(t *tracer, target syntax.Expr, v value) {
	for s != nil {
		switch x := target.(type) {
		case *syntax.IndexExpr:
			target = x.X
			continue
		case *syntax.DotExpr:
			if s.attributes[x.Name.Name] != nil {
				s.note(t, x.Name.Name, v)
			}
		}
		return
	}
}

func (s *state) note(t *tracer, name string, v value) {
	const mostRemembered = 512 // numbers, each of which a step must then keep to its end
	s.attributes[name].line, s.attributes[name].assigned = t.line, true
	var numbers []trace.Value
	if x, ok := asNumber(v); ok {
		numbers = append(numbers, x)
	} else if a, ok := v.(*array); ok && s.remembered+a.size() <= mostRemembered {
		numbers = t.numbers(a)
	}
	if len(numbers) > 0 && s.remembered < mostRemembered {
		s.history, s.remembered = append(s.history, assignment{name, t.line, t.live(), numbers}), s.remembered+len(numbers)
	}
}

// formOf lays out what reset has left.
func (t *tracer) formOf(name string, v value) *form {
	t.descend()
	defer t.ascend()
	t.spend(len(name))
	v = t.use(v, "s."+name)
	f := &form{kind: kindOf(v), name: name}
	switch f.kind {
	case "number", "array":
		a := t.asArray(v)
		f.shape, f.start, f.boolean = a.shape, t.stateSize, a.boolean
		if t.stateSize += a.size(); t.stateSize > maxState {
			panic(t.errorf("with s.%s, the state has more than the limit of %s numbers; what never changes belongs at the top of the script",
				name, comma(maxState)))
		}
		t.stateParts = append(t.stateParts, task.Part{Name: printable(name), Shape: a.shape})
	case "list", "tuple":
		for i, item := range t.items(v) {
			f.parts = append(f.parts, t.formOf(fmt.Sprintf("%s[%d]", name, i), item))
		}
	case "dict":
		for _, key := range t.items(v) {
			t.weigh(key)
			f.parts = append(f.parts, t.formOf(fmt.Sprintf("%s[%s]", name, key), t.index(v, key)))
			f.parts[len(f.parts)-1].key = key
		}
	default:
		panic(t.errorf("s.%s is %s; %s", name, describe(v), onlyNumbers))
	}
	return f
}

const onlyNumbers = "the state holds only numbers and arrays, or lists and dicts of those, so use a number for each case"

func kindOf(v value) string {
	if _, ok := asNumber(v); ok {
		return "number"
	}
	return v.Type()
}

// eachPart visits a value, which must have its form, and all within it. It gives a number as an array.
func (t *tracer) eachPart(f *form, v value, visit func(f *form, v value)) {
	v = t.use(v, "s."+f.name)
	kind, parts := kindOf(v), []value(nil)
	if kind == "dict" || isSequence(v) {
		parts = t.items(v)
	}
	numbers := f.kind == "number" || f.kind == "array"
	switch {
	case numbers && kind == f.kind && slices.Equal(t.asArray(v).shape, f.shape):
		visit(f, t.asArray(v))
		return
	case numbers || kind != f.kind && (f.kind == "dict" || !isSequence(v)) || len(parts) != len(f.parts):
		advice := reconcile(f.String(), describe(v), "give it its full shape in reset, as in zeros(3)")
		if !isNumeric(v) && kind != "dict" && !isSequence(v) {
			advice = onlyNumbers
		} else if !numbers && f.kind == kind {
			advice = "keep its length, as in s.queue = s.queue[1:] + [x], and give a dict all its keys in reset"
		}
		panic(t.errorf("s.%s changes shape: reset makes it %s, and step leaves it %s; %s", f.name, f, describe(v), advice))
	}
	visit(f, v)
	for i, part := range f.parts {
		if f.kind == "dict" {
			parts[i] = t.index(v, part.key)
		}
		t.eachPart(part, parts[i], visit)
	}
}

// closeState stores what reset or step has left. A NaN in it is a fault where the episode goes on.
func (t *tracer) closeState(goesOn trace.Value) {
	s := t.state
	if t.entry == "reset" && !t.loaded {
		for _, name := range s.names {
			t.line = s.attributes[name].line
			t.layout = append(t.layout, t.formOf(name, s.attributes[name].value))
		}
	}
	// All is read before anything is stored, since two attributes may have changed places.
	var stores []func()
	broken, owners := map[string]trace.Value{}, owners{}
	for _, top := range t.layout {
		t.line, broken[top.name] = s.attributes[top.name].line, never
		t.eachPart(top, s.attributes[top.name].value, func(f *form, v value) {
			t.checkTwins(f, v, owners)
			a, ok := v.(*array)
			if !ok {
				return
			}
			if f.boolean && !a.boolean && a.size() > 0 {
				f.boolean, t.unsettled = false, true
			}
			changed, store := t.changesTo(f, a)
			broken[top.name], stores = broken[top.name].Or(t.anyNaN(changed)), append(stores, store)
		})
	}
	for _, store := range stores {
		store()
	}
	t.blameNaN(broken, goesOn)
}

// changesTo gives the numbers of a form that may be new, and a function that stores them.
func (t *tracer) changesTo(f *form, a *array) (changed []trace.Value, store func()) {
	home := t.state.arrays[f]
	if home != nil && a.storage == home.storage && a.start.offset == 0 && a.start.terms == nil && slices.Equal(a.strides, home.strides) {
		t.settle(a.storage)
		for _, at := range a.scattered {
			changed = append(changed, t.fetch(a.storage, at))
		}
		for _, i := range slices.Compact(slices.Sorted(slices.Values(a.touched))) {
			changed = append(changed, t.at(a, i))
		}
		return changed, func() { t.save(a.storage) }
	}
	changed = t.numbers(a)
	return changed, func() {
		for i, x := range changed {
			t.spend(1)
			t.state.memory.Set(f.start+i, numeric(x))
		}
	}
}

func (t *tracer) anyNaN(numbers []trace.Value) trace.Value {
	sound := always
	for _, x := range numbers {
		if !isBool(x) {
			sound = sound.And(notNaN(x))
		}
	}
	return sound.Not()
}

// blameNaN names the first assignment that gave a NaN to an attribute which ends with one.
func (t *tracer) blameNaN(broken map[string]trace.Value, goesOn trace.Value) {
	s, failed := t.state, never
	for _, name := range s.names {
		failed = failed.Or(broken[name])
	}
	t.faults = append(t.faults, fault{failed.And(goesOn), func() (code, _ trace.Value) {
		code = trace.Integer(0)
		blame := func(name string, line int32, where trace.Value) {
			if where = where.And(broken[name]); where != never {
				code = trace.Select(where, t.code(site{line: line, before: "s." + name + " became NaN" + usualCauses}), code)
			}
		}
		for _, name := range slices.Backward(s.names) {
			blame(name, s.attributes[name].line, always)
		}
		for _, a := range slices.Backward(s.history) {
			blame(a.name, a.line, t.anyNaN(a.numbers).And(a.where))
		}
		return code, zero
	}})
}

const usualCauses = "; look for a division by 0, an overflow, or the root or logarithm of a negative number"

// checkUnchanged refuses an observe or a mask that has written into the state's arrays or lists.
func (t *tracer) checkUnchanged() {
	for _, top := range t.layout {
		t.line = t.state.attributes[top.name].line
		t.eachPart(top, t.state.attributes[top.name].value, func(f *form, _ value) {
			if t.changedInPlace(f) {
				panic(t.errorf("%s may only read the state, and changes s.%s; work on a .copy() of it", t.entry, f.name))
			}
		})
	}
}
