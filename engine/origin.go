package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/engine/internal/store/provenance"
)

// readOrigin reads the policies that the seeds start from, if the config names a run for that.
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
	if err := cmp.Or(checkFits(run.Config, t.config), settings.CheckCarried(run.Config, t.config)); err != nil {
		return err
	}
	sources, err := sourceSeeds(run, t.config)
	if err != nil {
		return err
	}
	policies, err := run.Policies()
	if err != nil {
		return err
	}
	arrays := policies.arrays
	t.provenance.InitDigest = provenance.Digest(arrays)
	switch why := whyAFreshCritic(run.Config, t.config); {
	case why == "":
	case slices.ContainsFunc(arrays, ofACritic):
		t.monitor.Info("the critic starts afresh, since " + why)
		arrays = slices.DeleteFunc(arrays, ofACritic)
	default: // the values are the policy
		t.monitor.Info("the network is kept, though " + why)
	}
	for i, array := range arrays {
		var data []byte
		for _, source := range sources {
			data = append(data, run.shareOf(array, source)...)
		}
		arrays[i].Shape[0], arrays[i].Data = t.config.Seeds, data
	}
	t.origin = arrays
	return nil
}

func ofACritic(array backend.Array) bool { return strings.Contains(array.Name, "critic.") }

// whyAFreshCritic is empty if the origin's critic serves.
func whyAFreshCritic(origin, cfg *config.Config) string {
	if changesCritic(origin, cfg) {
		return "this run's network.critic_hidden gives it other layers"
	}
	if changed := settings.CriticChanges(origin, cfg); len(changed) > 0 {
		return "its values would have another scale under this run's " + strings.Join(changed, " and ")
	}
	return ""
}

// sourceSeeds gives each seed the origin's of the same number, or else its first.
func sourceSeeds(origin *Run, cfg *config.Config) ([]int64, error) {
	sources := make([]int64, cfg.Seeds)
	for i := range sources {
		slot := cfg.Seed + int64(i) - origin.Config.Seed
		if slot < 0 || slot >= int64(origin.Config.Seeds) {
			slot = 0
		}
		if sources[i] = origin.Config.Seed + slot; slot >= int64(len(origin.Summary.Seeds)) || origin.Summary.Seeds[slot].Steps == 0 {
			return nil, invalidf("seed %d of the run in %s has saved no trained step, so its policy is untrained; train that run first", sources[i], origin.Dir)
		}
	}
	return sources, nil
}

// adoptOrigin follows the learner's Init. The seeds alone no longer give the run's state, so its first save holds it, and
// the run needs the other no more.
func (t *trainer) adoptOrigin() error {
	if err := t.readOrigin(); err != nil || t.origin == nil {
		return err
	}
	fresh, err := t.learner.Policies(false)
	if err != nil {
		return err
	}
	arrays := t.origin
	for _, array := range fresh { // for what the origin does not give
		if !slices.ContainsFunc(t.origin, func(given backend.Array) bool { return given.Name == array.Name }) && ofACritic(array) {
			arrays = append(arrays, array)
		}
	}
	err = t.learner.(learn.Starter).SetPolicies(arrays) // the config is valid
	t.origin, t.begun, t.unsaved = nil, true, true
	return err
}
