package engine

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/store/rundir"
	"github.com/rltrain/rltrain/engine/internal/store/saved"
)

// Run is a run directory as of its last save.
type Run struct {
	Dir     string
	Config  *config.Config
	Summary Summary
}

// Open reads the run in dir. It takes no lock and changes nothing, so it works on a live run too.
func Open(dir string) (*Run, error) {
	cfg, err := rundir.StoredConfig(dir)
	if err != nil {
		return nil, classify(err)
	}
	if cfg == nil {
		return nil, invalidf("there is no run in %s", dir)
	}
	run := &Run{Dir: dir, Config: cfg}
	if err := rundir.ReadSummary(dir, &run.Summary); err != nil {
		return nil, unsaved(dir, rundir.SummaryFile, err)
	}
	return run, nil
}

// shareOf is the part of one of its policies' arrays that is a seed's.
func (r *Run) shareOf(array backend.Array, seed int64) []byte {
	size := len(array.Data) / r.Config.Seeds
	return array.Data[int(seed-r.Config.Seed)*size:][:size]
}

// policies reads a file that has those of all seeds.
func (r *Run) policies(name string) (*Policies, error) {
	path := filepath.Join(r.Dir, name)
	file, err := saved.Read(r.Dir, name)
	if err != nil {
		return nil, unsaved(r.Dir, name, err)
	}
	if file.Config != nil {
		file.Metadata = policyMetadata(file.Config, "first_seed", file.Config.Seed)
	}
	// The weights mean nothing under another config, so an edited config.toml must not pass.
	if key, stored, wanted := rundir.Disagreement(file.Metadata, policyMetadata(r.Config, "first_seed", r.Config.Seed)); key != "" {
		return nil, invalidf("%s was trained with %s = %s, but %s gives %s", path, key, stored, rundir.ConfigFile, wanted)
	}
	for _, array := range file.Arrays {
		if len(array.Shape) == 0 || array.Shape[0] != r.Config.Seeds {
			return nil, invalidf("%s does not hold the %d seeds of %s: %s has the shape %v",
				path, r.Config.Seeds, rundir.ConfigFile, array.Name, array.Shape)
		}
	}
	return &Policies{Restored: file.Restored, run: r, arrays: file.Arrays}, nil
}

// hasPolicies is whether no policy file of the run needs to be written again.
func (r *Run) hasPolicies() bool {
	whole := func(name string) bool {
		file, err := saved.Read(r.Dir, name)
		return !file.Restored && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, rundir.ErrDamaged)
	}
	return whole(rundir.PolicyFile) && (r.Config.Eval.Every == 0 || whole(rundir.BestFile))
}

// unsaved explains a file that a save would write.
func unsaved(dir, name string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the run in %s has no %s yet; training or resuming it writes one", dir, name)
	}
	return err
}
