package ppo

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/learn/collect"
	"github.com/rltrain/rltrain/engine/internal/learn/metric"
	"github.com/rltrain/rltrain/engine/internal/learn/oracle"
)

// scripted is the small run in a script, with episodes of at most 8 steps.
func scripted(t *testing.T, source string, pairs ...string) *config.Config {
	t.Helper()
	path := filepath.Join(t.TempDir(), "test.star")
	must(t, os.WriteFile(path, []byte(source), 0o666))
	return configure(t, append([]string{"env.id", path, "env.max_episode_steps", "8"}, pairs...)...)
}

// errand shows in its observation all that it will report. An even length terminates, and an odd one is truncated.
const errand = `
action_space = Discrete(4)
prices = array([i * i for i in range(option("prices", 100))])

def reset(s):
    s.t = 0
    s.length = integers(2, 7)
    s.banned = integers(0, 4)
    s.padding = zeros(option("padding", 1))

def step(s, action):
    s.t += 1
    over = s.t == s.length
    report("price", prices[len(prices) - s.t])
    report("progress", progress)
    if s.t == 3:
        report("third", s.length)
    if s.t == s.length - 1 and s.length > 2:
        report("is_success", s.length > 4)
    s.banned = integers(0, 4)
    return action, over and s.length % 2 == 0, over

def observe(s):
    return [s.t, s.length, s.banned]

def mask(s):
    return arange(4) != s.banned
`

// errandInfos is what a step reports, by its observation.
func errandInfos(observation []float32, prices int, progress float64) map[string]float64 {
	step, length := float64(observation[0]+1), float64(observation[1])
	infos := map[string]float64{"price": math.Pow(float64(prices)-step, 2), "progress": progress}
	if step == 3 {
		infos["third"] = length
	}
	if step == length-1 && length > 2 {
		infos["is_success"] = map[bool]float64{true: 1}[length > 4]
	}
	return infos
}

// books adds up infos as the manual defines their metrics.
type books struct {
	values    map[string][]float64
	open      map[int]map[string]float64
	successes []float64
}

func (b *books) enter(episode int, infos map[string]float64, ends bool) {
	if b.open[episode] == nil {
		b.open[episode] = map[string]float64{}
	}
	for name, value := range infos {
		b.values[metric.Info+name], b.open[episode][name] = append(b.values[metric.Info+name], value), value
	}
	if !ends {
		return
	}
	for name, value := range b.open[episode] {
		b.values[metric.Final+name] = append(b.values[metric.Final+name], value)
	}
	b.successes = append(b.successes, b.open[episode]["is_success"])
	delete(b.open, episode)
}

func (b *books) check(t *testing.T, got map[string]float64) {
	t.Helper()
	if !slices.Equal(slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(b.values))) {
		t.Fatalf("the metrics are %v, want %v", got, slices.Sorted(maps.Keys(b.values)))
	}
	for name, values := range b.values {
		testbackends.Expect(t, name, []float64{got[name]}, 1e-6, stat.Mean(values, nil))
	}
}

func TestAScriptsRolloutFollowsItsRulesAndIsLogged(t *testing.T) {
	const envs, steps, iterations = 9, 20, 4
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		l := start(t, b, agentsOf(scripted(t, errand, "env.n_envs", "9", "steps", "720", "eval.episodes", "0"), 1, 2))
		if !l.Machine.Paths().FusedRollout {
			t.Error("the rollout is not fused")
		}
		kept, r := books{open: map[int]map[string]float64{}}, l.rollout
		for iteration := range iterations {
			logged := map[string]float64{}
			for _, v := range advance(t, l)[1].Values {
				logged[v.Name] = v.Value
			}
			seen, actions, masks := peek[float32](t, l, r.Observation, 1), peek[float32](t, l, r.Action, 1), peek[float32](t, l, r.ActionMask, 1)
			terminated, truncated := peek[int32](t, l, r.Ends.Terminated, 1), peek[int32](t, l, r.Ends.Truncated, 1)
			kept.values = map[string][]float64{}
			for i, action := range actions {
				o, mask := seen[3*i:][:3], []float32{1, 1, 1, 1}
				over, even := o[0]+1 == o[1], int(o[1])%2 == 0
				if mask[int(o[2])] = 0; action == o[2] || !slices.Equal(masks[4*i:][:4], mask) {
					t.Fatalf("at %v the action is %v, under the mask %v", o, action, masks[4*i:][:4])
				}
				if (terminated[i] == 1) != (over && even) || (truncated[i] == 1) != (over && !even) {
					t.Fatalf("at %v, terminated is %d and truncated %d", o, terminated[i], truncated[i])
				}
				kept.enter(i%envs, errandInfos(o, 100, float64(iteration*steps+i/envs)/(iterations*steps)), over)
			}
			kept.values[metric.SuccessRate] = kept.successes[max(len(kept.successes)-backend.RecentEpisodes, 0):]
			kept.check(t, logged)
		}
	})
}

func TestAScriptIsEvaluatedUnderOtherOptions(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		c := scripted(t, errand, "eval.options.prices", "50", "eval.options.padding", "7", "eval.seed", "9", "eval.episodes", fmt.Sprint(learn.EvalEnvs+3), "steps", "60")
		plays, kept := playsOf(t, b, c, 1, 2), books{values: map[string][]float64{}, open: map[int]map[string]float64{}}
		played := evaluateAll(t, b, plays, true, learn.Watch{Step: func(step learn.Step) error {
			shown, want := map[string]float64{}, errandInfos(step.Observation, 50, 1)
			for _, v := range step.Info {
				shown[v.Name] = v.Value
			}
			if !maps.Equal(shown, want) || step.Control[0] == step.Observation[2] || step.Last != (step.Observation[0]+1 == step.Observation[1]) {
				return fmt.Errorf("%+v is not the script's step, which reports %v", step, want)
			}
			kept.enter(step.Episode, want, step.Last)
			return nil
		}})
		if plain := evaluateAll(t, b, plays, true, learn.Watch{}); fmt.Sprint(played) != fmt.Sprint(plain) {
			t.Errorf("watched plays give %v, and others %v", played, plain)
		}
		got := map[string]float64{}
		for name, sample := range played[0].Samples {
			got[name] = sample.Mean()
		}
		kept.values[metric.Return], kept.values[metric.SuccessRate] = played[0].Returns, kept.successes
		kept.check(t, got)

		l := start(t, b, agentsOf(c, 1))
		finish(t, l)
		testbackends.Expect(t, "training's evaluation", []float64{l.Results()[0].Metrics["final/third"]}, 1e-9, got["final/third"])
	})
}

// pantry has a dict for its observation, noise in that, and a choice of action spaces.
const pantry = `
kind = option("kind", "box")
unit, offset = option("unit", 1.0), option("offset", 0.0)
action_space = {"box": Box([0, -1], [4, 1]), "discrete": Discrete(3), "multi": MultiDiscrete([3, 4]), "binary": MultiBinary(2)}[kind]
demand = array([1 + i % 5 for i in range(40)])

def reset(s):
    s.stock = uniform(0, 4)
    s.day = integers(0, 30)

def step(s, action):
    s.stock += (action if kind == "discrete" else sum(action)) - demand[s.day] * uniform(0, 1) * progress
    s.day += 1
    report("is_success", s.stock > 2)
    return {"held": -abs(s.stock)}, s.stock > 9

def observe(s):
    return {"seen": [(s.stock + normal(0, 0.1)) * unit + offset], "secret": [demand[s.day] * unit]}
`

var busyScript = slices.Concat(busy[2:], []string{"env.frame_stack", "2"})

func busyScripts(t *testing.T) map[string]*config.Config {
	t.Helper()
	return map[string]*config.Config{
		"errand": scripted(t, errand, busyScript...),
		"pantry": scripted(t, pantry, append([]string{"env.critic_only", `["secret"]`, "env.rescale_actions", "true"}, busyScript...)...),
	}
}

func TestThreadsAndNeighboursChangeNoByteOfAScript(t *testing.T) {
	for name, c := range busyScripts(t) {
		alone, among := start(t, onCPU(t, 1), agentsOf(c, 7)), start(t, onCPU(t, 2), agentsOf(c, 5, 6, 7))
		shared := start(t, onCPU(t, 5), agentsOf(c, 7))
		for _, l := range []*Learner{alone, among, shared} {
			finish(t, l)
		}
		want := stateOf(t, alone, 0)
		if names := slices.Concat(differing(want, stateOf(t, among, 2)), differing(want, stateOf(t, shared, 0))); names != nil || alone.Seeds[0].Failed() {
			t.Errorf("%s: %v differ from those of seed 7 alone, which ends as %+v", name, names, alone.Results())
		}
	}
}

func TestAScriptResumesAndIsCancelledExactly(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		for name, c := range busyScripts(t) {
			unbroken, resumed := start(t, b, agentsOf(c, 1, 2)), load(t, b, agentsOf(c, 1, 2))
			for iteration := 0; !unbroken.Done(); iteration++ {
				snapshot, err := unbroken.Snapshot()
				must(t, err)
				if iteration%2 == 0 { // what it lacks would be left from another iteration, or be 0
					resumed = load(t, b, unbroken.Agents)
				}
				must(t, resumed.Restore(snapshot))
				ctx := &fuse{Context: t.Context()}
				ctx.left.Store(1)
				if _, err := resumed.Iterate(ctx); !errors.Is(err, context.Canceled) {
					t.Fatalf("%s: a cancelled iteration gave %v", name, err)
				}
				if got, want := fmt.Sprint(advance(t, resumed)), fmt.Sprint(advance(t, unbroken)); got != want {
					t.Errorf("%s: the metrics are\n%s\nwant\n%s", name, got, want)
				}
				if names := differing(stateOf(t, unbroken, 1), stateOf(t, resumed, 1)); names != nil {
					t.Fatalf("%s: %v differ after iteration %d", name, names, iteration)
				}
			}
		}
	})
}

func floatsOf(t *testing.T, l *Learner, tensor backend.Tensor) []float64 {
	t.Helper()
	return oracle.Floats(backend.Array{Data: backend.Bytes(peek[float32](t, l, tensor, 0))})
}

func TestBackendsAgreeInEveryActionSpaceOfAScript(t *testing.T) {
	for _, kind := range []string{"box", "discrete", "multi", "binary"} {
		t.Run(kind, func(t *testing.T) {
			c := scripted(t, pantry, "env.options.kind", kind, "env.normalize_obs", "true", "env.critic_only", `["secret"]`, "env.frame_stack", "2", "steps", "60")
			want := start(t, onCPU(t, 1), agentsOf(c, 1))
			finish(t, want)
			testbackends.Each(t, func(t *testing.T, b backend.Backend) {
				l := start(t, b, agentsOf(c, 1))
				finish(t, l)
				if !l.Machine.Paths().FusedRollout || l.Results()[0].Status != learn.Finished {
					t.Errorf("it ran as %+v, and gave %+v", l.Machine.Paths(), l.Results())
				}
				for name, tensor := range map[string]backend.Tensor{"observations": l.rollout.Observation, "actions": l.rollout.Action, "weights": l.model.Parameters} {
					testbackends.Expect(t, name, floatsOf(t, l, tensor), 1e-3, floatsOf(t, want, tensor)...)
				}
				testbackends.Expect(t, "the return", []float64{l.Results()[0].EvalReturn}, 1e-2, want.Results()[0].EvalReturn)
			})
		})
	}
}

func TestAScriptsFirstRolloutIsScaledWhateverItsUnits(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		firstInput := func(unit, offset string) []float64 {
			l := start(t, b, agentsOf(scripted(t, pantry, "env.normalize_obs", "true", "env.options.unit", unit, "env.options.offset", offset), 1))
			advance(t, l)
			if count := saved(t, l, "observation.stats")[0]; count != 60 {
				t.Errorf("after a rollout of 60 the statistics count %v", count)
			}
			return floatsOf(t, l, l.rollout.ActedOn(l.rollout.Input))
		}
		plain := firstInput("1.0", "0.0")
		mean, deviation := stat.PopMeanStdDev(plain, nil)
		testbackends.Expect(t, "the input's moments", []float64{mean, deviation}, 0.02, 0, 1)
		tiny := firstInput("1e-7", "0.0")
		floats.Scale(math.Sqrt2, tiny) // the epsilon has shrunk to the variance
		testbackends.Expect(t, "the input in tiny units", tiny, 1e-2, plain...)
		testbackends.Expect(t, "the input at a large offset", firstInput("1e4", "1e6"), 1e-3, plain...)
	})
}

// brittle reads past its array when so many steps of an episode have passed, as far into training as it is told.
const brittle = `
breaks, since, chance = option("breaks", 5), option("since", 0.0), option("chance", 1.0)
action_space = Box(-1, 1, 1)
table = arange(3)

def reset(s):
    s.t = 0
    s.spoilt = table[where(breaks == 0 and progress >= since and bernoulli(chance), 7, 0)]

def step(s, action):
    s.t += 1
    broken = s.t == breaks and progress >= since
    return table[where(broken, 7, 0)] + action[0], False

def observe(s):
    return [s.t]
`

func TestAScriptsFailureStopsItsSeedAndIsKept(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		for _, c := range []struct {
			breaks, since string
			steps         int64
			line, when    string
		}{
			{"0", "0.0", 0, "test.star:8:", "(at step 1, in the reset of episode 0 of environment 0)"},
			{"0", "0.3", 60, "test.star:8:", "(at step 94, in the reset of episode 4 of environment 0)"},
			{"5", "0.3", 60, "test.star:13:", "(at step 85, in step 5 of episode 3 of environment 0)"},
			{"0", "1.0", 240, "test.star:8:", "(in the reset of episode 0 of the evaluation at step 240)"},
			{"5", "1.0", 240, "test.star:13:", "(in step 5 of episode 0 of the evaluation at step 240)"},
		} {
			agents := agentsOf(scripted(t, brittle, "env.options.breaks", c.breaks, "env.options.since", c.since, "env.normalize_obs", "true"), 1, 2)
			l, resumed := start(t, b, agents), load(t, b, agents)
			finish(t, l)
			got := l.Results()[1]
			if got.Status != learn.Failed || got.Steps != c.steps || !strings.HasPrefix(got.Fault, c.line) || !strings.Contains(got.Fault, "7") || !strings.HasSuffix(got.Fault, c.when) {
				t.Errorf("%+v ends as %+v", c, got)
			}
			snapshot, err := l.Snapshot()
			must(t, err)
			if must(t, resumed.Restore(snapshot)); resumed.Results()[1].Fault != got.Fault {
				t.Errorf("after a resume the fault is %q, want %q", resumed.Results()[1].Fault, got.Fault)
			}
		}
	})
}

func TestAPolicyThatIsNotFiniteIsBlamedBeforeTheScript(t *testing.T) {
	l := start(t, onCPU(t, 1), agentsOf(scripted(t, brittle, "env.options.breaks", "1"), 1))
	must(t, l.Machine.Write(l.model.Parameters, 0, backend.Bytes(slices.Repeat([]float32{float32(math.NaN())}, l.model.Parameters.Len))))
	if finish(t, l); l.Seeds[0].Fault.Quantity != collect.FaultLogProb {
		t.Errorf("the fault is %q", l.Results()[0].Fault)
	}
}

func TestOnlyEpisodesThatCountFailAnEvaluation(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		// Three short episodes count, and the device goes on through some ninety more.
		for episodes, fails := range map[string]bool{"3": false, "90": true} {
			c := scripted(t, brittle, "env.options.breaks", "0", "env.options.since", "1.0", "env.options.chance", "0.1", "env.max_episode_steps", "1", "eval.episodes", episodes)
			if played := evaluateAll(t, b, playsOf(t, b, c, 1), false, learn.Watch{})[0]; fails != (played.Problem != "") {
				t.Errorf("%s episodes give %+v", episodes, played)
			}
		}
		// A watch of the states plays on past an episode's end.
		for breaks, fails := range map[int]bool{collect.EvalSteps + 2: true, collect.EvalSteps + 3: false} {
			c := scripted(t, brittle, "env.options.breaks", fmt.Sprint(breaks), "env.options.since", "1.0", "env.max_episode_steps", fmt.Sprint(collect.EvalSteps+2))
			played := evaluateAll(t, b, playsOf(t, b, c, 1), false, learn.Watch{State: func([]float32) {}})[0]
			if fails != strings.HasSuffix(played.Problem, "(in step 34 of episode 0 of the evaluation)") || fails != math.IsNaN(played.Returns[2]) {
				t.Errorf("a failure in step %d gives %+v", breaks, played)
			}
		}
	})
}

func TestAScriptWithoutAnEndGivesNoReturn(t *testing.T) {
	l := start(t, onCPU(t, 1), agentsOf(scripted(t, brittle, "env.max_episode_steps", "0", "env.options.breaks", "-1", "steps", "60"), 1))
	finish(t, l)
	if got := l.Results()[0]; got.Status != learn.Finished || !math.IsNaN(got.EvalReturn) || !strings.Contains(got.EvalNote, "100,000 steps") ||
		slices.Contains(peek[int32](t, l, l.rollout.Ends.Truncated, 0), 1) {
		t.Errorf("it ends as %+v", got)
	}
}

func TestScriptsThatDifferDoNotShareAPlan(t *testing.T) {
	keys := map[string]bool{}
	for _, c := range []*config.Config{
		scripted(t, brittle), scripted(t, brittle), scripted(t, brittle, "env.options.breaks", "6"),
		scripted(t, brittle, "eval.options.breaks", "6"), scripted(t, strings.Replace(brittle, "+ action", "- action", 1)),
	} {
		s, err := shapeOf(c)
		must(t, err)
		keys[s.Key()] = true
	}
	if len(keys) != 4 {
		t.Errorf("five scripts, of which two are alike, have %d shapes", len(keys))
	}
}
