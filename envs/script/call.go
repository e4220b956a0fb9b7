package script

import (
	"slices"
	"strings"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/rltrain/rltrain/kernels/trace"
)

// function is a script's own, or one of the library.
type function struct {
	opaque
	name       string
	parameters []string
	defaults   []value // nil for a parameter that must be given
	positional int     // how many parameters may be given without a name
	// Whether it takes further arguments, in a tuple, and further keywords, in a dict. Those follow the parameters.
	varargs, kwargs bool

	code     *resolve.Function
	captured []*variable

	native   func(t *tracer, args []value) value
	receiver value // of a method, which is its first argument
}

func (*function) Type() string { return "function" }

type keyword struct {
	name  string
	value value
}

// frame is a call under way.
type frame struct {
	function *function
	locals   []variable
	returns  []outcome
	loop     loop
	caller   *frame
	calledAt int32 // 0 for the engine's call
	depth    int
}

// outcome is one way in which a call ends. Its value is nil if it ends with no return.
type outcome struct {
	where trace.Value
	value value
	line  int32
}

func (t *tracer) define(code *resolve.Function) *function {
	f := &function{name: code.Name, code: code, varargs: code.HasVarargs, kwargs: code.HasKwargs}
	t.spend(len(code.Params) + len(code.FreeVars))
	for _, parameter := range code.Params {
		switch p := parameter.(type) {
		case *syntax.Ident:
			f.parameters, f.defaults = append(f.parameters, p.Name), append(f.defaults, nil)
		case *syntax.BinaryExpr:
			f.parameters, f.defaults = append(f.parameters, p.X.(*syntax.Ident).Name), append(f.defaults, t.eval(p.Y))
		}
	}
	f.positional = len(f.parameters) - code.NumKwonlyParams
	for _, binding := range code.FreeVars {
		f.captured = append(f.captured, t.variable(&syntax.Ident{Binding: binding}))
	}
	return f
}

func (t *tracer) callExpression(x *syntax.CallExpr) value {
	callee := t.eval(x.Fn)
	var args []value
	var keywords []keyword
	for _, arg := range x.Args {
		switch starred, _ := arg.(*syntax.UnaryExpr); {
		case isKeyword(arg):
			named := arg.(*syntax.BinaryExpr)
			keywords = append(keywords, keyword{named.X.(*syntax.Ident).Name, t.eval(named.Y)})
		case isStarred(arg):
			for _, item := range t.items(t.eval(starred.X)) {
				args = append(args, t.use(item, "an item"))
			}
		case starred != nil && starred.Op == syntax.STARSTAR:
			dict := t.eval(starred.X)
			for _, key := range t.items(dict) {
				keywords = append(keywords, keyword{t.text(key, "a keyword"), t.use(t.index(dict, key), "an item")})
			}
		default:
			args = append(args, t.eval(arg))
		}
	}
	t.line = x.Lparen.Line
	return t.call(callee, args, keywords)
}

func (t *tracer) call(callee value, args []value, keywords []keyword) value {
	f, ok := callee.(*function)
	if !ok {
		panic(t.errorf("%s cannot be called; a variable may be hiding the function of its name", describe(callee)))
	}
	if f.native != nil {
		return f.native(t, t.bind(f, args, keywords))
	}
	line := t.line
	outcomes := t.run(f, t.bind(f, args, keywords), line)
	t.line = line
	if !slices.ContainsFunc(outcomes, func(o outcome) bool { return given(o.value) }) {
		return starlark.None
	}
	result := outcomes[len(outcomes)-1].value
	for _, o := range slices.Backward(outcomes[:len(outcomes)-1]) {
		result = t.merge(o.where, o.value, result, o.line)
	}
	return result
}

// run returns at least one outcome. Their conditions exclude each other.
func (t *tracer) run(f *function, args []value, calledAt int32) []outcome {
	call := t.push(f, f.code.Locals, calledAt)
	for i, arg := range args {
		call.locals[i].value = arg
	}
	if next := t.block(f.code.Body); next != never {
		call.returns = append(call.returns, outcome{next, nil, f.code.Pos.Line})
	}
	t.frame = call.caller
	return call.returns
}

func (t *tracer) push(f *function, locals []*resolve.Binding, calledAt int32) *frame {
	t.spend(len(locals))
	call := &frame{function: f, locals: make([]variable, len(locals)), caller: t.frame, calledAt: calledAt}
	if t.frame != nil {
		if call.depth = t.frame.depth + 1; call.depth > maxCalls {
			panic(t.errorf("calls go more than the limit of %d deep; both sides of a changing condition are followed, so one cannot end a recursion", maxCalls))
		}
	}
	born := t.now()
	for i, binding := range locals {
		if call.locals[i].born = born; binding.Scope == resolve.Local {
			call.locals[i].owner = call
		}
	}
	t.frame = call
	return call
}

// bind gives each parameter its value.
func (t *tracer) bind(f *function, args []value, keywords []keyword) []value {
	if f.receiver != nil {
		args = append([]value{f.receiver}, args...)
	}
	t.spend(len(f.parameters) * (1 + len(keywords)))
	bound, more := make([]value, len(f.parameters), len(f.parameters)+2), args[min(len(args), f.positional):]
	copy(bound[:f.positional], args)
	if f.varargs {
		bound = append(bound, starlark.Tuple(more))
	} else if len(more) > 0 {
		panic(t.errorf("%s is given %d arguments", f.signature(), len(args)))
	}
	var others *starlark.Dict
	if f.kwargs {
		others = new(starlark.Dict)
		bound = append(bound, t.containerOf(others).of)
	}
	for _, k := range keywords {
		i := slices.Index(f.parameters, k.name)
		if i < 0 && f.native != nil {
			i = slices.Index(f.parameters, numPyKeywords[k.name])
		}
		switch {
		case i < 0 && f.kwargs:
			t.check(others.SetKey(starlark.String(k.name), k.value))
		case i < 0:
			panic(t.errorf("%s has no argument named %s%s", f.signature(), k.name, missingKeywords[f.name+" "+k.name]))
		case bound[i] != nil:
			panic(t.errorf("%s is given %s twice", f.signature(), k.name))
		default:
			bound[i] = k.value
		}
	}
	for i, name := range f.parameters {
		if bound[i] == nil {
			if bound[i] = f.defaults[i]; bound[i] == nil {
				panic(t.errorf("%s needs %s", f.signature(), name))
			}
		}
	}
	return bound
}

// numPyKeywords gives the library's name for each of NumPy's that differs.
var numPyKeywords = map[string]string{
	"size": "n", "shape": "n", "loc": "mean", "scale": "std", "lam": "rate", "a_min": "low", "a_max": "high", "min": "low", "max": "high",
}

const otherNorms = "for other norms write sum(abs(a)) or max(abs(a))"

var missingKeywords = map[string]string{
	"norm ord":       "; " + otherNorms,
	"choice replace": "; for k different ones write permutation(n)[:k]",
	"Box dtype":      "; leave it out",
}

func (f *function) signature() string { return f.name + "(" + strings.Join(f.parameters, ", ") + ")" }

// library holds the names that every script has.
var library = map[string]value{}

// native makes a function from a signature such as "clip(a, low, high?)". An optional argument that is left out is None.
// "*" stands for further arguments, and "**" for further keywords.
func native(signature string, body func(t *tracer, args []value) value) *function {
	name, list, _ := strings.Cut(strings.TrimSuffix(signature, ")"), "(")
	f := &function{name: name, native: body}
	for parameter := range strings.SplitSeq(list, ", ") {
		parameter, optional := strings.CutSuffix(parameter, "?")
		switch parameter {
		case "*":
			f.varargs = true
		case "**":
			f.kwargs = true
		default:
			f.parameters, f.defaults = append(f.parameters, parameter), append(f.defaults, nil)
			if optional {
				f.defaults[len(f.defaults)-1] = starlark.None
			}
			if !f.varargs {
				f.positional++
			}
		}
	}
	return f
}

// provide adds a function to the library.
func provide(signature string, body func(t *tracer, args []value) value) {
	f := native(signature, body)
	library[f.name] = f
}

func (f *function) of(receiver value) *function {
	method := *f
	method.receiver = receiver
	return &method
}
