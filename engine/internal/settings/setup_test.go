package settings

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/rltrain/rltrain/engine/config"
)

var settingsOnly = cmpopts.IgnoreFields(config.Config{}, "Defaults")

// sources is the file run.toml, and a --set for each KEY=VALUE.
func sources(file string, sets ...string) Sources {
	s := Sources{File: &File{Name: "run.toml", Data: []byte(file)}}
	for _, set := range sets {
		name, value, _ := strings.Cut(set, "=")
		s.Overrides = append(s.Overrides, Override{Key: name, Value: value, Flag: "--set"})
	}
	return s
}

func mustResolve(t *testing.T, file string, sets ...string) config.Config {
	t.Helper()
	c, err := Resolve(sources(file, sets...))
	if err != nil {
		t.Fatalf("%q with %q: %v", file, sets, err)
	}
	return c
}

func wantEqual(t *testing.T, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got, settingsOnly); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// wantError checks that a message starts with its place and key, and holds each of the phrases.
func wantError(t *testing.T, err error, start string, phrases ...string) {
	t.Helper()
	if _, ours := errors.AsType[*Error](err); !ours {
		t.Errorf("got the error %v, want an *Error that starts with %q", err, start)
		return
	}
	if !strings.HasPrefix(err.Error(), start) {
		t.Errorf("%q does not start with %q", err, start)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("%q lacks %q", err, phrase)
		}
	}
}

func wantRefusal(t *testing.T, s Sources, start string, phrases ...string) {
	t.Helper()
	_, err := Resolve(s)
	wantError(t, err, start, phrases...)
}

// everyKey gives every key that has more than one valid value another than its default.
const everyKey = `preset = "cleanrl"
seed = 7
seeds = 3
steps = 5e4
backend = "cpu"
threads = 2
algorithm = "ppo"

[env]
id = "Pendulum-v1" # a comment
n_envs = 5
max_episode_steps = 150
normalize_obs = true
normalize_reward = true
clip_obs = 4
reward_gamma = 0.75
rescale_actions = true
clip_reward = 6.5

[env.options]
g = 9.81

[env.corruption]
kind = "spike"
probability = 0.2
final_probability = 0.6
scale = 3.0
window = [0.25, 0.75]

[network]
hidden = [32, 16, 8]
activation = "relu"
ortho_init = false
log_std_init = -1.5

[ppo]
n_steps = 100
batch_size = 50
n_epochs = 3
learning_rate = 1e-5
lr_schedule = "cosine"
gamma = 0.9
gae_lambda = 0.8
clip_range = 0.1
clip_range_schedule = "linear"
clip_range_vf = 0.3
value_loss = "cleanrl"
ent_coef = 0.02
vf_coef = 0.7
max_grad_norm = 1.25
target_kl = 0.03
normalize_advantage = false
sample_weighting = "td-variance"

[[regulator]]
kind = "kl-adaptive"
target = 0.02

[[regulator]]
kind = "elastic"

[eval]
episodes = 4
every = 10_000

[checkpoint]
every = "1h30m"
`
