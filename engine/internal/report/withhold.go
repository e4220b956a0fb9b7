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
func withhold(study *results.Study, units [][]string) {
	labels := make([]results.Label, len(study.Arms))
	var configs []map[string]any
	for i, a := range study.Arms {
		labels[i] = a.Label
		if len(units[i]) == 0 {
			continue
		}
		var config struct {
			InitFrom  string `toml:"init_from"`
			Env, Eval struct{ Options map[string]any }
		}
		if text, err := os.ReadFile(filepath.Join(units[i][0], rundir.ConfigFile)); err == nil && toml.Unmarshal(text, &config) == nil {
			configs = append(configs, map[string]any{"init_from": config.InitFrom, "env.options": config.Env.Options, "eval.options": config.Eval.Options})
		}
	}
	screen, description := private.OfStudy(labels, configs...), study.Description
	*study = private.Shown(screen, *study)
	study.Description = screen.Description(description)
}
