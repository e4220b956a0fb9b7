package study

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/engine/internal/store/rundir"
	"github.com/rltrain/rltrain/envs/catalog"
)

// Only the units' own configs say what they were trained with: the study's file may have been edited since, even while
// another process was running it.

// markChosen keeps the digest of the settings under which one of the arm's units last began to train.
func (s *Study) markChosen(arm *Arm) error {
	return s.in(arm.Dir).Update(rundir.ChosenFile, []byte(arm.chosen+"\n"))
}

var ownToAUnit = regexp.MustCompile(`(?m)^(seeds?|backend|threads) = .*\n`)

// unlikeUnits lists a folder for each wording of the configs of an arm's units, since reading one costs far less than
// resolving it.
func (s *Study) unlikeUnits(arm *Arm) (folders []string, err error) {
	blocks, err := s.storedBlocks(arm)
	seen := map[string]bool{}
	for _, block := range blocks {
		if s.mayBeginAgain(arm, block) {
			continue
		}
		data, err := os.ReadFile(s.path(arm.Dir, block.folder(), rundir.ConfigFile))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if text := string(ownToAUnit.ReplaceAll(data, nil)); !seen[text] {
			seen[text], folders = true, append(folders, s.path(arm.Dir, block.folder()))
		}
	}
	return folders, err
}

// mayBeginAgain is whether a unit holds its arm to nothing: it has no step, no failed seed to count, and not the only copy of
// the policies that it starts from. Seeds that failed at once on a script that has since been edited do not count.
func (s *Study) mayBeginAgain(arm *Arm, b block) bool {
	if origin := arm.config.InitFrom; !rundir.Untrained(s.path(arm.Dir, b.folder())) || origin != "" && !present(origin) {
		return false
	}
	u, err := s.storedUnit(arm, b)
	return err == nil && (failedSeeds(u.summary.Seeds) == 0 || catalog.IsScript(arm.Env) && differ(u.digests().Env, arm.Digests.Env))
}

// storedConfigs gives them the seeds and the hardware of another, and its metric unless that may have stopped their seeds. It
// also returns whether that metric is not the one by which some of them chose their best policies.
func storedConfigs(folders []string, like *config.Config) (configs []config.Config, otherBest bool, err error) {
	for _, folder := range folders {
		c, err := rundir.StoredConfig(folder)
		if err == nil && c == nil {
			err = fmt.Errorf("%s has lost its %s", folder, rundir.ConfigFile)
		}
		if err != nil {
			return nil, false, err
		}
		if c.Eval.StopAt == nil {
			otherBest = otherBest || c.Eval.Every > 0 && !sameMetric(c, like)
			c.Eval.Metric, c.Eval.Minimize = like.Eval.Metric, like.Eval.Minimize
		}
		c.Seed, c.Seeds, c.Backend, c.Threads = like.Seed, like.Seeds, like.Backend, like.Threads
		c.Env.Script = nil // the digests say whether a unit is stale
		configs = append(configs, *c)
	}
	return configs, otherBest, nil
}

// adoptStored holds an arm to the settings of all the units that it has. If the study says what it said when they were
// trained, those settings stand, so that a new release's defaults do not disturb it.
func (s *Study) adoptStored(arm *Arm, written *settings.Arm, ask settings.Ask) error {
	folders, err := s.unlikeUnits(arm)
	if err != nil {
		return err
	}
	if len(folders) == 0 {
		return settings.CheckNew(written.Config, ask)
	}
	stored, otherBest, err := storedConfigs(folders, &written.Config)
	if err != nil {
		return err
	}
	arm.otherBest = otherBest
	chosen, _ := s.in(arm.Dir).Read(rundir.ChosenFile) // without it, nothing is known of what the study said
	written.Adopt(stored, strings.TrimSpace(string(chosen)))
	for i := range stored {
		if err := settings.CheckContinue(stored[i], written.Config); err != nil {
			return fmt.Errorf("%s: %w\nfor other settings, give the arm a new name, or the study a new folder", folders[i], err)
		}
	}
	return nil
}

// trainedConfig is nil for an arm that has not begun. It refuses to pool units whose settings differ in more than their length.
func (s *Study) trainedConfig(arm *Arm) (*config.Config, error) {
	folders, err := s.unlikeUnits(arm)
	if err != nil || len(folders) == 0 {
		return nil, err
	}
	stored, _, err := storedConfigs(folders, &config.Config{})
	if err != nil {
		return nil, err
	}
	for i, c := range stored[1:] {
		settings.CopyLength(&c, &stored[0])
		if err := settings.CheckContinue(stored[0], c); err != nil {
			return nil, fmt.Errorf("%s and %s were trained with different settings; remove one of them: %w", folders[0], folders[i+1], err)
		}
	}
	return &stored[0], nil
}
