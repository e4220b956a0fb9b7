package settings

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/envs/host"
)

// This file has the keys that shape the networks and what they see.

const (
	hiddenKey       = "network.hidden"
	criticHiddenKey = "network.critic_hidden"
	activationKey   = "network.activation"
	layerNormKey    = "network.layer_norm"
	precisionKey    = "network.precision"
	frameStackKey   = "env.frame_stack"
	criticOnlyKey   = "env.critic_only"

	maxFrames     = 64
	fullPrecision = "float32"
	// sameLayers is printed in place of the actor's widths, so that the critic still follows them when they are changed.
	sameLayers = "same"
)

func criticWidths(target *[]int) field {
	list := widths(target)
	return field{
		get: func() any {
			if *target == nil {
				return sameLayers
			}
			return *target
		},
		set: func(value any) error {
			if text, _ := asText(value); fold(text) == sameLayers {
				*target = nil
			} else if err := list.set(value); err != nil {
				return fmt.Errorf("%w (%q follows %s)", err, sameLayers, hiddenKey)
			}
			return nil
		},
	}
}

// precision reads nothing as float32, since a program's config may be older than the key.
func precision(target *string) field {
	return field{get: func() any { return cmp.Or(*target, fullPrecision) }, set: choice(target, fullPrecision, "bf16").set}
}

// warnOfRounding speaks up for a user's own environment, whose observations may have any offset. Those built in have none that matters.
func (d *draft) warnOfRounding(spaces host.Spaces) {
	exact := slices.Contains([]string{host.Discrete, host.MultiDiscrete, host.MultiBinary}, spaces.Observation.Type)
	if d.Network.Precision == "bf16" && applies(precisionKey, d.Algorithm) && !d.Env.NormalizeObs && IsUsers(&d.Env) && !exact {
		d.warnings = append(d.warnings, &Error{Key: precisionKey, Problem: `"bf16" keeps under 3 digits of an observation, so that 1000 and 1002 ` +
			"look the same; set env.normalize_obs = true unless the observations lie around 0"})
	}
}

// CriticLayers is the widths of the critic's hidden layers.
func CriticLayers(c *config.Config) []int {
	if c.Network.CriticHidden == nil {
		return c.Network.Hidden
	}
	return c.Network.CriticHidden
}

// parseKeys sorts them, since their order means nothing and configs are compared as text.
func parseKeys(value any) (keys []string, _ error) {
	wrong := mustBe(`a list of keys in quotes, such as ["terrain"]`, value)
	list, ok := asList(value)
	if !ok {
		return nil, wrong
	}
	for _, item := range list {
		name, err := parseString(item)
		if err != nil {
			return nil, wrong
		}
		keys = append(keys, name)
	}
	slices.Sort(keys)
	return slices.Compact(keys), nil
}

// checkInputs refuses a stack or critic-only keys that the environment's observations cannot give.
func (d *draft) checkInputs(spaces host.Spaces) {
	if width := spaces.Observation.Width(); width*d.Env.FrameStack > host.MaxWidth {
		d.refuse(*learn.Refuse(frameStackKey, "%d frames of %d numbers are more than the limit of %d numbers", d.Env.FrameStack, width, host.MaxWidth))
	}
	if problem := criticOnlyProblem(&d.Env, spaces); problem != "" {
		d.refuse(*learn.Refuse(criticOnlyKey, "%s", problem))
	}
}

func criticOnlyProblem(env *config.Env, spaces host.Spaces) string {
	dict := spaces.Observation
	if len(env.CriticOnly) == 0 {
		return ""
	}
	if dict.Type != host.Dict {
		return fmt.Sprintf("names keys of a Dict observation, and that of %s is a %s", Printable(env.ID), dict.Type)
	}
	seen, masks := dict.Width(), spaces.MaskColumns()
	for _, name := range env.CriticOnly {
		part := slices.Index(dict.Keys, name)
		if part < 0 {
			problem := fmt.Sprintf("the observation has no key %s; it has %s", shown(name), Printable(strings.Join(dict.Keys, ", ")))
			if guess, near := nearest(name, dict.Keys); near {
				problem += fmt.Sprintf("; did you mean %s?", shown(guess))
			}
			return problem
		}
		start, width := host.Space{Type: host.Tuple, Parts: dict.Parts[:part]}.Width(), dict.Parts[part].Width()
		if slices.ContainsFunc(masks, func(column int) bool { return column >= start && column < start+width }) {
			return fmt.Sprintf("%s holds the action mask, which the actor needs", shown(name))
		}
		seen -= width
	}
	if seen == 0 {
		return "leaves the actor nothing to observe; keep at least one key out of it"
	}
	return ""
}
