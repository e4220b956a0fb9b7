package study

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/rltrain/rltrain/engine"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/store/rundir"
)

// An arm's seeds are cut into windows by their number alone. Small ones share out well among shards; after the first
// few they are larger, since clusters ration files.
const smallWindow, largeWindow = 16, 128

// block is the seeds from first to last.
type block struct{ first, last int64 }

const blockFormat = "seeds-%d-%d"

func (b block) folder() string { return fmt.Sprintf(blockFormat, b.first, b.last) }
func (b block) size() int      { return int(b.last-b.first) + 1 }

// unit is a run directory for a block of an arm's seeds.
type unit struct {
	block
	arm    *Arm
	window block // which holds the block, and decides its shard

	summary  engine.Summary // as of its last save, if it has had one
	finished bool
	stale    bool // it then has no summary, and is not trained

	beganWith *config.Eval // unless it is nil, the metric that it goes on with in the place of its arm's
}

// dir is relative to the study.
func (u *unit) dir() string { return path.Join(u.arm.Dir, u.folder()) }

// wanted is how many of its seeds the arm has. A unit from when the study had more seeds may hold others too.
func (u *unit) wanted() int { return block{u.first, min(u.last, u.window.last)}.size() }

// storedBlocks lists those that have a folder, in order.
func (s *Study) storedBlocks(arm *Arm) (blocks []block, err error) {
	entries, err := os.ReadDir(s.path(arm.Dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		var b block
		_, err := fmt.Sscanf(entry.Name(), blockFormat, &b.first, &b.last)
		if err == nil && b.folder() == entry.Name() && 0 <= b.first && b.first <= b.last && b.last-b.first < largeWindow && !slices.Contains(arm.replaced, b) {
			blocks = append(blocks, b)
		}
	}
	slices.SortFunc(blocks, func(a, b block) int { return cmp.Or(cmp.Compare(a.first, b.first), cmp.Compare(a.last, b.last)) })
	return blocks, err
}

// unitsOf gives each window one unit, unless the study once had fewer seeds: then the unit that began the window
// stays, and a new one completes it.
func (s *Study) unitsOf(arm *Arm) ([]*unit, error) {
	stored, err := s.storedBlocks(arm)
	longest := map[int64]int64{} // the last seed by the first
	for _, b := range stored {
		longest[b.first] = b.last
	}
	var units []*unit
	for done := 0; done < arm.Seeds; {
		size := smallWindow
		if done >= largeWindow {
			size = largeWindow
		}
		start := arm.FirstSeed + int64(done)
		window := block{start, start + int64(min(size, arm.Seeds-done)) - 1}
		for first := start; first <= window.last; {
			last, exists := longest[first]
			if !exists || last >= start+int64(size) {
				last = window.last
			}
			units, first = append(units, &unit{block: block{first, last}, arm: arm, window: window}), last+1
		}
		done += size
	}
	return units, err
}

// units lists every arm's, and how each stands.
func (s *Study) units() ([][]*unit, error) {
	units := make([][]*unit, len(s.Arms))
	err := s.eachArm(func(i int, arm *Arm) (err error) {
		units[i], err = s.unitsOf(arm)
		for _, u := range units[i] {
			if !slices.Contains(arm.replaced, u.block) {
				err = cmp.Or(err, u.readSummary(s.path(u.dir())))
			}
		}
		return err
	})
	markStale(slices.Concat(units...))
	return units, err
}

// readSummary takes a unit for unfinished if its summary is damaged or another's, or its config is gone. Training it
// again mends that from its checkpoint, or says why it cannot.
func (u *unit) readSummary(dir string) error {
	err := rundir.ReadSummary(dir, &u.summary)
	if _, newer := errors.AsType[*rundir.NewerError](err); newer || errors.Is(err, fs.ErrPermission) {
		return err
	}
	if err != nil || len(u.summary.Seeds) != u.size() || u.summary.Seeds[0].Seed != u.first || !present(filepath.Join(dir, rundir.ConfigFile)) {
		u.summary = engine.Summary{}
		return nil
	}
	u.finished = !slices.ContainsFunc(u.summary.Seeds, func(seed engine.SeedSummary) bool {
		whole := seed.Steps == u.arm.Steps
		if u.arm.Episodes > 0 {
			whole = seed.Episodes != nil && seed.Episodes.Count == u.arm.Episodes
		}
		return seed.Status != engine.StatusFailed && (seed.Status != engine.StatusFinished || !whole && !seed.StoppedEarly)
	})
	return nil
}

// steps is how many the unit has saved, and how many it comes to in all.
func (u *unit) steps() (done, total int64) {
	if u.finished {
		return u.summary.TotalSteps, u.summary.TotalSteps
	}
	stopped, steps := stoppedSeeds(u.summary.Seeds)
	return u.summary.TotalSteps, steps + int64(u.size()-stopped)*u.arm.Steps
}

// stoppedSeeds counts those that have reached eval.stop_at, and their steps.
func stoppedSeeds(seeds []engine.SeedSummary) (count int, steps int64) {
	for _, seed := range seeds {
		if seed.StoppedEarly {
			count, steps = count+1, steps+seed.Steps
		}
	}
	return count, steps
}

// Shard is part Index of Count, from 0.
type Shard struct{ Index, Count int }

// Whole is all of a study.
var Whole = Shard{0, 1}

// pick deals the windows out in turn, the costliest first, so that shards get about as much work each. Nothing on the disk
// has a say in it.
func (s Shard) pick(units []*unit) (own []*unit) {
	cost := func(u *unit) int64 { return int64(u.window.size()) * u.arm.Steps }
	dealt := slices.Clone(units)
	slices.SortStableFunc(dealt, func(a, b *unit) int { return cmp.Compare(cost(b), cost(a)) })
	turn, picked := -1, map[*unit]bool{}
	for _, u := range dealt {
		if u.first == u.window.first {
			turn++
		}
		picked[u] = turn%s.Count == s.Index
	}
	return slices.DeleteFunc(slices.Clone(units), func(u *unit) bool { return !picked[u] })
}
