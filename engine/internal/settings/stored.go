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
	c, err := configOf(resolve(nil, append(beforeTheKeys(entries), entries...), nil))
	for i, item := range items {
		if r, foreign := item.(config.Regulator); foreign && err == nil {
			c.Regulators = slices.Insert(c.Regulators, min(i, len(c.Regulators)), r)
		}
	}
	return c, err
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
