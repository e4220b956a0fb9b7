package settings

import (
	"fmt"
	"sync"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/envs/task"
)

// commonDefaults has Stable-Baselines3's network.
const commonDefaults = `
preset = "tuned"
seed = 1
seeds = 1
steps = 1_000_000
backend = "auto"
threads = 0

[env]
id = "CartPole-v1"
n_envs = 1
frame_stack = 1
critic_only = []
normalize_obs = false
normalize_reward = false
clip_obs = 10.0
clip_reward = 10.0
reward_normalizer = "sb3"
reward_gamma = 0.0
rescale_actions = false
curriculum = false
action_mask = "auto"
seed_bits = 31

[network]
hidden = [64, 64]
critic_hidden = "same"
activation = "tanh"
layer_norm = false
precision = "float32"
ortho_init = true
log_std_init = 0.0

[eval]
episodes = 10
every = 0
metric = "return"
minimize = false
stop_at = "none"
seed = "none"

[checkpoint]
every = "60s"
`

// defaultsFile lies under every preset.
var defaultsFile = sync.OnceValue(func() *File {
	text := fmt.Sprintf("algorithm = %q", learn.Algorithms()[0].Name) + commonDefaults
	for _, a := range learn.Algorithms() {
		text += a.Settings.Defaults
	}
	return &File{Name: "defaults", Data: []byte(text)}
})

// presetFile is what a preset lays over the defaults.
func presetFile(c *config.Config, t *task.Task, untuned bool) *File {
	file := &File{Name: "preset " + c.Preset}
	if !untuned || c.Preset != "tuned" || t.Hosted == nil {
		file.Data = []byte(learn.Of(c).Settings.Preset(c, t))
	}
	return file
}
