package study

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/rltrain/rltrain/engine"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/engine/internal/settings/hint"
	"github.com/rltrain/rltrain/engine/internal/store/provenance"
	"github.com/rltrain/rltrain/engine/internal/store/rundir"
	"github.com/rltrain/rltrain/envs/catalog"
)

// A unit is stale if what it rests on beside its config has changed since it was trained. The manifest has the digests
// that the study last ran with, so a report can tell without running the user's code.

// digests are of the environment's source, and of the policies of init_from. One that is empty is not known.
type digests struct {
	Env  string `json:"env,omitempty"`
	Init string `json:"init,omitempty"`
}

func (d digests) or(other digests) digests {
	return digests{cmp.Or(d.Env, other.Env), cmp.Or(d.Init, other.Init)}
}

func differ(a, b string) bool { return a != "" && b != "" && a != b }

func (u *unit) digests() digests {
	return digests{u.summary.EnvDigest, u.summary.InitDigest}.or(u.arm.FirstDigests)
}

// crashed is whether its environment, or else the machine, stopped it.
func (u *unit) crashed() bool {
	return u.summary.Status == engine.StatusFailed &&
		slices.ContainsFunc(u.summary.Seeds, func(seed engine.SeedSummary) bool { return seed.Status == engine.StatusInterrupted })
}

// changed says what makes a unit stale, if anything does. One that crashed is waiting for the source to change, unless that
// is a script, which cannot crash.
func (u *unit) changed(now digests) string {
	switch then := u.digests(); {
	case len(u.summary.Seeds) == 0:
	case differ(then.Init, now.Init):
		return "the policies of init_from have changed"
	case differ(then.Env, now.Env) && u.summary.TotalSteps > 0 && (!u.crashed() || catalog.IsScript(u.arm.Env)):
		return "the source of " + settings.Printable(u.arm.Env) + " has changed"
	}
	return ""
}

// markStale takes all of a study's units. Where the manifest has no digest, the first unit that has one stands for it.
func markStale(units []*unit) {
	sources, origins := map[string]string{}, map[*Arm]string{}
	for _, u := range units {
		if u.finished {
			sources[u.arm.Env], origins[u.arm] = cmp.Or(sources[u.arm.Env], u.digests().Env), cmp.Or(origins[u.arm], u.digests().Init)
		}
	}
	for _, u := range units {
		now := u.arm.Digests.or(digests{sources[u.arm.Env], origins[u.arm]})
		// Seeds that failed before their first step have nothing to lose, and begin again on the new source.
		if u.stale = u.changed(now) != ""; u.stale || u.summary.TotalSteps == 0 && differ(u.digests().Env, now.Env) {
			u.summary, u.finished = engine.Summary{}, false
		}
	}
}

// takeDigests gives the arms today's. The last manifest speaks for a run of init_from that is gone.
func (s *Study) takeDigests(ctx context.Context, last *Study) error {
	before := map[string]Arm{}
	for _, arm := range last.Arms {
		before[arm.Dir] = *arm
	}
	origins := map[string]string{"": ""}
	for _, arm := range s.Arms {
		record, err := provenance.OfSoftware(&arm.config, catalog.Asker(ctx))
		if err != nil {
			return fmt.Errorf("arm %q: %w", arm.Name, err)
		}
		folder := arm.config.InitFrom
		if _, read := origins[folder]; !read {
			origins[folder] = provenance.OfOrigin(folder) // a unit that needs it says why it cannot be read
		}
		arm.Digests = digests{record.EnvDigest, origins[folder]}.or(digests{Init: before[arm.Dir].Digests.Init})
		arm.FirstDigests = before[arm.Dir].FirstDigests.or(arm.Digests)
	}
	return nil
}

// storedUnit has the summary that is on the disk now.
func (s *Study) storedUnit(arm *Arm, b block) (*unit, error) {
	u := &unit{block: b, window: b, arm: arm}
	return u, u.readSummary(s.path(u.dir()))
}

// checkStale notes the stale units for Train to set aside, if that is asked for, and otherwise refuses them. The fix of a
// crash changes the source too, and nothing may keep the units that wait for it from going on.
func (s *Study) checkStale(retrain bool, warn func(string)) error {
	stored := make([][]*unit, len(s.Arms))
	if err := s.eachArm(func(i int, arm *Arm) error {
		if arm.Digests == (digests{}) {
			return nil
		}
		blocks, err := s.storedBlocks(arm)
		for _, b := range blocks {
			u, unread := s.storedUnit(arm, b)
			stored[i], err = append(stored[i], u), cmp.Or(err, unread)
		}
		return err
	}); err != nil {
		return err
	}
	var causes, arms []string
	count, fixed := 0, false
	for _, u := range slices.Concat(stored...) {
		wanted := u.last >= u.arm.FirstSeed && u.first < u.arm.FirstSeed+int64(u.arm.Seeds)
		switch cause := u.changed(u.arm.Digests); {
		case cause == "":
			fixed = fixed || wanted && u.crashed() && differ(u.digests().Env, u.arm.Digests.Env)
		case retrain:
			u.arm.replaced = append(u.arm.replaced, u.block)
		case wanted:
			count, causes, arms = count+1, withNew(causes, cause), withNew(arms, fmt.Sprintf("%q", u.arm.Name))
		}
	}
	if count == 0 {
		return nil
	}
	problem := fmt.Sprintf("%s since %s of %s %s trained", someOf(causes), english.Plural(count, "unit", ""), someOf(arms), english.PluralWord(count, "was", "were"))
	if fixed {
		warn(problem + ". The units that crashed go on, and the results leave out the stale ones. " + staleRemedy)
		return nil
	}
	return &settings.Error{Problem: fmt.Sprintf("%s, and a study never mixes the two. %s Or %s, or give another --out; "+
		"\"report %s\" has the results as they were", problem, staleRemedy, s.howToUndo(), hint.Path(s.Dir))}
}

const staleRemedy = "Add --retrain-stale to train them again; their folders are kept, renamed to stale-N-seeds-A-B."

// setAside renames the units that are to be replaced. Shards may all ask for it: they take turns, and each looks again.
func (s *Study) setAside(ctx context.Context, info func(string)) error {
	if !slices.ContainsFunc(s.Arms, func(arm *Arm) bool { return len(arm.replaced) > 0 }) {
		return nil
	}
	turn, err := s.awaitTurn(ctx, info)
	if err != nil {
		return err
	}
	defer turn.Close() //nolint:errcheck // nothing was written
	root, err := os.OpenRoot(s.Dir)
	if err != nil {
		return err
	}
	defer root.Close() //nolint:errcheck // likewise
	for _, arm := range s.Arms {
		for _, b := range arm.replaced {
			u, err := s.storedUnit(arm, b)
			if err == nil && u.changed(arm.Digests) != "" {
				err = s.rename(root, u, info)
			}
			if err != nil {
				return err
			}
		}
		arm.replaced = nil
	}
	return nil
}

func (s *Study) rename(root *os.Root, u *unit, info func(string)) error {
	if rundir.InUse(s.path(u.dir())) {
		return fmt.Errorf("%s is stale, and locked: %w", s.path(u.dir()), rundir.ErrBusy)
	}
	for n := 1; ; n++ {
		kept := path.Join(u.arm.Dir, fmt.Sprintf("stale-%d-%s", n, u.folder()))
		if !present(s.path(kept)) {
			info("keeping a stale unit as " + s.path(kept))
			return root.Rename(u.dir(), kept)
		}
	}
}

// checkSource follows a batch. Each starts its environments anew, and so does its evaluation, so an edit while the study
// runs would reach some arms and not others.
func (s *Study) checkSource(ctx context.Context, arm *Arm) error {
	before := arm.Digests.Env
	if before == "" {
		return nil
	}
	now, err := provenance.OfSoftware(&arm.config, catalog.Asker(ctx))
	if err != nil || !differ(now.EnvDigest, before) {
		return err
	}
	for _, arm := range s.Arms {
		if arm.Digests.Env == before {
			arm.Digests.Env = now.EnvDigest
		}
	}
	return errors.Join(s.save(), &settings.Error{Problem: fmt.Sprintf(
		"the source of %s changed while the study ran, so its units are stale. %s", settings.Printable(arm.Env), staleRemedy)})
}
