package envcheck_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/rltrain/rltrain/engine/internal/inspect/envcheck"
	"github.com/rltrain/rltrain/envs/builtin"
	"github.com/rltrain/rltrain/envs/host"
)

// run checks under a false clock, on which a step takes a millisecond and whatever else it sleeps. So a trial has the
// same steps on every machine.
func run(t *testing.T, f *fake, maker host.Maker) (checks []envcheck.Check, took time.Duration) {
	t.Helper()
	onStep := f.onStep
	f.onStep = func(w *walker) error {
		time.Sleep(time.Millisecond)
		return onStep(w)
	}
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		var err error
		if checks, err = envcheck.Run(t.Context(), maker, f.recipe, 3); err != nil {
			t.Fatal(err)
		}
		took = time.Since(start)
	})
	if f.open != 0 {
		t.Errorf("%d batches were left open", f.open)
	}
	return checks, took
}

// lines has the checks of some statuses as "status name: message".
func lines(checks []envcheck.Check, statuses ...envcheck.Status) (found []string) {
	for _, c := range checks {
		if slices.Contains(statuses, c.Status) {
			found = append(found, string(c.Status)+" "+c.Name+": "+c.Message)
		}
	}
	return found
}

// wantOnly holds the faults and notes to one line, in which "…" stands for any text, or to none.
func wantOnly(t *testing.T, checks []envcheck.Check, want string) {
	t.Helper()
	found := lines(checks, envcheck.Fault, envcheck.Note)
	rest, matches := strings.Join(found, "\n"), len(found) == min(len(want), 1)
	for part := range strings.SplitSeq(want, "…") {
		var has bool
		_, rest, has = strings.Cut(rest, part)
		matches = matches && has
	}
	if !matches {
		t.Errorf("want only %q, and got:\n%s", want, strings.Join(found, "\n"))
	}
}

func always(change func(*walker)) func(*walker) error {
	return func(w *walker) error {
		change(w)
		return nil
	}
}

func at(episode, step int, change func(*walker)) func(*walker) error {
	return always(func(w *walker) {
		if w.seed == 1 && w.episode == episode && w.step == step {
			change(w)
		}
	})
}

func box(low, high float32) func(*fake) {
	return func(f *fake) {
		f.Spaces.Action = host.Space{Type: host.Box, Shape: []int{2}, Low: []float32{-1, low}, High: []float32{1, high}}
	}
}

var (
	nan      = float32(math.NaN())
	errThrow = errors.New("it threw\nTraceback")
)

func TestASoundEnvironment(t *testing.T) {
	f := newFake()
	f.Spaces.Masked = true
	checks, _ := run(t, f, f)
	var names []string
	for _, c := range checks {
		names = append(names, c.Name)
	}
	want := "spaces actions seeding resets instances starts finite masks episodes observations rewards speed errors"
	if got := strings.Join(names, " "); got != want {
		t.Errorf("the checks are %s", got)
	}
	passed := lines(checks, envcheck.OK)
	if len(passed) != len(checks) || !slices.Contains(passed, "ok speed: 1,000 steps/s in one environment, and 1,000 in 3 on as many threads") {
		t.Errorf("got %+v", checks)
	}
}

func TestEachPlantedFaultIsNamedAlone(t *testing.T) {
	unseeded := rand.New(rand.NewPCG(7, 7))
	for name, c := range map[string]struct {
		plant func(*fake)
		want  string
	}{
		"an unseeded start": {
			func(f *fake) { f.onReset = always(func(w *walker) { w.observation[2] = unseeded.Float32() }) },
			`fault seeding: …observation["arm"][1] is …at the start of episode 1`,
		},
		"an unseeded second episode": {
			func(f *fake) { f.onReset = at(2, 0, func(w *walker) { w.observation[1] = unseeded.Float32() }) },
			`fault seeding: …observation["arm"][0] is …at the start of episode 2`,
		},
		"an unseeded last observation": {
			func(f *fake) {
				f.onStep = at(2, 3, func(w *walker) { w.observation[1], w.truncated = unseeded.Float32(), true })
			},
			`fault seeding: …observation["arm"][0] is …at step 3 of episode 2`,
		},
		"an unseeded reward": {
			func(f *fake) { f.onStep = at(3, 2, func(w *walker) { w.reward = unseeded.Float32() }) },
			"fault seeding: …the reward is …at step 2 of episode 3",
		},
		"an unseeded termination": {
			func(f *fake) { f.onStep = always(func(w *walker) { w.terminated = unseeded.IntN(9) == 0 }) },
			"fault seeding: …terminated is ",
		},
		"a termination only in the first instance": {
			func(f *fake) {
				var first *walker
				f.onStep = at(1, 1, func(w *walker) { w.terminated, first = first == nil, w })
			},
			"fault seeding: …terminated is false, not true",
		},
		"an unseeded truncation": {
			func(f *fake) { f.onStep = always(func(w *walker) { w.truncated = unseeded.IntN(9) == 0 }) },
			"fault seeding: …truncated is ",
		},
		"an unseeded mask": {
			func(f *fake) {
				f.Spaces.Masked, f.onStep = true, always(func(w *walker) { w.mask[1] = float32(unseeded.IntN(2)) })
			},
			"fault seeding: …action_mask[1] is ",
		},
		"state that outlives a reset": {
			func(f *fake) {
				wear := map[*walker]float32{}
				f.onStep = always(func(w *walker) { wear[w] += 1e-3; w.reward -= wear[w] })
			},
			"fault resets: …the reward is …at step 1 of episode 1",
		},
		"a global generator that reset seeds": {
			func(f *fake) {
				var global *rand.Rand
				f.onReset = always(func(w *walker) {
					if w.episode == 1 {
						global = w.source
					}
				})
				f.onStep = always(func(w *walker) { w.observation[1] = global.Float32() })
			},
			`fault instances: …observation["arm"][0] is …at step 1 of episode 1`,
		},
		"shared state that is the same under the same seed and actions": {
			func(f *fake) {
				var goal float32
				f.onReset = always(func(w *walker) { goal = w.observation[0] })
				f.onStep = always(func(w *walker) { w.reward -= goal })
			},
			"fault instances: …the reward is …at step 1 of episode 1",
		},
		"one start": {
			func(f *fake) { f.onReset = always(func(w *walker) { w.observation[0] = 0 }) },
			"note starts: 20 seeds all give the same",
		},
		"reseeding at every reset": {
			func(f *fake) { f.onReset = always(func(w *walker) { w.observation[0] = 1 / float32(1+w.seed) }) },
			"note starts: …after the first all start alike",
		},
		"a NaN in an episode's last observation": {
			func(f *fake) { f.onStep = at(4, 2, func(w *walker) { w.observation[2], w.truncated = nan, true }) },
			`fault finite: observation["arm"][1] is NaN at step 2 of episode 4`,
		},
		"junk that comes with a termination": {
			func(f *fake) {
				f.onStep = at(4, 2, func(w *walker) { w.observation[1], w.observation[2], w.terminated = unseeded.Float32(), nan, true })
			}, "",
		},
		"a wrapper with running statistics": {
			func(f *fake) { f.Normalizers = []host.Normalizer{{Wrapper: "Scale", Key: "env.normalize_obs"}} },
			"fault wrappers: Scale keeps running statistics…env.normalize_obs = true",
		},
		"lost precision": {func(f *fake) { f.Imprecise = "it is blurred" }, "fault precision: it is blurred"},
		"a NaN at the first reset": {
			func(f *fake) { f.onReset = at(1, 0, func(w *walker) { w.observation[1] = nan }) },
			`fault finite: observation["arm"][0] is NaN at the start of episode 1`,
		},
		"a NaN at a later reset": {
			func(f *fake) { f.onReset = at(50, 0, func(w *walker) { w.observation[0] = nan }) },
			`fault finite: observation["position"][0] is NaN at the start of episode 50`,
		},
		"an infinite reward at an action's bound": {
			func(f *fake) {
				box(-1, 1)(f)
				f.onStep = always(func(w *walker) { w.reward = -1 / (1 - w.control[1]) })
			},
			"fault finite: the reward is -Inf at step",
		},
		"an empty mask": {
			func(f *fake) { f.Spaces.Masked, f.onStep = true, at(2, 2, func(w *walker) { clear(w.mask) }) },
			"fault masks: no action is allowed at step 2 of episode 2",
		},
		"an empty part of a mask": {
			func(f *fake) {
				f.Spaces.Action = host.Space{Type: host.MultiDiscrete, Shape: []int{2}, Counts: []int{2, 3}}
				f.Spaces.Masked, f.onReset = true, at(2, 0, func(w *walker) { clear(w.mask[2:]) })
			},
			"fault masks: no choice is allowed for action[1] at the start of episode 2",
		},
		"no end": {
			func(f *fake) { f.MaxEpisodeSteps, f.onStep = 0, always(func(w *walker) { w.terminated = false }) },
			"note episodes: none ended in 1,500 steps; …100,000 steps",
		},
		"no time limit": {func(f *fake) { f.MaxEpisodeSteps = 0 }, "note episodes: … and 0 truncated…100,000 steps"},
		"a time limit of its own": {
			func(f *fake) { f.MaxEpisodeSteps, f.onStep = 0, always(func(w *walker) { w.truncated = w.step == 9 }) }, "",
		},
		"a time limit that terminates": {
			func(f *fake) { f.onStep = always(func(w *walker) { w.terminated = w.step == 15 }) },
			"note episodes: 100 terminated and 0 truncated, after 15 steps; …report it as truncated",
		},
		"a huge observation": {
			func(f *fake) { f.onStep = at(2, 2, func(w *walker) { w.observation[1] = -5000 }) },
			`note observations: from -5000 to …observation["arm"][0]; they need env.normalize_obs`,
		},
		"a huge reward": {
			func(f *fake) { f.onStep = at(2, 2, func(w *walker) { w.reward = 1e6 }) },
			"note rewards: …to 1e+06; they need env.normalize_reward",
		},
		"no reward":             {func(f *fake) { f.onStep = always(func(w *walker) { w.reward = 0 }) }, "note rewards: always 0 in 1,500 steps"},
		"a reward for survival": {func(f *fake) { f.onStep = always(func(w *walker) { w.reward = 1 }) }, ""},
		"the same return whatever is done": {
			func(f *fake) { f.onStep = always(func(w *walker) { w.reward, w.terminated = -1, false }) }, "note rewards: always -1 in",
		},
		"well scaled actions": {box(0, 2), ""},
		"unbounded actions":   {box(0, math.MaxFloat32), "note actions: action[1] is unbounded"},
		"wide actions":        {box(-500, 500), "note actions: action[1] is from -500 to 500"},
		"narrow actions":      {box(-0.01, 0.01), "note actions: action[1] is from -0.01 to 0.01"},
		"actions above 0":     {box(10, 12), "note actions: action[1] is from 10 to 12"},
		"actions below 0":     {box(-12, -10), "note actions: action[1] is from -12 to -10"},
		"no description":      {func(f *fake) { f.describeError = errThrow }, "fault spaces: it threw\nTraceback"},
		"an error in a step": {
			func(f *fake) {
				f.onStep = func(w *walker) error { return map[bool]error{true: errThrow}[w.episode == 3 && w.step == 2] }
			},
			"fault errors: playing one environment: at step 2 of episode 3: it threw\nTraceback",
		},
		"an error in a reset": {
			func(f *fake) { f.onReset = func(w *walker) error { return map[uint32]error{2: errThrow}[w.seed] } },
			"fault errors: …at a reset with seed 2: it threw",
		},
		"only one instance": {
			func(f *fake) { f.onOpen = func(count, _ int) error { return map[int]error{2: errThrow}[count] } },
			"fault errors: playing two environments: it threw",
		},
		"only one process": {
			func(f *fake) { f.onOpen = func(_, cores int) error { return map[int]error{3: errThrow}[cores] } },
			"fault errors: playing an environment on each thread: it threw",
		},
		"an error in closing": {func(f *fake) { f.closeFail = errThrow }, "fault errors: …closing: it threw"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFake()
			c.plant(f)
			checks, _ := run(t, f, f)
			wantOnly(t, checks, c.want)
		})
	}
}

func TestAnObservationThatNeverChanges(t *testing.T) {
	f := newFake()
	f.onReset = always(func(w *walker) { w.observation[0] = 0 })
	f.onStep = f.onReset
	checks, _ := run(t, f, f)
	if notes := lines(checks, envcheck.Note); len(notes) != 2 || !strings.HasPrefix(notes[1], "note observations: the same at all of 1,500 steps") {
		t.Errorf("got %q", notes)
	}
}

func TestWhatAFaultHidesIsSkippedNotPassed(t *testing.T) {
	f := newFake()
	f.Spaces.Masked, f.onStep = true, func(*walker) error { return errThrow }
	checks, _ := run(t, f, f)
	if passed := lines(checks, envcheck.OK); len(passed) != 2 || len(lines(checks, envcheck.Skipped)) != len(checks)-3 {
		t.Errorf("got %+v", checks)
	}
}

func TestASlowEnvironmentGetsFewSteps(t *testing.T) {
	for pause, want := range map[time.Duration]string{
		49 * time.Millisecond:  "note speed: 20 steps/s in one environment…13.9 hours",
		499 * time.Millisecond: "note speed: 2 steps/s",
	} {
		f := newFake()
		f.onStep = always(func(*walker) { time.Sleep(pause) })
		checks, took := run(t, f, f)
		wantOnly(t, checks, want)
		if took > 6*time.Second || strings.Contains(checks[2].Message, " 0 steps") {
			t.Errorf("at %v a step it took %v, and found that %s", pause, took, checks[2].Message)
		}
	}
}

func TestAnInspectorsRemarksAreNotes(t *testing.T) {
	f := newFake()
	checks, _ := run(t, f, inspected{fake: f, remarks: []string{"one", "two"}})
	if diff := cmp.Diff([]string{"note python: one", "note python: two"}, lines(checks, envcheck.Note, envcheck.Fault)); diff != "" {
		t.Error(diff)
	}
	f = newFake()
	checks, _ = run(t, f, inspected{fake: f, err: errThrow})
	wantOnly(t, checks, "fault errors: inspecting it: it threw")

	f = newFake()
	f.Spaces.Masked, f.onStep = true, always(func(w *walker) { clear(w.mask) })
	checks, _ = run(t, f, inspected{fake: f, err: errors.New("the mask is empty")})
	wantOnly(t, checks, "fault masks: ")
}

func TestCancellingIsNoFaultOfTheEnvironment(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	f := newFake()
	f.onStep = always(func(*walker) { cancel() })
	if _, err := envcheck.Run(ctx, f, host.Recipe{}, 1); !errors.Is(err, context.Canceled) || f.open != 0 {
		t.Errorf("got %v, with %d batches open", err, f.open)
	}
}

func TestBuiltInEnvironmentsHaveNoFault(t *testing.T) {
	for _, env := range builtin.All() {
		env, err := env.With(nil)
		if err != nil {
			t.Fatal(err)
		}
		checks, err := envcheck.Run(t.Context(), envcheck.Builtin(env), host.Recipe{ID: env.ID}, 1)
		if found := lines(checks, envcheck.Fault, envcheck.Skipped); err != nil || len(found) > 0 {
			t.Errorf("%s: %v, %q", env.ID, err, found)
		}
		if env.ID == "CartPole-v1" || env.ID == "Pendulum-v1" { // one terminates, and the other is truncated
			wantOnly(t, checks, "")
		}
	}
}
