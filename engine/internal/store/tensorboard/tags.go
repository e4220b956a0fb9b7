package tensorboard

import "strings"

// tags has Stable-Baselines3's name for each key of the metrics that it logs too.
var tags = map[string]string{
	"episode_return":     "rollout/ep_rew_mean",
	"episode_length":     "rollout/ep_len_mean",
	"epsilon":            "rollout/exploration_rate",
	"eval_return":        "eval/mean_reward",
	"eval_success_rate":  "eval/success_rate",
	"success_rate":       "rollout/success_rate",
	"policy_loss":        "train/policy_gradient_loss",
	"value_loss":         "train/value_loss",
	"entropy":            "train/entropy_loss",
	"approx_kl":          "train/approx_kl",
	"clip_fraction":      "train/clip_fraction",
	"explained_variance": "train/explained_variance",
	"learning_rate":      "train/learning_rate",
	"grad_norm":          "train/grad_norm", // not one of its own
}

// speedTag is a seed's steps over the seconds of training.
const speedTag = "time/fps"

// tagOf names a key of the metrics, and gives the sign of its values.
func tagOf(key string) (tag string, sign float32) {
	switch tag, known := tags[key]; {
	case key == "entropy":
		return tag, -1
	case known:
		return tag, 1
	case strings.Contains(key, "/"):
		return key, 1
	default:
		return "episode/" + key, 1 // Q-learning's
	}
}
