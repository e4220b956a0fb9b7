package script

import (
	"math"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/rltrain/rltrain/kernels/trace"
)

var arithmetic = [syntax.NEQ + 1]func(a, b trace.Value) trace.Value{
	syntax.PLUS: trace.Value.Add, syntax.MINUS: trace.Value.Sub, syntax.STAR: trace.Value.Mul, syntax.SLASH: trace.Value.Div,
	syntax.SLASHSLASH: func(a, b trace.Value) trace.Value { quotient, _ := floorDivide(a, b); return quotient },
	syntax.PERCENT:    func(a, b trace.Value) trace.Value { _, rest := floorDivide(a, b); return rest },

	syntax.LT: trace.Value.Less, syntax.LE: trace.Value.LessEqual, syntax.GT: trace.Value.Greater,
	syntax.GE:  func(a, b trace.Value) trace.Value { return b.LessEqual(a) },
	syntax.EQL: trace.Value.Equal, syntax.NEQ: trace.Value.NotEqual,
}

var bitwise = map[syntax.Token]func(a, b trace.Value) trace.Value{syntax.AMP: trace.Value.And, syntax.PIPE: trace.Value.Or, syntax.CIRCUMFLEX: trace.Value.Xor}

// floorDivide is Python's: what is left has the divisor's sign.
func floorDivide(a, b trace.Value) (quotient, rest trace.Value) {
	x, fixedA := a.Constant()
	y, fixedB := b.Constant()
	if fixedA && fixedB && y != 0 {
		r := math.Mod(x, y)
		if r != 0 && r < 0 != (y < 0) {
			r += y
		}
		return trace.Const(math.Round((x - r) / y)), trace.Const(r + 0)
	}
	quotient = a.Div(b).Floor()
	rest = a.Sub(quotient.Mul(b))
	roundedUp := pick(b.Below(0), rest.Above(0), rest.Below(0))
	return trace.Select(roundedUp, quotient.Plus(-1), quotient), trace.Select(roundedUp, rest.Add(b), rest)
}

func (t *tracer) operate(op syntax.Token, a, b trace.Value) trace.Value {
	if f := arithmetic[op]; f != nil {
		return f(numeric(a), numeric(b))
	}
	f := bitwise[op]
	if f != nil && isBool(a) && isBool(b) {
		return f(a, b)
	}
	a, b = numeric(a), numeric(b)
	whole := func(x trace.Value) {
		problem := site{before: op.String() + " takes booleans or whole numbers, and is given ", detailed: true,
			after: "; put comparisons in brackets, as in (a < b) & (c < d), and write a power as pow(x, y)"}
		t.failIf(x.Floor().NotEqual(x), problem, x)
	}
	whole(a)
	if whole(b); f != nil {
		t.mustLie(a, -maxArray, maxArray-1, "what "+op.String()+" is given", fewBits)
		t.mustLie(b, -maxArray, maxArray-1, "what "+op.String()+" is given", fewBits)
		return numeric(f(a.To(trace.Int32), b.To(trace.Int32)))
	}
	t.mustLie(b, 0, 30, "a shift", "from 0 to 30")
	scale := numeric(one.ShiftLeft(b.To(trace.Int32)))
	if op == syntax.LTLT {
		return a.Mul(scale)
	}
	return a.Div(scale).Floor()
}

const fewBits = "under 2^24, since a number holds only 24 bits (an array of booleans holds more)"

func isNumeric(v value) bool {
	_, number := asNumber(v)
	_, array := v.(*array)
	return number || array
}

func isSequence(v value) bool {
	switch v.(type) {
	case *starlark.List, starlark.Tuple:
		return true
	}
	return false
}

func (t *tracer) binary(op syntax.Token, a, b value) value {
	switch op {
	case syntax.IN:
		return boxed(t.contains(b, a))
	case syntax.NOT_IN:
		return boxed(t.contains(b, a).Not())
	default:
	}
	x, isX := asNumber(a)
	y, isY := asNumber(b)
	_, arrayA := a.(*array)
	_, arrayB := b.(*array)
	switch {
	case isX && isY:
		return t.ofNumbers(op, a, b, x, y)
	case arrayA && (isNumeric(b) || isSequence(b)), arrayB && (isX || isSequence(a)):
		return t.ofArrays(op, a, b)
	case op == syntax.EQL:
		return boxed(t.equal(a, b))
	case op == syntax.NEQ:
		return boxed(t.equal(a, b).Not())
	}
	return t.ofOthers(op, a, b)
}

func (t *tracer) ofArrays(op syntax.Token, a, b value) *array {
	masks := false
	result := t.elementwise(func(x []trace.Value) trace.Value {
		if masks = isBool(x[0]) && isBool(x[1]); masks && op == syntax.STAR { // so that the product still chooses, as in a[(a > 0) * (a < 5)]
			return x[0].And(x[1])
		}
		return t.operate(op, x[0], x[1])
	}, a, b).(*array)
	result.sumOfMasks = masks && op == syntax.PLUS
	return result
}

func (t *tracer) ofNumbers(op syntax.Token, a, b value, x, y trace.Value) value {
	if y.IsZero() && isFixed(x) && (op == syntax.SLASH || op == syntax.SLASHSLASH || op == syntax.PERCENT) {
		t.failIf(always, site{before: "this divides by zero"}, zero)
	}
	_, intA := a.(starlark.Int)
	_, intB := b.(starlark.Int)
	if intA && intB && !comparison(op) { // exactly, as far as 64 bits go
		if result, err := starlark.Binary(op, a, b); err == nil {
			if whole, ok := result.(starlark.Int); ok {
				if _, fits := whole.Int64(); !fits {
					return whole.Float()
				}
			}
			return result
		}
	}
	result := t.operate(op, x, y)
	if from := offsetAfter(op, a, b); from != nil {
		return changing{Value: result, from: from}
	}
	return boxed(result)
}

func comparison(op syntax.Token) bool { return syntax.LT <= op && op <= syntax.NEQ }

// ofOthers has Starlark's own library work on text, lists, tuples and dicts.
func (t *tracer) ofOthers(op syntax.Token, a, b value) value {
	_, formats := a.(starlark.String)
	switch {
	case op == syntax.LT:
		return boxed(t.less(a, b))
	case op == syntax.GT:
		return boxed(t.less(b, a))
	case op == syntax.LE:
		return boxed(t.less(a, b).Or(t.equal(a, b)))
	case op == syntax.GE:
		return boxed(t.less(b, a).Or(t.equal(a, b)))
	case op == syntax.PERCENT && formats:
		t.formatting(a, b)
	case op == syntax.STAR && starlark.Len(a) >= 0 != (starlark.Len(b) >= 0):
		if starlark.Len(a) < 0 {
			a, b = b, a
		}
		if _, whole := b.(starlark.Int); !whole {
			panic(t.errorf("%s can be repeated only a fixed, whole number of times; to multiply its numbers, make it an array first: array([...])", describe(a)))
		}
		t.spend(starlark.Len(a) * max(t.whole(b, "the number of repeats"), 0))
	case op == syntax.PIPE:
		t.weigh(starlark.Tuple{a, b})
	default:
		t.spend(max(starlark.Len(a), 0) + max(starlark.Len(b), 0))
	}
	result, err := starlark.Binary(op, a, b)
	if err != nil && formats && op == syntax.PERCENT {
		panic(t.errorf("%v; %% knows %%s, %%d, %%f, %%g and %%e, with no widths", err))
	} else if err != nil {
		hint := ""
		if isSequence(a) || isSequence(b) {
			hint = "; to work on a list's numbers, make it an array first: array([...])"
		}
		panic(t.errorf("%s does not work on %s and %s%s", op, describe(a), describe(b), hint))
	}
	return result
}

// formatting spends the most that text made from these can take.
func (t *tracer) formatting(format, arguments value) {
	before := t.spent.steps
	if !t.weigh(arguments) {
		panic(t.errorf(`text cannot hold a changing number or an array; give it to print on its own, as in print("x is", x)`))
	}
	t.spend(starlark.Len(format) * (t.spent.steps - before))
}

// equal compares whole values, and gives one truth.
func (t *tracer) equal(a, b value) trace.Value {
	t.descend()
	defer t.ascend()
	a, b = t.use(a, "an item"), t.use(b, "an item")
	x, isX := asNumber(a)
	y, isY := asNumber(b)
	switch {
	case isX && isY:
		return numeric(x).Equal(numeric(y))
	case a.Type() == "array" || b.Type() == "array":
		if !given(a) || !given(b) {
			return never
		}
		panic(t.errorf("arrays cannot be compared as one within a list; write all(a == b)"))
	case a.Type() != b.Type():
		if isSequence(a) && isSequence(b) { // the state gives back reset's kind, whichever step assigned
			panic(t.errorf("a list never equals a tuple; write both with the same brackets, in reset too, or compare tuple(a) with tuple(b)"))
		}
		return never
	case isSequence(a):
		left, right := t.items(a), t.items(b)
		same := trace.Truth(len(left) == len(right))
		for i := 0; i < len(left) && same != never; i++ {
			same = same.And(t.equal(left[i], right[i]))
		}
		return same
	case !t.weigh(starlark.Tuple{a, b}):
		panic(t.errorf("dicts that hold changing numbers cannot be compared; compare their values"))
	}
	same, err := starlark.Equal(a, b)
	t.check(err)
	return trace.Truth(same)
}

// less orders lists and tuples by their first difference.
func (t *tracer) less(a, b value) trace.Value {
	t.descend()
	defer t.ascend()
	a, b = t.use(a, "an item"), t.use(b, "an item")
	x, isX := asNumber(a)
	y, isY := asNumber(b)
	first, isText := a.(starlark.String)
	switch {
	case isX && isY:
		return numeric(x).Less(numeric(y))
	case a.Type() != b.Type() || !isText && !isSequence(a):
		panic(t.errorf("%s and %s have no order; to compare a list's numbers, make it an array first: array([...])", describe(a), describe(b)))
	case isText:
		t.spend(len(first))
		return trace.Truth(first < b.(starlark.String))
	}
	left, right := t.items(a), t.items(b)
	less, tied := never, always
	for i := 0; i < min(len(left), len(right)) && tied != never; i++ {
		less, tied = less.Or(tied.And(t.less(left[i], right[i]))), tied.And(t.equal(left[i], right[i]))
	}
	return less.Or(tied.And(trace.Truth(len(left) < len(right))))
}

func (t *tracer) contains(all, item value) trace.Value {
	switch all := all.(type) {
	case starlark.String:
		t.spend(len(all))
		found, err := starlark.Binary(syntax.IN, item, all)
		t.check(err)
		return t.truth(found)
	case *starlark.Dict:
		_, where := existing(t.find(all, item))
		return where
	case *array:
		return t.contains(starlark.Tuple(t.items(t.flat(all))), boxed(t.number(item, "what is looked for in an array")))
	}
	found := never
	for _, other := range t.items(all) {
		found = found.Or(t.equal(item, other))
	}
	return found
}

func (t *tracer) unary(op syntax.Token, v value) value {
	if op == syntax.NOT {
		return boxed(t.truth(v).Not())
	}
	if _, whole := v.(starlark.Int); whole {
		result, err := starlark.Unary(op, v)
		t.check(err)
		return result
	}
	if !isNumeric(v) {
		panic(t.errorf("%s does not work on %s", op, describe(v)))
	}
	return t.elementwise(func(x []trace.Value) trace.Value {
		switch {
		case op == syntax.MINUS:
			return numeric(x[0]).Neg()
		case op == syntax.PLUS:
			return numeric(x[0])
		case !isBool(x[0]):
			panic(t.errorf("~ takes booleans, and these are numbers; write x == 0, or begin with booleans, as in zeros(3, dtype=bool)"))
		}
		return x[0].Not()
	}, v)
}

// inPlace is a += b and its like, which change an array or a list for all its names.
func (t *tracer) inPlace(op syntax.Token, a, b value) value {
	switch target := a.(type) {
	case *array:
		result := t.binary(op, a, b)
		if updated, ok := result.(*array); ok && target.boolean && !updated.boolean {
			panic(t.errorf("an array of booleans cannot take the numbers that %s= gives; use |= or &=, or begin with numbers", op))
		}
		t.fill(target, result)
		return a
	case *starlark.List:
		if _, numbers := b.(*array); op == syntax.PLUS && !numbers {
			t.call(t.attribute(a, "extend"), []value{b}, nil)
			return a
		} else if op == syntax.STAR && !numbers {
			repeated := t.binary(op, a, b)
			t.call(t.attribute(a, "clear"), nil, nil)
			return t.inPlace(syntax.PLUS, a, repeated)
		}
	case *starlark.Dict:
		if op == syntax.PIPE {
			t.call(t.attribute(a, "update"), []value{b}, nil)
			return a
		}
	}
	return t.binary(op, a, b)
}
