package script

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/kernels/trace"
)

func same(t *testing.T, what string, got, want any) {
	t.Helper()
	if difference := cmp.Diff(want, got, cmpopts.EquateNaNs(), cmpopts.EquateEmpty()); difference != "" {
		t.Errorf("%s (-want +got):\n%s", what, difference)
	}
}

const shop = `
size = option("size", 2)
max_episode_steps = 50
action_space = Discrete(3)
START = arange(size)
print("size is", size)

def reset(s):
    s.stock = START
    s.open = True
    s.orders = {"due": [5, 6]}
    s.grid = zeros((2, 2), dtype=bool)

def step(s, action):
    s.stock += action
    s.orders["due"] = s.orders["due"][1:] + [action]
    s.grid[1, 0] = action
    print("stock", s.stock, action > 1)
    if action == 0:
        return {"idle": -1}, False, True
    reward = {"sales": 2 * action}
    if action == 2:
        reward["bonus"] = progress
        report("big", 7)
        s.open = False
    return reward, not s.open

def observe(s):
    return {"stock": s.stock, "closed": ~s.open}

def mask(s):
    return [s.open, s.stock[0] > 0 and s.open, False]
`

func TestAScriptDescribesItself(t *testing.T) {
	loaded := mustLoad(t, shop, map[string]any{"size": 3.0})
	same(t, "spaces", loaded.Spaces().String(), `observations Dict("closed": Box(1), "stock": Box(3)), actions Discrete(3) under a mask`)
	same(t, "state", loaded.Script.State, []task.Part{
		{Name: "stock", Shape: []int{3}}, {Name: "open"}, {Name: `orders["due"][0]`}, {Name: `orders["due"][1]`}, {Name: "grid", Shape: []int{2, 2}},
	})
	same(t, "infos", loaded.Script.Infos, []string{"big", "reward/idle", "reward/sales", "reward/bonus"})
	same(t, "the rest", []any{loaded.MaxEpisodeSteps, loaded.Options[0].Default, loaded.Script.Curriculum, loaded.Script.Printed},
		[]any{50, int64(2), true, []string{"size is 3"}})
	if loaded.Simulator.Shape().Variant == mustLoad(t, shop, nil).Simulator.Shape().Variant {
		t.Error("two options share a variant")
	}
}

func TestAStepGivesAllThatTheScriptSays(t *testing.T) {
	r, nan := newRig(t, mustLoad(t, shop, nil), 3), float32(math.NaN())
	r.Extras.Progress = 0.25
	r.reset()
	r.step(0, 1, 2)
	same(t, "states", r.states, []float32{0, 1, 1, 6, 0, 0, 0, 0, 0, 1, 2, 1, 6, 1, 0, 0, 1, 0, 2, 3, 0, 6, 2, 0, 0, 1, 0})
	same(t, "rewards", r.rewards, []float32{-1, 2, 4.25})
	same(t, "ends", [][]int32{r.terminated, r.Extras.Truncated}, [][]int32{{0, 0, 1}, {1, 0, 0}})
	same(t, "infos", r.Extras.Infos, []float32{nan, -1, 0, 0, nan, 0, 2, 0, 7, 0, 4, 0.25})
	same(t, "printed", r.task.Script.Print(r.Extras.Printed[2*r.Printed:]), []string{"stock [2, 3] True"})

	r.Extras.Ended = []int32{1, 0, 1}
	same(t, "observations", r.observe(), []float32{0, 0, 1, 0, 1, 2, 1, 2, 3})
	same(t, "masks", r.Extras.Masks, []float32{1, 0, 0, 1, 1, 0, 1, 1, 1})
	same(t, "a failure at an episode's end", r.failure(2), "")
	r.Extras.Ended[2] = 0
	if r.observe(); !strings.HasPrefix(r.failure(2), "a.star:32: the mask allows no action") {
		t.Errorf("an empty mask gave %q", r.failure(2))
	}
}

// The state's arrays are changed where they lie, which no local array is. So a step is held to the same code on copies.
func TestTheStateIsChangedAsCopiesAre(t *testing.T) {
	const body = `
    a[int(x[0]) * 9] += x[4]
    a[3] = a[int(x[1]) * 9] + flag
    if x[2] > 1:
        a, b = b, a
        flag = flag + 2
    b[int(x[3]) + 30:int(x[3]) + 33] = a[:3]
    if x[5] > 0:
        m = m.T
    m[int(x[0]), int(x[1])] = b[31]
    c[int(x[1]) * 7] = x[6]
    c[0] += c[int(x[2]) * 7]
`
	const start = "arange(40), ones(40), zeros(30), arange(25).reshape(5, 5), False"
	inputs := someInputs(50)
	_, want := evaluate(t, "def f(x, a, b, c, m, flag):"+body+"    return a, b, c, m, flag", "f(x, *f(x, "+start+"))", inputs)
	r := newRig(t, mustLoad(t, `
action_space = Box(-9, 9, 8)
def reset(s): s.a, s.b, s.c, s.m, s.flag = `+start+`
def observe(s): return 0
def step(s, x):
    a, b, c, m, flag = s.a, s.b, s.c, s.m, s.flag`+body+`
    s.a, s.b, s.m, s.flag = a, b, m, flag
    return 0, False`, nil), len(inputs))
	r.reset()
	r.step(slices.Concat(inputs...)...)
	r.step(slices.Concat(inputs...)...)
	same(t, "states", r.states, slices.Concat(want...))
}

func TestDataIsReadAtAChangingIndex(t *testing.T) {
	csv := "time,price\n"
	for i := range 100 {
		csv += fmt.Sprintf("%d,%g\n", 1700000000+60*i, float64(i)/4)
	}
	source := observing(`price = column("p.csv", "price") * 2`, `[price[x[0]], column("p.csv", "time", offset=1700000000)[x[0]], price[-1 - x[0]]]`, 1)
	loaded, err := Load(folder{"a.star": source, "p.csv": csv}, "a.star", nil)
	if err != nil {
		t.Fatal(err)
	}
	r := newRig(t, loaded, 2)
	copy(r.states, []float32{0, 98})
	same(t, "observations", r.observe(), []float32{0, 0, 49.5, 49, 5880, 0.5})
	same(t, "the data's length", len(loaded.Script.Data), 200)

	other, err := Load(folder{"a.star": source, "p.csv": strings.Replace(csv, "0.25", "0.35", 1)}, "a.star", nil)
	if err != nil || other.Simulator.Shape() == loaded.Simulator.Shape() {
		t.Errorf("other data gave the same shape, or %v", err)
	}
}

// A frame stack observes in the trace of the step, where two attributes may be known to be equal. Load never saw that.
func TestALaterTraceMayKnowMore(t *testing.T) {
	loaded := mustLoad(t, `action_space = Discrete(4)
GRID = arange(40).reshape(20, 2)
def reset(s): s.i, s.j, s.next = 0, 0, 1
def step(s, action):
    s.i, s.j, s.next = action, action, action + 1
    return 0, False
def observe(s):
    row = GRID[s.i] if s.next > 2 else GRID[s.j]
    row[0] = 0
    stop = s.next + 2
    return [row, s.i + 1, GRID[s.next:stop]]`, nil)
	b := trace.New("both")
	numbers := func() trace.Array { return b.Argument(trace.Float32, 100, trace.Layout{Element: 1}) }
	state, env := numbers(), task.Env{Data: numbers(), Terminated: never, Fail: func(_, _ trace.Value) {}}
	loaded.Simulator.Step(b, state, numbers(), env)
	loaded.Simulator.Observe(b, numbers(), state, env)

	equal := strings.Replace(stepping("s.q = [action, action]"), "[s.x, s.v]", "s.big[s.q[0]:s.q[1] + 2]", 1)
	if _, err := Load(folder{"a.star": equal}, "a.star", nil); !strings.Contains(fmt.Sprint(err), "length would change") {
		t.Errorf("a slice whose length only step knows gave %v", err)
	}
}

func TestWhatTheTopMadeIsCopiedForGood(t *testing.T) {
	_, got := evaluate(t, `STARTS = [zeros(2), ones(2)]
def f(x):
    a = STARTS[x[0]]
    a += 5
    b = a if x[0] > 1 else zeros(2)
    b[0] = 9
    return [a, STARTS]`, "f(x)", [][]float32{{1}})
	same(t, "the numbers", got[0], []float32{6, 6, 0, 0, 1, 1})
}

func TestAScriptMayBeSavedOnWindows(t *testing.T) {
	windows := strings.ReplaceAll(shop, "\n", "\r\n")
	wide := backend.Bytes(utf16.Encode([]rune("\ufeff" + windows)))
	for _, source := range []string{"\ufeff" + windows, string(wide), strings.ReplaceAll(shop, "    ", "\t"), "# caf\xe9" + shop} {
		same(t, "operations", mustLoad(t, source, nil).Script.Operations, mustLoad(t, shop, nil).Script.Operations)
	}
}
