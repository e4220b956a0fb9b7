package report

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/pelletier/go-toml/v2"

	"github.com/rltrain/rltrain/engine/internal/lab/report/private"
	"github.com/rltrain/rltrain/engine/internal/lab/results"
)

// withhold takes out of a study what must not be sent. The units' configs tell of the secrets that are in no cell,
// which an arm may still be named after.
func withhold(dir string, study *results.Study) *private.Study {
	labels, configs := make([]results.Label, len(study.Arms)), make([]map[string]any, len(study.Arms))
	for i, a := range study.Arms {
		labels[i], configs[i] = a.Label, armSettings(filepath.Join(dir, filepath.FromSlash(a.Dir)))
	}
	redactor, description := private.OfStudy(labels, configs...), study.Description
	*study = private.Shown(redactor, *study)
	study.Description = redactor.Description(description)
	for i, a := range study.Arms {
		study.Arms[i].Metrics = withholdKeys(redactor, a.Metrics)
	}
	return redactor
}

// withholdKeys renames logged values, in order, so that their numbers repeat.
func withholdKeys[V any](redactor *private.Study, logged map[string]V) map[string]V {
	shown := maps.Clone(logged)
	for _, key := range slices.Sorted(maps.Keys(logged)) {
		delete(shown, key)
		shown[redactor.Logged(key)] = logged[key]
	}
	return shown
}

// armSettings are the ownSettings of any unit that has begun in an arm's folder.
func armSettings(folder string) map[string]any {
	units, _ := os.ReadDir(folder) // an arm that has not begun has none
	for _, unit := range units {
		if settings := ownSettings(filepath.Join(folder, unit.Name())); settings != nil {
			return settings
		}
	}
	return nil
}

// ownSettings are those of a run that may be private.
func ownSettings(run string) map[string]any {
	var config struct {
		InitFrom  string `toml:"init_from"`
		Env, Eval struct{ Options map[string]any }
	}
	if text, err := readConfig(run); err != nil || toml.Unmarshal(text, &config) != nil {
		return nil
	}
	return map[string]any{"init_from": config.InitFrom, "env.options": config.Env.Options, "eval.options": config.Eval.Options}
}
