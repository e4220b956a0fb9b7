package script

import (
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
)

var smallLimits = limits{steps: 200_000, numbers: 1_000_000, operations: 20_000}

// exercise loads a script and, if that works, runs it on wild states. The last environment's memory must stay as it was.
func exercise(t *testing.T, source string) (loaded bool) {
	of, err := load(folder{"a.star": source, "p.csv": "a,b\n1,2\n3,4\n"}, "a.star", nil, smallLimits)
	if err != nil {
		if !strings.HasPrefix(err.Error(), "a.star") {
			t.Errorf("the error names no file: %v", err)
		}
		return false
	}
	wild := []float32{0, 1, -1, 2.5, 1e9, -1e9, 3e38, float32(math.Inf(-1)), float32(math.NaN())}
	const guard = 12345
	r := newRig(t, of, len(wild))
	var guards [][]float32
	for _, numbers := range []*[]float32{&r.states, &r.observations} {
		n := len(*numbers)
		all := slices.Repeat([]float32{guard}, 3*n)
		*numbers, guards = all[n:2*n:2*n], append(guards, all[:n], all[2*n:])
	}
	r.reset()
	r.observe()
	var controls []float32
	for env, x := range wild {
		controls = append(controls, slices.Repeat([]float32{x}, r.Control)...)
		copy(r.states[env*r.State:], slices.Repeat([]float32{x}, r.State))
	}
	before := slices.Clone(r.states)
	r.step(controls...)
	r.observe()
	for env := range wild {
		r.failure(env)
	}
	if r.Printed > 0 && len(r.Extras.Printed) > 0 {
		of.Script.Print(r.Extras.Printed)
	}
	if slices.ContainsFunc(slices.Concat(guards...), func(x float32) bool { return x != guard }) {
		t.Error("it wrote outside its memory")
	}
	// The first environment must do the same without the wild ones beside it.
	together := slices.Clone(r.states[:r.State])
	r.states, r.rewards, r.envs, r.turn = before[:r.State], r.rewards[:1], 1, r.turn-2
	r.step(controls[:r.Control]...)
	same(t, "a state among others", together, r.states)
	return true
}

func FuzzScript(f *testing.F) {
	cases, err := os.ReadFile("testdata/cases.star")
	if err != nil {
		f.Fatal(err)
	}
	top, functions, _ := strings.Cut(string(cases), "\ndef ")
	for function := range strings.SplitSeq(functions, "\ndef ") {
		name, _, _ := strings.Cut(function, "(")
		f.Add(observing(top+"\ndef "+function, name+"(x)", 8))
	}
	for _, m := range mistakes {
		f.Add(stepping(m.lines))
	}
	f.Add(shop)
	f.Fuzz(func(t *testing.T, source string) { exercise(t, source) })
}

// Changing bytes seldom gets past the parser, so this gives every function and operator every kind of value.
func TestAnyValueMayGoAnywhere(t *testing.T) {
	values := strings.Split(`0;1;-1;2;3;0.5;17;-40;1e30;9223372036854775807;inf;nan;True;None;"";"a";"p.csv";[];();{};[1, 2];(2, 3);(0, 2);(1,);(-1, 2);[[1], [2]];[[]];`+
		`{"a": s.x};{1: 2};s;s.x;action;action > 1;s.v;s.v > 0;s.q;s.big;s.big.reshape(5, 8);s.big.reshape(8, 5).T;eye(2);eye(3) > 0;zeros(0);zeros((0, 3));zeros((3, 0));zeros(1);`+
		`FIXED;NAMES;arange(30);[s.x, 1];[s.v, s.v];sum;bool;int;lambda y: y;action_space;progress;s.v if action else FIXED;s.q if action else NAMES;`+
		`{"a": 1} if action else {};[s.v] if action else [1];s.big[action:action + 20];(action, action)`, ";")
	var functions []string
	for name := range library {
		functions = append(functions, name)
	}
	slices.Sort(functions)
	attributes := strings.Fields(`append extend pop insert remove clear index count copy sort reverse get keys values items update setdefault popitem
		format join split replace flatten ravel astype item tolist fill min max reshape sum clip dot repeat round`)
	operators := strings.Fields("+ - * / // % & | ^ << >> < <= == != > in and or")
	dice, loaded := rand.New(rand.NewPCG(3, 4)), 0
	pick := func(from ...string) string { return from[dice.IntN(len(from))] }
	var expression func(depth int) string
	expression = func(depth int) string {
		if depth == 0 {
			return "(" + pick(values...) + ")"
		}
		e := func() string { return expression(dice.IntN(depth)) }
		args := pick("", e(), e(), e()+", "+e(), e()+", "+e(), e()+", "+e()+", "+e(), e()+", "+pick("axis", "n", "key", "keepdims", "dtype")+"="+e())
		call := pick(functions...) + "(" + args + ")"
		return "(" + pick(call, call, call, call, e()+"."+pick(attributes...)+"("+args+")", e()+" "+pick(operators...)+" "+e(), pick("-", "~", "not ")+e(),
			e()+"["+pick(e(), e()+", "+e(), e()+":"+e(), "::"+e())+"]", e()+"."+pick("T", "shape", "low", "n"), "[y for y in "+e()+"]") + ")"
	}
	for range 30 * *programs {
		e := func() string { return expression(1 + dice.IntN(2)) }
		target := expression(0) + "[" + pick(expression(0), expression(0)+":"+expression(0)) + "]"
		lines := pick("print("+e()+")", "print("+e()+")", "if action: print("+e()+")", target+pick(" = ", " += ")+expression(0),
			"s."+pick("x", "v", "q")+pick(" = ", " += ")+e(), "if action: return "+e()+", "+expression(0))
		source := stepping(lines)
		switch dice.IntN(8) {
		case 0:
			source = strings.Replace(stepping("pass"), "def observe(s):", "def observe(s):\n    action = s.x; return "+e(), 1)
		case 1:
			source = strings.Replace(stepping("pass"), "def observe(s):", "    action = uniform(); s.y = "+e()+"\ndef observe(s):", 1)
		case 2:
			source = stepping("pass") + "s, action = action_space, 2\naction_space = " + e()
		}
		func() {
			defer func() {
				if r := recover(); r != nil {
					t.Errorf("%v\n%s", r, source[len("action_space"):])
				}
			}()
			if exercise(t, source) {
				loaded++
			}
		}()
	}
	if loaded < 3**programs {
		t.Errorf("only %d scripts loaded", loaded)
	}
}
