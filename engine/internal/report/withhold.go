package report

import (
	"os"
	"path/filepath"

	"github.com/pelletier/go-toml/v2"

	"github.com/rltrain/rltrain/engine/internal/report/private"
	"github.com/rltrain/rltrain/engine/internal/results"
	"github.com/rltrain/rltrain/engine/internal/rundir"
)

// withhold takes out of a study what must not be sent. The units' configs tell of the secrets that are in no cell,
// which an arm may still be named after.
func withhold(dir string, study *results.Study) {
	labels, configs := make([]results.Label, len(study.Arms)), make([]map[string]any, len(study.Arms))
	for i, a := range study.Arms {
		labels[i], configs[i] = a.Label, ownSettings(filepath.Join(dir, filepath.FromSlash(a.Dir)))
	}
	screen, description := private.OfStudy(labels, configs...), study.Description
	*study = private.Shown(screen, *study)
	study.Description = screen.Description(description)
}

// ownSettings are those that may be private, from any unit that has begun in an arm's folder.
func ownSettings(folder string) map[string]any {
	units, _ := os.ReadDir(folder) // an arm that has not begun has none
	for _, unit := range units {
		var config struct {
			InitFrom  string `toml:"init_from"`
			Env, Eval struct{ Options map[string]any }
		}
		if text, err := os.ReadFile(filepath.Join(folder, unit.Name(), rundir.ConfigFile)); err == nil && toml.Unmarshal(text, &config) == nil {
			return map[string]any{"init_from": config.InitFrom, "env.options": config.Env.Options, "eval.options": config.Eval.Options}
		}
	}
	return nil
}
