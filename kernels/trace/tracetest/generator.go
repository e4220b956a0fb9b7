package tracetest

import (
	"math/rand/v2"
	"slices"

	"github.com/rltrain/rltrain/kernels/trace"
)

// generator writes a description.
type generator struct {
	*rand.Rand
	description
	scope
	numbers []trace.Type // to choose from
	rows    int
	row     int                // the value
	outputs map[trace.Type]int // the arguments that grow by an element for each value shown
	hash    array              // a variable that shows the values of every turn of a loop
	depth   int
}

// scope is what a statement can use.
type scope struct {
	visible [trace.Bool + 1][]int // values, by their type
	reached []array
}

type array struct {
	number, n int
	typ       trace.Type
	writable  bool
	scattered bool // shared, with n elements for each row, in the rows' reverse order
}

func (g *generator) describe(size int) {
	g.row, g.outputs = g.make("row", trace.Int32), map[trace.Type]int{}
	for n := range parameters {
		g.add(statement{kind: "parameter", typ: trace.Int32, n: n})
	}
	for _, t := range slices.Compact(slices.Clone(g.numbers)) {
		n := pick(g, 1, 2, 3, 5, 8, 17)
		g.outputs[t] = g.argument(trace.Argument{Type: t, Len: 1})
		own := array{number: g.argument(trace.Argument{Type: t, Len: n, Layout: g.layout(n), Read: true}), n: n, typ: t, writable: g.oneIn(2)}
		shared := array{number: g.argument(trace.Argument{Type: t, Len: n + 1, Layout: trace.Layout{Element: pick(g, 1, 1, 3)}, Read: true}), n: n + 1, typ: t}
		scattered := array{g.argument(trace.Argument{Type: t, Len: 2 * g.rows, Layout: trace.Layout{Element: 1}, Read: true}), 2, t, true, true}
		g.reached = append(g.reached, own, own, shared, scattered)
		g.load(own)
		g.load(own)
	}
	g.make("less", trace.Bool, g.any(trace.Float32), g.constant(trace.Float32, 0))
	g.hash = g.local(trace.Int32, 1)
	g.statements(size, false)
	g.show(trace.Int32, g.load(g.hash))
	for n := range g.arguments {
		if argument := &g.arguments[n]; !argument.Read {
			argument.Layout = g.layout(argument.Len)
		}
	}
}

func (g *generator) argument(argument trace.Argument) int {
	g.arguments, g.arrays = append(g.arguments, argument), g.arrays+1
	return g.arrays - 1
}

func (g *generator) local(t trace.Type, n int) array {
	g.add(statement{kind: "local", array: g.arrays, typ: t, n: n})
	g.arrays++
	return array{number: g.arrays - 1, n: n, typ: t, writable: true}
}

// add appends a statement, and returns its value.
func (g *generator) add(s statement) int {
	s.result, g.values = g.values, g.values+1
	if g.body = append(g.body, s); s.kind != "constant" && s.kind != "local" {
		g.visible[s.typ] = append(g.visible[s.typ], s.result)
	}
	return s.result
}

func (g *generator) make(kind string, t trace.Type, in ...int) int {
	return g.add(statement{kind: kind, typ: t, in: in})
}

func (g *generator) constant(t trace.Type, k float64) int {
	return g.add(statement{kind: "constant", typ: t, k: k})
}

func (g *generator) integer(k int) int { return g.constant(trace.Int32, float64(k)) }

func (g *generator) anyType() trace.Type {
	if g.oneIn(5) {
		return trace.Bool
	}
	return pick(g, g.numbers...)
}

// any is a constant, a recent value, or an old one that has then been live for long.
func (g *generator) any(t trace.Type) int {
	switch values := g.visible[t]; {
	case g.oneIn(6) && (t != trace.Bool || g.oneIn(3)):
		return g.constant(t, g.number(t, 2))
	case g.oneIn(2):
		return pick(g, values[max(0, len(values)-3):]...)
	default:
		return pick(g, values...)
	}
}

// within adds a statement whose body write makes, and returns the scope at the body's end.
func (g *generator) within(head statement, write func()) scope {
	outer, before := g.scope, g.body
	head.result, g.values, g.body = g.values, g.values+1, nil
	g.visible[head.typ] = append(g.visible[head.typ], head.result)
	g.depth++
	write()
	g.depth--
	head.body = g.body
	g.body = slices.Concat(before, []statement{head})
	return g.leave(outer)
}

// leave goes back to an earlier scope, and returns the one that it left.
func (g *generator) leave(outer scope) (inner scope) {
	for t, values := range g.visible {
		inner.visible[t] = slices.Clone(values)
	}
	inner.reached, g.scope = slices.Clone(g.reached), outer
	return inner
}

// statements ends by showing many of its values, which keeps them all live until then.
func (g *generator) statements(size int, inLoop bool) {
	start := g.scope
	for size > 0 {
		part := 1
		switch choice := g.IntN(24); {
		case choice < 2 && g.depth < 4:
			part += g.IntN(min(size, 40))
			g.branch(part)
		case choice < 3 && g.depth < 3:
			part += g.IntN(min(size, 40))
			g.within(statement{kind: "repeat", typ: trace.Int32, n: pick(g, 1, 2, 3, 5)}, func() { g.statements(part, true) })
		case choice < 5 && inLoop:
			g.make("break", trace.Untyped, g.make("and", trace.Bool, g.condition(), g.condition()))
		case choice < 6:
			g.reached = append(g.reached, g.local(g.anyType(), pick(g, 1, 1, 1, 2, 3, 9)))
		case choice < 10:
			g.load(g.anyArray())
		case choice < 13:
			if to := g.anyArray(); to.writable {
				g.store(to, g.any(to.typ))
			}
		default:
			g.operation()
		}
		size -= part
	}
	for t := trace.Float32; t <= trace.Bool; t++ {
		for _, v := range g.visible[t][len(start.visible[t]):] {
			if g.oneIn(2) {
				g.show(t, v)
			}
		}
	}
}

func (g *generator) condition() int {
	if t := g.anyType(); t != trace.Bool {
		return g.make(pick(g, "less", "less", "lessEqual", "equal", "notEqual"), trace.Bool, g.any(t), g.any(t))
	}
	return g.any(trace.Bool)
}

// branch adds an If, and often something that uses its values afterwards.
func (g *generator) branch(size int) {
	head := statement{kind: "if", in: []int{g.condition()}}
	inner := g.within(head, func() { g.statements(size, false) })
	switch g.IntN(3) {
	case 0:
		g.within(head, func() {
			g.scope = inner
			g.statements(1+size/2, false)
		})
	case 1: // the rows that did not enter work on anything, and then drop it
		outer := g.scope
		g.scope = inner
		g.operation()
		g.operation()
		t := g.anyType()
		chosen := g.any(t)
		g.leave(outer)
		g.make("select", t, head.in[0], chosen, g.any(t))
	}
}

func (g *generator) operation() {
	t := g.anyType()
	switch choice := g.IntN(16); {
	case choice == 0:
		g.make("convert", t, g.any(g.anyType()))
	case choice == 1:
		g.make("select", t, g.condition(), g.any(t), g.any(t))
	case t == trace.Bool && choice < 8:
		g.condition()
	case t == trace.Bool || t == trace.Int32 && choice < 5:
		g.make(pick(g, "and", "or", "xor", "not"), t, g.any(t), g.any(t))
	case t == trace.Int32 && choice < 8:
		g.add(statement{kind: pick(g, "left", "right", "rotate", "rem"), typ: t, in: []int{g.any(t), g.any(t)}, n: g.IntN(33)})
	case t == trace.Float32 && choice == 2:
		g.make("fromBits", t, pick(g, g.bits(g.any(t)), g.any(trace.Int32)))
	case t != trace.Int32 && choice < 6:
		g.make(pick(g, "sqrt", "sqrt", "floor", "floor", "round", "round", pick(g, "exp", "log", "tanh", "sin")), t, g.any(t))
	default:
		g.make(pick(g, "add", "add", "sub", "sub", "mul", "mul", "mul", "div", "neg", "neg", "abs", "min", "max"), t, g.any(t), g.any(t))
	}
}

// bits is those of a Float32, or of another number in place of a NaN.
func (g *generator) bits(v int) int {
	number := g.make("select", trace.Float32, g.make("equal", trace.Bool, v, v), v, g.constant(trace.Float32, 7))
	return g.make("bits", trace.Int32, number)
}

func (g *generator) anyArray() array {
	if g.oneIn(2) {
		return pick(g, g.reached[len(g.reached)-2:]...)
	}
	return pick(g, g.reached...)
}

// place is an index, and a constant that is added to it.
func (g *generator) place(a array) (index, offset int) {
	const integer = trace.Int32
	switch choice := g.IntN(4); {
	case a.scattered:
		reversed := g.make("mul", integer, g.make("sub", integer, g.integer(g.rows-1), g.row), g.integer(a.n))
		if g.oneIn(2) {
			return reversed, g.IntN(a.n)
		}
		return g.make("add", integer, reversed, g.make("and", integer, g.any(integer), g.integer(a.n-1))), 0
	case choice < 2:
		return g.integer(0), g.IntN(a.n)
	case choice == 2:
		return g.make("and", integer, g.any(integer), g.integer(pick(g, 1, 3, 7))), g.IntN(2)
	}
	return g.any(integer), g.IntN(3)
}

func (g *generator) load(a array) int {
	index, offset := g.place(a)
	return g.add(statement{kind: "load", typ: a.typ, array: a.number, in: []int{index}, n: offset})
}

func (g *generator) store(a array, v int) {
	index, offset := g.place(a)
	g.add(statement{kind: "store", array: a.number, in: []int{index, v}, n: offset})
}

// show makes a value count towards the outputs.
func (g *generator) show(t trace.Type, v int) {
	if t == trace.Bool {
		t, v = trace.Int32, g.make("convert", trace.Int32, v)
	}
	if g.depth == 0 || g.oneIn(2) {
		output := &g.arguments[g.outputs[t]]
		g.add(statement{kind: "store", array: g.outputs[t], in: []int{g.integer(0), v}, n: output.Len - 1})
		output.Len++
		return
	}
	if t != trace.Int32 {
		v = g.bits(g.make("convert", trace.Float32, v))
	}
	g.store(g.hash, g.make("add", trace.Int32, g.make("mul", trace.Int32, g.load(g.hash), g.integer(31)), v))
}
