package algorithms

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cpu"
	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/envs/catalog"
	"github.com/rltrain/rltrain/kernels"
)

// stacker is a learner that takes env.frame_stack, with settings under which it learns Recall in moments.
type stacker struct {
	name       string
	continuous bool
	hasCritic  bool
	keys       string
}

var stackers = []stacker{
	{"ppo", false, true, "ppo = {n_steps = 16, batch_size = 32, n_epochs = 4, learning_rate = 0.01, gamma = 0.5}"},
	{"sac", true, true, "sac = {" + replaying + "}"},
	{"td3", true, true, "td3 = {" + replaying + ", action_noise = 'normal', action_noise_sigma = 0.5}"},
	{"dqn", false, false, "dqn = {" + replaying + ", target_update_interval = 64}"},
}

const replaying = "buffer_size = 1000, learning_starts = 64, batch_size = 32, train_freq = 1, gradient_steps = 1, iteration_steps = 64, " +
	"learning_rate = 0.005, gamma = 0.5"

func eachStacker(t *testing.T, test func(*testing.T, stacker)) {
	for _, s := range stackers {
		t.Run(s.name, func(t *testing.T) { test(t, s) })
	}
}

func (s stacker) config(t *testing.T, lines ...string) *config.Config {
	t.Helper()
	text := fmt.Sprintf("algorithm = %q\npreset = 'sb3'\nenv.n_envs = 4\nenv.normalize_obs = true\nnetwork.hidden = [16]\neval.episodes = 20\n%s\n%s",
		s.name, s.keys, strings.Join(lines, "\n"))
	c, err := settings.Resolve(settings.Sources{File: &settings.File{Name: "test.toml", Data: []byte(text)}, Ask: catalog.Asker(t.Context())})
	succeed(t, err)
	return &c
}

func (s stacker) recall(t *testing.T, steps int, hint float64, lines ...string) *config.Config {
	t.Helper()
	return s.config(t, append(lines, "env.id = 'Recall'", fmt.Sprintf("steps = %d\nenv.options = {continuous = %v, hint = %f}", steps, s.continuous, hint))...)
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func loaded(t *testing.T, b backend.Backend, c *config.Config) learn.Learner {
	t.Helper()
	l, err := learn.Of(c).Training.New(b, c)
	succeed(t, err)
	t.Cleanup(func() { succeed(t, l.Close()) })
	return l
}

func trainedOn(t *testing.T, b backend.Backend, c *config.Config) learn.Learner {
	t.Helper()
	l := loaded(t, b, c)
	for succeed(t, l.Init(t.Context())); !l.Done(); {
		_, err := l.Iterate(t.Context())
		succeed(t, err)
	}
	return l
}

// onlyPolicy is that of a learner of one seed.
func onlyPolicy(t *testing.T, l learn.Learner) []backend.Array {
	t.Helper()
	arrays, err := l.Policies(false)
	succeed(t, err)
	for i := range arrays {
		arrays[i].Shape = arrays[i].Shape[1:]
	}
	return arrays
}

func TestAStackIsLearntFromAndACriticOnlyKeyIsNot(t *testing.T) {
	eachStacker(t, func(t *testing.T, s stacker) {
		for name, c := range map[string]struct {
			hint   float64
			keys   string
			learns bool
		}{
			"one frame":                    {0, "", false},
			"a stack":                      {0, "env.frame_stack = 3", true},
			"a hint":                       {1, "", true},
			"a hint for the critic":        {1, "env.critic_only = ['hint']", false},
			"a stack beside a hidden hint": {1, "env.frame_stack = 3\nenv.critic_only = ['hint']", true},
			"a stack of hidden cues":       {0, "env.frame_stack = 2\nenv.critic_only = ['cue']", false},
		} {
			if !s.hasCritic && strings.Contains(c.keys, "critic_only") {
				continue
			}
			got := trainedOn(t, cpu.New(kernels.Portable, 1), s.recall(t, 3200, c.hint, c.keys)).Results()[0].EvalReturn
			if c.learns && !(got >= 9.5) || !c.learns && !(got < 7) {
				t.Errorf("%s: the return is %v", name, got)
			}
		}
	})
}

func TestACriticOnlyKeyChangesTheCriticAndNoAction(t *testing.T) {
	eachStacker(t, func(t *testing.T, s stacker) {
		if !s.hasCritic {
			t.Skip("it has no critic, and refuses the key")
		}
		testbackends.Each(t, func(t *testing.T, b backend.Backend) {
			withHint := func(hint float64) *config.Config {
				return s.recall(t, 256, hint, "env.frame_stack = 3", "env.critic_only = ['hint']")
			}
			actions := func(c *config.Config, policy []backend.Array) (all []float32) {
				_, err := learn.Of(c).Policy.Evaluate(t.Context(), b, []learn.Play{{Config: c, Arrays: policy}}, learn.Of(c).Policy.Stochastic,
					learn.Watch{Step: func(step learn.Step) error {
						all = append(all, step.Control...)
						return nil
					}})
				succeed(t, err)
				return all
			}
			policy := onlyPolicy(t, trainedOn(t, b, withHint(1)))
			if usual, misled := actions(withHint(1), policy), actions(withHint(-50), policy); !slices.Equal(usual, misled) || slices.Min(usual) == slices.Max(usual) {
				t.Errorf("the actions are %v, and under another hint %v", usual, misled)
			}

			// The hint's sign is all that differs, and it can reach the actor's weights only by way of a critic.
			first := slices.IndexFunc(policy, func(a backend.Array) bool { return a.Name == "actor.0.weight" })
			if other := onlyPolicy(t, trainedOn(t, b, withHint(-1))); bytes.Equal(policy[first].Data, other[first].Data) {
				t.Error("the hint made no difference to training")
			}
			if got := policy[first].Shape; !slices.Equal(got, []int{16, 6}) {
				t.Errorf("the actor's first layer is %v", got)
			}
		})
	})
}

func TestAStackedRunResumesToTheSameBytes(t *testing.T) {
	eachStacker(t, func(t *testing.T, s stacker) {
		testbackends.Each(t, func(t *testing.T, b backend.Backend) {
			id := map[bool]string{false: "CartPole-v1", true: "Pendulum-v1"}[s.continuous]
			c := s.config(t, fmt.Sprintf("env.id = %q", id), "steps = 256", "env.frame_stack = 4", "env.max_episode_steps = 13")
			broken := loaded(t, b, c)
			for succeed(t, broken.Init(t.Context())); broken.Results()[0].Steps < 128; {
				_, err := broken.Iterate(t.Context())
				succeed(t, err)
			}
			snapshot, err := broken.Snapshot()
			succeed(t, err)
			if broken.Done() {
				t.Fatal("nothing is left to resume")
			}
			resumed := loaded(t, b, c)
			succeed(t, resumed.Restore(snapshot))
			if from, replays := broken.Part(0, 1).(learn.Replayer); replays && from.RecordWidth() > 0 {
				first, end := from.Remembered(0)
				records := make([]byte, 4*int(end-first)*from.RecordWidth())
				succeed(t, from.ReadRecords(0, first, records))
				succeed(t, resumed.Part(0, 1).(learn.Replayer).WriteRecords(0, first, records))
			}
			for !resumed.Done() {
				_, err := resumed.Iterate(t.Context())
				succeed(t, err)
			}
			if !slices.EqualFunc(onlyPolicy(t, resumed), onlyPolicy(t, trainedOn(t, b, c)), func(a, b backend.Array) bool { return bytes.Equal(a.Data, b.Data) }) {
				t.Error("the policy differs from that of an unbroken run")
			}
		})
	})
}

func TestAStackThatDoesNotFitIsNamed(t *testing.T) {
	eachStacker(t, func(t *testing.T, s stacker) {
		id := map[bool]string{false: "CartPole-v1", true: "Pendulum-v1"}[s.continuous]
		c := s.config(t, fmt.Sprintf("env.id = %q", id), "env.frame_stack = 64", "seeds = 1000")
		c.Env.NEnvs = 1 << 18
		if _, err := learn.Of(c).Training.Memory(cpu.New(kernels.Portable, 1), c); !strings.Contains(fmt.Sprint(err), "env.frame_stack (64)") {
			t.Errorf("got %v", err)
		}
	})
}
