package rundir

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/engine/internal/store/folder"
	"github.com/rltrain/rltrain/envs/catalog"
)

// StoredConfig returns the config of the run at path, or nil if no run has begun there.
func StoredConfig(path string) (*config.Config, error) {
	// A later release's config may have keys that this one would call mistakes, so the version is checked first.
	if newer, ok := errors.AsType[*NewerError](ReadSummary(path, &struct{}{})); ok {
		return nil, newer
	}
	if exists, err := Exists(path); !exists {
		return nil, err
	}
	dir, path := path, filepath.Join(path, ConfigFile)
	if info, err := os.Stat(path); errors.Is(err, os.ErrNotExist) {
		return nil, nil
	} else if err == nil && info.Mode()&(os.ModeNamedPipe|os.ModeDevice) != 0 { // reading would never end
		return nil, folder.Refusef("%s is not a plain file", path)
	}
	file, err := settings.ReadFile(path)
	if err != nil {
		return nil, err
	}
	stored, err := settings.ResolveStored(file)
	if err != nil {
		return nil, err
	}
	if catalog.IsScript(stored.Env.ID) {
		settings.UseCopy(&stored, ReadCopy(dir, settings.ScriptFolder))
	}
	return &stored, nil
}

// Settings is the config that the checkpoint was saved under.
func (c *Checkpoint) Settings() (config.Config, error) {
	return settings.ResolveStored(&settings.File{Name: "the checkpoint's config", Data: []byte(c.Config)})
}
