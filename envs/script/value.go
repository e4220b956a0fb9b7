package script

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
	"go.starlark.net/starlark"

	"github.com/rltrain/rltrain/kernels/trace"
)

// value is one of Starlark's own, or of a type in this package. Within arrays and arithmetic a number is a trace.Value: an
// untyped constant, a Float32 or a Bool.
type value = starlark.Value

var always, never, zero, one = trace.Truth(true), trace.Truth(false), trace.Const(0), trace.Const(1)

// opaque fills in what Starlark asks of a value, and only this package's evaluator decides.
type opaque struct{}

func (opaque) Freeze()              {}
func (opaque) Truth() starlark.Bool { return true }
func (opaque) String() string       { return "..." }
func (opaque) Hash() (uint32, error) {
	return 0, errors.New("a dict's key must be text, a fixed number or a tuple of those")
}

// changing is a number that is known only when an environment runs.
type changing struct {
	opaque
	trace.Value
	from *offset // if it is known to be another plus a constant
}

func (changing) Type() string { return "number" }

// asNumber counts a boolean as one.
func asNumber(v value) (trace.Value, bool) {
	switch v := v.(type) {
	case changing:
		return v.Value, true
	case starlark.Bool:
		return trace.Truth(bool(v)), true
	case starlark.Int:
		return trace.Const(float64(v.Float())), true
	case starlark.Float:
		return trace.Const(float64(v)), true
	}
	return zero, false
}

// boxed is the reverse of asNumber.
func boxed(x trace.Value) value {
	switch k, fixed := x.Constant(); {
	case !fixed:
		return changing{Value: x}
	case x.Type() == trace.Bool:
		return starlark.Bool(k != 0)
	case k == math.Trunc(k) && math.Abs(k) < 1<<53 && (k != 0 || !math.Signbit(k)):
		return starlark.MakeInt64(int64(k))
	default:
		return starlark.Float(k)
	}
}

func isFixed(x trace.Value) bool {
	_, fixed := x.Constant()
	return fixed
}

func isBool(x trace.Value) bool { return x.Type() == trace.Bool }

func notNaN(x trace.Value) trace.Value { return x.Equal(x) } //nolint:gocritic // that is how a NaN shows
func isNaN(x trace.Value) trace.Value  { return notNaN(x).Not() }

// numeric turns a truth value into 0 or 1, and drops a constant's type.
func numeric(x trace.Value) trace.Value {
	if k, fixed := x.Constant(); fixed {
		return trace.Const(k)
	}
	return x.To(trace.Float32)
}

// pick is trace.Select for numbers and truth values alike.
func pick(where, a, b trace.Value) trace.Value {
	switch {
	case a == b:
		return a
	case !isBool(a) || !isBool(b):
		return trace.Select(where, numeric(a), numeric(b))
	case a == always:
		return where.Or(b)
	case b == always:
		return where.Not().Or(a)
	}
	return where.And(a).Or(where.Not().And(b))
}

// number takes an array of one number too, as NumPy does.
func (t *tracer) number(v value, what string) trace.Value {
	if a, ok := v.(*array); ok && a.size() == 1 {
		return t.at(a, 0)
	}
	x, ok := asNumber(v)
	if !ok {
		panic(t.errorf("%s must be a number, and is %s", what, describe(v)))
	}
	return x
}

// fixed is a number that must be known before any environment runs.
func (t *tracer) fixed(v value, what string) float64 {
	k, fixed := t.number(v, what).Constant()
	if !fixed {
		panic(t.errorf("%s must be fixed, and here it changes as the environment runs; use a constant or an option", what))
	}
	return k
}

func (t *tracer) whole(v value, what string) int {
	k := t.fixed(v, what)
	if k != math.Trunc(k) || math.Abs(k) > math.MaxInt32 {
		panic(t.errorf("%s must be a whole number under 2^31, and is %v", what, k))
	}
	return int(k)
}

func (t *tracer) text(v value, what string) string {
	text, ok := v.(starlark.String)
	if !ok {
		panic(t.errorf("%s must be text in quotes, and is %s", what, describe(v)))
	}
	return string(text)
}

// truth is what `if` makes of a value.
func (t *tracer) truth(v value) trace.Value {
	switch v := v.(type) {
	case changing:
		return v.To(trace.Bool)
	case *array:
		if v.size() != 1 {
			panic(t.errorf("%s is neither true nor false; use any(...) or all(...), or for each number where(condition, a, b), & and |", describe(v)))
		}
		return t.at(v, 0).To(trace.Bool)
	case *starlark.Dict:
		return trace.Truth(len(t.items(v)) > 0)
	}
	return trace.Truth(bool(v.Truth()))
}

func (t *tracer) fixedTruth(v value, what string) bool { return t.fixed(boxed(t.truth(v)), what) != 0 }

// given is whether an optional argument has a value.
func given(v value) bool { return v != nil && v != starlark.None }

// describe is for messages.
func describe(v value) string {
	switch v := v.(type) {
	case changing, starlark.Int, starlark.Float, starlark.Bool:
		return "a number"
	case *array:
		return describeShape(v.shape)
	case starlark.String:
		return "text"
	case starlark.NoneType:
		return "None"
	case starlark.Sequence:
		return fmt.Sprintf("a %s of %d", v.Type(), v.Len())
	}
	return "a " + v.Type()
}

func describeShape(shape []int) string {
	switch len(shape) {
	case 0:
		return "a number"
	case 1:
		return fmt.Sprintf("an array of %d", shape[0])
	}
	return fmt.Sprintf("an array of %d by %d", shape[0], shape[1])
}

// printable keeps a script's text from steering a terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && !unicode.IsGraphic(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// suggest ends a message with the nearest of some names, if one is near.
func suggest(name, prefix string, names []string) (hint string) {
	const longest = 64
	nearest := min(len(name)/4, 2) + 1
	for _, other := range names {
		if len(name) > longest || len(other) > longest {
			continue
		}
		if distance := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(other)); distance < nearest {
			nearest, hint = distance, fmt.Sprintf("; did you mean %s%s?", prefix, other)
		}
	}
	return hint
}
