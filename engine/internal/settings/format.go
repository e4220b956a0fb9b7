package settings

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn/metric"
)

// Format writes every setting of a resolved config as TOML. Resolving that text gives the same config.
func Format(c config.Config) []byte {
	if script := ScriptOf(&c.Env); script != nil {
		return format(c, script.Path())
	}
	return format(c, c.Env.ID)
}

// format takes what to write for env.id.
func format(c config.Config, id string) []byte {
	var out bytes.Buffer
	var current string
	for _, e := range entriesOf(c) {
		table, leaf := split(e.key)
		if e.key == initFromKey && c.InitFrom == "" {
			continue
		}
		if e.key == regulatorKey || within(e.key, regulatorKey) || table == corruptionTable && c.Env.Corruption == nil {
			continue
		}
		if table != current {
			fmt.Fprintf(&out, "\n[%s]\n", table)
			current = table
		}
		if e.key == idKey {
			e.value = id
		}
		text := literal(e.value)
		if rows, ok := e.value.([]string); ok && len(rows) > 0 && e.key != criticOnlyKey { // a picture
			text = strings.NewReplacer("[", "[\n  ", ", ", ",\n  ", "]", ",\n]").Replace(text)
		}
		fmt.Fprintf(&out, "%s = %s\n", leaf, text)
	}
	for _, r := range c.Regulators {
		fmt.Fprintf(&out, "\n[[regulator]]\nkind = %s\n", literal(r.Kind))
		for _, name := range slices.Sorted(maps.Keys(r.Settings)) {
			fmt.Fprintf(&out, "%s = %s\n", name, literal(r.Settings[name]))
		}
	}
	out.WriteString(formatChanged(c))
	return out.Bytes()
}

// entriesOf is the inverse of resolving: the entries that give a config whatever lies under them.
func entriesOf(c config.Config) []entry {
	var entries []entry
	add := func(name string, value any) {
		e := entry{key: name, value: value, layer: flagLayer}
		if name == idKey && ScriptOf(&c.Env) != nil {
			e.script = c.Env.Script
		}
		entries = append(entries, e)
	}
	addAll := func(table string, values map[string]any) {
		for _, name := range slices.Sorted(maps.Keys(values)) {
			add(join(table, name), values[name])
		}
	}

	c = filled(c)
	corruption := config.Corruption{Kind: none}
	if c.Env.Corruption != nil {
		corruption = *c.Env.Corruption
	}
	for _, k := range keysOf(&c, &corruption) {
		switch {
		case k.name == corruptionKindKey:
			addAll(optionsTable, c.Env.Options)
		case k.name == "checkpoint.every":
			addAll(evalOptionsTable, c.Eval.Options)
		case within(k.name, corruptionTable) && c.Env.Corruption == nil:
			continue
		}
		if applies(k.name, c.Algorithm) && appliesTo(k.name, &c.Env) {
			add(k.name, k.get())
		}
	}

	var chosen selection
	for _, r := range c.Regulators {
		chosen.kinds = append(chosen.kinds, r.Kind)
	}
	add(regulatorKey, chosen)
	for _, r := range c.Regulators {
		addAll(join(regulatorKey, r.Kind), r.Settings)
	}
	return entries
}

// filled gives their meaning to the zero values that a config built in Go may have.
func filled(c config.Config) config.Config {
	c.Env.RewardNormalizer = cmp.Or(c.Env.RewardNormalizer, "sb3")
	c.Env.ActionMask, c.Env.SeedBits = cmp.Or(c.Env.ActionMask, defaultMask), cmp.Or(c.Env.SeedBits, defaultSeedBits)
	c.Env.FrameStack = cmp.Or(c.Env.FrameStack, 1)
	c.Eval.Metric = cmp.Or(c.Eval.Metric, metric.Return)
	return c
}

// literal writes a value as TOML. Studies store digests of this text, so its spelling must never change. That rules out the
// library's encoder, which has other quotes and no exponents.
func literal(value any) string {
	if v := reflect.ValueOf(value); v.Kind() == reflect.String {
		return quote(v.String())
	}
	if list, ok := asList(value); ok {
		items := make([]string, len(list))
		for i, item := range list {
			items[i] = literal(item)
		}
		return "[" + strings.Join(items, ", ") + "]"
	}
	switch value := value.(type) {
	case selection:
		return literal(value.kinds)
	case time.Duration:
		if value%time.Second == 0 && value < 2*time.Minute {
			return fmt.Sprintf(`"%ds"`, value/time.Second)
		}
		return strconv.Quote(value.String())
	case float64:
		text := strconv.FormatFloat(value, 'g', -1, 64)
		if strings.Trim(text, "-0123456789") == "" {
			text += ".0"
		}
		return text
	case map[string]any:
		var items []string
		for _, name := range slices.Sorted(maps.Keys(value)) {
			key := name
			if !bareKey.MatchString(name) {
				key = quote(name)
			}
			items = append(items, key+" = "+literal(value[name]))
		}
		return "{" + strings.Join(items, ", ") + "}"
	}
	return fmt.Sprint(value)
}

// quote prefers double quotes, and leaves to the library the text that they would not hold as it is.
func quote(text string) string {
	if quoted := strconv.Quote(text); quoted == `"`+text+`"` {
		return quoted
	}
	line, _ := toml.Marshal(map[string]string{"v": text}) // text cannot fail
	return strings.TrimSuffix(strings.TrimPrefix(string(line), "v = "), "\n")
}
