package engine

import (
	"fmt"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/rundir"
)

// readOrigin reads the policies that the seeds start from, if the config names a run for that. Each seed takes that of the
// same number, or else that run's first.
func (t *trainer) readOrigin() (err error) {
	if t.config.InitFrom == "" || t.origin != nil {
		return nil
	}
	defer func() {
		if err != nil {
			err = fmt.Errorf("init_from: %w", err)
		}
	}()
	run, err := Open(t.config.InitFrom)
	if err != nil {
		return err
	}
	if err := checkFits(run.Config, t.config); err != nil {
		return err
	}
	arrays, err := run.policies(rundir.PolicyFile)
	for i, array := range arrays {
		var data []byte
		for seed := t.config.Seed; seed < t.config.Seed+int64(t.config.Seeds); seed++ {
			source := seed
			if seed < run.Config.Seed || seed >= run.Config.Seed+int64(run.Config.Seeds) {
				source = run.Config.Seed
			}
			data = append(data, run.shareOf(array, source)...)
		}
		arrays[i].Shape[0], arrays[i].Data = t.config.Seeds, data
	}
	t.origin = arrays
	return err
}

// adoptOrigin follows the learner's Init. The seeds alone no longer give the run's state, so its first save holds it, and
// the run needs the other no more.
func (t *trainer) adoptOrigin() error {
	if err := t.readOrigin(); err != nil || t.origin == nil {
		return err
	}
	// The config is valid, so the learner is PPO.
	err := t.learner.(interface{ SetPolicies([]backend.Array) error }).SetPolicies(t.origin)
	t.origin, t.begun, t.unsaved = nil, true, true
	return err
}
