package study

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/rltrain/rltrain/engine/internal/lab/report/private"
	"github.com/rltrain/rltrain/engine/internal/lab/results"
)

// redactor withholds from what is said of the arms what their report would.
func (s *Study) redactor() *private.Study {
	labels := make([]results.Label, len(s.Arms))
	for i, arm := range s.Arms {
		labels[i] = arm.Label
	}
	return private.OfStudy(labels)
}

// nameFolders also finds an arm's folder by its digest alone, since what is withheld from the words depends on the other arms.
func (s *Study) nameFolders() error {
	entries, err := s.in(runsFolder).List()
	if err != nil {
		return err
	}
	stored := map[string]string{}
	for _, entry := range entries {
		name := entry.Name()
		digest := name[strings.LastIndexByte(name, '-')+1:]
		stored[digest] = cmp.Or(stored[digest], path.Join(runsFolder, name))
	}
	redactor := s.redactor()
	for _, arm := range s.Arms {
		arm.Dir = folderOf(arm.Label, private.Shown(redactor, arm.Label))
		if !present(s.path(arm.Dir)) {
			arm.Dir = cmp.Or(stored[identity(arm.Label)], arm.Dir)
		}
	}
	return nil
}

var unsafeInPaths = regexp.MustCompile(`[^a-z0-9]+`)

// folderOf is readable where the names allow, and takes its words from the label as it may be shown.
func folderOf(label, shown results.Label) string {
	words := shown.Name
	for _, key := range slices.Sorted(maps.Keys(shown.Cell)) {
		words += fmt.Sprint(" ", shown.Cell[key])
	}
	words = unsafeInPaths.ReplaceAllString(strings.ToLower(words), "-")
	return path.Join(runsFolder, strings.TrimLeft(strings.TrimRight(words[:min(len(words), 48)], "-")+"-"+identity(label), "-"))
}

// identity keeps apart the arms that differ only in case, in punctuation, or in what is withheld.
func identity(label results.Label) string {
	text, _ := json.Marshal([]any{label.Name, label.Cell}) // a valid config has no value that JSON lacks
	digest := sha256.Sum256(text)
	return fmt.Sprintf("%x", digest[:6])
}

// namedItems is how many of a kind a message names.
const namedItems = 5

func someOf(items []string) string {
	if more := len(items) - namedItems; more > 0 {
		items = append(items[:namedItems:namedItems], fmt.Sprint(more, " more"))
	}
	return english.OxfordWordSeries(items, "and")
}

func withNew(items []string, item string) []string {
	if slices.Contains(items, item) {
		return items
	}
	return append(items, item)
}
