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
	"github.com/rltrain/rltrain/engine/internal/ppo"
	"github.com/rltrain/rltrain/engine/internal/rundir"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/engine/internal/tensorfile"
	"github.com/rltrain/rltrain/envs/builtin"
)

// Policy is one seed's trained networks, with the observation statistics that they expect.
type Policy struct {
	run    *Run
	seed   int64
	arrays []backend.Array
}

// EvalOptions says how a policy is played. The zero value plays it as training's evaluations do.
type EvalOptions struct {
	// Stochastic samples actions instead of taking the likeliest.
	Stochastic bool
}

// Evaluate plays cfg.Eval.Episodes episodes of cfg's environment on cfg's backend, and returns each one's clean return.
// With the run's own config and no options, it repeats the run's own evaluation.
func (p *Policy) Evaluate(ctx context.Context, cfg *config.Config, options EvalOptions, monitor Monitor) ([]float64, error) {
	valid, err := settings.Validate(*cfg)
	if err == nil {
		err = p.checkPlayable(&valid)
	}
	if err != nil {
		return nil, classify(err)
	}
	b, description, err := hardware.Open(valid.Backend, valid.Threads)
	if err != nil {
		return nil, classify(err)
	}
	monitor.filled().Info(description)
	returns, err := ppo.Evaluate(ctx, b, ppo.Agent{Config: &valid, Seed: p.seed}, p.arrays, valid.Eval.Episodes, options.Stochastic)
	if err := errors.Join(err, b.Close()); err != nil {
		return nil, classify(err)
	}
	if i := slices.IndexFunc(returns, func(value float64) bool { return !isFinite(value) }); i >= 0 {
		return nil, fmt.Errorf("the return of episode %d in %s was not finite", i+1, valid.Env.ID)
	}
	return returns, nil
}

// checkPlayable refuses a config under which the weights would mean something else.
func (p *Policy) checkPlayable(cfg *config.Config) error {
	trained := p.run.Config
	refuse := func(key string, was, wanted any) error {
		return invalidf("%s: the policy was trained with %v and cannot be played with %v", key, was, wanted)
	}
	switch {
	case cfg.Eval.Episodes == 0:
		return invalidf("eval.episodes: an evaluation needs at least one episode")
	case spaces(cfg.Env.ID) != spaces(trained.Env.ID):
		return refuse("env.id", trained.Env.ID+spaces(trained.Env.ID), cfg.Env.ID+spaces(cfg.Env.ID))
	case !slices.Equal(cfg.Network.Hidden, trained.Network.Hidden):
		return refuse("network.hidden", trained.Network.Hidden, cfg.Network.Hidden)
	case cfg.Network.Activation != trained.Network.Activation:
		return refuse("network.activation", trained.Network.Activation, cfg.Network.Activation)
	case cfg.Env.NormalizeObs != trained.Env.NormalizeObs:
		return refuse("env.normalize_obs", trained.Env.NormalizeObs, cfg.Env.NormalizeObs)
	}
	return nil
}

// spaces describes what a policy for a known environment takes and gives.
func spaces(id string) string {
	env, _ := builtin.Lookup(id)
	if env.Choices > 0 {
		return fmt.Sprintf(" (observations: %d, discrete actions: %d)", env.Simulator.Shape().Observation, env.Choices)
	}
	return fmt.Sprintf(" (observations: %d, continuous actions: %d)", env.Simulator.Shape().Observation, len(env.Low))
}

// WriteSafetensors writes the policy to a file, in which nothing depends on the time or on the run's other seeds.
func (p *Policy) WriteSafetensors(path string) error {
	if rundir.Owns(p.run.Dir, path) {
		return invalidf("%s is one of the run's own files; choose another name", path)
	}
	return rundir.WritePolicy(path, tensorfile.File{Metadata: policyMetadata(p.run.Config, "seed", p.seed), Arrays: p.arrays})
}

// policyMetadata is what a reader needs beside the tensors to compute the policy's actions.
func policyMetadata(cfg *config.Config, seedKey string, seed int64) map[string]string {
	metadata := map[string]string{
		seedKey:         strconv.FormatInt(seed, 10),
		"env":           cfg.Env.ID,
		"hidden":        strings.ReplaceAll(fmt.Sprint(cfg.Network.Hidden), " ", ", "),
		"activation":    cfg.Network.Activation,
		"normalize_obs": strconv.FormatBool(cfg.Env.NormalizeObs),
	}
	if cfg.Env.NormalizeObs {
		metadata["clip_obs"] = strconv.FormatFloat(cfg.Env.ClipObs, 'g', -1, 64)
	}
	return metadata
}
