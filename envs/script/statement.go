package script

import (
	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/rltrain/rltrain/kernels/trace"
)

// A statement returns where the next one runs. That is t.live() itself unless a return, break or continue may have come first.

// loop collects where the turn under way has left it.
type loop struct {
	broke, continued  trace.Value
	breaks, continues int
}

// exits counts those that the tracer has met in the innermost function and loop.
type exits struct{ returns, breaks, continues int }

func (f *frame) exits() exits { return exits{len(f.returns), f.loop.breaks, f.loop.continues} }

// onlyReturnsSince is whether no other exit has been met.
func (f *frame) onlyReturnsSince(before exits) bool {
	return f.loop.breaks == before.breaks && f.loop.continues == before.continues
}

func (t *tracer) block(statements []syntax.Stmt) (next trace.Value) {
	outer, next := t.region(), t.live()
	for i, statement := range statements {
		before := t.frame.exits()
		if next = t.statement(statement); next == never {
			break
		}
		if next != t.live() && i < len(statements)-1 {
			t.enter(next).othersReturned = t.frame.onlyReturnsSince(before)
		}
	}
	t.leaveUntil(outer)
	return next
}

func (t *tracer) statement(statement syntax.Stmt) (next trace.Value) {
	t.descend()
	defer t.ascend()
	f := t.frame
	switch s := statement.(type) {
	case *syntax.ExprStmt:
		t.unchecked(s.X)
	case *syntax.AssignStmt:
		t.assignment(s)
	case *syntax.DefStmt:
		t.assign(s.Name, t.define(s.Function.(*resolve.Function)))
	case *syntax.IfStmt:
		return t.branch(s)
	case *syntax.ForStmt:
		return t.repeat(s)
	case *syntax.ReturnStmt:
		var result value = starlark.None
		if s.Result != nil {
			result = t.eval(s.Result)
		}
		f.returns = append(f.returns, outcome{t.live(), result, s.Return.Line})
		return never
	case *syntax.BranchStmt:
		switch s.Token {
		case syntax.BREAK:
			f.loop.broke, f.loop.breaks = f.loop.broke.Or(t.live()), f.loop.breaks+1
			return never
		case syntax.CONTINUE:
			f.loop.continued, f.loop.continues = f.loop.continued.Or(t.live()), f.loop.continues+1
			return never
		default:
		}
	}
	return t.live()
}

func (t *tracer) branch(s *syntax.IfStmt) (next trace.Value) {
	condition := t.eval(s.Cond)
	t.line = s.If.Line
	where := t.truth(condition)
	switch where {
	case always:
		return t.block(s.True)
	case never:
		return t.block(s.False)
	}
	start := t.frame.exits()
	side := func(where trace.Value, body []syntax.Stmt) (*region, trace.Value) {
		before := t.frame.exits()
		t.enter(t.live().And(where))
		next := t.block(body)
		t.region().returned = next == never && t.frame.onlyReturnsSince(before)
		return t.leave(), next
	}
	yes, afterYes := side(where, s.True)
	no, afterNo := side(where.Not(), s.False)
	t.line = s.If.Line
	if t.join(where, yes, no); t.frame.exits() == start {
		return t.live()
	}
	return afterYes.Or(afterNo)
}

func (t *tracer) repeat(s *syntax.ForStmt) (next trace.Value) {
	sequence := t.eval(s.X)
	t.line = s.For.Line
	f, outer, turns := t.frame, t.region(), t.turns(sequence)
	defer func(around loop) { f.loop = around }(f.loop)
	f.loop, next = loop{broke: never}, t.live()
	returns := len(f.returns)
	for item := range turns {
		before := f.exits()
		f.loop.continued, t.line = never, s.For.Line
		t.assign(s.Vars, item)
		reachedEnd := t.block(s.Body)
		if f.loop.breaks == before.breaks && len(f.returns) == before.returns {
			continue
		}
		if next = reachedEnd.Or(f.loop.continued); next == never {
			break
		}
		t.line = s.For.Line
		t.enter(next).othersReturned = f.loop.breaks == before.breaks
	}
	if t.leaveUntil(outer); len(f.returns) == returns {
		return t.live()
	}
	return next.Or(f.loop.broke)
}

// turns reads each item only when its turn comes, so that a loop sees what earlier turns wrote, as in Python.
func (t *tracer) turns(sequence value) func(yield func(value) bool) {
	return func(yield func(value) bool) {
		switch s := sequence.(type) {
		case *array:
			for i := 0; i < s.shape[0] && yield(t.unwrap(s.row(i))); i++ {
				t.spend(1)
			}
		case *starlark.List:
			for i, n := 0, s.Len(); i < n && yield(s.Index(i)); i++ {
				if t.use(s, "the list that this loop goes through"); s.Len() != n {
					panic(t.errorf("this list changes its length while a loop goes through it; go through a copy: list(...)"))
				}
			}
		default:
			for _, item := range t.items(sequence) {
				if !yield(item) {
					return
				}
			}
		}
	}
}

func (t *tracer) assignment(s *syntax.AssignStmt) {
	if s.Op == syntax.EQ {
		v := t.eval(s.RHS)
		t.line = s.OpPos.Line
		t.assign(s.LHS, v)
		return
	}
	op := s.Op - syntax.PLUS_EQ + syntax.PLUS
	update := func(old value) value {
		operand := t.eval(s.RHS)
		t.line = s.OpPos.Line
		return t.inPlace(op, old, operand)
	}
	target := unparen(s.LHS)
	if x, ok := target.(*syntax.IndexExpr); ok {
		of, index := t.eval(x.X), t.eval(x.Y)
		t.line = x.Lbrack.Line
		t.state.noteWrite(t, target, t.updateIndex(of, index, update))
		return
	}
	t.assign(target, update(t.eval(target)))
}

func (t *tracer) assign(target syntax.Expr, v value) {
	switch x := target.(type) {
	case *syntax.Ident:
		t.assignTo(t.variable(x), v)
	case *syntax.ParenExpr:
		t.assign(x.X, v)
	case *syntax.TupleExpr:
		t.unpack(x.List, v)
	case *syntax.ListExpr:
		t.unpack(x.List, v)
	case *syntax.IndexExpr:
		of, index := t.eval(x.X), t.eval(x.Y)
		t.line = x.Lbrack.Line
		t.setIndex(of, index, t.use(v, "the item"))
		t.state.noteWrite(t, x, v)
	case *syntax.DotExpr:
		of := t.eval(x.X)
		if t.line = x.Dot.Line; t.state == nil || of != value(t.state) {
			panic(t.errorf("only the state has attributes to assign, and this is %s", describe(of)))
		}
		t.state.set(t, x.Name.Name, v)
	}
}

func (t *tracer) unpack(targets []syntax.Expr, v value) {
	if _, ok := asNumber(v); ok {
		panic(t.errorf("one number cannot be assigned to %d names", len(targets)))
	}
	items := t.items(v)
	if len(items) != len(targets) {
		panic(t.errorf("%s cannot be assigned to %d names", describe(v), len(targets)))
	}
	for i, target := range targets {
		t.assign(target, items[i])
	}
}

func unparen(x syntax.Expr) syntax.Expr {
	for {
		paren, ok := x.(*syntax.ParenExpr)
		if !ok {
			return x
		}
		x = paren.X
	}
}
