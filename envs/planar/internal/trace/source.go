package trace

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Language is the syntax in which a program is written out. The operations and their order are the same in all.
type Language struct {
	// Formats. REAL stands for the type of a number.
	function, argument, array, define, loop, branch, exit, statement string
	product, root, choice                                            string

	types  map[Precision]string
	suffix map[Precision]string // of a constant
}

// Go needs the package to import math, and to define func choose[T any](c bool, a, b T) T. A conversion keeps the
// compiler from fusing a product with a sum.
var Go = Language{
	function: "func %s(%s) REAL {", argument: "%s *[%d]REAL", array: "var %[1]s [%[2]d]%[3]s", define: "%s := %s",
	loop: "for range %d {", branch: "if %s {", exit: "if %s { break }", statement: "%s",
	product: "REAL(%s*%s)", root: "REAL(math.Sqrt(float64(%s)))", choice: "choose[REAL](%s, %s, %s)",
	types: map[Precision]string{Single: "float32", Double: "float64"},
}

// CUDA must be compiled with --fmad=false to round as Go does.
var CUDA = Language{
	function: "__device__ inline REAL %s(%s) {", argument: "REAL %s[%d]", array: "%[3]s %[1]s[%[2]d] = {};", define: "const auto %s = %s;",
	loop: "_Pragma(\"unroll 1\") for (int turn = 0; turn < %d; turn++) {", branch: "if (%s) {", exit: "if (%s) break;", statement: "%s;",
	product: "(%s*%s)", root: "sqrt(%s)", choice: "(%s ? %s : %s)",
	types:  map[Precision]string{Single: "float", Double: "double"},
	suffix: map[Precision]string{Single: "f"},
}

// Source writes the program out as a function.
func (p *Program) Source(language Language, name string) string {
	w := &writer{Language: language, precision: p.precision, usages: p.usages(), names: map[any]string{}, sizes: map[string]int{}}
	w.block(p.body)
	w.line(w.statement, "return "+w.value(p.result))
	body := w.text.String()

	w.text.Reset()
	var arguments []string
	for _, a := range p.arguments {
		arguments = append(arguments, fmt.Sprintf(w.argument, a.name, a.size))
	}
	w.line(w.function, name, strings.Join(arguments, ", "))
	for _, array := range [][2]string{{numbers, "REAL"}, {flags, "bool"}} {
		if size := w.sizes[array[0]]; size > 0 {
			w.line("  "+w.array, array[0], size, array[1])
		}
	}
	return strings.ReplaceAll(w.text.String()+body+"}\n", "REAL", w.types[p.precision])
}

// Variables, and results that outlive their block, are elements of two arrays. Go's compiler then leaves them in memory,
// where it would otherwise copy them around at every branch.
const numbers, flags, temporaries = "m", "f", "t"

type writer struct {
	Language
	precision Precision
	usages    map[*node]*usage

	text  strings.Builder
	depth int
	names map[any]string // of variables, and of the nodes whose results have been stored
	sizes map[string]int
	reads []*node // that stand in the text as their variable, which is right until it changes
}

func (w *writer) line(format string, args ...any) {
	fmt.Fprintf(&w.text, strings.Repeat("  ", w.depth)+format+"\n", args...)
}

func (w *writer) block(b *block) {
	w.depth++
	for _, statement := range b.statements {
		switch s := statement.(type) {
		case *node:
			switch u := w.usages[s]; {
			case u == nil:
			case s.variable != nil && !u.outside:
				w.reads = append(w.reads, s)
			case u.count > 1 || u.inLoop || u.outside:
				w.store(s)
			}
		case assignment:
			value := w.value(s.value)
			w.saveReads(s)
			w.line(w.statement, w.variable(s.to)+" = "+value)
		case exit:
			w.line(w.exit, w.value(s.when.value()))
		case *block:
			if w.saveReads(s); s.turns > 0 {
				w.line(w.loop, s.turns)
			} else {
				w.line(w.branch, w.value(s.condition.value()))
			}
			w.block(s)
			w.line("}")
		}
	}
	if b.parent != nil {
		w.depth--
	}
}

// saveReads copies the variables that a statement is about to change, if their present values are still needed.
func (w *writer) saveReads(statement any) {
	w.reads = slices.DeleteFunc(w.reads, func(read *node) bool {
		needed := w.usages[read].count > 0
		if needed && assigns(statement, read.variable) {
			w.store(read)
			return true
		}
		return !needed
	})
}

func (w *writer) store(n *node) {
	expression := w.expression(n)
	if w.usages[n].outside {
		w.names[n] = w.element(n.isCond())
		w.line(w.statement, w.names[n]+" = "+expression)
		return
	}
	w.names[n] = temporaries + w.next(temporaries)
	w.line(w.define, w.names[n], expression)
}

func (w *writer) next(kind string) string {
	w.sizes[kind]++
	return strconv.Itoa(w.sizes[kind] - 1)
}

func (w *writer) element(isFlag bool) string {
	array := numbers
	if isFlag {
		array = flags
	}
	return array + "[" + w.next(array) + "]"
}

func (w *writer) variable(v *variable) string {
	if v.array != "" {
		return fmt.Sprintf("%s[%d]", v.array, v.index)
	}
	if w.names[v] == "" {
		w.names[v] = w.element(v.isFlag)
	}
	return w.names[v]
}

// value is the text of one use of a value.
func (w *writer) value(v Value) string {
	if v.node == nil {
		return w.constant(v.k)
	}
	w.usages[v.node].count--
	text, stored := w.names[v.node]
	if !stored {
		text = w.expression(v.node)
	}
	if v.k < 0 {
		return "(-" + text + ")"
	}
	return text
}

func (w *writer) constant(k float64) string {
	text := strconv.FormatFloat(k+0, 'g', -1, int(w.precision)) // adding 0 drops the sign of a zero, which Go's constants lack
	if !strings.ContainsAny(text, ".e") {
		text += ".0"
	}
	return text + w.suffix[w.precision]
}

func (w *writer) expression(n *node) string {
	if n.variable != nil {
		return w.variable(n.variable)
	}
	format := map[operation]string{
		opAdd: "(%s + %s)", opSub: "(%s - %s)", opMul: w.product, opDiv: "(%s / %s)", opSqrt: w.root, opSelect: w.choice,
		opLess: "(%s < %s)", opAnd: "(%s && %s)", opOr: "(%s || %s)", opXor: "(%s != %s)", opNot: "(!%s)", opFalse: "false",
	}[n.op]
	operands := make([]any, strings.Count(format, "%s"))
	for i := range operands {
		operands[i] = w.value(n.operands[i])
	}
	return fmt.Sprintf(format, operands...)
}
