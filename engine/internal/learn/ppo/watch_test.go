package ppo

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/learn/collect"
)

func TestTheWatchedEpisodeIsTheFirst(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		watched := func(episodes int, pairs ...string) (states [][]float32, first float64) {
			l := start(t, b, agentsOf(configure(t, pairs...), 1))
			policies, err := l.Policies(false)
			must(t, err)
			played, err := evaluateOne(t.Context(), b, l.Agents[0], shareOf(policies, 0), episodes, true,
				learn.Watch{State: func(state []float32) { states = append(states, slices.Clone(state)) }})
			must(t, err)
			if plain := replay(t, b, l, 0, false, episodes, true); !slices.Equal(played.Returns, plain) {
				t.Errorf("watched episodes return %v, and others %v", played.Returns, plain)
			}
			return states, played.Returns[0]
		}

		states, first := watched(learn.EvalEnvs+1, "env.id", "CartPole-v1", "env.max_episode_steps", "500")
		fallen := slices.IndexFunc(states, func(state []float32) bool { return math.Abs(float64(state[2])) > 12*math.Pi/180 })
		if fallen != int(first) || fallen != len(states)-1 {
			t.Errorf("the pole fell in state %d of %d, and the return is %v", fallen, len(states), first)
		}

		// With no cost of control, a cheetah's return is how far it has come, in a step's time.
		states, first = watched(2, "env.id", "HalfCheetah-v5", "env.max_episode_steps", "40", "env.options.ctrl_cost_weight", "0")
		if far := float64(states[len(states)-1][0] - states[0][0]); len(states) != 41 || !(math.Abs(far/0.05-first) < 1e-3) {
			t.Errorf("%d states go %v m, and the return is %v", len(states), far, first)
		}
	})
}

// stepsOf plays beside another policy, and checks what holds for any environment.
func stepsOf(t *testing.T, b backend.Backend, pairs ...string) [][]learn.Step {
	t.Helper()
	plays := playsOf(t, b, configure(t, pairs...), 1, 2)
	episodes := make([][]learn.Step, plays[0].Config.Eval.Episodes)
	played := evaluateAll(t, b, plays, true, learn.Watch{Step: func(step learn.Step) error {
		step.Observation, step.Control = slices.Clone(step.Observation), slices.Clone(step.Control)
		episodes[step.Episode] = append(episodes[step.Episode], step)
		return nil
	}})
	if plain := evaluateAll(t, b, plays, true, learn.Watch{}); fmt.Sprint(played) != fmt.Sprint(plain) {
		t.Errorf("watched plays give %v, and others %v", played, plain)
	}
	for episode, steps := range episodes {
		sum := 0.0
		for i, step := range steps {
			if sum += step.Reward; step.Number != i || step.Last != (i == len(steps)-1) {
				t.Fatalf("step %d of %d is %+v", i, len(steps), step)
			}
		}
		if sum != played[0].Returns[episode] {
			t.Fatalf("the rewards of episode %d add up to %v, and it returns %v", episode, sum, played[0].Returns[episode])
		}
	}
	_, err := Algorithm.Policy.Evaluate(t.Context(), b, plays, true, learn.Watch{Step: func(learn.Step) error { return io.ErrShortWrite }})
	if !errors.Is(err, io.ErrShortWrite) {
		t.Errorf("a watch's error became %v", err)
	}
	return episodes
}

func TestWatchedStepsAreWhatHappened(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		pendulum := stepsOf(t, b, "env.id", "Pendulum-v1", "env.normalize_obs", "true", "env.rescale_actions", "true",
			"env.max_episode_steps", fmt.Sprint(collect.EvalSteps+3), "eval.episodes", fmt.Sprint(learn.EvalEnvs+1))
		for _, step := range slices.Concat(pendulum...) {
			angle := math.Atan2(float64(step.Observation[1]), float64(step.Observation[0]))
			speed, torque := float64(step.Observation[2]), float64(step.Control[0])
			if cost := angle*angle + 0.1*speed*speed + 0.001*torque*torque; math.Abs(cost+step.Reward) > 2e-5 {
				t.Fatalf("%+v should cost %v", step, cost)
			}
		}
		for episode, steps := range stepsOf(t, b, ledgerRun()...) {
			for i, step := range steps {
				info := []learn.Value{{Name: "steps", Value: float64(i + 1)}}
				if i == 2 {
					info = append(info, learn.Value{Name: "is_success", Value: 1})
				}
				paid := float64(step.Control[0] + float32(1+episode/3))
				if !slices.Equal(step.Observation, []float32{float32(i), float32(100 * len(steps))}) || step.Reward != paid || !slices.Equal(step.Info, info) {
					t.Errorf("step %d of %d is %+v, want the reward %v and the info %v", i, len(steps), step, paid, info)
				}
			}
		}
	})
}
