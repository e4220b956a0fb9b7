package engine

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/onnx"
	"github.com/rltrain/rltrain/engine/internal/ppo"
	"github.com/rltrain/rltrain/engine/internal/rundir"
	"github.com/rltrain/rltrain/engine/internal/tensorfile"
	"github.com/rltrain/rltrain/envs/host"
)

// WriteSafetensors writes the policy to a file, in which nothing depends on the time or on the run's other seeds.
func (p *Policy) WriteSafetensors(path string) error {
	if err := rundir.CheckExport(p.run.Dir, path); err != nil {
		return invalid{err}
	}
	cfg := p.run.Config
	metadata := policyMetadata(cfg, "seed", p.seed)
	if !cfg.Tabular() {
		// These let a reader correct an action as training does, without the environment.
		spaces := taskOf(cfg).Spaces()
		metadata["spaces"] = spaces.Text()
		if columns := spaces.MaskColumns(); columns != nil {
			metadata["mask_columns"] = listText(columns)
		}
	}
	return rundir.WritePolicy(path, tensorfile.File{Metadata: metadata, Arrays: ppo.Exported(p.arrays, cfg.Env.ClipObs)})
}

// WriteONNX writes the policy as an ONNX model, from a batch of raw observations to the actions that an evaluation takes.
// Nothing in it depends on the time or on the run's other seeds. A table of q-learning is refused.
func (p *Policy) WriteONNX(path string) error {
	cfg := p.run.Config
	if cfg.Tabular() {
		return invalidf("a table of q-learning is not a network, and has no ONNX form; export it as safetensors")
	}
	if err := rundir.CheckExport(p.run.Dir, path); err != nil {
		return invalid{err}
	}
	env := taskOf(cfg)
	network, err := ppo.Architecture(cfg)
	if err != nil {
		return err
	}
	model, err := onnx.Encode(onnx.Policy{
		Network: network, Arrays: ppo.Unfold(p.arrays, 1, len(network.Hidden), host.Rescaling{}),
		Normalize: cfg.Env.NormalizeObs, ClipObs: float32(cfg.Env.ClipObs),
		Spaces: env.Spaces(), Metadata: policyMetadata(cfg, "seed", p.seed),
	})
	if err != nil {
		return fmt.Errorf("exporting the policy in %s: %w", p.run.Dir, err)
	}
	return rundir.WriteBytes(path, model)
}

// policyMetadata is what a reader needs beside the tensors to compute the policy's actions.
func policyMetadata(cfg *config.Config, seedKey string, seed int64) map[string]string {
	metadata := map[string]string{seedKey: strconv.FormatInt(seed, 10), "env": cfg.Env.ID}
	if cfg.Env.Spaces != "" {
		metadata["spaces"] = cfg.Env.Spaces
	} else if observation, chosen := cfg.Env.Options["observation"].(string); chosen {
		metadata["observation"] = observation
	}
	if cfg.Tabular() {
		metadata["algorithm"] = cfg.Algorithm
		return metadata
	}
	metadata["hidden"] = listText(cfg.Network.Hidden)
	metadata["activation"], metadata["normalize_obs"] = cfg.Network.Activation, strconv.FormatBool(cfg.Env.NormalizeObs)
	if cfg.Env.NormalizeObs {
		metadata["clip_obs"] = strconv.FormatFloat(cfg.Env.ClipObs, 'g', -1, 64)
	}
	return metadata
}

// listText is JSON.
func listText(numbers []int) string { return strings.ReplaceAll(fmt.Sprint(numbers), " ", ", ") }
