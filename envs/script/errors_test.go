package script

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/envs/task"
)

// stepping is a script whose step begins with these lines, from line 11 on.
func stepping(lines string) string {
	return `action_space = Discrete(4)
FIXED, NAMES = zeros(3), [1, 2]
def reset(s):
    s.x = 1
    s.v = zeros(3)
    s.q = [0, 0]
    s.big = zeros(40)
def observe(s):
    return [s.x, s.v]
def step(s, action):
    ` + strings.ReplaceAll(lines, "\n", "\n    ") + `
    return 0, False
`
}

var mistakes = []struct {
	lines string
	line  int
	says  string
}{
	{"for i in range(action): pass", 11, "this loop's length would change"},
	{"s.v = append(s.v, 1)", 11, "s.v changes shape: reset makes it an array of 3, and step leaves it an array of 4"},
	{"s.x += s.v[:1]", 11, "take the number out with [0]"},
	{"s.q.append(1)", 11, "reset makes it a list of 2, and step leaves it a list of 3"},
	{"if action: s.x = s.v", 11, "s.x is an array of 3 or a number, depending on a changing condition at line 11"},
	{"if action: s.q.append(1)", 11, "s.q is a list of 3 or a list of 2"},
	{"y = s.bigg", 11, "reset never set s.bigg; did you mean s.big?"},
	{"s.total = 3", 11, "reset never set s.total; give it a first value there"},
	{"y = 1\ny = s.v + zeros(4)", 12, "an array of 3 and an array of 4 do not go together"},
	{"s.v[:2] = zeros(3)", 11, "an array of 3 cannot be assigned to the place of an array of 2"},
	{"y = dot(s.v, zeros(2))", 11, "dot cannot multiply"},
	{"y = np.sqrt(2)", 11, "leave out `np.`"},
	{"y = self.x", 11, "write s.x for self.x"},
	{"y = minimun(1, 2)", 11, "did you mean minimum?"},
	{"import numpy as np", 11, "no import"},
	{"from math import pi", 11, "no import"},
	{"y = s.x ** 2", 11, "write pow(x, y)"},
	{"y = (1 +\n  sqrt(s.x**2))", 12, "write pow(x, y)"},
	{"s.x **= 2", 11, "write pow(x, y)"},
	{"y = s.v @ s.v", 11, "write dot(a, b)"},
	{"y = eye(2)[:, 0]", 11, "write a.T[j]"},
	{"y = eye(2)[0, :]", 11, "write a.T[j]"},
	{"y = eye(2)[0, 1:]", 11, "write a.T[j]"},
	{"y = eye(2)[:1, 0]", 11, "write a.T[j]"},
	{"y = eye(2)[:1, :1]", 11, "write a.T[j]"},
	{"eye(2)[0, 1:] = 1", 11, "write a.T[j]"},
	{"y = 0 < s.x < 2", 11, "a < b and b < c"},
	{"y = sum(x for x in s.v)", 11, "add brackets"},
	{"y = sum(x\n  for x in s.v)", 12, "add brackets"},
	{`load("b.star", "f")`, 11, "cannot load another"},
	{"s.load = 1", 11, "reset never set s.load;"},
	{"y = 1_000", 11, "write 1000"},
	{"assert s.x > 0", 11, "fail("},
	{"assert(s.x > 0)", 11, "fail("},
	{"while s.x: pass", 11, "for _ in range(100)"},
	{`print(f"{s.x}")`, 11, "no f-strings"},
	{"y = s.x is None", 11, "no `is`"},
	{"y = z = 0", 11, "a, b = 0, 0"},
	{"y: int = 0", 11, "no type annotations"},
	{"y = [*s.v, 1]", 11, "concatenate"},
	{"raise ValueError()", 11, "no raise"},
	{"y = )", 11, "cannot be read"},
	{"y = s.x ^ 0.5", 11, "pow(x, y)"},
	{"if s.v > 0: pass", 11, "use any(...) or all(...)"},
	{"y = s.v[s.v > 0]", 11, "where(condition, a, 0)"},
	{"y = [x for x in s.v if x > 0]", 11, "the list's length would change"},
	{"y = s.v[:action]", 11, "this slice's length would change"},
	{"y = sorted(s.q, reverse=action > 1)", 11, "reverse must be fixed"},
	{"y = zeros(action)", 11, "must be fixed"},
	{"y = zeros(2, 3)", 11, "zeros((3, 4))"},
	{"y = zeros((2, 2, 2))", 11, "one or two dimensions"},
	{"y = s.v[3]", 11, "the index 3 is out of range"},
	{"y = max(s.v, 0)", 11, "maximum(a, b)"},
	{"y = s.q * 0.5", 11, "make it an array first"},
	{"s.v[(s.v < 0) + (s.v > 1)] = 0", 11, "join them with |"},
	{"y = ~s.v", 11, "~ takes booleans"},
	{"y = 1 / 0", 11, "divides by zero"},
	{"y = choice(1, 2, 3)", 11, "one list of weights"},
	{"y = choice(3, p=[1, 2])", 11, "3 items and 2 chances"},
	{"y = where(s.v > 0)", 11, "its length would change"},
	{"y = s.v[:, None]", 11, "a.reshape(-1, 1)"},
	{"s.x = 'idle'", 11, "holds only numbers"},
	{"y = normal(0, -1)", 11, "normal's std must be at least 0, and is -1"},
	{"y = 'x' if action else 'y'", 11, "only numbers can depend"},
	{"print('%f' % s.x)", 11, "give it to print on its own"},
	{"FIXED[0] = 1", 11, "made at the top of the script"},
	{"y = FIXED\ny += 1", 12, "made at the top of the script"},
	{"NAMES.append(1)", 11, "made at the top of the script"},
	{"NAMES += [1]", 11, "before it is assigned"},
	{"sum = sum(s.v)", 11, "hides rltrain's own sum"},
	{"s.v += 1\ns.v = s.big[:3]", 12, "s.v and s.big are left as one array"},
	{"y = s.q if action else [1, 1]\ny.append(1)\nz = s.q[0]", 13, "s.q may be the list whose length changes at line 12"},
	{"def f(v): return v[9]\nf(s.v)", 11, "in f, called at line 12"},
	{"def f(n): return f(n - 1) if n > 0 else 0\nf(s.x)", 11, "cannot end a recursion"},
	{"return s.v, False", 11, "add them up with sum"},
	{"return 1", 11, "step must return reward, terminated"},
	{"return s.v, 1, False, False, {}", 11, "observe(s) gives the observation"},
	{"return 1, {}", 11, "terminated must be true or false"},
	{"return nan, False", 11, "the reward is NaN"},
	{"report('a\\nb', 1)", 11, "one line"},
	{"y = column('none.csv', 'a')", 11, "none.csv"},
	{"fail('\\x1b[2J', 3)", 11, "the script failed: \ufffd[2J 3"},
	{"y = [[]]\ny[0] = y\nprint(y)", 13, "holds itself"},
	{"y = sum([s.v, s.v])", 11, "sum([a, b], axis=0)"},
	{"y = s.q == (0, 0)\ns.q = (1, 1)", 11, "a list never equals a tuple"},
	{"s.v = (1, 2, 3)", 11, "make both arrays"},
	{"s.q.pop()", 11, "keep its length"},
	{"y = s.v[:1] if action else 0", 11, "take the number out with [0]"},
	{"y = None if action else 1", 11, "such as -1 or inf for None"},
	{"y = (0, 1) if action else [1, 0]", 11, "the same brackets"},
	{"y = norm(s.v, 1)", 11, "sum(abs(a))"},
	{"y = choice(5, 2, replace=False)", 11, "permutation(n)[:k]"},
	{"y = action in {1, 2}", 11, "no sets"},
	{"for i in s.q: pass\nelse: pass", 12, "a loop cannot have one"},
	{"total = 1\ny = totl + np", 12, "totl is not defined; did you mean total?"},
	{"y = action & 0xFFFFFFFF", 11, "holds only 24 bits"},
	{"s.big[0] = 1\ns.v = s.big[action:action + 3]", 11, "s.big and s.v are left as one array"},
	{"s.big[0] = 1\nif action: s.v = s.big[:3]", 11, "s.big and s.v are left as one array"},
	{"y = zeros((5000, 5000))", 11, "limit of 16,777,216 numbers"},
}

func TestMistakesAreNamedWithTheirLines(t *testing.T) {
	for _, m := range mistakes {
		_, err := Load(folder{"a.star": stepping(m.lines)}, "a.star", nil)
		if !strings.HasPrefix(fmt.Sprint(err), fmt.Sprintf("a.star:%d: ", m.line)) || !strings.Contains(err.Error(), m.says) {
			t.Errorf("%s\n gave %v\n want line %d: %s", m.lines, err, m.line, m.says)
		}
	}
}

func TestMistakesOutsideStep(t *testing.T) {
	for _, m := range [][3]string{
		{"action_space = Discrete(4)", "", "a.star: a script must set action_space"},
		{"Discrete(4)", "Discrete(0)", "a.star:1: the action space"},
		{"Discrete(4)", "Box([0, 2], 1)", "a.star:1: the action space has the bounds 2 and 1"},
		{"def observe(s)", "def observe(s, x)", "a.star:8: a script must define the function observe(s)"},
		{"zeros(3), [1, 2]", "uniform(), 2", "a.star:2: a random number belongs in reset"},
		{"zeros(3), [1, 2]", "progress, 2", "a.star:2: progress belongs in reset"},
		{"s.x = 1", "s.x = 'idle'", "a.star:4: s.x is text"},
		{"s.x = 1", "s.x += 1", "a.star:4: s.x is read before reset has set it"},
		{"s.x = 1", "s.x = zeros(70000)", "a.star:4: with s.x, the state has more than the limit of 65,536"},
		{"s.big = zeros(40)", "return [1]", "a.star:7: reset returns nothing"},
		{"s.big = zeros(40)", "s.big = s.v", "s.v and s.big are left as one array"},
		{"return [s.x, s.v]", "s.x = 2", "a.star:9: observe may only read the state"},
		{"return [s.x, s.v]", "v = s.v; v[0] = 1; return v", "a.star:9: observe may only read the state, and changes s.v"},
		{"return [s.x, s.v]", "s.q[0] = 1; return 1", "a.star:9: observe may only read the state, and changes s.q;"},
		{"return [s.x, s.v]", "[s.x]", "a.star:8: observe must return a list"},
		{"return [s.x, s.v]", "return []", "a.star:8: the observation space holds no number"},
		{"return [s.x, s.v]", "return 1\ndef mask(s): return [True] * 3", "a.star:10: mask must give a boolean for each of the 4 choices"},
		{"return [s.x, s.v]", "return 1\ndef action_masks(s): return [True] * 4", "a.star:10: action_masks would never be called"},
		{"return [s.x, s.v]", "return 1\nmax_episode_steps = 2.5", "a.star:10: max_episode_steps must be a whole number"},
	} {
		_, err := Load(folder{"a.star": strings.Replace(stepping("s.v += 1"), m[0], m[1], 1)}, "a.star", nil)
		if !strings.Contains(fmt.Sprint(err), m[2]) {
			t.Errorf("%s\n gave %v\n want %s", m[1], err, m[2])
		}
	}
}

func TestLimitsRefuseAtOnce(t *testing.T) {
	for lines, says := range map[string]string{
		"for i in range(1000):\n  for j in range(1000):\n    for k in range(1000): pass": "steps",
		"y = [0] * 2000000000":                                                 "steps",
		"y = 'ab'\nfor i in range(99): y += y":                                 "steps",
		"y = [1]\nfor i in range(99): y = [y, y]\nz = str(y)":                  "steps",
		"y = (1,)\nfor i in range(99): y = (y, y)\nz = {y: 1}":                 "steps",
		"y = ('a' * 9000).replace('a', 'a' * 9000)":                            "steps",
		"for i in range(9000): y = zeros(9000) + 1":                            "numbers",
		"for i in range(9000): s.x = sin(s.x)":                                 "step takes more than the limit of 20,000 operations",
		"y = zeros(30000)\ny[action] = 1":                                      "operations",
		"for i in range(5000): y = pow(action, 1.5)":                           "steps",
		"y = zeros(99) if action else ones(99)\nfor i in range(200): y[:] = 0": "steps",
		"y = sort(uniform(0, 1, 500))":                                         "operations",
	} {
		if _, err := load(folder{"a.star": stepping(lines)}, "a.star", nil, smallLimits); !strings.Contains(fmt.Sprint(err), says) {
			t.Errorf("%s\n gave %v", lines, err)
		}
	}
}

func TestWorkGrowsWithTheScript(t *testing.T) {
	for _, lines := range []string{
		"p = [0, 0]\nfor i in range(500):\n  if s.x > i: p = [p[0] + 1, p[1]]",
		"for i in range(2500): y = s.v[action]",
		"s.x = (SUMMER if action else WINTER)[s.x] + [SUMMER, WINTER][action][::2][s.x]",
	} {
		loaded, err := load(folder{"a.star": stepping(lines) + "SUMMER, WINTER = arange(20000), ones(20000)"}, "a.star", nil, smallLimits)
		if err != nil || loaded.Script.Operations > 1000 {
			t.Errorf("%s\n gave %v", lines, err)
		}
	}
}

func TestListsThatStayOneAreRefused(t *testing.T) {
	const script = `action_space = Discrete(2)
def reset(s):
    s.machines = [{"load": 0}, {"load": 0}]
    s.current = %s
def step(s, action):
    s.current["load"] += 1
    %s
    return 0, False
def observe(s): return 0`
	for _, c := range []struct {
		first, later string
		refused      bool
	}{
		{"s.machines[0]", "pass", true},
		{"{'load': 0}", "s.current = s.machines[action]", true},
		{"{'load': 0}", "s.current = s.machines[action].copy()", false},
		{"{'load': 0}", "if action: s.current, s.machines[0] = s.machines[0], s.current", false},
	} {
		_, err := Load(folder{"a.star": fmt.Sprintf(script, c.first, c.later)}, "a.star", nil)
		if (err != nil) != c.refused || c.refused && !strings.Contains(err.Error(), "are left as one dict") {
			t.Errorf("%v gave %v", c, err)
		}
	}
}

// Each script fails under the action 3, and under no other.
func TestFailuresAreNamedWithTheirLines(t *testing.T) {
	for lines, says := range map[string]string{
		"s.x = s.v[action]":                                                      "a.star:11: the index 3 is out of range: it must be a whole number from -3 to 2",
		"s.v[-action - 1] = 1":                                                   "a.star:11: the index -4 is out of range",
		"s.big[14 * action] = 1":                                                 "a.star:11: the index 42 is out of range",
		"s.x = s.v[0.5 if action == 3 else 0]":                                   "a.star:11: the index 0.5 is out of range",
		"if action == 3: s.x = NAMES[2]":                                         "a.star:11: the index 2 is out of range",
		"s.x = sum(s.big[13 * action:13 * action + 2])":                          "a.star:11: a slice from 39 is out of range",
		"s.v = one_hot(action, 3)":                                               "a.star:11: one_hot is given 3",
		"s.x = {0: 1, 1: 1, 2: 1}[action]":                                       "a.star:11: this item has no value",
		"if action < 3: y = 1\ns.x = y":                                          "a.star:12: y has no value",
		"def f():\n  if action < 3: return 1\ns.x = f()":                         "a.star:13: what f returns has no value",
		"if action == 3: return":                                                 "a.star:11: step must return reward, terminated",
		"if action > 2: fail('order of', action, 'kg')":                          "a.star:11: the script failed: order of 3 kg",
		"s.x = 1 | 1 << 8 * action":                                              "a.star:11: what | is given must be under 2^24",
		"s.x = 1 << 11 * action":                                                 "a.star:11: a shift must be from 0 to 30, and is 33",
		"s.x = s.q.pop(action - 2)\ns.q.append(1)\ns.x = delete(s.v, action)[0]": "a.star:13: the index 3 is out of range",
		"s.x = poisson(2 - action)":                                              "a.star:11: poisson's rate must be from 0 to 2^24, and is -1",
		"s.x = choice([0, 3 - action])":                                          "a.star:11: the sum of choice's weights must be above 0",
		"s.v[1] = sqrt(2 - action)\ns.x += s.v[1]\ns.v *= 0.9":                   "a.star:11: s.v became NaN",
		"s.big[action * 9] = log(2.5 - action)":                                  "a.star:11: s.big became NaN",
		"s.q[1] = sqrt(2 - action)":                                              "a.star:11: s.q became NaN",
		"s.x = sqrt(2 - action)\nreturn s.x, False":                              "a.star:11: s.x became NaN",
		"return {'a': 1, 'b': 1 / (3 - action)}, False":                          `a.star:11: the reward term "b" is NaN or infinite`,
		"s.v[2] = 1 / (3 - action)":                                              "a.star:9: number 3 of the observation is NaN or infinite",
	} {
		r := newRig(t, mustLoad(t, stepping(lines), nil), 4)
		r.reset()
		r.step(0, 1, 2, 3)
		r.observe()
		if others := r.failure(0) + r.failure(1) + r.failure(2); others != "" || !strings.HasPrefix(r.failure(3), says) {
			t.Errorf("%s\n gave %q, and before that %q", lines, r.failure(3), others)
		}
	}
}

func TestWhatIsNotTakenCannotFail(t *testing.T) {
	for _, lines := range []string{
		"if action < 3: s.v[action] = 1",
		"if action == 3: return 0, False\ns.big[action * 14] = s.v[action]",
		"s.x = sqrt(2 - action) if action < 3 else 0",
		"s.x = sqrt(2 - action)\ns.x = where(action == 3, 0, s.x)",
		"if action < 3: s.x = poisson(2 - action)",
		"for i in range(9):\n  if i >= action: break\n  s.v[i] = 1",
		"s.big[0] = inf",
	} {
		r := newRig(t, mustLoad(t, stepping(lines), nil), 4)
		r.reset()
		r.step(0, 1, 2, 3)
		if r.observe(); r.failure(3) != "" {
			t.Errorf("%s\n gave %s", lines, r.failure(3))
		}
	}
}

func TestOptionsAreChecked(t *testing.T) {
	source := stepping("pass") + `a, b, c, d = option("rate", 1), option("on", True), option("mode", "x"), option("costs", [1, 2.5])`
	for name, value := range map[string]any{"rate": "1", "on": int64(1), "mode": true, "costs": []any{"a"}, "rte": 1.0} {
		_, err := Load(folder{"a.star": source}, "a.star", map[string]any{name: value})
		if refused, ok := errors.AsType[*task.OptionError](err); !ok || refused.Name != name {
			t.Errorf("%s = %v gave %v", name, value, err)
		}
	}
}
