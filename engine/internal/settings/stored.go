package settings

import (
	"slices"

	"github.com/rltrain/rltrain/engine/config"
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
	implied := slices.DeleteFunc(beforeTheKeys(entries), func(old entry) bool {
		return slices.ContainsFunc(entries, func(e entry) bool { return e.key == old.key })
	})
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
		unchosen := slices.ContainsFunc(implied, func(e entry) bool { return e.key == name }) || c.InitFrom != "" && slices.Contains(actorKeys, name)
		if recorded && slices.Contains(changed, name) {
			delete(c.Defaults.Values, name)
		} else if recorded || unchosen {
			c.Defaults.Values[name] = value
		}
	}
	c.Defaults.Named, c.Defaults.Stored, c.Defaults.CarriedLimit = nil, true, slices.Contains(changed, carriedLimit)
	return c, nil
}

// beforeTheKeys says how a run was trained that was stored before these keys existed, whatever its preset says today.
func beforeTheKeys(stored []entry) []entry {
	mask := none
	for _, e := range stored {
		if text, _ := e.value.(string); e.key == spacesKey {
			if spaces, _ := host.ParseSpaces(text); spaces.Masked {
				mask = "info"
			}
		}
	}
	return []entry{
		{key: "env.reward_normalizer", value: "sb3", layer: storedLayer},
		{key: "env.reward_gamma", value: 0.0, layer: storedLayer},
		{key: rescaleKey, value: false, layer: storedLayer},
		{key: maskKey, value: mask, layer: storedLayer},
		{key: seedBitsKey, value: int64(32), layer: storedLayer},
	}
}
