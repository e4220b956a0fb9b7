package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/hardware"
	"github.com/rltrain/rltrain/engine/internal/learning"
	"github.com/rltrain/rltrain/engine/internal/onnx"
	"github.com/rltrain/rltrain/engine/internal/ppo"
	"github.com/rltrain/rltrain/engine/internal/rundir"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/engine/internal/tabular"
	"github.com/rltrain/rltrain/engine/internal/tensorfile"
	"github.com/rltrain/rltrain/envs/catalog"
	"github.com/rltrain/rltrain/envs/task"
)

// Policy is one seed's trained networks, with the observation statistics that they expect, or its table.
type Policy struct {
	run    *Run
	seed   int64
	arrays []backend.Array
}

// EvalOptions says how a policy is played. The zero value plays it as training's evaluations do.
type EvalOptions struct {
	// Stochastic samples actions instead of taking the likeliest.
	Stochastic bool
	// GIF, unless it is empty, is a file to draw the first episode in. The environment must be a built-in one.
	GIF string
}

// Evaluation is how a policy played.
type Evaluation struct {
	Returns     []float64 // of each episode, in clean rewards
	SuccessRate *float64  // nil if the task has no goal
}

// Evaluate plays cfg.Eval.Episodes episodes of cfg's environment on cfg's backend. For "auto" that is the one that trained
// the run, or the CPU where no GPU is usable. With the run's own config and no options, it repeats the run's own
// evaluation. It imports any Python module that cfg names, so look at the ID of a run from elsewhere before you pass on
// its config.
func (p *Policy) Evaluate(ctx context.Context, cfg *config.Config, options EvalOptions, monitor Monitor) (Evaluation, error) {
	wanted := *cfg
	wanted.Regulators = slices.DeleteFunc(slices.Clone(cfg.Regulators), settings.IsForeign) // playing needs none
	valid, err := settings.Validate(wanted, catalog.Asker(ctx))
	if err == nil {
		err = p.checkPlayable(&valid)
	}
	if err != nil {
		return Evaluation{}, classify(err)
	}
	recording, err := p.newRecording(&valid, options.GIF)
	if err != nil {
		return Evaluation{}, err
	}
	played, err := p.play(ctx, &valid, options, recording.watch, monitor.filled())
	if err != nil {
		return Evaluation{}, classify(err)
	}
	if i := slices.IndexFunc(played.Returns, func(value float64) bool { return !isFinite(value) }); i >= 0 {
		return Evaluation{}, fmt.Errorf("the return of episode %d in %s was not finite", i+1, valid.Env.ID)
	}
	if err := recording.write(ctx, monitor.filled()); err != nil {
		return Evaluation{}, err
	}
	evaluation := Evaluation{Returns: played.Returns}
	if taskOf(&valid).Goal {
		evaluation.SuccessRate = new(float64(played.Terminated) / float64(len(played.Returns)))
	}
	return evaluation, nil
}

func (p *Policy) play(ctx context.Context, cfg *config.Config, options EvalOptions, watch learning.Watch, monitor Monitor) (learning.Evaluation, error) {
	if cfg.Tabular() && options.Stochastic {
		return learning.Evaluation{}, invalidf("a table of q-learning has no distribution to sample actions from")
	}
	if cfg.Tabular() {
		return tabular.Evaluate(ctx, cfg, p.seed, p.arrays, watch)
	}
	// The backend that trained repeats the summary's figure exactly.
	b, description, err := hardware.Open(cfg.Backend, cfg.Threads, hardware.Keep("the run was", p.run.Summary.Backend), monitor.Info)
	if err != nil {
		return learning.Evaluation{}, err
	}
	monitor.Info(description)
	played, err := ppo.Evaluate(ctx, b, ppo.Agent{Config: cfg, Seed: p.seed}, p.arrays, cfg.Eval.Episodes, options.Stochastic, watch)
	return played, errors.Join(err, b.Close())
}

func (p *Policy) checkPlayable(cfg *config.Config) error {
	if cfg.Eval.Episodes == 0 {
		return invalidf("eval.episodes: an evaluation needs at least one episode")
	}
	return checkFits(p.run.Config, cfg)
}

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

// taskOf takes a valid config.
func taskOf(cfg *config.Config) *task.Task {
	env, _ := catalog.Task(cfg.Env.ID, cfg.Env.Options, cfg.Env.Spaces)
	return env
}

// WriteSafetensors writes the policy to a file, in which nothing depends on the time or on the run's other seeds.
func (p *Policy) WriteSafetensors(path string) error {
	if err := rundir.CheckExport(p.run.Dir, path); err != nil {
		return invalid{err}
	}
	return rundir.WritePolicy(path, tensorfile.File{Metadata: policyMetadata(p.run.Config, "seed", p.seed), Arrays: p.arrays})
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
		Network: network, Arrays: p.arrays, Normalize: cfg.Env.NormalizeObs, ClipObs: float32(cfg.Env.ClipObs),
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
	metadata["hidden"] = strings.ReplaceAll(fmt.Sprint(cfg.Network.Hidden), " ", ", ")
	metadata["activation"], metadata["normalize_obs"] = cfg.Network.Activation, strconv.FormatBool(cfg.Env.NormalizeObs)
	if cfg.Env.NormalizeObs {
		metadata["clip_obs"] = strconv.FormatFloat(cfg.Env.ClipObs, 'g', -1, 64)
	}
	return metadata
}
