package settings

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"

	"github.com/rltrain/rltrain/engine/internal/learn/metric"
)

// Misspelt finds the metric that one which is not reported is very likely a slip for, if there is one. That includes
// leaving out the table of info in which a number lies, and naming only the table.
func Misspelt(wanted string, reported []string) (meant string) {
	kind, name, _ := strings.Cut(wanted, "/")
	for _, known := range nearestFirst(wanted, reported) {
		other, sameKind := strings.CutPrefix(known, kind+"/")
		if sameKind && (isSlip(name, other) || isSlip(name, path.Base(other)) || strings.HasPrefix(other, name+"/")) {
			return known
		}
	}
	return ""
}

// isSlip goes word by word, since names that belong together often differ in one short word, as cost_x and cost_y do.
func isSlip(written, name string) bool {
	words := func(text string) []string {
		return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	}
	a, b := words(written), words(name)
	return len(a) > 0 && (strings.Join(a, "") == strings.Join(b, "") || slices.EqualFunc(a, b, isTypo))
}

// isTypo takes a word with a letter added, dropped or swapped with the next, or in a long word changed. In a short one that
// gives another word, as cost and lost, and so does a change of a digit.
func isTypo(written, word string) bool {
	a, b := []rune(written), []rune(word)
	longest := max(len(a), len(b))
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	switch differing := slices.Concat(a, b); {
	case slices.ContainsFunc(differing, unicode.IsDigit):
		return false
	case len(a) == 2 && len(b) == 2:
		return longest >= 4 && a[0] == b[1] && a[1] == b[0]
	case len(a) == 1 && len(b) == 1:
		return longest >= 6
	default:
		return len(differing) == 0 || len(differing) == 1 && longest >= 4
	}
}

func nearestFirst(wanted string, names []string) []string {
	kind, name, _ := strings.Cut(wanted, "/")
	if wanted == metric.SuccessRate {
		kind, name = "final", "success"
	}
	// Edits count by their share of a name, or any short one would be near.
	unlike := func(other string) float64 {
		return float64(levenshtein.ComputeDistance(fold(name), fold(other))) / float64(max(len(name), len(other), 1))
	}
	gaps := map[string]float64{}
	for _, known := range names {
		otherKind, other, _ := strings.Cut(known, "/")
		if gaps[known] = min(unlike(other), unlike(path.Base(other))); otherKind != kind {
			gaps[known] += 1e-6
		}
	}
	return slices.SortedStableFunc(slices.Values(names), func(a, b string) int { return cmp.Compare(gaps[a], gaps[b]) })
}

// OtherMetrics lists the metrics that an environment has reported, beginning with the nearest to one that it has not.
func OtherMetrics(wanted string, reported []string) string {
	const listed = 12
	why := ""
	if wanted == metric.SuccessRate {
		why = `that needs info["is_success"] when an episode ends, and `
	}
	if len(reported) == 0 {
		return why + "it has reported no number in its info, so its only metric is return"
	}
	var names []string
	for _, name := range nearestFirst(wanted, reported)[:min(len(reported), listed)] {
		names = append(names, Printable(name))
	}
	if more := len(reported) - listed; more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return why + "beside return it has " + strings.Join(names, ", ")
}
