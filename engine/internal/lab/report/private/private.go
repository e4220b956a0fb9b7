// Package private keeps out of a report what its reader must not get: credentials, the paths of the user's machine,
// and the text of options in which no arms differ. It goes by the text alone, so a report is the same on every machine.
package private

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Mark stands for what is withheld. It is not a value in TOML, so a config that has it is refused.
const Mark = markStart + ">"

const markStart = "<withheld"

func unnumbered(string) string { return Mark }

// A shorter value would be found in every text, and one under wholeWord in many a word.
const shortestKnown, wholeWord = 4, 8

var optionKey = regexp.MustCompile(`(?i)^(env|eval)\.options\.`)

// secret is whether a text or a number is never shown.
func secret(key string, value any) bool {
	text, isText := value.(string)
	if _, isSwitch := value.(bool); isSwitch || isText && text == "" {
		return false
	}
	if own := optionKey.ReplaceAllString(key, ""); own != key {
		return isPath(own, text) || isCredential(own, value)
	}
	return key == "init_from"
}

// secretName is for the keys of a table, which may be paths or URLs too.
func secretName(name string) bool { return prose(name, unnumbered) != name }

// mapLeaves copies a setting, and changes the texts and numbers in it. The items of a list have the list's key.
func mapLeaves(key string, value any, name func(string) string, leaf func(key string, value any) any) any {
	switch value := value.(type) {
	case map[string]any:
		table := make(map[string]any, len(value))
		for _, k := range slices.Sorted(maps.Keys(value)) {
			table[name(k)] = mapLeaves(strings.TrimPrefix(key+"."+k, "."), value[k], name, leaf)
		}
		return table
	case []any:
		list := make([]any, len(value))
		for i := range value {
			list[i] = mapLeaves(key, value[i], name, leaf)
		}
		return list
	}
	return leaf(key, value)
}

func eachLeaf(settings map[string]any, visit func(key string, value any)) {
	mapLeaves("", settings, func(name string) string { return name }, func(key string, value any) any {
		visit(key, value)
		return nil
	})
}

// known is values that are withheld wherever else they turn up. The longest come first, as one may hold another.
type known []string

func (k *known) add(value any) {
	text := fmt.Sprint(value)
	place, has := slices.BinarySearchFunc(*k, text, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	if !has && len(text) >= shortestKnown {
		*k = slices.Insert(*k, place, text)
	}
}

func (k known) replace(text string, standIn func(string) string) string {
	for _, value := range k {
		switch {
		case !strings.Contains(text, value):
		case len(value) >= wholeWord:
			text = strings.ReplaceAll(text, value, standIn(value))
		default:
			word := regexp.MustCompile(`(^|[^\pL\d])` + regexp.QuoteMeta(strings.ToValidUTF8(value, "")) + `($|[^\pL\d])`)
			text = word.ReplaceAllString(text, "${1}"+standIn(value)+"${2}")
		}
	}
	return text
}

// prose is a text of any kind, without what looks like a path or a credential.
func prose(text string, standIn func(string) string) string {
	return replaceRandom(replacePaths(anyPath, replaceCredentials(text, standIn), standIn), standIn)
}
