package cohort

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/policy/blueprint"
	"github.com/rltrain/rltrain/engine/internal/policy/folding"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/nn"
)

// This file says what a policy file holds beside its tensors. docs/formats.md describes the keys.

func (b Builder[L]) metadata(c *config.Config) map[string]string {
	metadata := map[string]string{
		"hidden": listText(c.Network.Hidden), "activation": c.Network.Activation, "normalize_obs": strconv.FormatBool(c.Env.NormalizeObs),
	}
	if c.Env.NormalizeObs {
		metadata["clip_obs"] = strconv.FormatFloat(c.Env.ClipObs, 'g', -1, 64)
	}
	if own := c.Network.CriticHidden; own != nil && !slices.Equal(own, c.Network.Hidden) {
		metadata["critic_hidden"] = listText(own)
	}
	if learn.Of(c) != learn.Algorithms()[0] { // the default one's files of version 1 have never named it
		metadata["algorithm"] = c.Algorithm
	}
	s, err := b.ShapeOf(c)
	if err != nil || fitsVersion1(s.Network, c) { // a config without a shape has no policy either
		return metadata
	}
	criticOnly, _ := json.Marshal(append([]string{}, c.Env.CriticOnly...)) // text cannot fail
	maps.Copy(metadata, map[string]string{
		"format_version": "2", "algorithm": c.Algorithm, "squash": "none", "layer_norm": strconv.FormatBool(c.Network.LayerNorm),
		"frame_stack": strconv.Itoa(max(c.Env.FrameStack, 1)), "critic_only": string(criticOnly),
	})
	if c.Env.FrameStack > 1 {
		metadata["frame_order"], metadata["frame_padding"] = "oldest first", "repeat the first"
	}
	if s.Network.Squashes() {
		action := s.Task.Spaces().Action
		shifts, scales := make([]float32, action.Columns()), slices.Repeat([]float32{1}, action.Columns())
		if r := action.Rescaling(); r.Changes() {
			shifts, scales = r.Shifts, r.Scales
		}
		maps.Copy(metadata, map[string]string{
			"squash": "tanh", "action_shift": listText(shifts), "action_scale": listText(scales),
			"action_low": listText(action.Low), "action_high": listText(action.High),
		})
	}
	return metadata
}

// fitsVersion1 is whether a reader who knows only that version takes the policy's own actions.
func fitsVersion1(n nn.Architecture, c *config.Config) bool {
	plainLayers := len(n.Hidden) == 0 || !n.LayerNorm && (n.Activation == backend.Tanh || n.Activation == backend.ReLU)
	return plainLayers && !n.Squashes() && c.Env.FrameStack <= 1 && len(c.Env.CriticOnly) == 0
}

// export lets a reader correct an action as training does, without the environment.
func export(c *config.Config, t *task.Task, arrays []backend.Array, metadata map[string]string) []backend.Array {
	spaces := t.Spaces()
	metadata["spaces"] = spaces.Text()
	view := blueprint.ViewOf(spaces, c.Env.FrameStack, c.Env.CriticOnly)
	if masks := view.MaskColumns(); masks != nil {
		metadata["mask_columns"] = listText(masks)
	}
	hidden := spaces.Observation.KeyColumns(c.Env.CriticOnly, view.Frames)
	if hidden != nil {
		metadata["critic_only_columns"] = listText(hidden)
	}
	return folding.Exported(arrays, c.Env.ClipObs, hidden)
}

// listText is JSON.
func listText[T int | float32](numbers []T) string {
	return strings.ReplaceAll(fmt.Sprint(numbers), " ", ", ")
}
