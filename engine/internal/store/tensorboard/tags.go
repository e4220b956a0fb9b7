package tensorboard

import (
	"slices"
	"strings"

	"github.com/rltrain/rltrain/engine/internal/learn"
)

// tags has Stable-Baselines3's name for each key of the metrics that is no one algorithm's, and that it logs too.
var tags = map[string]string{
	"episode_return":    "rollout/ep_rew_mean",
	"episode_length":    "rollout/ep_len_mean",
	"epsilon":           "rollout/exploration_rate",
	"eval_return":       "eval/mean_reward",
	"eval_success_rate": "eval/success_rate",
	"success_rate":      "rollout/success_rate",
	"learning_rate":     "train/learning_rate",
}

// speedTag is a seed's steps over the seconds of training.
const speedTag = "time/fps"

// tagOf names a key of the metrics, and gives the sign of its values.
func tagOf(key string, own []learn.Column) (tag string, sign float32) {
	i := slices.IndexFunc(own, func(c learn.Column) bool { return c.Key == key })
	switch tag, known := tags[key]; {
	case i >= 0 && own[i].Negated:
		return own[i].Tag, -1
	case i >= 0:
		return own[i].Tag, 1
	case known:
		return tag, 1
	case strings.Contains(key, "/"):
		return key, 1
	default:
		return "episode/" + key, 1 // of a line that is one episode
	}
}
