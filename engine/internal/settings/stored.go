package settings

import (
	"slices"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn/metric"
	"github.com/rltrain/rltrain/envs/host"
)

// ResolveStored reads the config of a run or of a checkpoint. It keeps a foreign regulator as it is written, since only
// training needs one.
func ResolveStored(file *File) (config.Config, error) {
	document, where, err := file.document()
	if err != nil {
		return config.Config{}, err
	}
	items, _ := document[regulatorKey].([]any)
	for i, item := range items {
		table, _ := item.(map[string]any)
		kind, _ := table["kind"].(string)
		if r := (config.Regulator{Kind: kind, Settings: table}); bareKey.MatchString(kind) && IsForeign(r) {
			delete(table, "kind")
			items[i] = r
		}
	}
	entries, err := file.flatten(document, "", fileLayer, where)
	if err != nil {
		return config.Config{}, err
	}
	changed, recorded := file.changed()
	implied := beforeTheKeys(entries)
	c, err := configOf(resolve(Sources{untuned: !recorded}, append(implied, entries...)))
	for i, item := range items {
		if r, foreign := item.(config.Regulator); foreign && err == nil {
			c.Regulators = slices.Insert(c.Regulators, min(i, len(c.Regulators)), r)
		}
	}
	if err != nil {
		return c, err
	}

	// Without a record, what differs from the preset of its day was chosen, unless it was implied or inherited.
	for name, value := range valuesOf(c) {
		unchosen := sets(implied, name) || c.InitFrom != "" && slices.Contains(actorKeys, name)
		if recorded && slices.Contains(changed, name) {
			delete(c.Defaults.Values, name)
		} else if recorded || unchosen {
			c.Defaults.Values[name] = value
		}
	}
	c.Defaults.Named, c.Defaults.Stored, c.Defaults.CarriedLimit = nil, true, slices.Contains(changed, carriedLimit)
	return c, nil
}

// beforeTheKeys says how a run was trained that was stored before these keys existed, whatever its preset says today. It
// leaves out those that the run has.
func beforeTheKeys(stored []entry) []entry {
	mask := none
	if spaces, _ := host.ParseSpaces(textOf(stored, spacesKey)); spaces.Masked {
		mask = "info"
	}
	return slices.DeleteFunc([]entry{
		{key: "env.reward_normalizer", value: "sb3", layer: storedLayer},
		{key: "env.reward_gamma", value: 0.0, layer: storedLayer},
		{key: rescaleKey, value: false, layer: storedLayer},
		{key: maskKey, value: mask, layer: storedLayer},
		{key: seedBitsKey, value: int64(32), layer: storedLayer},
		{key: curriculumKey, value: false, layer: storedLayer},
		{key: frameStackKey, value: int64(1), layer: storedLayer},
		{key: criticOnlyKey, value: []string{}, layer: storedLayer},
		{key: criticHiddenKey, value: sameLayers, layer: storedLayer},
		{key: layerNormKey, value: false, layer: storedLayer},
		{key: precisionKey, value: fullPrecision, layer: storedLayer},
		{key: metricKey, value: metric.Return, layer: storedLayer},
		{key: minimizeKey, value: false, layer: storedLayer},
		{key: stopAtKey, value: none, layer: storedLayer},
		{key: evalSeedKey, value: none, layer: storedLayer},
	}, func(old entry) bool { return sets(stored, old.key) })
}

// readPrinted notes whether rltrain wrote the user's file. The first release left no comment, and is known by its setting
// every key that there was. The entries that are returned make such a file train what it trained then.
func (d *draft) readPrinted(file *File) (implied []entry) {
	if d.printedChanges, d.printed = file.changed(); d.printed || file == nil {
		return nil
	}
	written := slices.DeleteFunc(slices.Clone(d.user), func(e entry) bool { return e.layer != fileLayer })
	implied = beforeTheKeys(written)
	algorithm := textOf(written, algorithmKey)
	for _, k := range keysOf(&config.Config{}, &config.Corruption{}) {
		always := applies(k.name, algorithm) && appliesTo(k.name, &config.Env{}) && k.name != initFromKey && !within(k.name, corruptionTable)
		if always && !sets(written, k.name) && !sets(implied, k.name) {
			return nil
		}
	}
	if !sets(implied, "env.reward_gamma") && !sets(implied, rescaleKey) { // it is today's, without its comment
		return nil
	}
	d.printed, d.earlier = true, true
	for i := range implied {
		implied[i].layer = presetLayer
	}
	// A new run uses a mask that the release overlooked. Another environment has no run to repeat.
	elsewhere := fold(textOf(written, idKey)) != fold(d.Env.ID)
	return slices.DeleteFunc(implied, func(e entry) bool {
		return e.key == maskKey || elsewhere && (e.key == rescaleKey || e.key == seedBitsKey)
	})
}

func sets(entries []entry, name string) bool {
	return slices.ContainsFunc(entries, func(e entry) bool { return e.key == name })
}

// textOf is the value of a key's last entry, if that is text.
func textOf(entries []entry, name string) (text string) {
	for _, e := range entries {
		if e.key == name {
			text, _ = e.value.(string)
		}
	}
	return text
}
