// Package bench times training on the standard workloads, against the processor's own limit.
package bench

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/hardware"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/settings"
)

//go:embed workloads
var workloads embed.FS

// Standard names the workloads that suit a backend.
var Standard = map[string][]string{
	"cpu":  {"narrow", "wide", "pendulum", "cheetah", "large-network", "sac-small", "sac", "dqn"},
	"cuda": {"large-agent", "many-agents", "locomotion", "many-cheetahs", "robot-network"},
}

// Workload returns a standard workload's config file.
func Workload(name string) (*settings.File, error) {
	data, err := workloads.ReadFile("workloads/" + name + ".toml")
	if err != nil {
		names := strings.Join(slices.Concat(Standard["cpu"], Standard["cuda"]), ", ")
		return nil, &settings.Error{Problem: fmt.Sprintf("unknown workload %q: use a .toml file, or one of %s", name, names)}
	}
	return &settings.File{Name: name, Data: data}, nil
}

// Result is one workload's speed. The peak and the share of it are measured on the CPU only.
type Result struct {
	Name           string  `json:"name"`
	Seeds          int     `json:"seeds"`
	Steps          int64   `json:"steps"`
	Seconds        float64 `json:"seconds"`
	StepsPerSecond float64 `json:"steps_per_second"`
	// RunSeconds is what all of the workload's steps take at that rate.
	RunSeconds  float64  `json:"run_seconds"`
	FLOPPerStep float64  `json:"flop_per_step"`
	PeakFLOPS   *float64 `json:"peak_flop_per_second"`
	ShareOfPeak *float64 `json:"share_of_peak"`
	Time        struct {
		// These two are nil if playing is part of the update's program.
		Rollout    *float64 `json:"rollout"`
		Advantages *float64 `json:"advantages"`
		Update     float64  `json:"update"`
		Other      float64  `json:"other"`
	} `json:"time_shares"`
	Paths backend.Paths `json:"paths"`
}

// Run warms up until an iteration has learnt, and then times whole iterations for at least so long, or to the workload's
// end. The meter, if there is one, takes its turns before, between and after them. The algorithm must use a backend.
func Run(ctx context.Context, b backend.Backend, cfg config.Config, least time.Duration, meter *PeakMeter) (r Result, err error) {
	length := learn.LengthOf(&cfg)
	rollout, wholeRun := length.IterationSteps, float64(length.Steps)*float64(cfg.Seeds)
	if length.Idle >= length.Steps {
		return r, &settings.Error{Problem: fmt.Sprintf("there is no learning to time: it starts after %d steps, and the run has %d", length.Idle, length.Steps)}
	}
	warmUp := length.Idle/rollout + 1
	cfg.Eval, cfg.Steps = config.Eval{}, max(cfg.Steps, (warmUp+1)*rollout)
	watched := &hardware.Watched{Backend: b}
	learner, err := learn.Of(&cfg).Training.New(watched, &cfg)
	if err != nil {
		return r, err
	}
	defer func() { err = errors.Join(err, learner.Close()) }()
	profiler := learner.(learn.Profiler)
	if err := learner.Init(ctx); err != nil {
		return r, err
	}
	for ; warmUp > 0 && !learner.Done(); warmUp-- {
		if _, err := learner.Iterate(ctx); err != nil {
			return r, err
		}
	}
	if meter != nil {
		meter.takeTurn()
	}

	before, elapsed, operations := profiler.StageTimes(), time.Duration(0), 0.0
	for !learner.Done() && (elapsed == 0 || elapsed < least) {
		start := time.Now()
		metrics, err := learner.Iterate(ctx)
		if err != nil {
			return r, err
		}
		took := time.Since(start)
		elapsed, r.Steps = elapsed+took, r.Steps+int64(len(metrics))*rollout
		latest := profiler.Operations()
		operations += latest
		if meter != nil && meter.record(latest, took) {
			meter.takeTurn()
		}
	}
	for _, seed := range learner.Results() {
		if seed.Fault != "" {
			return r, fmt.Errorf("seed %d failed: %s", seed.Seed, seed.Fault)
		}
	}

	r.Seeds, r.Seconds, r.FLOPPerStep = cfg.Seeds, elapsed.Seconds(), operations/float64(r.Steps)
	r.Paths = watched.Paths
	r.StepsPerSecond = float64(r.Steps) / r.Seconds
	r.RunSeconds = wholeRun / r.StepsPerSecond
	after, t := profiler.StageTimes(), &r.Time
	share := func(d time.Duration) float64 { return d.Seconds() / r.Seconds }
	t.Update = share(after.Update - before.Update)
	if t.Other = 1 - t.Update; !after.Joint {
		t.Rollout, t.Advantages = new(share(after.Rollout-before.Rollout)), new(share(after.Advantages-before.Advantages))
		t.Other -= *t.Rollout + *t.Advantages
	}
	if meter != nil {
		meter.takeTurn()
		r.PeakFLOPS, r.ShareOfPeak = new(meter.peak), new(meter.share())
	}
	return r, nil
}
