package engine

import (
	"errors"
	"slices"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/settings"
)

// checkFits refuses a config under which trained weights would mean something else.
func checkFits(trained, cfg *config.Config) error {
	var faults []error
	refuse := func(key string, was, wanted any) {
		faults = append(faults, invalidf("%s: the policy was trained with %v and cannot be used with %v", key, was, wanted))
	}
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
	if cfg.Env.NormalizeObs != trained.Env.NormalizeObs {
		refuse("env.normalize_obs", trained.Env.NormalizeObs, cfg.Env.NormalizeObs)
	}
	return errors.Join(faults...)
}
