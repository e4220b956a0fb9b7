package settings

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/lab/results"
)

// A study outlives a release's defaults. Its arms that have trained keep the ones that they had, and its other arms take
// those too, or a verdict would compare the releases.

// These may differ between the units of an arm.
var ownToAUnit = []string{"seed", "seeds", "backend", "threads", results.MetricKey, results.MinimizeKey}

// choices lists the settings that the study chose, as against those that it left to rltrain.
func (d *draft) choices() (choices []Setting) {
	for _, e := range entriesOf(d.Config) {
		// An empty table turns corruption on.
		if set := d.origins[e.key].layer >= fileLayer || e.key == corruptionKindKey; set && !slices.Contains(ownToAUnit, e.key) {
			choices = append(choices, Setting{e.key, literal(e.value)})
		}
	}
	return choices
}

// digestOf is stored with an arm's units, so its text must never change.
func digestOf(choices []Setting) string {
	var text strings.Builder
	for _, choice := range choices {
		fmt.Fprintf(&text, "%s = %s\n", choice.Key, choice.Value)
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(text.String())))[:16]
}

func chooses(choices []Setting, key string) bool {
	return slices.ContainsFunc(choices, func(choice Setting) bool { return choice.Key == key })
}

// unlikeDefaults gives another config's values of the keys that the arm leaves to rltrain, where they are not the arm's.
func (a *Arm) unlikeDefaults(other config.Config) (entries []entry) {
	own := valuesOf(a.Config)
	for _, e := range entriesOf(other) {
		value, shared := own[e.key]
		if shared && value != literal(e.value) && !chooses(a.choices, e.key) && e.key != spacesKey && !slices.Contains(ownToAUnit, e.key) {
			entries = append(entries, entry{key: e.key, value: e.value, layer: storedLayer, where: "the study's units"})
		}
	}
	return entries
}

// Adopt gives an arm the settings of its units, if the study says of it what it said when they were trained, but for its
// length, its timeout and its metric. The digest is the Chosen of that time. Whether the arm can then continue is for the caller to check.
func (a *Arm) Adopt(stored []config.Config, digest string) {
	a.trained = true
	// An ID can name a module to import, so it is never taken from the folder.
	if stored[0].Env.ID != a.Config.Env.ID || stored[0].Algorithm != a.Config.Algorithm || stored[0].Preset != a.Config.Preset {
		return
	}
	old, choices := a.unlikeDefaults(stored[0]), a.choices
	if digest != a.Chosen && len(old) > 0 { // a value that was chosen may follow one that was not, as a minibatch does the rollout
		d, err := a.resolveOver(old)
		if err != nil {
			return
		}
		choices = d.choices()
	}
	for _, before := range earlierChoices(choices, stored) {
		if digest != a.Chosen && digest != digestOf(before) {
			continue
		}
		adopted := stored[0]
		adopted.Env.Script = a.Config.Env.Script
		adopted.Env.Timeout, adopted.Eval.Metric, adopted.Eval.Minimize = a.Config.Env.Timeout, a.Config.Eval.Metric, a.Config.Eval.Minimize
		// Some units may have yet to take up a length that was raised.
		uneven := slices.ContainsFunc(stored, func(c config.Config) bool { return length(&c) != length(&adopted) })
		if uneven || chooses(slices.Concat(choices, before), lengthKey(&adopted)) {
			CopyLength(&adopted, &a.Config)
		}
		a.old, a.today = a.unlikeDefaults(adopted), map[string]string{}
		values := valuesOf(a.Config)
		for _, e := range a.old {
			a.today[e.key] = values[e.key]
		}
		a.Config, a.Chosen = adopted, digestOf(choices)
		return
	}
}

// earlierChoices lists what the choices may have been, first as they are. Each of the keys that an arm may change had the
// value that is stored, or was left out.
func earlierChoices(choices []Setting, stored []config.Config) [][]Setting {
	all := [][]Setting{choices}
	for _, c := range stored {
		variants := [][]Setting{nil}
		for _, e := range entriesOf(c) {
			i := slices.IndexFunc(choices, func(choice Setting) bool { return choice.Key == e.key })
			for j, variant := range variants {
				if slices.Contains([]string{"steps", "q.episodes", timeoutKey}, e.key) {
					variants = append(variants, append(slices.Clone(variant), Setting{e.key, literal(e.value)}))
				} else if i >= 0 {
					variants[j] = append(variant, choices[i])
				}
			}
		}
		// A key that only the study has makes its arm another.
		if values := valuesOf(c); !slices.ContainsFunc(choices, func(choice Setting) bool { return values[choice.Key] == "" }) {
			all = append(all, variants...)
		}
	}
	return all
}

// defaultOf tells apart the defaults of a key that do not stand for each other.
type defaultOf struct{ key, preset, algorithm, env, origin string }

func (a *Arm) defaultOf(key string) defaultOf {
	of := defaultOf{key: key, preset: a.Config.Preset, algorithm: a.Algorithm, env: a.Env}
	switch {
	case slices.Contains(a.inherited, key):
		of.origin = a.Config.InitFrom
	case key == limitKey: // an environment's own may follow its options
		of.origin = literal(a.Config.Env.Options)
	case IsUsers(&a.Config.Env) && slices.Contains(a.Comparable, idKey):
		of.env = ""
	}
	return of
}

// ShareDefaults gives the arms that have not trained the defaults that others have adopted. It refuses arms that have
// trained under different ones.
func (s *Study) ShareDefaults(warn func(string)) error {
	type holder struct {
		entry
		arm *Arm
	}
	old := map[defaultOf]holder{}
	for i := range s.Arms {
		for _, e := range s.Arms[i].old {
			old[s.Arms[i].defaultOf(e.key)] = holder{e, &s.Arms[i]}
		}
	}
	if len(old) == 0 {
		return nil
	}
	var taken []string
	for i := range s.Arms {
		arm := &s.Arms[i]
		var entries []entry
		for _, own := range entriesOf(arm.Config) {
			h, changed := old[arm.defaultOf(own.key)]
			switch {
			case !changed || chooses(arm.choices, own.key) || literal(h.value) == literal(own.value):
			case !arm.trained:
				entries = append(entries, h.entry)
				if setting := Printable(h.key + " = " + literal(h.value)); !slices.Contains(taken, setting) {
					taken = append(taken, setting)
				}
			case cmp.Or(arm.today[own.key], literal(own.value)) == h.arm.today[own.key]:
				return &Error{Key: own.key, Problem: fmt.Sprintf(
					"the arms %s and %s leave it to rltrain, and were trained when it chose %s and %s; give one of them a new name, or the study a new folder",
					shown(h.arm.Name), shown(arm.Name), literal(h.value), literal(own.value))}
			}
		}
		if len(entries) > 0 {
			d, err := arm.resolveOver(entries)
			if err != nil {
				return fmt.Errorf("arm %s, under the defaults that the other arms were trained with: %w", shown(arm.Name), err)
			}
			arm.Config, arm.Chosen = d.Config, digestOf(d.choices())
		}
	}
	if len(taken) > 0 {
		warn("the study's new arms take the defaults that its others were trained with, and not today's: " + strings.Join(taken, ", "))
	}
	return nil
}
