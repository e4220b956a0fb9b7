package script

import (
	"slices"
	"strconv"

	"github.com/rltrain/rltrain/kernels/trace"
)

// site is a way in which an environment can fail as it runs. Its code is its place in the program's list, from 1.
type site struct {
	line          int32
	before, after string
	detailed      bool // whether a number goes between the two
}

func (s site) words(detail float64) string {
	if !s.detailed {
		return s.before
	}
	return s.before + strconv.FormatFloat(detail, 'g', -1, 32) + s.after
}

// fault is where an environment fails. Only then is it worked out of what.
type fault struct {
	where trace.Value
	cause func() (code, detail trace.Value)
}

func (t *tracer) code(s site) trace.Value {
	if t.codes[s] == 0 {
		t.sites = append(t.sites, s)
		t.codes[s] = len(t.sites)
	}
	return trace.Integer(t.codes[s])
}

// failIf fails the environment where the code is live and the condition holds. If that is always, the script is refused.
func (t *tracer) failIf(where trace.Value, s site, detail trace.Value) {
	if where = where.And(t.live()); where == never || t.failing[where] { // the first failure stands
		return
	}
	if where == always {
		k, _ := detail.Constant()
		panic(t.errorf("%s", s.words(k)))
	}
	t.spend(len(s.before))
	s.line, t.failing[where] = t.line, true
	t.faults = append(t.faults, fault{where, func() (_, _ trace.Value) { return t.code(s), numeric(detail) }})
}

// failUnlessFinite makes the place of the first number that is not finite the site's detail.
func (t *tracer) failUnlessFinite(numbers []trace.Value, where trace.Value, s site) {
	good := always
	for _, x := range numbers {
		if t.handle(1); !isBool(x) {
			good = good.And(x.IsFinite())
		}
	}
	if good == never && where == always {
		t.line = s.line
		panic(t.errorf("%s", s.words(float64(slices.IndexFunc(numbers, func(x trace.Value) bool { return numeric(x).IsFinite() == never })))))
	}
	t.faults = append(t.faults, fault{good.Not().And(where), func() (_, first trace.Value) {
		for i, x := range slices.Backward(numbers) {
			first = pick(numeric(x).IsFinite(), first, trace.Const(float64(i)))
		}
		return t.code(s), first
	}})
}

// raise reports the first of the faults so far, where the condition holds.
func (t *tracer) raise(where trace.Value) {
	failed := never
	for _, f := range t.faults {
		failed = failed.Or(f.where)
	}
	t.b.If(failed.And(where), func() {
		code, detail := trace.Integer(0), zero
		for _, f := range slices.Backward(t.faults) {
			if f.where != never {
				itsCode, itsDetail := f.cause()
				code, detail = trace.Select(f.where, itsCode, code), pick(f.where, itsDetail, detail)
			}
		}
		t.env.Fail(code, detail)
	})
	t.faults = nil
}

func (p *program) explain(code int32, detail float32) string {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if code < 1 || int(code) > len(p.sites) {
		return printable(p.name + " failed")
	}
	s := p.sites[code-1]
	return (&Error{p.name, int(s.line), s.words(float64(detail))}).Error()
}
