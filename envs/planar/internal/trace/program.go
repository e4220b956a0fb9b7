// Package trace records arithmetic that is described in Go, and writes it out as Go or CUDA source.
//
// A program is written for one environment, in a shape that also suits a vector with an environment in each lane: it has
// no calls and no computed indices, every loop has a fixed bound, and only variables change. In lanes, If and Break come
// down to masks on the writes to variables.
package trace

import "slices"

type operation int

const (
	opAdd operation = iota
	opSub
	opMul
	opDiv
	opSqrt
	opSelect
	opRead

	// These give a Cond.
	opLess
	opAnd
	opOr
	opXor
	opNot
	opFalse
	opReadFlag
)

type expression struct {
	op       operation
	operands [3]Value
	variable *variable // of a read
}

// node is an expression at its place in a program.
type node struct {
	expression
	block *block
}

func (n *node) isCond() bool { return n.op >= opLess }

// variable is a place in memory: an element of an argument, or one of the program's own if array is empty.
type variable struct {
	program *Program
	array   string
	index   int
	isFlag  bool
}

// The kinds of statement.
type (
	assignment struct {
		to    *variable
		value Value
	}
	exit struct{ when Cond }
	// block runs if its condition holds, or else it is a loop.
	block struct {
		program    *Program
		parent     *block
		condition  Cond
		turns      int
		statements []any // *node, assignment, exit or *block
		known      map[expression]*node
	}
)

// within is whether b is outer or lies inside it.
func (b *block) within(outer *block) bool { return b != nil && (b == outer || b.parent.within(outer)) }

// loop is the innermost loop that b is or lies in.
func (b *block) loop() *block {
	if b == nil || b.turns > 0 {
		return b
	}
	return b.parent.loop()
}

// breaks is whether b has a Break of its own.
func (b *block) breaks() bool {
	return slices.ContainsFunc(b.statements, func(s any) bool { _, is := s.(exit); return is })
}

// Program is one function that is being recorded.
type Program struct {
	precision     Precision
	arguments     []argument
	body, current *block
	result        Value
}

type argument struct {
	name string
	size int
}

// Precision is the size of a program's numbers, in bits.
type Precision int

// The precisions.
const (
	Single Precision = 32
	Double Precision = 64
)

// New starts a program.
func New(precision Precision) *Program {
	p := &Program{precision: precision}
	p.body = &block{program: p, known: map[expression]*node{}}
	p.current = p.body
	return p
}

// Epsilon is the gap between 1 and the next number in the program's precision.
func (p *Program) Epsilon() float64 {
	return map[Precision]float64{Single: 0x1p-23, Double: 0x1p-52}[p.precision]
}

func (p *Program) record(statement any) {
	p.current.statements = append(p.current.statements, statement)
}

func (p *Program) place(e expression) *node {
	n := &node{e, p.current}
	p.record(n)
	return n
}

// compute records an operation, unless the same one has certainly been done by then.
func compute(op operation, operands ...Value) Value {
	p := operands[slices.IndexFunc(operands, func(v Value) bool { return v.node != nil })].node.block.program
	e := expression{op: op}
	copy(e.operands[:], operands)
	for b := p.current; b != nil; b = b.parent {
		if n := b.known[e]; n != nil {
			return Value{n, 1}
		}
	}
	p.current.known[e] = p.place(e)
	return Value{p.current.known[e], 1}
}

func (p *Program) nest(inner *block, body func()) {
	inner.program, inner.parent, inner.known = p, p.current, map[expression]*node{}
	p.record(inner)
	p.current = inner
	body()
	p.current = inner.parent
}

// If runs body where the condition holds. Values made in it may be used later, under the same condition.
func (p *Program) If(condition Cond, body func()) { p.nest(&block{condition: condition}, body) }

// Repeat runs body so many times, with turn at 0, 1, and so on.
func (p *Program) Repeat(turns int, body func(turn Value)) {
	counter := p.Var(Const(0))
	p.nest(&block{turns: turns}, func() {
		body(counter.Get())
		counter.Add(Const(1))
	})
}

// Break leaves the innermost Repeat where the condition holds.
func (p *Program) Break(condition Cond) { p.record(exit{condition}) }

// Return sets the function's result.
func (p *Program) Return(result Value) { p.result = result }

// Var is a number that can change.
type Var struct{ *variable }

// Argument adds an array to the function's arguments, and returns its elements.
func (p *Program) Argument(name string, size int) []Var {
	p.arguments = append(p.arguments, argument{name, size})
	elements := make([]Var, size)
	for i := range elements {
		elements[i] = Var{&variable{program: p, array: name, index: i}}
	}
	return elements
}

// Var makes a variable, which takes its first value each time that the program comes here.
func (p *Program) Var(first Value) Var {
	v := Var{&variable{program: p}}
	v.Set(first)
	return v
}

// Get is the value that the variable has now.
func (v Var) Get() Value {
	return Value{v.program.place(expression{op: opRead, variable: v.variable}), 1}
}

// Set changes the variable.
func (v Var) Set(value Value) { v.program.record(assignment{v.variable, value}) }

// Add adds to the variable.
func (v Var) Add(value Value) {
	if !value.IsZero() {
		v.Set(v.Get().Add(value))
	}
}

// Flag is a truth value that can change.
type Flag struct{ *variable }

// Flag makes a flag, which is cleared each time that the program comes here.
func (p *Program) Flag() Flag {
	f := Flag{&variable{program: p, isFlag: true}}
	f.Set(Cond{p.place(expression{op: opFalse})})
	return f
}

// Get is the value that the flag has now.
func (f Flag) Get() Cond {
	return Cond{f.program.place(expression{op: opReadFlag, variable: f.variable})}
}

// Set changes the flag.
func (f Flag) Set(value Cond) { f.program.record(assignment{f.variable, value.value()}) }
