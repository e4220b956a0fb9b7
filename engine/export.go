package engine

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/policy/cheader"
	"github.com/rltrain/rltrain/engine/internal/policy/onnx"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/engine/internal/store/rundir"
	"github.com/rltrain/rltrain/engine/internal/store/tensorfile"
	"github.com/rltrain/rltrain/envs/host"
)

// Exports names the files to write a policy to. A format whose name is empty is left out.
type Exports struct {
	ONNX, Safetensors, C string
	// CPrefix starts every name in the C header. Empty means "rltrain".
	CPrefix string
}

// format is one of the Exports. Its prepare makes every refusal, and leaves only the writing.
type format struct {
	name, path string
	prepare    func(*Policy) (write func(path string) error, err error)
}

func (e Exports) formats() []format {
	return slices.DeleteFunc([]format{
		{"the ONNX model", e.ONNX, (*Policy).prepareONNX},
		{"the safetensors file", e.Safetensors, (*Policy).prepareSafetensors},
		{"the C header", e.C, func(p *Policy) (func(string) error, error) { return p.prepareC(e.prefix()) }},
	}, func(f format) bool { return f.path == "" })
}

func (e Exports) prefix() string { return cmp.Or(e.CPrefix, cheader.DefaultPrefix) }

// CheckExport refuses what [Policy.Export] would for every policy of the run, so that no work is spent on choosing one.
func (r *Run) CheckExport(to Exports) error {
	formats := to.formats()
	if len(formats) == 0 {
		return invalidf("an export needs a file's name")
	}
	if err := cheader.CheckPrefix(to.prefix()); err != nil {
		return invalid{err}
	}
	if policy := learn.Of(r.Config).Policy; to.ONNX != "" && policy.Network == nil {
		return invalidf("%s is not a network, and has no ONNX form; export it as safetensors or as C", policy.Noun)
	}
	if to.C != "" {
		if err := checkExact(taskOf(r.Config).Spaces().Action); err != nil {
			return err
		}
	}
	for i, f := range formats {
		for _, earlier := range formats[:i] {
			if rundir.SamePath(earlier.path, f.path) {
				return invalidf("%s and %s would be the same file, %s", earlier.name, f.name, f.path)
			}
		}
		if err := rundir.CheckExport(r.Dir, f.path); err != nil {
			return invalid{err}
		}
		folder, _ := filepath.Split(f.path)
		if _, err := os.Stat(folder + "."); err != nil {
			return fmt.Errorf("writing %s: %w", f.path, errors.Unwrap(err))
		}
	}
	return nil
}

// Export writes the policy in several formats, and writes none if one is refused. Nothing in the files depends on the
// time or on the run's other seeds.
func (p *Policy) Export(to Exports) (err error) {
	if err := p.run.CheckExport(to); err != nil {
		return err
	}
	formats := to.formats()
	writes := make([]func(string) error, len(formats))
	for i, f := range formats {
		if writes[i], err = f.prepare(p); err != nil {
			return err
		}
	}
	for i, f := range formats {
		if err := writes[i](f.path); err != nil {
			return err
		}
	}
	return nil
}

// WriteSafetensors writes the policy's weights and observation statistics, or its table.
func (p *Policy) WriteSafetensors(path string) error { return p.Export(Exports{Safetensors: path}) }

// WriteONNX writes the policy as an ONNX model, from a batch of raw observations to the actions that an evaluation takes.
// A table of q-learning is refused.
func (p *Policy) WriteONNX(path string) error { return p.Export(Exports{ONNX: path}) }

// WriteC writes the policy as one C99 header, whose function PREFIX_act acts as an [Actor] does. An empty prefix means
// "rltrain".
func (p *Policy) WriteC(path, prefix string) error {
	return p.Export(Exports{C: path, CPrefix: prefix})
}

func (p *Policy) prepareSafetensors() (func(string) error, error) {
	cfg := p.run.Config
	file := tensorfile.File{Metadata: policyMetadata(cfg, "seed", p.seed), Arrays: p.arrays}
	if export := learn.Of(cfg).Policy.Export; export != nil {
		file.Arrays = export(cfg, taskOf(cfg), p.arrays, file.Metadata)
	}
	return func(path string) error { return rundir.WritePolicy(path, file) }, nil
}

func (p *Policy) prepareONNX() (func(string) error, error) {
	cfg := p.run.Config
	network, arrays, err := learn.Of(cfg).Policy.Network(cfg, p.arrays, host.Rescaling{})
	if err != nil {
		return nil, err
	}
	metadata := policyMetadata(cfg, "seed", p.seed)
	delete(metadata, rundir.VersionKey) // it is a policy file's, and a model needs no recipe
	return p.writer(onnx.Encode(onnx.Policy{
		Network: network, Arrays: arrays,
		Normalize: cfg.Env.NormalizeObs, ClipObs: float32(cfg.Env.ClipObs),
		Spaces: taskOf(cfg).Spaces(), Frames: cfg.Env.FrameStack, CriticOnly: cfg.Env.CriticOnly, Metadata: metadata,
	}))
}

func (p *Policy) prepareC(prefix string) (func(string) error, error) {
	described, err := p.blueprint()
	if err != nil {
		return nil, err
	}
	env := &p.run.Config.Env
	return p.writer(cheader.Encode(described, cheader.Labels{Prefix: prefix, Env: env.ID, Seed: p.seed, CriticOnly: env.CriticOnly}))
}

// writer takes what an encoder returned.
func (p *Policy) writer(data []byte, err error) (func(string) error, error) {
	if err != nil {
		return nil, fmt.Errorf("exporting the policy in %s: %w", p.run.Dir, err)
	}
	return func(path string) error { return rundir.WriteBytes(path, data) }, nil
}

// policyMetadata is what a reader needs beside the tensors to compute the policy's actions.
func policyMetadata(cfg *config.Config, seedKey string, seed int64) map[string]string {
	metadata := learn.Of(cfg).Policy.Metadata(cfg)
	metadata[seedKey], metadata["env"] = strconv.FormatInt(seed, 10), cfg.Env.ID
	if settings.IsUsers(&cfg.Env) {
		metadata["spaces"] = cfg.Env.Spaces
	} else if observation, chosen := cfg.Env.Options["observation"].(string); chosen {
		metadata["observation"] = observation
	}
	return metadata
}
