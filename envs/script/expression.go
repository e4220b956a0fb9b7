package script

import (
	"math/big"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// eval never returns a conflict or a partial value.
func (t *tracer) eval(x syntax.Expr) value {
	switch v := t.unchecked(x); v.(type) {
	case *partial, conflict, *starlark.List, *starlark.Dict:
		return t.use(v, t.nameOf(x))
	default:
		return v
	}
}

func (t *tracer) nameOf(x syntax.Expr) string {
	switch x := x.(type) {
	case *syntax.Ident:
		return x.Name
	case *syntax.DotExpr:
		return "s." + x.Name.Name
	case *syntax.CallExpr:
		if name, ok := x.Fn.(*syntax.Ident); ok {
			return "what " + name.Name + " returns"
		}
	case *syntax.IndexExpr:
		return "this item"
	}
	return "this"
}

func (t *tracer) unchecked(expression syntax.Expr) value {
	t.descend()
	defer t.ascend()
	switch x := expression.(type) {
	case *syntax.Ident:
		return t.read(x)
	case *syntax.Literal:
		return t.literal(x)
	case *syntax.ParenExpr:
		return t.unchecked(x.X)
	case *syntax.TupleExpr:
		return starlark.Tuple(t.evalAll(x.List))
	case *syntax.ListExpr:
		return t.newList(t.evalAll(x.List))
	case *syntax.DictExpr:
		dict := t.containerOf(new(starlark.Dict)).of
		for _, entry := range x.List {
			t.addEntry(dict, entry.(*syntax.DictEntry))
		}
		return dict
	case *syntax.Comprehension:
		return t.comprehension(x)
	case *syntax.CondExpr:
		condition := t.eval(x.Cond)
		t.line = x.If.Line
		return t.fork(t.truth(condition), func() value { return t.eval(x.True) }, func() value { return t.eval(x.False) })
	case *syntax.UnaryExpr:
		operand := t.eval(x.X)
		t.line = x.OpPos.Line
		return t.unary(x.Op, operand)
	case *syntax.BinaryExpr:
		left := t.eval(x.X)
		if t.line = x.OpPos.Line; x.Op == syntax.AND || x.Op == syntax.OR {
			return t.shortCircuit(x, left)
		}
		right := t.eval(x.Y)
		t.line = x.OpPos.Line
		return t.binary(x.Op, left, right)
	case *syntax.DotExpr:
		of := t.eval(x.X)
		t.line = x.Dot.Line
		return t.attribute(of, x.Name.Name)
	case *syntax.IndexExpr:
		of, index := t.eval(x.X), t.eval(x.Y)
		t.line = x.Lbrack.Line
		return t.index(of, index)
	case *syntax.SliceExpr:
		return t.slicing(x)
	case *syntax.CallExpr:
		return t.callExpression(x)
	case *syntax.LambdaExpr:
		return t.define(x.Function.(*resolve.Function))
	}
	panic(t.errorf("this expression cannot stand here"))
}

func (t *tracer) evalAll(list []syntax.Expr) []value {
	values := make([]value, len(list))
	for i, x := range list {
		values[i] = t.eval(x)
	}
	return values
}

func (t *tracer) variable(name *syntax.Ident) *variable {
	switch binding := name.Binding.(*resolve.Binding); binding.Scope {
	case resolve.Local, resolve.Cell:
		return &t.frame.locals[binding.Index]
	case resolve.Free:
		return t.frame.function.captured[binding.Index]
	case resolve.Global:
		return &t.globals[binding.Index]
	default:
		return nil
	}
}

func (t *tracer) read(name *syntax.Ident) value {
	t.line = name.NamePos.Line
	switch v := t.variable(name); {
	case v != nil && v.value != nil:
		return v.value
	case v != nil && library[name.Name] != nil:
		panic(t.errorf("%s is assigned here too, which hides rltrain's own %[1]s; give yours another name", name.Name))
	case v != nil:
		panic(t.errorf("%s is used before it is assigned; what must last from one step to the next belongs in the state, as s.%[1]s", name.Name))
	case name.Name == progressName:
		t.mustRun(progressName)
		if t.curriculum = true; isFixed(t.env.Progress) { // every trace must take the same path
			t.env.Progress = t.b.Var(t.env.Progress).Get()
		}
		return changing{Value: t.env.Progress}
	}
	return library[name.Name]
}

func (t *tracer) literal(x *syntax.Literal) value {
	t.line = x.TokenPos.Line
	switch v := x.Value.(type) {
	case int64:
		return starlark.MakeInt64(v)
	case *big.Int:
		return starlark.MakeBigInt(v).Float()
	case float64:
		return starlark.Float(v)
	default:
		return starlark.String(v.(string))
	}
}

func (t *tracer) shortCircuit(x *syntax.BinaryExpr, left value) value {
	where := t.truth(left)
	if number, ok := asNumber(left); ok && isBool(number) {
		left = starlark.Bool(x.Op == syntax.OR) // all that it can be where it decides
	}
	decided, goOn := func() value { return left }, func() value { return t.eval(x.Y) }
	if x.Op == syntax.AND {
		return t.fork(where, goOn, decided)
	}
	return t.fork(where, decided, goOn)
}

func (t *tracer) slicing(x *syntax.SliceExpr) value {
	var of value
	if x.X != sliceTarget {
		of = t.eval(x.X)
	}
	var bounds [3]value
	for i, bound := range [...]syntax.Expr{x.Lo, x.Hi, x.Step} {
		if bound != nil {
			bounds[i] = t.eval(bound)
		}
	}
	s := &slice{start: bounds[0], stop: bounds[1], step: bounds[2]}
	if t.line = x.Lbrack.Line; of == nil {
		return s
	}
	return t.index(of, s)
}

func (t *tracer) addEntry(dict value, entry *syntax.DictEntry) {
	key, item := t.eval(entry.Key), t.eval(entry.Value)
	t.line = entry.Colon.Line
	t.weigh(key)
	t.check(dict.(*starlark.Dict).SetKey(key, item))
}

func (t *tracer) comprehension(x *syntax.Comprehension) value {
	var items []value
	dict := new(starlark.Dict)
	var clause func(i int)
	clause = func(i int) {
		t.descend()
		defer t.ascend()
		if i == len(x.Clauses) {
			if x.Curly {
				t.addEntry(dict, x.Body.(*syntax.DictEntry))
			} else {
				items = append(items, t.eval(x.Body))
			}
			return
		}
		switch c := x.Clauses[i].(type) {
		case *syntax.ForClause:
			for item := range t.turns(t.eval(c.X)) {
				t.assign(c.Vars, item)
				clause(i + 1)
			}
		case *syntax.IfClause:
			if where := t.truth(t.eval(c.Cond)); where == always {
				clause(i + 1)
			} else if where != never {
				panic(t.errorf("this filter depends on a changing number, so the list's length would change; keep every item, as in [x if x > 0 else 0 for x in a]"))
			}
		}
	}
	if clause(0); x.Curly {
		return t.containerOf(dict).of
	}
	return t.newList(items)
}
