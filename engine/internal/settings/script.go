package settings

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn/metric"
	"github.com/rltrain/rltrain/envs/catalog"
	"github.com/rltrain/rltrain/envs/task"
)

// A resolved config knows a script by its file's name alone, so that no result, report or export depends on where it lay.
// Its bytes go with the config, in Env.Script.

// ScriptFolder is where a run keeps its copy.
const ScriptFolder = "script"

// Scripts lets the configs of one command share what has been read and loaded. The zero value is ready for use.
type Scripts struct {
	// Kept, if set, gives the copy that stands in for a script's files once they are gone.
	Kept func(name string) *catalog.Copy

	byPath map[string]*catalog.Script
}

func (s *Scripts) at(file string, standIn *catalog.Copy) *catalog.Script {
	if s == nil {
		return catalog.ScriptAt(file, standIn)
	}
	if s.byPath == nil {
		s.byPath = map[string]*catalog.Script{}
	}
	if s.byPath[file] == nil {
		if s.Kept != nil {
			standIn = s.Kept(filepath.Base(file))
		}
		s.byPath[file] = catalog.ScriptAt(file, standIn)
	}
	return s.byPath[file]
}

// ScriptOf is nil unless the environment is a script whose files can be found, which those of a checkpoint's config cannot.
func ScriptOf(env *config.Env) *catalog.Script {
	if env.Script == nil {
		return nil
	}
	if script, _ := env.Script.Source.(*catalog.Script); script != nil && script.Name == env.ID {
		return script
	}
	return nil // a program has changed the ID
}

// UseCopy gives a stored config of a script the copy that lies beside it. Nothing is read until the script is to run.
func UseCopy(c *config.Config, kept *catalog.Copy) {
	c.Env.Script = &config.Script{Source: catalog.KeptScript(c.Env.ID, kept, c.Env.Options, c.Eval.Options), Digests: kept.Digests}
}

// FormatStored is Format for a run's own config, which names the run's copy of a script.
func FormatStored(c config.Config) []byte {
	if catalog.IsScript(c.Env.ID) {
		return format(c, path.Join(ScriptFolder, c.Env.ID))
	}
	return Format(c)
}

func scriptName(file string) (string, error) {
	name := filepath.Base(file)
	if name != Printable(strings.TrimSpace(name)) || !catalog.IsScript(name) || strings.HasPrefix(fold(name), "gym:") {
		return "", fmt.Errorf("%s cannot be a script's name; give the file a short and plain one", shown(name))
	}
	return name, nil
}

// findScript follows the entries that decide. It reads nothing yet.
func (d *draft) findScript(s Sources) {
	named := d.origins[idKey]
	if d.Env.Script = named.script; named.script != nil || !catalog.IsScript(d.Env.ID) || s.Ask == nil {
		return
	}
	var standIn *catalog.Copy
	if s.Stored != nil && !s.playing && s.Stored.Env.ID == d.Env.ID && ScriptOf(&s.Stored.Env) != nil {
		standIn = ScriptOf(&s.Stored.Env).Copy()
	}
	named.value, _ = asText(named.value)
	file, _ := named.path().(string)
	d.Env.Script = &config.Script{Source: s.Scripts.at(file, standIn)}
}

// editedSince is whether the draft has a script of the same name as a stored run's, with another text.
func (d *draft) editedSince(stored *config.Config) bool {
	script := ScriptOf(&d.Env)
	if script == nil || stored.Env.Script == nil || script == ScriptOf(&stored.Env) {
		return false
	}
	file, _ := script.File(script.Name) // loading it says why it cannot be read
	return file.Digest != stored.Env.Script.Digests[script.Name]
}

// loadScript leaves out the options that the script refuses, since it must first say which it has for the usual hints.
func (d *draft) loadScript() (*task.Task, error) {
	var first error
	for options := maps.Clone(d.Env.Options); ; {
		t, err := ScriptOf(&d.Env).Task(options)
		if err == nil {
			d.Env.MaxEpisodeSteps = t.MaxEpisodeSteps
			return t, nil
		}
		refused, ofOption := errors.AsType[*task.OptionError](err)
		if !ofOption || options[refused.Name] == nil {
			if err = (&Error{Problem: err.Error()}); !d.hasRunsScript() {
				err = d.blameCarried(err, optionsTable)
			}
			return nil, cmp.Or(first, err)
		}
		first = cmp.Or(first, d.origins[join(optionsTable, refused.Name)].fault("%s", refused.Problem))
		delete(options, refused.Name)
	}
}

// declareScript gives the draft a loaded script's keys.
func (d *draft) declareScript(t *task.Task) {
	d.anyKeyword, d.Env.Curriculum = false, t.Script.Curriculum
	for _, option := range t.Options {
		parse := func(value any) (any, error) { return parseScriptOption(option.Default, value) }
		if _, err := parse(option.Default); err == nil { // one that no config can hold, such as inf, stays unsaid
			d.Env.Options[option.Name] = option.Default
		}
		d.keys = append(d.keys, key{join(optionsTable, option.Name), mapped(d.Env.Options, option.Name, parse)},
			key{join(evalOptionsTable, option.Name), mapped(d.Eval.Options, option.Name, parse)})
	}
}

// hasRunsScript is whether the script comes from a run or a resolved config, whose options are therefore its own.
func (d *draft) hasRunsScript() bool { return d.origins[idKey].script != nil }

// withoutUndeclared drops the options that a script declares only under others than the draft's.
func (d *draft) withoutUndeclared(entries []entry) []entry {
	return slices.DeleteFunc(entries, func(e entry) bool {
		table, _ := split(e.key)
		return (table == optionsTable || table == evalOptionsTable) && d.indexOf(e.key) < 0
	})
}

// parseScriptOption takes a value of the default's kind. A script's author seldom means by 1 that 0.5 is out of the question.
func parseScriptOption(model, value any) (any, error) {
	switch model.(type) {
	case string:
		return parseString(value)
	case int64:
		if whole, err := parseInteger(value, math.MinInt64, math.MaxInt64); err == nil {
			return whole, nil
		}
	case []any:
		list, isList := asList(value)
		if !isList || len(list) > maxKeys {
			return nil, mustBe(fmt.Sprintf("a list of at most %d numbers, such as [1, 2.5]", maxKeys), value)
		}
		for i, item := range list {
			number, err := parseNumber(item, -unbounded, unbounded)
			if err != nil {
				return nil, fmt.Errorf("each item %w", err)
			}
			if list[i], _ = plain(item, 0); list[i] == nil { // whole numbers stay so, for the script to count with
				list[i] = number
			}
		}
		return list, nil
	default:
		return parseLike(model, value, -unbounded, unbounded)
	}
	return parseNumber(value, -unbounded, unbounded)
}

// finishScript takes the task of a draft whose options, those of evaluation too, the script has accepted.
func (d *draft) finishScript(t *task.Task) {
	script := ScriptOf(&d.Env)
	digests, _ := script.Digests(d.Env.Options)
	evaluated, _ := script.Digests(d.EvalEnv().Options)
	maps.Copy(digests, evaluated)
	d.Env.Script = &config.Script{Source: script, Digests: digests, Loaded: true}

	// The key only records what the script does. A program's config and a printed one say it without anybody's meaning it.
	if e := d.origins[curriculumKey]; d.Env.Curriculum != t.Script.Curriculum && e.layer >= fileLayer && e.where != "" && (!d.printed || e.layer > fileLayer) {
		d.note(e.fault("has no effect on a script, which has a curriculum whenever it reads progress; to switch one off and on, give the script an option"))
	}
	d.Env.Curriculum = t.Script.Curriculum
	if gone := script.Gone(); len(gone) > 0 {
		d.warnings = append(d.warnings, &Error{Problem: fmt.Sprintf("%s no longer has %s, so the copy in %s stands in",
			script.Origin(), Printable(strings.Join(gone, ", ")), script.Copy().Top)})
	}
}

// scriptLacks says why a script can never have a metric, if that is so.
func scriptLacks(t *task.Task, name string) string {
	var has []string
	for _, info := range t.Script.Infos {
		if has = append(has, metric.Info+info, metric.Final+info); info == "is_success" {
			has = append(has, metric.SuccessRate)
		}
	}
	switch {
	case name == metric.Return || slices.Contains(has, name):
		return ""
	case name == metric.SuccessRate:
		return t.ID + ` has no success rate: its step must call report("is_success", ...)`
	case len(has) == 0:
		return t.ID + " reports nothing, so its only metric is return; in its step, report(NAME, value) gives info/NAME"
	}
	return fmt.Sprintf("%s does not report %s; %s", t.ID, Printable(name), OtherMetrics(name, has))
}

// scriptDefaults is empty if the script does not load.
func scriptDefaults(env *config.Env) map[string]any {
	defaults := map[string]any{}
	if t, err := ScriptOf(env).Task(env.Options); err == nil {
		for _, option := range t.Options {
			defaults[option.Name] = option.Default
		}
	}
	return defaults
}

// changedFiles lists those that two configs of a script both rest on, and with other bytes.
func changedFiles(a, b *config.Env) (names []string) {
	if a.Script == nil || b.Script == nil || a.ID != b.ID {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(a.Script.Digests)) {
		if other, shared := b.Script.Digests[name]; shared && other != a.Script.Digests[name] {
			names = append(names, Printable(name))
		}
	}
	return names
}

// checkScripts refuses two scripts of one name, which no table of the study could tell apart.
func checkScripts(arms []Arm) error {
	type file struct{ script, name string }
	first := map[file]*Arm{}
	for i := range arms {
		env := &arms[i].Config.Env
		if env.Script == nil {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(env.Script.Digests)) {
			other := cmp.Or(first[file{env.ID, name}], &arms[i])
			if first[file{env.ID, name}] = other; other.Config.Env.Script.Digests[name] != env.Script.Digests[name] {
				return &Error{Key: idKey, Problem: fmt.Sprintf("%s and %s differ in %s, and a study knows a script by its file's name; give them different names",
					ScriptOf(&other.Config.Env).Path(), ScriptOf(env).Path(), Printable(name))}
			}
		}
	}
	return nil
}
