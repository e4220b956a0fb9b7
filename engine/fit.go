package engine

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rltrain/rltrain/engine/config"
)

// checkFits refuses a config under which trained weights would mean something else.
func checkFits(trained, cfg *config.Config) error {
	refuse := func(key string, was, wanted any) error {
		return invalidf("%s: the policy was trained with %v and cannot be used with %v", key, was, wanted)
	}
	switch {
	case cfg.Algorithm != trained.Algorithm:
		return refuse("algorithm", trained.Algorithm, cfg.Algorithm)
	case spaces(cfg) != spaces(trained):
		key := "env.id"
		if cfg.Env.ID == trained.Env.ID {
			key = "env.options"
		}
		return refuse(key, trained.Env.ID+spaces(trained), cfg.Env.ID+spaces(cfg))
	case !slices.Equal(cfg.Network.Hidden, trained.Network.Hidden):
		return refuse("network.hidden", trained.Network.Hidden, cfg.Network.Hidden)
	case cfg.Network.Activation != trained.Network.Activation:
		return refuse("network.activation", trained.Network.Activation, cfg.Network.Activation)
	case cfg.Env.NormalizeObs != trained.Env.NormalizeObs:
		return refuse("env.normalize_obs", trained.Env.NormalizeObs, cfg.Env.NormalizeObs)
	}
	return nil
}

// spaces describes what a policy takes and gives under a valid config.
func spaces(cfg *config.Config) string {
	env := taskOf(cfg)
	if cfg.Tabular() {
		var axes []string
		for _, levels := range env.Levels {
			axes = append(axes, strconv.Itoa(levels.Count))
		}
		return fmt.Sprintf(" (states: %s, actions: %d)", strings.Join(axes, "x"), env.Choices)
	}
	return fmt.Sprintf(" (%v)", env.Spaces())
}
