package script

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.starlark.net/starlark"

	"github.com/rltrain/rltrain/kernels/trace"
)

// What a script tells its author: report, print and fail.

const (
	maxInfos   = 1024
	maxName    = 200     // bytes
	maxPrinted = 1 << 18 // changing numbers, over all of a script's prints
)

func init() {
	provide("report(name, x)", func(t *tracer, args []value) value {
		if t.entry != "step" {
			panic(t.errorf("report belongs in step"))
		}
		name := t.infoName(args[0], "what is reported first")
		if strings.HasPrefix(name, "reward/") {
			panic(t.errorf("names that begin with reward/ are those of the reward's terms; return them in a dict"))
		}
		t.report(name, pick(t.live(), t.amount(args[1], "what is reported"), t.reported(name)))
		return starlark.None
	})
	provide("print(*)", func(t *tracer, args []value) value {
		t.print(t.message(args[0].(starlark.Tuple)))
		return starlark.None
	})
	provide("fail(*)", func(t *tracer, args []value) value {
		// A failure carries one number.
		m, detail := t.message(args[0].(starlark.Tuple)), zero
		problem := site{before: "the script failed: " + m.texts[0], after: strings.Join(m.texts[1:], "..."), detailed: len(m.numbers) > 0}
		if problem.detailed {
			detail = m.numbers[0]
		}
		if t.live() == always && problem.detailed {
			problem.before, problem.detailed = problem.before+"..."+problem.after, false
		}
		t.failIf(always, problem, detail)
		return starlark.None
	})
}

func (t *tracer) infoName(v value, what string) string {
	name := t.text(v, what)
	if t.spend(len(name)); name == "" || len(name) > maxName || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		panic(t.errorf("%s must be one line of 1 to %d characters", what, maxName))
	}
	return name
}

func (t *tracer) report(name string, x trace.Value) {
	if _, known := t.reports[name]; !known && !slices.Contains(t.infos, name) {
		if t.infos = append(t.infos, name); len(t.infos) > maxInfos {
			panic(t.errorf("the script reports more than the limit of %d names", maxInfos))
		}
	}
	t.reports[name] = x
}

func (t *tracer) reported(name string) trace.Value {
	if x, ok := t.reports[name]; ok {
		return x
	}
	return trace.Const(math.NaN())
}

// message is text with a changing number between each two of its pieces.
type message struct {
	texts   []string
	numbers []trace.Value
}

func (t *tracer) message(args []value) (m message) {
	var text strings.Builder
	var add func(v value, quoted bool)
	list := func(open, end string, items []value, each func(item value)) {
		text.WriteString(open)
		for i, item := range items {
			if i > 0 {
				text.WriteString(", ")
			}
			each(item)
		}
		text.WriteString(end)
	}
	inner := func(item value) { add(item, true) }
	add = func(v value, quoted bool) {
		t.descend()
		defer t.ascend()
		switch v := t.use(v, "an item").(type) {
		case changing:
			m.texts, m.numbers = append(m.texts, text.String()), append(m.numbers, v.Value)
			text.Reset()
		case *array, *starlark.List:
			list("[", "]", t.items(v), inner)
		case starlark.Tuple:
			list("(", ")", v, inner)
		case *starlark.Dict:
			list("{", "}", t.items(v), func(key value) { inner(key); text.WriteString(": "); inner(t.lookUp(v, key)) })
		case *state:
			for _, name := range v.names {
				if item := v.attributes[name].value; item != nil {
					list(" s."+name+"=", "", []value{item}, inner)
				}
			}
		case starlark.String:
			if t.spend(len(v)); !quoted {
				text.WriteString(string(v))
				return
			}
			text.WriteString(v.String())
		default:
			text.WriteString(v.String())
		}
	}
	for i, arg := range args {
		if i > 0 {
			text.WriteString(" ")
		}
		add(arg, false)
	}
	m.texts = append(m.texts, text.String())
	return m
}

// printout is a print in one of the script's functions. In env.Printed it has a number that says if it ran, and then its own.
type printout struct {
	start    int
	texts    []string
	booleans []bool
}

func (t *tracer) print(m message) {
	if t.b == nil {
		t.printedAtTop = append(t.printedAtTop, printable(m.texts[0]))
		return
	}
	start := t.printed
	if t.printed += 1 + len(m.numbers); !t.loaded {
		if t.shape.Printed = t.printed; t.printed > maxPrinted {
			panic(t.errorf("the script prints more than the limit of %s numbers in a step", comma(maxPrinted)))
		}
		out := printout{start: start, texts: m.texts}
		for _, x := range m.numbers {
			out.booleans = append(out.booleans, isBool(x))
		}
		t.printouts = append(t.printouts, out)
	}
	if t.env.Printed.Len() > 0 {
		for i, x := range append([]trace.Value{t.live()}, m.numbers...) {
			t.env.Printed.Set(start+i, numeric(x))
		}
	}
}

func (p *program) printedLines(printed []float32) (lines []string) {
	for _, out := range p.printouts {
		if printed[out.start] == 0 {
			continue
		}
		var line strings.Builder
		for i, boolean := range out.booleans {
			line.WriteString(out.texts[i])
			if x := printed[out.start+1+i]; boolean {
				line.WriteString(starlark.Bool(x != 0).String())
			} else {
				line.WriteString(strconv.FormatFloat(float64(x), 'g', 6, 32))
			}
		}
		lines = append(lines, printable(line.String()+out.texts[len(out.booleans)]))
	}
	return lines
}
