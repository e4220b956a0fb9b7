package settings

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"

	"github.com/rltrain/rltrain/engine/internal/metric"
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

// isSlip is false for names that differ only in their digits, as those of stages do.
func isSlip(written, name string) bool {
	letters := func(text string) []rune { return slices.DeleteFunc([]rune(fold(text)), unicode.IsDigit) }
	a, b, edits := letters(written), letters(name), levenshtein.ComputeDistance(fold(written), fold(name))
	if edits > 0 && slices.Equal(a, b) {
		return false
	}
	slices.Sort(a)
	slices.Sort(b)
	swapped := edits == 2 && slices.Equal(a, b)
	return swapped || edits <= min(2, max(len(a), len(b))/4)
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
