package script

import (
	"math"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/rltrain/rltrain/kernels/trace"
)

// Python's own functions, and the methods of lists, dicts and text.

func init() {
	library["True"], library["False"], library["None"] = starlark.True, starlark.False, starlark.None
	provide("len(a)", func(t *tracer, args []value) value {
		if a, ok := args[0].(*array); ok {
			return starlark.MakeInt(a.shape[0])
		}
		if text, ok := args[0].(starlark.String); ok {
			return starlark.MakeInt(len(t.letters(text)))
		}
		if isSequence(args[0]) {
			return starlark.MakeInt(starlark.Len(args[0]))
		}
		return starlark.MakeInt(len(t.items(args[0])))
	})
	provide("range(start, stop?, step?)", (*tracer).wholeRange)
	provide("bool(x)", func(t *tracer, args []value) value { return boxed(t.truth(args[0])) })
	provide("int(x)", convert("int", trace.Value.Trunc))
	provide("float(x)", convert("float", func(x trace.Value) trace.Value { return x }))
	provide("divmod(a, b)", func(t *tracer, args []value) value {
		quotient, rest := floorDivide(numeric(t.number(args[0], "a")), numeric(t.number(args[1], "b")))
		return starlark.Tuple{boxed(quotient), boxed(rest)}
	})
	provide("sorted(a, key?, reverse?)", (*tracer).sorted)
	for _, name := range []string{"list", "tuple", "enumerate", "zip", "reversed", "dict"} {
		provide(name+"(*, **)", func(t *tracer, args []value) value {
			sequences := args[0].(starlark.Tuple)
			for i, v := range sequences {
				if _, whole := v.(starlark.Int); name == "dict" {
					t.weigh(v)
				} else if !whole {
					sequences[i] = starlark.Tuple(t.items(v))
				}
			}
			if start := t.lookUp(args[1].(*starlark.Dict), starlark.String("start")); start != nil && name == "enumerate" {
				return t.delegate(starlark.Universe[name], append(sequences, start), new(starlark.Dict))
			}
			return t.delegate(starlark.Universe[name], sequences, args[1])
		})
	}
	for _, name := range []string{"str", "repr", "ord", "chr", "type"} {
		provide(name+"(x)", func(t *tracer, args []value) value {
			if name != "type" {
				t.formatting(starlark.String(" "), args[0])
			}
			return t.delegate(starlark.Universe[name], args, new(starlark.Dict))
		})
	}
}

// delegate calls a function of Starlark's own library.
func (t *tracer) delegate(f value, args starlark.Tuple, keywords value) value {
	result, err := f.(*starlark.Builtin).CallInternal(new(starlark.Thread), args, keywords.(*starlark.Dict).Items())
	t.check(err)
	t.spend(stepsToKeep + max(starlark.Len(result), 0))
	if whole, ok := result.(starlark.Int); ok {
		return boxed(trace.Const(float64(whole.Float())))
	}
	return result
}

func (t *tracer) letters(text starlark.String) (letters []value) {
	t.spend(len(text))
	for _, letter := range string(text) {
		letters = append(letters, starlark.String(letter))
	}
	return letters
}

func convert(name string, f func(trace.Value) trace.Value) func(*tracer, []value) value {
	return func(t *tracer, args []value) value {
		if text, ok := args[0].(starlark.String); ok {
			t.formatting(text, text) // reading a long number takes quadratic time
			return t.delegate(starlark.Universe[name], args, new(starlark.Dict))
		}
		return boxed(f(numeric(t.number(args[0], "the argument of "+name))))
	}
}

func (t *tracer) wholeRange(args []value) value {
	bounds := []int{0, 0, 1}
	for i, v := range args {
		if _, changes := v.(changing); changes {
			panic(t.errorf("this loop's length would change as the environment runs; " +
				"loop to the most that it can be, and leave early: `for i in range(100):`, and within it `if i >= n: break`"))
		}
		if given(v) {
			bounds[i] = t.whole(v, "a range's bound")
		}
	}
	if !given(args[1]) {
		bounds[0], bounds[1] = 0, bounds[0]
	}
	count := t.stepsBetween(float64(bounds[0]), float64(bounds[1]), float64(bounds[2]))
	t.spend(count)
	items := make(starlark.Tuple, count)
	for i := range items {
		items[i] = starlark.MakeInt(bounds[0] + i*bounds[2])
	}
	return items
}

func (t *tracer) stepsBetween(start, stop, step float64) int {
	count := math.Ceil((stop - start) / step)
	if step == 0 || math.IsNaN(count) {
		panic(t.errorf("steps of %v do not lead from %v to %v", step, start, stop))
	}
	return int(min(max(count, 0), math.MaxInt32))
}

func (t *tracer) keysOf(items []value, key value) []value {
	keys := slices.Clone(items)
	for i, item := range items {
		if keys[i] = t.use(item, "an item"); given(key) {
			keys[i] = t.use(t.call(key, []value{keys[i]}, nil), "the key")
		}
	}
	return keys
}

func (t *tracer) sorted(args []value) value {
	items := t.items(args[0])
	keys, backwards := t.keysOf(items, args[1]), t.fixedTruth(args[2], "reverse")
	if t.weigh(starlark.Tuple(keys)) {
		return t.newList(t.sortConstants(items, keys, backwards))
	}
	numbers, plain := make([]trace.Value, len(keys)), !given(args[1])
	for i, key := range keys {
		if isSequence(key) { // its rank stands for it
			key, plain = boxed(t.sum(len(keys), func(j int) trace.Value { return t.less(keys[j], key) })), false
		}
		if numbers[i] = numeric(t.number(key, "a changing key to sort by")); backwards {
			numbers[i] = numbers[i].Neg()
		}
	}
	sorted := make([]value, len(items))
	for i, from := range t.order(numbers) {
		switch {
		case !plain:
			sorted[i] = t.item(starlark.Tuple(items), boxed(from))
		case backwards:
			sorted[i] = boxed(numbers[i].Neg())
		default:
			sorted[i] = boxed(numbers[i])
		}
	}
	return t.newList(sorted)
}

func (t *tracer) sortConstants(items, keys []value, backwards bool) []value {
	order := make([]int, len(items))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int {
		if backwards {
			i, j = j, i
		}
		if t.less(keys[i], keys[j]) == always {
			return -1
		}
		return 0
	})
	sorted := make([]value, len(items))
	for i, from := range order {
		sorted[i] = items[from]
	}
	return sorted
}

func (t *tracer) attribute(of value, name string) value {
	switch of := of.(type) {
	case *state:
		return of.get(t, name)
	case *array:
		return t.arrayAttribute(of, name)
	case *space:
		return t.spaceAttribute(of.of, name)
	case starlark.Tuple:
		if name == "index" || name == "count" {
			return t.attribute(t.newList(t.items(of)), name)
		}
	}
	if method := methods[of.Type()+"."+name]; method != nil {
		return method.of(of)
	}
	if isSequence(of) {
		panic(t.errorf("%s has no .%s; an array may: array([...]).%[2]s", describe(of), name))
	}
	panic(t.errorf("%s has no .%s", describe(of), name))
}

// callMethod calls one of Starlark's own.
func (t *tracer) callMethod(of value, name string, args starlark.Tuple, keywords value) value {
	call := func(of value) value {
		method, _ := of.(starlark.HasAttrs).Attr(name) // it is one of AttrNames
		return t.delegate(method, args, keywords)
	}
	switch of.Type() + "." + name {
	case "list.extend":
		for i, v := range args {
			args[i] = starlark.Tuple(t.items(v))
		}
		return t.resize(of, call)
	case "list.insert", "list.clear":
		if len(args) > 0 {
			args[0] = starlark.MakeInt(t.whole(args[0], "the place to insert at"))
			t.spend(starlark.Len(of))
		}
		return t.resize(of, call)
	case "dict.keys", "dict.values", "dict.items":
		t.items(of)
		return call(of)
	case "dict.update", "dict.pop", "dict.popitem", "dict.setdefault", "dict.clear":
		t.items(of)
		t.weigh(args)
		return t.change(of, call)
	case "list.remove":
		if !t.weigh(starlark.Tuple{of, args}) {
			panic(t.errorf("remove cannot look among changing numbers, since the list's order would change with them"))
		}
		return t.resize(of, call)
	}
	t.formatting(of, starlark.Tuple{args, keywords})
	return call(of)
}

// pop takes an index that may change, since the list's new length does not.
func (t *tracer) pop(args []value) value {
	if !given(args[1]) {
		args[1] = starlark.MakeInt(-1)
	}
	return t.resize(args[0], func(of value) value {
		list := of.(*starlark.List)
		gone := t.position(t.listIndex(args[1]), list.Len())
		taken, first := t.item(list, boxed(gone)), 0
		if k, fixed := gone.Constant(); fixed {
			first = int(k)
		}
		for i := first; i < list.Len()-1; i++ {
			t.check(list.SetIndex(i, t.merge(gone.Above(float64(i)), list.Index(i), list.Index(i+1), t.line)))
		}
		last, _ := list.Attr("pop") // every list has it
		t.delegate(last, nil, new(starlark.Dict))
		return taken
	})
}

// methods are Starlark's own, but for those that it lacks, or that must work on changing numbers.
var methods = map[string]*function{}

func init() {
	add := func(signature string, body func(t *tracer, args []value) value) {
		f := native(signature, body)
		methods[f.name] = f
	}
	for _, kind := range []starlark.HasAttrs{new(starlark.List), new(starlark.Dict), starlark.String("")} {
		for _, name := range kind.AttrNames() {
			if !strings.Contains(name, "elem") && !strings.Contains(name, "codepoint") {
				add(kind.Type()+"."+name+"(self, *, **)", func(t *tracer, args []value) value {
					return t.callMethod(args[0], name, args[1].(starlark.Tuple), args[2])
				})
			}
		}
	}
	add("list.append(list, x)", func(t *tracer, args []value) value {
		return t.resize(args[0], func(list value) value { t.check(list.(*starlark.List).Append(args[1])); return starlark.None })
	})
	add("list.pop(list, index?)", (*tracer).pop)
	replace := func(t *tracer, list value, items []value) value {
		return t.change(list, func(list value) value {
			t.spend(len(items))
			t.containerOf(list).restore(starlark.Tuple(items))
			return starlark.None
		})
	}
	add("list.copy(list)", func(t *tracer, args []value) value { return t.newList(t.items(args[0])) })
	add("list.sort(list, key?, reverse?)", func(t *tracer, args []value) value { return replace(t, args[0], t.items(t.sorted(args))) })
	add("list.reverse(list)", func(t *tracer, args []value) value {
		items := t.items(args[0])
		slices.Reverse(items)
		return replace(t, args[0], items)
	})
	add("list.count(list, x)", func(t *tracer, args []value) value {
		count := zero
		for _, item := range t.items(args[0]) {
			count = count.Add(numeric(t.equal(item, args[1])))
		}
		return boxed(count)
	})
	add("list.index(list, x)", func(t *tracer, args []value) value {
		first, found := zero, never
		for i, item := range slices.Backward(t.items(args[0])) {
			here := t.equal(item, args[1])
			first, found = pick(here, trace.Const(float64(i)), first), found.Or(here)
		}
		t.failIf(found.Not(), site{before: "the list does not hold what index looks for"}, zero)
		return boxed(first)
	})
	add("dict.copy(dict)", func(t *tracer, args []value) value { return t.contentOf(t.containerOf(args[0])) })
	add("dict.get(dict, key, default?)", func(t *tracer, args []value) value {
		found, where := existing(t.find(args[0].(*starlark.Dict), args[1]))
		if found == nil {
			return args[2]
		}
		return t.merge(where, found, args[2], t.line)
	})
}
