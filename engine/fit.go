package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/envs/catalog"
	"github.com/rltrain/rltrain/envs/task"
)

// playable gives the valid form of a config under which the run's policies can be played.
func (r *Run) playable(ctx context.Context, cfg *config.Config, stochastic bool) (*config.Config, error) {
	wanted := *cfg
	wanted.Regulators = slices.DeleteFunc(slices.Clone(cfg.Regulators), settings.IsForeign) // playing needs none
	valid, err := settings.Validate(wanted, catalog.Asker(ctx))
	noise, own := valid.Env.Corruption, r.Config.Env.Corruption
	switch {
	case err != nil:
		return nil, classify(err)
	case valid.Eval.Episodes == 0:
		return nil, invalidf("eval.episodes: an evaluation needs at least one episode")
	case noise != nil && (own == nil || *noise != *own):
		return nil, invalidf("env.corruption: has no effect on an evaluation, which counts the rewards before it")
	case stochastic && !learn.Of(&valid).Policy.Stochastic:
		return nil, invalidf("%s has no distribution to sample actions from", learn.Of(&valid).Policy.Noun)
	}
	if err := checkFits(r.Config, &valid); err != nil || !changesCritic(r.Config, &valid) {
		return &valid, err
	}
	return nil, misfit("network.critic_hidden", settings.CriticLayers(r.Config), settings.CriticLayers(&valid))
}

func changesCritic(trained, cfg *config.Config) bool {
	return !slices.Equal(settings.CriticLayers(trained), settings.CriticLayers(cfg))
}

func misfit(key string, was, wanted any) error {
	return invalidf("%s: the policy was trained with %v and cannot be used with %v", key, was, wanted)
}

// checkFits refuses a config under which a trained actor's weights would mean something else.
func checkFits(trained, cfg *config.Config) error {
	var faults []error
	refuse := func(key string, was, wanted any) { faults = append(faults, misfit(key, was, wanted)) }
	if cfg.Algorithm != trained.Algorithm {
		refuse("algorithm", trained.Algorithm, cfg.Algorithm)
		return faults[0]
	}
	if key, was, wanted := settings.ChangedMeaning(trained, cfg); key != "" {
		refuse(key, was, wanted)
	}
	if !slices.Equal(cfg.Network.Hidden, trained.Network.Hidden) {
		refuse("network.hidden", trained.Network.Hidden, cfg.Network.Hidden)
	}
	if cfg.Network.Activation != trained.Network.Activation {
		refuse("network.activation", trained.Network.Activation, cfg.Network.Activation)
	}
	if cfg.Network.LayerNorm != trained.Network.LayerNorm {
		refuse("network.layer_norm", trained.Network.LayerNorm, cfg.Network.LayerNorm)
	}
	if cfg.Env.FrameStack != trained.Env.FrameStack {
		refuse("env.frame_stack", trained.Env.FrameStack, cfg.Env.FrameStack)
	}
	if !slices.Equal(cfg.Env.CriticOnly, trained.Env.CriticOnly) {
		refuse("env.critic_only", fmt.Sprintf("%q", trained.Env.CriticOnly), fmt.Sprintf("%q", cfg.Env.CriticOnly))
	}
	if cfg.Env.NormalizeObs != trained.Env.NormalizeObs {
		refuse("env.normalize_obs", trained.Env.NormalizeObs, cfg.Env.NormalizeObs)
	}
	return errors.Join(faults...)
}

// taskOf takes a valid config.
func taskOf(cfg *config.Config) *task.Task {
	env, _ := settings.Task(&cfg.Env)
	return env
}
