package report

import (
	"maps"
	"slices"
	"strings"

	"github.com/rltrain/rltrain/engine/internal/lab/report/words"
)

// The characters that a page shows of a name, and of a description. The JSON and the CSV have them whole.
const (
	longestName        = 120
	longestSentence    = 3 * longestName
	longestDescription = 4000
)

func name(text string) string { return words.Shorten(text, longestName) }

// heading names a cell's group, with whatever else sets it apart.
func heading(cell map[string]any, group string, others ...string) string {
	var settings []string
	for _, key := range slices.Sorted(maps.Keys(cell)) {
		settings = append(settings, name(key)+" = "+name(words.Value(cell[key])))
	}
	parts := append([]string{name(group), words.Shorten(strings.Join(settings, ", "), 2*longestName)}, others...)
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " · ")
}

// gather sorts items into lists with the same key, all in the order of first appearance.
func gather[T any, K comparable](items []T, key func(T) K) [][]T {
	var lists [][]T
	places := map[K]int{}
	for _, item := range items {
		k := key(item)
		place, known := places[k]
		if !known {
			place, places[k], lists = len(lists), len(lists), append(lists, nil)
		}
		lists[place] = append(lists[place], item)
	}
	return lists
}
