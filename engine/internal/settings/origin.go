package settings

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"al.essio.dev/pkg/shellescape"

	"github.com/rltrain/rltrain/engine/config"
)

// InitFrom is the folder that the sources' last init_from names. It is empty if there is none, or they cannot be read.
func (s Sources) InitFrom() string {
	entries, _ := s.entries()
	return initFrom(entries)
}

func initFrom(entries []entry) (folder string) {
	for _, e := range entries {
		if e.key == initFromKey {
			folder, _ = parsePath(e.path())
		}
	}
	return folder
}

// inherited is what a run takes over from the one that it starts from, unless the user says otherwise.
func inherited(origin *config.Config) (entries []entry) {
	keys := []string{"env.id", "env.normalize_obs", "env.clip_obs", "network.hidden", "network.activation"}
	for _, e := range entriesOf(*origin) {
		if slices.Contains(keys, e.key) {
			entries = append(entries, entry{key: e.key, value: e.value, layer: storedLayer, where: "the run that it starts from"})
		}
	}
	return entries
}

// leftBehind warns of the options and the time limit that a policy was trained with, and that it silently would not meet.
// Neither passes to another environment, nor to a run that starts from the policy.
func (d *draft) leftBehind(trained *config.Config) (warnings []error) {
	if trained == nil {
		return nil
	}
	usual := &draft{keys: keysOf(&config.Config{}, &config.Corruption{})}
	usual.Env.ID = trained.Env.ID
	usual.declare()
	now, defaults := envSettings(&d.Env), envSettings(&usual.Env)
	before := envSettings(&trained.Env)
	for _, name := range slices.Sorted(maps.Keys(before)) {
		chosen := false
		for key, e := range d.origins {
			chosen = chosen || e.layer >= fileLayer && (key == name || within(key, name))
		}
		if was := before[name]; !chosen && was != now[name] && was != defaults[name] {
			remedy := "to keep it, add --set " + shellescape.Quote(name+"="+was)
			if _, declared := now[name]; !declared && !d.anyKeyword {
				remedy = d.Env.ID + " has no such option"
			}
			warnings = append(warnings, &Error{Key: name, Problem: "is not carried over from the policy's run; " + Printable(remedy)})
		}
	}
	return warnings
}

func envSettings(env *config.Env) map[string]string {
	values := map[string]string{limitKey: literal(env.MaxEpisodeSteps)}
	for name, value := range env.Options {
		values[join(optionsTable, name)] = literal(value)
	}
	return values
}

// path is the entry's value, from its file's folder if it is a relative path.
func (e entry) path() any {
	if path, ok := e.value.(string); ok && path != "" && !filepath.IsAbs(path) {
		return filepath.Join(e.folder, path)
	}
	return e.value
}

// parsePath makes it absolute, so that a stored config means the same wherever it is read.
func parsePath(value any) (string, error) {
	path, ok := value.(string)
	if text, isBare := value.(bare); isBare {
		path, ok = string(text), true
	}
	if !ok || !utf8.ValidString(path) || strings.ContainsFunc(path, unicode.IsControl) {
		return "", mustBe(`the name of a folder, such as "runs/first"`, value)
	}
	if path == "" {
		return "", nil
	}
	return filepath.Abs(path)
}
