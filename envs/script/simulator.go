package script

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/rltrain/rltrain/envs/host"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/kernels/trace"
)

// A program is a task.Simulator. Load has traced each function once, so a later trace finds no mistake and adds nothing.

func (p *program) Shape() task.Shape { return p.shape }

// begin calls one of the script's functions, with the state and any further arguments.
func (p *program) begin(b *trace.Builder, state trace.Array, env task.Env, entry string, more func(*tracer) value) (*tracer, []outcome) {
	t, f := p.newTracer(b, env, entry), p.entries[entry]
	t.line = f.code.Pos.Line
	t.openState(state)
	args := []value{t.state}
	if more != nil {
		args = append(args, more(t))
	}
	if t.printed = p.printStarts[entry]; entry == "mask" { // it is traced with observe's key
		t.dice.positions = math.MaxInt32 / 2
	}
	outcomes := t.run(f, t.bind(f, args, nil), 0)
	return t, slices.DeleteFunc(outcomes, func(o outcome) bool { return o.where == never })
}

func (p *program) Reset(b *trace.Builder, state trace.Array, env task.Env) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	t, outcomes := p.begin(b, state, env, "reset", nil)
	for _, o := range outcomes {
		if t.line = o.line; given(o.value) {
			panic(t.errorf("reset returns nothing: it only assigns the state, and observe(s) gives the observation"))
		}
	}
	if t.closeState(always); p.stateSize == 0 {
		state.Set(0, zero)
	}
	t.raise(always)
}

func (p *program) Step(b *trace.Builder, state, control trace.Array, env task.Env) (reward, terminated trace.Value) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	t, outcomes := p.begin(b, state, env, "step", func(t *tracer) value {
		if p.spaces.Action.Type == host.Discrete {
			return boxed(control.At(0))
		}
		return t.build(p.spaces.Action.Shape, control.At)
	})
	var results []result
	var truncated trace.Value
	terminated, truncated = never, never
	for _, o := range t.returning(outcomes, "reward, terminated") {
		r := t.result(o)
		results, terminated, truncated = append(results, r), terminated.Or(o.where.And(r.terminated)), truncated.Or(o.where.And(r.truncated))
	}
	t.closeState(terminated.Not()) // before the reward's faults, since a NaN there comes from the state as a rule
	reward = t.reward(results)
	t.raise(always)
	if truncated != never {
		env.Truncate(truncated)
	}
	for i := range env.Infos.Len() {
		env.Infos.Set(i, t.reported(p.infos[i]))
	}
	return reward, terminated
}

// returning is the outcomes that have a value. The others fail.
func (t *tracer) returning(outcomes []outcome, wanted string) (kept []outcome) {
	problem := site{before: fmt.Sprintf("%s must return %s, and here ends with nothing", t.entry, wanted)}
	for _, o := range outcomes {
		if given(o.value) {
			kept = append(kept, o)
		} else {
			t.line = o.line
			t.failIf(o.where, problem, zero)
		}
	}
	if len(kept) == 0 {
		panic(t.errorf("%s", problem.before))
	}
	return kept
}

// result is what step returns in one place.
type result struct {
	outcome
	terms                 []rewardTerm
	terminated, truncated trace.Value
}

// rewardTerm has no name if it is the whole reward.
type rewardTerm struct {
	name  string
	value trace.Value
}

func (t *tracer) result(o outcome) result {
	t.line = o.line
	t.enter(o.where)
	defer t.leave()
	var items []value
	if isSequence(o.value) {
		items = t.items(o.value)
	}
	if len(items) > 3 {
		panic(t.errorf("step returns reward, terminated and perhaps truncated; observe(s) gives the observation, and report(name, x) the info"))
	} else if len(items) < 2 {
		panic(t.errorf("step must return reward, terminated, as in `return reward, False`, and here returns %s", describe(o.value)))
	}
	r := result{outcome: o, terminated: t.flag(items[1], "terminated"), truncated: never}
	if len(items) == 3 {
		r.truncated = t.flag(items[2], "truncated")
	}
	terms, named := t.use(items[0], "the reward").(*starlark.Dict)
	if !named {
		r.terms = []rewardTerm{{"", t.amount(items[0], "the reward")}}
		return r
	}
	for key, item := range terms.Entries() {
		name := t.infoName(key, "a reward term's name")
		v, where := existing(item)
		r.terms = append(r.terms, rewardTerm{name, pick(where, t.amount(v, fmt.Sprintf("the reward term %q", name)), zero)})
	}
	return r
}

func (t *tracer) flag(v value, what string) trace.Value {
	if v = t.use(v, what); !isNumeric(v) {
		panic(t.errorf("%s must be true or false, and is %s", what, describe(v)))
	}
	return t.truth(v)
}

func (t *tracer) amount(v value, what string) trace.Value {
	if a, ok := t.use(v, what).(*array); ok && a.size() != 1 {
		panic(t.errorf("%s must be one number, and is %s; add them up with sum(...)", what, describe(a)))
	}
	return numeric(t.number(t.use(v, what), what))
}

// reward adds up the terms, and reports those that have names. One that a return leaves out is 0 there.
func (t *tracer) reward(results []result) (total trace.Value) {
	for i, r := range results {
		t.line = r.line
		for _, term := range r.terms {
			what := "the reward"
			if term.name != "" {
				what = fmt.Sprintf("the reward term %q", term.name)
				name := "reward/" + term.name
				t.report(name, pick(r.where, term.value, t.reports[name]))
			}
			t.failUnlessFinite([]trace.Value{term.value}, r.where, site{line: r.line, before: what + " is NaN or infinite" + usualCauses})
		}
		sum := t.sum(len(r.terms), func(k int) trace.Value { return r.terms[k].value })
		if i == 0 {
			total = sum
		}
		total = pick(r.where, sum, total)
	}
	return total
}

func (p *program) Observe(b *trace.Builder, observation, state trace.Array, env task.Env) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	t, outcomes := p.begin(b, state, env, "observe", nil)
	var seen []trace.Value
	for i, o := range t.returning(outcomes, "a list of numbers and arrays, or a dict of them") {
		t.line = o.line
		t.enter(o.where)
		numbers, space := t.observed(o.value, "the observation")
		t.leave()
		if i == 0 {
			seen, p.spaces.Observation = numbers, space
		} else if space.String() != p.spaces.Observation.String() {
			panic(t.errorf("observe must always give the same shape, and gives %s here and %s before", space, p.spaces.Observation))
		}
		for k, x := range numbers {
			seen[k] = pick(o.where, x, seen[k])
		}
	}
	t.checkUnchanged()
	for i, x := range seen {
		if x = numeric(x); env.Terminated != never {
			x = pick(x.IsFinite().Or(env.Terminated.Not()), x, zero)
		}
		observation.Set(i, x)
	}
	t.raise(env.Terminated.Not())
	if p.spaces.Masked && env.Mask.Len() > 0 {
		p.mask(b, state, env)
	}
}

// observed flattens a value as Gymnasium would, so a dict's keys are sorted.
func (t *tracer) observed(v value, what string) (numbers []trace.Value, space host.Space) {
	t.descend()
	defer t.ascend()
	dict, ok := t.use(v, what).(*starlark.Dict)
	if !ok {
		numbers = t.flatten(v, what)
		problem := site{line: t.line, before: "number ", after: " of " + what + " is NaN or infinite" + usualCauses, detailed: true}
		t.failUnlessFinite(numbers, t.live(), problem)
		return numbers, host.Space{Type: host.Box, Shape: []int{len(numbers)}}
	}
	space.Type = host.Dict
	for _, key := range t.items(dict) {
		space.Keys = append(space.Keys, t.infoName(key, "an observation's key"))
	}
	slices.Sort(space.Keys)
	for _, key := range space.Keys {
		t.spend(len(what))
		more, part := t.observed(t.lookUp(dict, starlark.String(key)), fmt.Sprintf("%s[%q]", strings.TrimPrefix(what, "the "), key))
		numbers, space.Parts = append(numbers, more...), append(space.Parts, part)
	}
	return numbers, space
}

func (t *tracer) flatten(v value, what string) (numbers []trace.Value) {
	t.descend()
	defer t.ascend()
	if v = t.use(v, what); isNumeric(v) {
		a := t.asArray(v)
		t.occupy(a.size())
		return t.numbers(a)
	} else if !isSequence(v) {
		panic(t.errorf("%s must be made of numbers and arrays, and holds %s", what, describe(v)))
	}
	for _, item := range t.items(v) {
		numbers = append(numbers, t.flatten(item, what)...)
	}
	t.spend(len(numbers))
	return numbers
}

func (p *program) mask(b *trace.Builder, state trace.Array, env task.Env) {
	if !p.loaded {
		p.printStarts["mask"] = p.shape.Printed
	}
	t, outcomes := p.begin(b, state, env, "mask", nil)
	allowed := slices.Repeat([]trace.Value{never}, p.spaces.MaskWidth())
	for _, o := range t.returning(outcomes, "which choices are allowed") {
		t.line = o.line
		t.enter(o.where)
		numbers := t.flatten(o.value, "the mask")
		if t.leave(); len(numbers) != len(allowed) {
			panic(t.errorf("mask must give a boolean for each of the %d choices of %s, and gives %d", len(allowed), p.spaces.Action, len(numbers)))
		}
		for i, x := range numbers {
			allowed[i] = allowed[i].Or(o.where.And(x.To(trace.Bool)))
		}
	}
	rest, usable := allowed, always
	for column, count := range p.spaces.Action.Choices() {
		problem := "the mask allows no action; end the episode in step, or allow one that does nothing"
		if p.spaces.Action.Type != host.Discrete {
			problem = fmt.Sprintf("the mask allows no value for action[%d]", column)
		}
		some := reducers["any"](t, count, func(i int) trace.Value { return rest[i] })
		t.failIf(some.Not(), site{before: problem}, zero)
		rest, usable = rest[count:], usable.And(some)
	}
	t.checkUnchanged()
	for i, x := range allowed {
		env.Mask.Set(i, numeric(x.Or(usable.Not())))
	}
	t.raise(env.Ended.Not())
}
