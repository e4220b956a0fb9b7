package goenv

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/rltrain/rltrain/envs/host"
)

var counterSpaces = host.Spaces{
	Observation: host.Space{Type: host.Box, Shape: []int{3}},
	Action:      host.Space{Type: host.Discrete, Counts: []int{3}},
	Masked:      true,
}

// The actions of a counter.
const (
	goOn = iota
	terminate
	truncate
)

// counter observes its steps, a random number, and a 1 that only Reset writes. change is given each copy's number.
func counter(change func(i int, env *Env)) Maker {
	made := 0
	return Maker{MaxEpisodeSteps: 3, New: func(_ map[string]any, env *Env) error {
		steps, source := 0, (*rand.Rand)(nil)
		*env = Env{
			Spaces: counterSpaces,
			Reset: func(random *rand.Rand, observation []float32) error {
				steps, source = 0, random
				observation[1], observation[2] = random.Float32(), 1
				return nil
			},
			Step: func(action, observation []float32) (Outcome, error) {
				steps++
				observation[0], observation[1] = float32(steps), source.Float32()
				return Outcome{float64(10 * steps), action[0] == terminate, action[0] == truncate}, nil
			},
			Mask:   func(allowed []bool) { allowed[steps%3] = true },
			Report: func(add func(string, float64)) { add("steps", float64(steps)) },
		}
		if made++; change != nil {
			change(made-1, env)
		}
		return nil
	}}
}

// beforeStep has every copy call do first.
func beforeStep(do func(i int)) Maker {
	return counter(func(i int, env *Env) {
		step := env.Step
		env.Step = func(action, observation []float32) (Outcome, error) {
			do(i)
			return step(action, observation)
		}
	})
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// begun opens a batch, and resets it from the seeds 0, 1 and so on.
func begun(t testing.TB, maker Maker, limit, count, cores int) (host.Batch, *host.Frame) {
	b, err := maker.Open(t.Context(), host.Recipe{ID: "Counter", MaxEpisodeSteps: limit, Timeout: time.Minute}, counterSpaces, count, cores)
	check(t, err)
	t.Cleanup(func() { _ = b.Close() })
	frame := host.NewFrame(counterSpaces, count)
	for i := range frame.Seeds {
		frame.Seeds[i] = uint32(i)
	}
	check(t, b.Reset(t.Context(), frame))
	return b, frame
}

func TestEpisodesEndAndBeginAgain(t *testing.T) {
	type row struct {
		Action, Reward, Next  float32
		Terminated, Truncated int32
		Steps, Fresh          float32
	}
	for limit, rows := range map[int][]row{
		0: {
			{goOn, 10, 1, 0, 0, 1, 0}, {goOn, 20, 2, 0, 0, 2, 0}, {goOn, 30, 3, 0, 1, 0, 1},
			{truncate, 10, 1, 0, 1, 0, 1}, {terminate, 10, 1, 1, 0, 0, 1},
		},
		2: {{goOn, 10, 1, 0, 0, 1, 0}, {terminate, 20, 2, 1, 0, 0, 1}, {goOn, 10, 1, 0, 0, 1, 0}, {goOn, 20, 2, 0, 1, 0, 1}},
	} {
		b, f := begun(t, counter(nil), limit, 2, 1)
		for i, want := range rows {
			f.Control[1] = want.Action
			check(t, b.Step(t.Context(), f))
			got := row{want.Action, f.Reward[1], f.Next[3], f.Terminated[1], f.Truncated[1], f.Observation[3], f.Observation[5]}
			mask := make([]float32, 3)
			if mask[int(want.Steps)] = 1; got != want || !slices.Equal(f.Mask[3:], mask) {
				t.Errorf("limit %d, step %d: got %+v under %v, want %+v", limit, i, got, f.Mask[3:], want)
			}
		}
	}
}

func TestASeedAloneDecidesAnEnvironmentsNumbers(t *testing.T) {
	b, f := begun(t, counter(nil), 0, 2, 1)
	first := slices.Clone(f.Observation)
	check(t, b.Step(t.Context(), f))
	f.Seeds[0], f.Seeds[1] = 1, 0
	check(t, b.Reset(t.Context(), f))
	if first[1] == first[4] || !slices.Equal(f.Observation, slices.Concat(first[3:], first[:3])) {
		t.Errorf("the seeds 0 and 1 gave %v, and 1 and 0 gave %v", first, f.Observation)
	}
	f.Control[0] = terminate
	if check(t, b.Step(t.Context(), f)); f.Observation[1] == first[4] {
		t.Error("the second episode repeats the first")
	}
}

func TestAnEnvironmentThatIsNotActiveIsLeftAlone(t *testing.T) {
	b, f := begun(t, counter(nil), 0, 2, 1)
	f.Active[0], f.Observation[0], f.Reward[0] = false, -1, -1
	check(t, b.Reset(t.Context(), f))
	check(t, b.Step(t.Context(), f))
	if f.Observation[0] != -1 || f.Reward[0] != -1 {
		t.Errorf("its row was written: %+v", f)
	}
	f.Active[0] = true
	if check(t, b.Step(t.Context(), f)); f.Next[0] != 1 {
		t.Errorf("it has taken %v steps", f.Next[0])
	}
}

func TestInfosAddUpTheFiniteValuesSinceTheLastCall(t *testing.T) {
	b, f := begun(t, counter(func(i int, env *Env) {
		report := env.Report
		env.Report = func(add func(string, float64)) {
			add("steps", math.NaN())
			add("never", math.Inf(1))
			report(add)
			for name := range (host.MaxInfos - 1) * i {
				add(fmt.Sprint(name), 1)
			}
		}
	}), 0, 2, 1)
	for _, want := range []host.Info{{Sum: 1 + 2 + 3, Count: 3, FinalSum: 3, FinalCount: 1}, {Sum: 1, Count: 1}} {
		for range int(want.Count) {
			check(t, b.Step(t.Context(), f))
		}
		infos, err := b.Infos(t.Context())
		check(t, err)
		want.Name = "steps"
		if len(infos) != 1+host.MaxInfos || infos[0] != want || infos[1].Env != 1 {
			t.Errorf("got %d, from %+v on; want %+v first", len(infos), infos[:2], want)
		}
	}
	if infos, err := b.Infos(t.Context()); len(infos) > 0 || err != nil {
		t.Errorf("with no step got %v, %v", infos, err)
	}
}

func TestAnEpisodesFinalValueIsTheLastThatItReported(t *testing.T) {
	var reported []float64
	b, f := begun(t, counter(func(_ int, env *Env) {
		env.Report = func(add func(string, float64)) {
			for _, value := range reported {
				add("x", value)
			}
		}
	}), 100, 1, 1)
	for i, step := range []struct {
		abandon  bool
		action   float32
		reported []float64
		want     []host.Info
	}{
		{false, goOn, []float64{1, 2}, []host.Info{{Name: "x", Sum: 3, Count: 2}}},
		{false, truncate, nil, []host.Info{{Name: "x", FinalSum: 2, FinalCount: 1}}},
		{false, terminate, nil, nil},
		{false, terminate, []float64{4, math.Inf(1)}, []host.Info{{Name: "x", Sum: 4, Count: 1}}},
		{false, goOn, []float64{5}, []host.Info{{Name: "x", Sum: 5, Count: 1}}},
		{true, terminate, nil, nil},
	} {
		if step.abandon {
			check(t, b.Reset(t.Context(), f))
		}
		reported, f.Control[0] = step.reported, step.action
		check(t, b.Step(t.Context(), f))
		if infos, err := b.Infos(t.Context()); err != nil || !slices.Equal(infos, step.want) {
			t.Errorf("step %d: got %+v, %v; want %+v", i, infos, err, step.want)
		}
	}
}

func TestWhatAnEnvironmentLacksIsRefused(t *testing.T) {
	for want, recipe := range map[string]host.Recipe{"no method SetProgress": {Curriculum: true}, "no picture": {Render: true}} {
		_, err := counter(nil).Open(t.Context(), recipe, counterSpaces, 2, 1)
		if refusal, _ := errors.AsType[host.Refusal](err); !strings.Contains(string(refusal), want) {
			t.Errorf("got %v, want a refusal with %q", err, want)
		}
	}
}

// The clock in a synctest bubble moves only by sleeping, so the times here are exact.
func TestOnlySlowStepsTakeSeveralCoresAndNothingElseChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		play := func(cost time.Duration, cores int) (*host.Frame, time.Duration) {
			b, f := begun(t, beforeStep(func(int) { time.Sleep(cost) }), 0, 12, cores)
			var began time.Time
			for range 20 {
				began = time.Now()
				check(t, b.Step(t.Context(), f))
			}
			return f, time.Since(began) / cost
		}
		want, alone := play(time.Millisecond, 1)
		got, shared := play(time.Millisecond, 4)
		_, quick := play(time.Microsecond, 4)
		if alone != 12 || shared != 3 || quick != 12 {
			t.Errorf("12 steps took the time of %d on one core, of %d on four, and of %d when quick", alone, shared, quick)
		}
		if diff := cmp.Diff(want, got, cmpopts.EquateNaNs()); diff != "" {
			t.Errorf("-one core +four:\n%s", diff)
		}
	})
}

func TestAStepAllocatesNothing(t *testing.T) {
	b, f := begun(t, counter(nil), 0, 4, 2)
	ctx := t.Context()
	if n := testing.AllocsPerRun(100, func() { _ = b.Step(ctx, f) }); n != 0 {
		t.Errorf("it allocates %v times", n)
	}
}

func TestAFaultIsNamedAndEveryCopyIsClosed(t *testing.T) {
	broken := errors.New("broken")
	for _, c := range []struct {
		change   func(*Env)
		mentions []string
	}{
		{func(*Env) { panic("no licence") }, []string{"Counter failed in New: panic: no licence", "goenv_test.go"}},
		{func(e *Env) { e.Spaces.Masked = false }, []string{"have changed from", "under a mask"}},
		{func(e *Env) { e.Reset = func(*rand.Rand, []float32) error { return broken } }, []string{"in Reset: broken"}},
		{func(e *Env) { e.Step = func(_, _ []float32) (Outcome, error) { return Outcome{}, broken } }, []string{"in Step: broken"}},
		{func(e *Env) { e.Mask = func(allowed []bool) { allowed[3] = true } }, []string{"in Mask: panic", "out of range", "goenv_test.go"}},
		{func(e *Env) { e.Report = func(func(string, float64)) { runtime.Goexit() } }, []string{"in Report", "Goexit"}},
		{func(e *Env) {
			e.Report = func(add func(string, float64)) { add(strings.Repeat("é", host.MaxInfoName+1), 1) }
		}, []string{"in Report", "1000 characters"}},
		{func(e *Env) {
			e.Report = func(add func(string, float64)) {
				for name := range host.MaxInfos + 1 {
					add(fmt.Sprint("n", name), 1)
				}
			}
		}, []string{`in Report: "n4096" is past the limit of 4096 names`}},
		{func(e *Env) {
			closeIt := e.Close
			e.Close = func() error { return errors.Join(closeIt(), broken) }
		}, []string{"in Close: broken"}},
	} {
		synctest.Test(t, func(t *testing.T) { // which also fails if a goroutine is left
			var closed atomic.Int64
			maker := counter(func(i int, env *Env) {
				env.Close = func() error { closed.Add(1); return nil }
				if i == 2 {
					c.change(env)
				}
			})
			b, err := maker.Open(t.Context(), host.Recipe{ID: "Counter"}, counterSpaces, 3, 2)
			if err == nil {
				f := host.NewFrame(counterSpaces, 3)
				err = errors.Join(b.Reset(t.Context(), f), b.Step(t.Context(), f), b.Close(), b.Close())
			}
			for _, mention := range c.mentions {
				if !strings.Contains(fmt.Sprint(err), mention) || closed.Load() != 3 {
					t.Errorf("got %v with %d closed, want %q with 3", err, closed.Load(), mention)
				}
			}
		})
	}
}

func TestAStepThatHangsCanBeCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	release, closed := make(chan struct{}), make(chan int, 3)
	b, f := begun(t, counter(func(i int, env *Env) {
		env.Close = func() error { closed <- i; return nil }
		env.Step = func(_, observation []float32) (Outcome, error) {
			if i == 1 {
				cancel()
				<-release
			}
			observation[0] = 99
			return Outcome{}, nil
		}
	}), 0, 3, 1)
	_, untouched := begun(t, counter(nil), 0, 3, 1)

	err := b.Step(ctx, f)
	if closing := b.Close(); !errors.Is(err, context.Canceled) || closing != nil {
		t.Errorf("Step gave %v, and Close %v", err, closing)
	}
	if first, second := <-closed, <-closed; first == 1 || second == 1 || len(closed) > 0 {
		t.Fatal("an environment was closed in the middle of its step")
	}
	close(release)
	if <-closed; !cmp.Equal(f, untouched, cmpopts.EquateNaNs()) {
		t.Errorf("the abandoned step wrote in the frame: %+v", f)
	}
}

func TestACloseTakesItsTimeUpToTheTimeoutOrAStop(t *testing.T) {
	for _, c := range []struct {
		takes, stopAfter, want time.Duration
		fails                  bool
	}{
		{takes: 50 * time.Second, stopAfter: time.Hour, want: 50 * time.Second},
		{takes: 70 * time.Second, stopAfter: time.Hour, want: time.Minute, fails: true},
		{takes: 70 * time.Second, stopAfter: time.Second, want: time.Second + host.CloseGrace},
		{takes: 70 * time.Second, want: host.CloseGrace},
	} {
		synctest.Test(t, func(t *testing.T) {
			b, f := begun(t, counter(func(_ int, env *Env) { env.Close = func() error { time.Sleep(c.takes); return nil } }), 0, 2, 1)
			ctx, cancel := context.WithTimeout(t.Context(), c.stopAfter)
			defer cancel()
			_ = b.Step(ctx, f) // it fails if the stop has come already
			began := time.Now()
			if err := b.Close(); strings.Contains(fmt.Sprint(err), "env.timeout") != c.fails || time.Since(began) != c.want {
				t.Errorf("%+v: got %v after %v", c, err, time.Since(began))
			}
			time.Sleep(c.takes)
		})
	}
}

func TestTheLastEpisodeHasItsSuccessAndNoResetAfterIt(t *testing.T) {
	resets, reports := 0, []float64{1, 0, math.NaN(), math.NaN(), 0, 2}
	b, f := begun(t, counter(func(_ int, env *Env) {
		reset := env.Reset
		env.Reset = func(random *rand.Rand, observation []float32) error { resets++; return reset(random, observation) }
		env.Report = func(add func(string, float64)) { add("is_success", reports[0]); reports = reports[1:] }
	}), 2, 1, 1)
	var got []string
	for step := range 6 {
		f.Last = step >= 4
		if check(t, b.Step(t.Context(), f)); f.Counted[0] == 1 {
			got = append(got, fmt.Sprint(f.Success[0], f.Score[0], resets))
		}
	}
	if want := []string{"0 NaN 2", "NaN NaN 3", "1 NaN 3"}; !slices.Equal(got, want) {
		t.Errorf("got the successes, scores and resets %q, want %q", got, want)
	}
}

func BenchmarkStep(b *testing.B) {
	for _, count := range []int{1, 64} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			batch, f := begun(b, counter(nil), 0, count, 2)
			for b.Loop() {
				if err := batch.Step(b.Context(), f); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
