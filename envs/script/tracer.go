package script

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"go.starlark.net/starlark"

	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/kernels/trace"
)

// limits bound one call of reset, step, observe or mask, or the top of a script. They count work and not seconds, so a script
// that passes on one machine passes on all.
type limits struct {
	steps      int // of the evaluator: expressions, and items of lists
	numbers    int // that whole-array operations go through
	operations int // on changing numbers, with loops written out
}

var usualLimits = limits{steps: 50_000_000, numbers: 1 << 28, operations: 1_000_000}

const (
	maxState   = 1 << 16 // numbers
	maxArray   = 1 << 24 // numbers, so that a float32 can hold every index
	maxData    = 1 << 27 // constant numbers that changing indices read
	maxCalls   = 200     // within each other
	maxNesting = 50_000  // of expressions and of lists, over all calls
)

// stepsToKeep is spent on what stays in memory, so that the limit on steps bounds memory too.
const stepsToKeep = 16

// stepsToAsk is spent on an operation even if its result is known, which takes time and leaves the trace as long as it was.
const stepsToAsk = 3

// tracer runs a script's code once, and records what it does to changing numbers.
type tracer struct {
	*program
	b     *trace.Builder // nil at the top of the script, where everything is constant
	env   task.Env
	entry string // the function that the engine has called
	state *state

	frame   *frame
	regions []*region
	line    int32
	clock   int // dates regions, and all that can be changed

	containers map[starlark.Value]*container
	changes    int // counts those to lists and dicts

	faults  []fault
	failing map[trace.Value]bool // where those of failIf hold
	reports map[string]trace.Value
	dice    dice
	printed int // the numbers of env.Printed that are taken

	spent   limits
	before  limits // what the builder had done when this trace began
	nesting int
}

func (p *program) newTracer(b *trace.Builder, env task.Env, entry string) *tracer {
	t := &tracer{
		program: p, b: b, env: env, entry: entry, clock: p.sealed, regions: []*region{{live: always}},
		containers: map[starlark.Value]*container{}, failing: map[trace.Value]bool{}, reports: map[string]trace.Value{},
	}
	if b != nil {
		t.before = limits{steps: b.Asked(), operations: b.Recorded()}
	}
	return t
}

func (t *tracer) now() int {
	t.clock++
	return t.clock
}

// Error is a mistake in a script.
type Error struct {
	File    string
	Line    int // 0 if it is of the script as a whole
	Problem string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return printable(e.File + ": " + e.Problem)
	}
	return printable(fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Problem))
}

// refusal is a panic that Load turns into its error.
type refusal struct{ error }

func (t *tracer) errorf(format string, args ...any) refusal {
	const shownCalls = 3
	var problem strings.Builder
	fmt.Fprintf(&problem, format, args...)
	for f, shown := t.frame, 0; f != nil && f.calledAt > 0 && shown < shownCalls; f, shown = f.caller, shown+1 {
		fmt.Fprintf(&problem, "\n  in %s, called at line %d", f.function.name, f.calledAt)
	}
	return refusal{&Error{t.name, int(t.line), problem.String()}}
}

func comma(n int) string { return humanize.Comma(int64(n)) }

// spend counts steps. The trace's own length is checked here too, since nothing adds to it for long without spending.
func (t *tracer) spend(steps int) {
	t.spent.steps += steps
	spent := t.spent
	if t.b != nil && !t.loaded { // a later trace shares its builder, and so may count a little differently
		spent.steps += stepsToAsk * (t.b.Asked() - t.before.steps)
		spent.operations += t.b.Recorded() - t.before.operations
	}
	if spent.steps > t.limits.steps {
		panic(t.errorf("the script runs for more than the limit of %s steps; shorten its loops, or work on whole arrays", comma(t.limits.steps)))
	}
	if spent.operations > t.limits.operations {
		panic(t.errorf("%s takes more than the limit of %s operations, with every loop and array written out; use shorter ones",
			t.entry, comma(t.limits.operations)))
	}
}

// occupy counts numbers that each environment will write to its memory, as an operation each.
func (t *tracer) occupy(numbers int) {
	t.spent.operations += numbers
	t.spend(0)
}

// handle counts numbers of arrays.
func (t *tracer) handle(numbers int) {
	if t.spent.numbers += numbers; t.spent.numbers > t.limits.numbers {
		panic(t.errorf("the script's arrays go through more than the limit of %s numbers", comma(t.limits.numbers)))
	}
	if t.b != nil {
		t.spend(0)
	}
}

// descend goes one level into an expression or a value. The caller must ascend again.
func (t *tracer) descend() {
	if t.nesting++; t.nesting > maxNesting {
		panic(t.errorf("this is nested more than the limit of %s deep, or holds itself", comma(maxNesting)))
	}
	t.spend(1)
}

func (t *tracer) ascend() { t.nesting-- }

// mustRun refuses what has a meaning only while an environment runs.
func (t *tracer) mustRun(what string) {
	if t.b == nil {
		panic(t.errorf("%s belongs in reset, step or observe: the top of a script runs only once, for all environments", what))
	}
}
