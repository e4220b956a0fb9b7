package tracetest

import "github.com/rltrain/rltrain/kernels/trace"

// description is a program before it is traced, so that a test can also work it out without package trace.
type description struct {
	arguments []trace.Argument // these are the first arrays
	arrays    int
	values    int
	body      []statement
}

// statement names values and arrays by their numbers.
type statement struct {
	kind   string // an operation, or a case of [description.trace]
	typ    trace.Type
	result int
	in     []int
	array  int
	n      int // a length, a number of turns, or the start of a window
	k      float64
	body   []statement
}

const parameters = 2

func (d *description) trace(name string) *trace.Function {
	b := trace.New(name)
	values, arrays := make([]value, d.values), make([]trace.Array, d.arrays)
	for n, argument := range d.arguments {
		arrays[n] = b.Argument(argument.Type, argument.Len, argument.Layout)
	}
	given := [parameters]value{b.Parameter(), b.Parameter()}
	var record func(body []statement)
	record = func(body []statement) {
		for _, s := range body {
			var in [3]value
			for k, number := range s.in {
				in[k] = values[number]
			}
			switch result := &values[s.result]; s.kind {
			case "constant":
				*result = trace.Const(s.k).To(s.typ)
				if s.typ == trace.Int32 {
					*result = trace.Integer(int(s.k))
				}
			case "row":
				*result = b.Row()
			case "parameter":
				*result = given[s.n]
			case "convert":
				*result = in[0].To(s.typ)
			case "rotate":
				*result = in[0].RotateLeft(s.n)
			case "local":
				arrays[s.array] = b.Local(s.typ, s.n)
			case "load":
				*result = arrays[s.array].Window(in[0], s.n+1).At(s.n)
			case "store":
				arrays[s.array].Window(in[0], s.n+1).Set(s.n, in[1])
			case "if":
				// A constant false would skip the body, and leave later statements without its values.
				if k, constant := in[0].Constant(); constant && k == 0 {
					in[0] = b.Row().Below(0)
				}
				b.If(in[0], func() { record(s.body) })
			case "repeat":
				b.Repeat(s.n, func(turn value) { *result = turn; record(s.body) })
			case "break":
				b.Break(in[0])
			default:
				*result = operations[s.kind](in[0], in[1], in[2])
			}
		}
	}
	record(d.body)
	return b.Finish()
}

type (
	value     = trace.Value
	operation = func(a, b, c value) value
)

func one(f func(value) value) operation { return func(a, _, _ value) value { return f(a) } }

func two(f func(value, value) value) operation { return func(a, b, _ value) value { return f(a, b) } }

var operations = map[string]operation{
	"add": two(value.Add), "sub": two(value.Sub), "mul": two(value.Mul), "div": two(value.Div), "rem": two(value.Rem),
	"min": two(value.Min), "max": two(value.Max), "neg": one(value.Neg), "abs": one(value.Abs),
	"sqrt": one(value.Sqrt), "floor": one(value.Floor), "round": one(value.Round),
	"and": two(value.And), "or": two(value.Or), "xor": two(value.Xor), "not": one(value.Not),
	"left": two(value.ShiftLeft), "right": two(value.ShiftRight),
	"less": two(value.Less), "lessEqual": two(value.LessEqual), "equal": two(value.Equal), "notEqual": two(value.NotEqual),
	"select": trace.Select, "bits": one(value.Bits), "fromBits": one(value.FromBits),
	"exp": one(value.Exp), "log": one(value.Log), "tanh": one(value.Tanh),
	"sin": func(a, _, _ value) value { sin, _ := a.SinCos(); return sin },
}
