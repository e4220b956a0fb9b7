package study

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/inspect/bench"
	"github.com/rltrain/rltrain/engine/internal/lab/report/private"
	"github.com/rltrain/rltrain/engine/internal/learn"
)

// Each of the first few shapes is timed briefly. The others are taken to be as fast as the last of their algorithm.
const (
	timedShapes = 32
	trialTime   = 100 * time.Millisecond
)

// Estimate is what is left of a shard's work, and what that would take.
type Estimate struct {
	Runs     int    `json:"runs"`
	RunsLeft int    `json:"runs_left"`
	Units    int    `json:"units_left"`
	Batches  int    `json:"batches"`
	Device   string `json:"device"`
	// Memory is the largest batch's, on the device and the host together.
	Memory int64 `json:"memory_bytes"`
	// Seconds is of training alone, without starting, evaluating and saving.
	Seconds float64       `json:"seconds"`
	Arms    []ArmEstimate `json:"arms"`
}

// ArmEstimate is an arm's share.
type ArmEstimate struct {
	Name     string         `json:"name"`
	Cell     map[string]any `json:"cell"`
	Env      string         `json:"env"`
	Runs     int            `json:"runs"`
	RunsLeft int            `json:"runs_left"`
	Seconds  float64        `json:"seconds"`
}

// Estimate writes nothing. It tells the monitor which backend the work would have, and what it is timing.
func (s *Study) Estimate(ctx context.Context, shard Shard, monitor engine.Monitor) (e Estimate, err error) {
	w, err := abandonable(ctx, func() (*work, error) { return s.plan(shard, monitor.Info) })
	if err != nil {
		return e, err
	}
	defer func() { err = errors.Join(err, w.close()) }()
	if len(w.batches) > 0 {
		monitor.Info(w.description)
	}

	e.Arms, e.Batches = make([]ArmEstimate, len(s.Arms)), len(w.batches)
	shares := map[*Arm]*ArmEstimate{}
	for i, arm := range s.Arms {
		e.Arms[i], shares[arm] = ArmEstimate{Name: arm.Name, Cell: arm.Cell, Env: arm.Env}, &e.Arms[i]
	}
	for _, u := range w.units {
		e.Runs += u.wanted()
		shares[u.arm].Runs += u.wanted()
	}
	paces := map[string]float64{} // seconds for one seed's whole run, over its arm's Steps; by shape, and by algorithm
	for i, b := range w.batches {
		algorithm := b.units[0].arm.Algorithm
		pace, known := paces[b.shape]
		if !known && len(paces) > timedShapes {
			pace, known = paces[algorithm]
		}
		if !known {
			monitor.Phase("timing the arms", fmt.Sprintf("batch %d of %d", i+1, len(w.batches)))
			if pace, err = timeBriefly(ctx, w.backend, b); err != nil {
				return e, err
			}
			paces[b.shape], paces[algorithm] = pace, pace
		}
		e.Device, e.Memory, e.Units = w.backend.Info().Device, max(e.Memory, b.memory), e.Units+len(b.units)
		for _, u := range b.units {
			done, total := u.steps()
			seconds, share := pace*float64(total-done), shares[u.arm]
			e.RunsLeft, e.Seconds = e.RunsLeft+u.wanted(), e.Seconds+seconds
			share.RunsLeft, share.Seconds = share.RunsLeft+u.wanted(), share.Seconds+seconds
		}
	}
	return private.Shown(s.redactor(), e), nil
}

// timeBriefly trains as many seeds as the batch has.
func timeBriefly(ctx context.Context, device backend.Backend, b batch) (pace float64, err error) {
	c := b.units[0].config()
	for _, u := range b.units[1:] {
		c.Seeds += u.size()
	}
	if trial := learn.Of(c).Training.Trial; trial != nil {
		trial(c)
	}
	if learn.LengthOf(c).Episodes > 0 {
		return timeEpisodes(ctx, device, c)
	}
	result, err := bench.Run(ctx, device, *c, trialTime, nil)
	return 1 / result.StepsPerSecond, err
}

// timeEpisodes is for a run that is counted in episodes, and logs a line for each.
func timeEpisodes(ctx context.Context, device backend.Backend, c *config.Config) (pace float64, err error) {
	learner, err := learn.Of(c).Training.New(device, c)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, learner.Close()) }()
	length, err := learn.LengthOf(c), learner.Init(ctx)
	start, episodes := time.Now(), 0
	for err == nil && !learner.Done() && (episodes == 0 || time.Since(start) < trialTime) {
		lines, failure := learner.Iterate(ctx)
		episodes, err = episodes+len(lines), failure
	}
	return time.Since(start).Seconds() / float64(max(episodes, 1)) * float64(length.Episodes) / float64(length.Steps), err
}
