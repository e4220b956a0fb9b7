package settings

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/regulate"
)

// selection is the value of the entry "regulator": the kinds that are on. Their settings are entries of their own.
type selection struct {
	kinds []string
	// tables lists the kinds that came as tables, which replace the user's earlier settings. A name alone keeps them.
	tables []string
}

func (s *selection) add(name any) (kind string, err error) {
	if kind, err = parseChoice(name, regulate.Kinds()); err != nil {
		return "", err
	}
	if slices.Contains(s.kinds, kind) {
		return "", fmt.Errorf("%s is named twice, and a kind can be used only once", kind)
	}
	s.kinds = append(s.kinds, kind)
	return kind, nil
}

// flattenRegulators reads every form of "regulator": "A,B", a list of names or tables, or one table.
func flattenRegulators(e entry, path string, where func(string) string) []entry {
	items, isList := asList(e.value)
	if text, ok := asText(e.value); ok {
		items, _ = asList(strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' }))
		if fold(text) == none {
			items = nil
		}
	} else if !isList {
		items = []any{e.value}
	}

	var chosen selection
	var settings []entry
	for i, item := range items {
		at, itemPath := e, path
		if isList {
			itemPath = join(path, strconv.Itoa(i))
		}
		if _, foreign := item.(config.Regulator); foreign { // see ResolveStored
			continue
		}
		table, isTable := item.(map[string]any)
		if isTable {
			if item = table["kind"]; item == nil {
				at.where = where(itemPath)
				at.value = fmt.Errorf("each [[regulator]] needs a kind, one of %s", strings.Join(regulate.Kinds(), ", "))
				settings = append(settings, at)
				continue
			}
			at.key, at.where = "regulator.kind", where(join(itemPath, "kind"))
		}
		kind, err := chosen.add(item)
		if err != nil {
			at.value = err
			settings = append(settings, at)
			continue
		}
		if isTable {
			chosen.tables = append(chosen.tables, kind)
		}
		for _, name := range slices.Sorted(maps.Keys(table)) {
			if name != "kind" {
				settings = append(settings, entry{key: regulatorSetting(kind, name), value: table[name], layer: e.layer, where: where(join(itemPath, name)), folder: e.folder})
			}
		}
	}
	e.value = chosen
	return append([]entry{e}, settings...)
}

// IsForeign is whether this program lacks a regulator, as it may one that another program's run names.
func IsForeign(r config.Regulator) bool {
	_, err := parseChoice(r.Kind, regulate.Kinds())
	return err != nil
}

func regulatorSetting(kind, name string) string { return join(join(regulatorKey, kind), name) }

// canonicalKey respells the kind in regulator.KIND.KEY, which is a choice like any other.
func canonicalKey(name string) string {
	if words := strings.SplitN(name, ".", 3); len(words) == 3 && words[0] == regulatorKey {
		return regulatorSetting(fold(words[1]), words[2])
	}
	return name
}

// dropReplaced leaves out the user's settings of a kind that a later table describes anew.
func dropReplaced(entries []entry) []entry {
	var kept []entry
	for _, e := range entries {
		if chosen, ok := e.value.(selection); ok {
			for _, kind := range chosen.tables {
				kept = slices.DeleteFunc(kept, func(old entry) bool { return within(canonicalKey(old.key), join(regulatorKey, kind)) })
			}
		}
		kept = append(kept, e)
	}
	return kept
}

// finishRegulators lets each kind that is on judge its settings, and refuses settings that would have no effect.
func (d *draft) finishRegulators() error {
	var faults []error
	for _, kind := range d.regulators.kinds {
		_, err := regulate.New(kind, d.regulatorSettings[kind])
		if refused, ok := errors.AsType[*regulate.SettingError](err); ok {
			name := regulatorSetting(kind, refused.Key)
			where := d.origins[name].where
			if where == "" {
				where = d.origins[regulatorKey].where
			}
			faults = append(faults, &Error{Where: where, Key: name, Problem: refused.Problem})
			continue
		}
		d.Regulators = append(d.Regulators, config.Regulator{Kind: kind, Settings: d.regulatorSettings[kind]})
	}
	for _, k := range d.keys {
		table, _ := split(k.name)
		kind, isSetting := strings.CutPrefix(table, regulatorKey+".")
		// A later layer may turn a regulator off, and its settings go with it.
		if e, set := d.origins[k.name]; isSetting && set && !slices.Contains(d.regulators.kinds, kind) && e.layer >= max(fileLayer, d.origins[regulatorKey].layer) {
			faults = append(faults, e.fault("%s is not on; add --regulator %[1]s, or a [[regulator]] table with kind = %[1]q", kind))
		}
	}
	return errors.Join(faults...)
}
