// Package collect gathers experience and evaluates policies, for any learner.
//
// A learner supplies [Networks]: an actor, and a way to turn its outputs into actions. A [Rollout] holds the experience, and
// gives the operations that gather it. A built-in task or a script runs inside those, on the device. An environment in Go or
// Python runs on the host, where a [Collector] plays it and then fills the same tensors. [Evaluate] plays stored policies.
package collect

import (
	"context"
	"errors"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/envs/task"
)

// Collector is the host's side of a rollout, and of the evaluations between rollouts.
type Collector struct {
	*Rollout
	// Reset begins new episodes.
	Reset backend.Program

	hosted    *hostedRollout // nil unless the environment is a user's own
	rehearsal *rehearsal     // nil unless it is a script whose observations are normalised
	evaluator evaluator      // nil if evaluation is off
	// takeTurns is whether a user's environment has shown that training's instances must close before evaluation has any.
	takeTurns bool
}

// NewCollector adds to the rollout's plan, and allocates little.
func NewCollector(r *Rollout, agents []Agent) *Collector {
	c := &Collector{Rollout: r, Reset: r.Plan.Program(r.resetOps()...)}
	if r.Shape.Task.Hosted != nil {
		c.hosted = newHostedRollout(r, agents, c.Reset)
	}
	if r.Shape.Task.Script != nil && r.Shape.normalizeObs {
		c.rehearsal = newRehearsal(r)
	}
	if r.Shape.EvalEpisodes > 0 {
		c.evaluator = newEvaluator(r.Plan, r.Shape, r.Policy, agents, false, learn.Watch{})
	}
	return c
}

// HostBytes is what the host keeps for each seed, apart from a user's environments themselves.
func (c *Collector) HostBytes() (bytes int) {
	if c.hosted != nil {
		bytes += c.hosted.hostBytes()
	}
	bytes += c.infos.hostBytes()
	if c.Estimator != nil {
		bytes += c.Estimator.HostBytes()
	}
	if c.evaluator != nil {
		bytes += c.evaluator.hostBytes()
	}
	return bytes
}

// Configure writes the settings that hold for the whole run.
func (c *Collector) Configure(machine backend.Machine, agents []Agent) error {
	options, err := optionValues(c.Shape.Task, agents, func(c *config.Config) config.Env { return c.Env })
	if err != nil {
		return err
	}
	err = errors.Join(c.Policy.configure(machine, agents),
		writeEach(machine, c.Envs.Options, agents, func(a Agent) []float32 { return options[a.Config] }),
		writeEach(machine, c.Envs.Limit, agents, func(a Agent) []int32 { return []int32{int32(a.Config.Env.MaxEpisodeSteps)} }))
	if err == nil && c.Estimator != nil {
		low, high := c.Policy.action.Bounds()
		err = c.Estimator.Configure(machine, c.Policy.rescaler.Undo(low), c.Policy.rescaler.Undo(high))
	}
	if err != nil || c.evaluator == nil {
		return err
	}
	return c.evaluator.configure(machine, agents)
}

// Init gives the machine's first seeds the weights and the statistics that the agents start from.
func (c *Collector) Init(ctx context.Context, machine backend.Machine, agents []Agent) error {
	err := errors.Join(
		writeAll(machine, c.Policy.Observations.Stats, agents, c.Policy.Observations.Initial()),
		writeAll(machine, c.rewards.Stats, agents, c.rewards.Initial()),
		c.Policy.initParameters(ctx, machine, agents))
	if err != nil || c.Estimator == nil {
		return err
	}
	return c.Estimator.Init(machine, seedsOf(agents))
}

// Review follows the rollout's program. It fetches what a script has reported, and what it has failed of.
func (c *Collector) Review(machine backend.Machine, seeds []*Seed) error {
	for _, s := range seeds {
		if s.Began && s.Fault.Quantity == FaultScript {
			var failure [1]task.Failure
			if err := machine.Read(c.Envs.Failures.Slice(int(s.Fault.Index)%c.Shape.Envs, 1), s.Slot, backend.Bytes(failure[:])); err != nil {
				return err
			}
			s.Failure = failure[0]
		}
	}
	return c.infos.read(machine, seeds)
}

// Restart has a user's environments begin new episodes in the next rollout.
func (c *Collector) Restart() {
	if c.hosted != nil {
		c.hosted.underWay = false
	}
}

// Played is a seed's share of the latest evaluation, until the next.
func (c *Collector) Played(slot int) learn.Evaluation { return c.evaluator.played(slot) }

// Close closes a user's environments.
func (c *Collector) Close() (err error) {
	if c.hosted != nil {
		err = c.hosted.close()
	}
	if c.evaluator != nil {
		err = errors.Join(err, c.evaluator.close())
	}
	return err
}
