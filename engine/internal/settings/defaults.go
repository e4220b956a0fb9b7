package settings

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/internal/usertext"
)

// A config remembers which of its values are merely the preset's. Without that, a key that its user has removed could not
// be told from one whose default a later release has changed.

const (
	// changedComment begins the last line of a printed config, which lists the keys that are not the preset's.
	changedComment = "# Changed from the preset:"
	// carriedLimit stands in that list for a limit that no command need repeat, and that still goes with the policy.
	carriedLimit = initFromKey + ":" + limitKey
)

// valuesOf has every key as TOML, those that the config's learner or environment does not read too.
func valuesOf(c config.Config) map[string]string {
	c, values := filled(c), map[string]string{}
	for _, k := range keysOf(&c, &config.Corruption{}) {
		if !within(k.name, corruptionTable) {
			values[k.name] = literal(k.get())
		}
	}
	for _, e := range entriesOf(c) {
		values[e.key] = literal(e.value)
	}
	return values
}

// isDefault is whether a key holds the value that it was given for want of a choice.
func isDefault(c *config.Config, name, value string) bool {
	return name == spacesKey || c.Defaults != nil && c.Defaults.Values[name] == value
}

// presetOf names all that decides a preset's values.
func presetOf(c *config.Config) config.Basis {
	return config.Basis{Preset: c.Preset, Algorithm: c.Algorithm, ID: c.Env.ID, Spaces: c.Env.Spaces}
}

// notePreset records the draft as it stands before the stored run's entries and the user's.
func (d *draft) notePreset(below []entry) {
	d.preset = valuesOf(d.Config)
	for _, k := range d.keys {
		if within(k.name, regulatorKey) || within(k.name, corruptionTable) && k.name != corruptionKindKey {
			d.preset[k.name] = literal(k.get())
		}
	}
	for _, e := range below { // the user's have been applied already
		if decides(e) {
			d.preset[e.key] = literal(e.value)
		}
	}
}

// finishDefaults keeps a stored run's own record, since the preset may since have changed.
func (d *draft) finishDefaults(s Sources) {
	d.Defaults = &config.Defaults{Basis: presetOf(&d.Config), Values: valuesOf(d.Config), Stored: s.Stored != nil, LeastLimit: d.leastLimit}
	d.Defaults.CarriedLimit = sets(d.carried, limitKey)
	before := d.preset
	if s.Stored != nil && s.Stored.Defaults != nil {
		before, d.Defaults.CarriedLimit = s.Stored.Defaults.Values, s.Stored.Defaults.CarriedLimit
	}
	maps.DeleteFunc(d.Defaults.Values, func(name, value string) bool {
		// The command that began the run says nothing of a length that a resume gave it, and must still continue it.
		lengthened := s.Resume && s.Stored != nil && name == lengthKey(s.Stored) && length(&d.Config) != length(s.Stored)
		return before[name] != value && !lengthened
	})
	for _, name := range slices.Sorted(maps.Keys(d.origins)) {
		if d.origins[name].layer >= fileLayer {
			d.Defaults.Named = append(d.Defaults.Named, name)
		}
	}
}

func formatChanged(c config.Config) string {
	var changed []string
	for _, e := range entriesOf(c) {
		if !isDefault(&c, e.key, literal(e.value)) && !slices.Contains(incidental, e.key) {
			changed = append(changed, e.key)
		}
	}
	if c.Defaults != nil && c.Defaults.CarriedLimit && !slices.Contains(changed, limitKey) {
		changed = append(changed, carriedLimit)
	}
	if len(changed) == 0 {
		changed = []string{"nothing"}
	}
	return fmt.Sprintf("\n%s %s\n", changedComment, strings.Join(changed, " "))
}

// changed reads back what formatChanged wrote, if rltrain printed the file.
func (f *File) changed() (keys []string, printed bool) {
	if f == nil {
		return nil, false
	}
	text, _ := usertext.Decode(f.Data) // a file that cannot be read is refused elsewhere
	_, rest, printed := bytes.Cut(text, []byte("\n"+changedComment))
	line, _, _ := bytes.Cut(rest, []byte("\n"))
	return strings.Fields(string(line)), printed
}

// checkPreset refuses a config whose preset, environment or algorithm a program has changed under the values that it gave.
func checkPreset(c config.Config, ask Ask) error {
	if c.Defaults == nil || c.Defaults.Basis == presetOf(&c) {
		return nil
	}
	d, err := resolve(Sources{Ask: ask}, entriesOf(c))
	if err != nil {
		return err
	}
	var stale []string
	for _, e := range entriesOf(c) {
		value := literal(e.value)
		now, known := d.preset[e.key]
		if known && now != value && isDefault(&c, e.key, value) && !decides(e) && e.key != spacesKey && !slices.Contains(c.Defaults.Named, e.key) {
			stale = append(stale, e.key)
		}
	}
	if len(stale) == 0 {
		return nil
	}
	changed := optionsTable
	switch was := c.Defaults.Basis; {
	case was.ID != c.Env.ID:
		changed = idKey
	case was.Algorithm != c.Algorithm:
		changed = algorithmKey
	case was.Preset != c.Preset:
		changed = presetKey
	}
	return entry{key: changed}.fault("was changed after the config was loaded, and %s would keep the earlier preset's values; set it in the TOML that LoadConfig reads",
		strings.Join(stale, ", "))
}

// checkOwnLimit refuses a time limit that was a user's environment's own only until a program changed its options.
func checkOwnLimit(c *config.Config, own int) error {
	limit, d := c.Env.MaxEpisodeSteps, c.Defaults
	if own == limit || !isDefault(c, limitKey, literal(limit)) || d.Stored || d.CarriedLimit || slices.Contains(d.Named, limitKey) {
		return nil
	}
	return entry{key: limitKey}.fault(
		"is still %d, and the environment's own has become %d since the config was loaded; set it, or put the options in the TOML that LoadConfig reads", limit, own)
}
