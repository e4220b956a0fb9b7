package script

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"

	"go.starlark.net/starlark"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/kernels/trace"
)

// What a script takes from outside: options, and columns of data.

const maxOptions = 1024

var optionName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]{0,99}$`)

func init() {
	provide("option(name, default)", (*tracer).option)
	provide("column(file, header, offset?)", (*tracer).column)
}

func (t *tracer) option(args []value) value {
	name, fallback := t.text(args[0], "an option's name"), t.plain(args[1], true)
	if !optionName.MatchString(name) {
		panic(t.errorf("an option's name is up to 100 letters, digits, _ and -, as in \"lead_time\""))
	}
	t.spend(len(t.declared))
	switch i := slices.IndexFunc(t.declared, func(o task.Option) bool { return o.Name == name }); {
	case i >= 0 && fmt.Sprint(t.declared[i].Default) != fmt.Sprint(fallback):
		panic(t.errorf("the option %s already has another default", name))
	case i < 0 && len(t.declared) == maxOptions:
		panic(t.errorf("the script has more than the limit of %d options", maxOptions))
	case i < 0:
		t.declared = append(t.declared, task.Option{Name: name, Default: fallback, Min: -math.MaxFloat64, Max: math.MaxFloat64})
	}
	chosen, set := t.options[name]
	if !set { // a run records the default, and must be the same when it is given that
		chosen = fallback
	}
	v, kind := t.fromPlain(chosen)
	if _, wanted := t.fromPlain(fallback); kind != wanted {
		panic(refusal{&task.OptionError{Name: name, Problem: fmt.Sprintf("must be %s, as its default at %s:%d is", wanted, printable(t.name), t.line)}})
	}
	if args[1].Type() == "array" {
		return t.asArray(v)
	}
	return v
}

// plain is an option's default as a config holds it.
func (t *tracer) plain(v value, top bool) any {
	switch v := t.use(v, "an item").(type) {
	case starlark.Int:
		if whole, fits := v.Int64(); fits {
			return whole
		}
	case starlark.Float:
		if !math.IsNaN(float64(v)) {
			return float64(v)
		}
	case starlark.Bool:
		if top {
			return bool(v)
		}
	case starlark.String:
		if t.spend(len(v)); top {
			return string(v)
		}
	case *starlark.List, starlark.Tuple, *array:
		if top {
			list := []any{}
			for _, item := range t.items(v) {
				list = append(list, t.plain(item, false))
			}
			return list
		}
	}
	panic(t.errorf("an option's default must be a fixed number, True or False, text, or a list of numbers"))
}

func (t *tracer) fromPlain(plain any) (v value, kind string) {
	const number = "a number"
	switch plain := plain.(type) {
	case bool:
		return starlark.Bool(plain), "true or false"
	case string:
		return starlark.String(plain), "text"
	case int64:
		return starlark.MakeInt64(plain), number
	case float64:
		if !math.IsNaN(plain) {
			return boxed(trace.Const(plain)), number
		}
	case []any:
		t.spend(len(plain))
		items := make([]value, len(plain))
		for i, item := range plain {
			if items[i], kind = t.fromPlain(item); kind != number {
				return nil, ""
			}
		}
		return t.newList(items), "a list of numbers"
	}
	return nil, ""
}

func (p *program) checkOptions() error {
	var names []string
	for _, option := range p.declared {
		names = append(names, option.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(p.options)) {
		if !slices.Contains(names, name) {
			return &task.OptionError{Name: name, Unknown: true, Problem: printable(p.name) + " has no such option" + suggest(name, "", names)}
		}
	}
	return nil
}

type columnKey struct {
	file, header string
	offset       float64
}

func (t *tracer) column(args []value) value {
	key := columnKey{file: t.text(args[0], "the file's name"), header: t.text(args[1], "the column's header")}
	if t.spend(len(key.file) + len(key.header)); given(args[2]) {
		if key.offset = t.fixed(args[2], "the offset"); key.offset-key.offset != 0 {
			panic(t.errorf("the offset must be finite"))
		}
	}
	if known := t.columns[key]; known != nil {
		return known
	}
	numbers, err := t.files.Column(key.file, key.header, key.offset)
	t.check(err)
	t.handle(len(numbers))
	fmt.Fprintf(t.digest, " %d ", len(numbers))
	t.digest.Write(backend.Bytes(numbers))
	a := viewOf(&storage{size: len(numbers), constants: numbers, borrowed: true, born: t.now()}, []int{len(numbers)})
	if t.b != nil { // later traces have no files
		a.born, t.columns[key] = t.sealed, a
	}
	return a
}
