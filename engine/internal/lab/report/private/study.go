package private

import (
	"fmt"
	"path"
	"reflect"
	"regexp"
	"strings"

	"github.com/rltrain/rltrain/engine/internal/lab/results"
	"github.com/rltrain/rltrain/engine/internal/learn/metric"
	"github.com/rltrain/rltrain/envs/builtin"
)

// Study redacts what is said of a study's arms. Each value that it withholds gets a number, which tells them apart.
type Study struct {
	numbers map[string]int
	common  map[leaf]bool     // the texts of options that every cell has
	folders map[string]string // each arm's, as it is shown
	labels  map[string]string // those that have been redacted
	keys    map[string]string // and the keys of logged values
	secrets known
}

// leaf is a text in a cell of the grid.
type leaf struct{ key, text string }

// OfStudy takes all the arms, in the study's order, and whichever of their configs are at hand, as decoded TOML.
func OfStudy(arms []results.Label, configs ...map[string]any) *Study {
	s := &Study{numbers: map[string]int{}, common: commonTexts(arms), folders: map[string]string{}, labels: map[string]string{}, keys: map[string]string{}}
	for _, arm := range arms {
		configs = append(configs, arm.Cell)
	}
	for _, settings := range configs {
		mapLeaves("", settings, func(name string) string {
			if secretName(name) { // it comes again among the keys in which two yardsticks differ
				s.secrets.add(name)
			}
			return name
		}, func(key string, value any) any {
			// A folder that is named by one word gives nothing away, and an arm may well be named after it.
			if text, _ := value.(string); secret(key, value) && (key != "init_from" || strings.ContainsAny(text, `/\`)) {
				s.secrets.add(value)
			}
			return nil
		})
	}
	var renamed []string
	for _, arm := range arms {
		s.folders[arm.Dir] = arm.Dir
		if !reflect.DeepEqual(s.cell(arm.Cell), arm.Cell) || s.label(arm.Name) != arm.Name {
			renamed = append(renamed, arm.Dir)
		}
	}
	// A folder is named after its arm and cell, with a digest from which a short secret could be guessed.
	for _, dir := range renamed {
		s.folders[dir] = path.Join(path.Dir(dir), s.standIn(dir))
	}
	return s
}

func commonTexts(arms []results.Label) map[leaf]bool {
	var own bool // whether some environment is the user's own
	counts := map[leaf]int{}
	for _, arm := range arms {
		_, builtIn := builtin.Lookup(arm.Env)
		own = own || !builtIn
		seen := map[leaf]bool{}
		eachLeaf(arm.Cell, func(key string, value any) {
			if text, _ := value.(string); text != "" && optionKey.MatchString(key) && !seen[leaf{key, text}] {
				seen[leaf{key, text}] = true
				counts[leaf{key, text}]++
			}
		})
	}
	common := map[leaf]bool{}
	for l, count := range counts {
		common[l] = own && count == len(arms)
	}
	return common
}

func (s *Study) standIn(value string) string {
	if s.numbers[value] == 0 {
		s.numbers[value] = len(s.numbers) + 1
	}
	return fmt.Sprintf("%s-%d>", markStart, s.numbers[value])
}

func (s *Study) cell(cell map[string]any) map[string]any {
	if cell == nil {
		return nil
	}
	name := func(name string) string {
		if secretName(name) {
			return s.standIn(name)
		}
		return name
	}
	return mapLeaves("", cell, name, func(key string, value any) any {
		if text, isText := value.(string); secret(key, value) || isText && (s.common[leaf{key, text}] || s.label(text) != text) {
			return s.standIn(fmt.Sprint(value))
		}
		return value
	}).(map[string]any)
}

// label leaves a name that only looks like a path, as the user wrote it to be read.
func (s *Study) label(text string) string {
	for _, dir := range []string{text, path.Dir(text)} { // an arm's folder, or a unit's
		if shown, isFolder := s.folders[dir]; isFolder && strings.HasPrefix(text, dir) {
			return shown + text[len(dir):]
		}
	}
	if ownPrefix.MatchString(text) {
		return s.Logged(text)
	}
	if _, redacted := s.labels[text]; !redacted {
		s.labels[text] = replacePaths(homePath, replaceCredentials(s.secrets.replace(text, s.standIn), s.standIn), s.standIn)
	}
	return s.labels[text]
}

// Logged redacts a metric's name or the key of a logged value, which an environment may have named after a file or an account.
func (s *Study) Logged(key string) string {
	if _, redacted := s.keys[key]; !redacted { // every seed and arm has the same
		s.keys[key] = logged(key, s.secrets, s.standIn)
	}
	return s.keys[key]
}

// ownPrefix is what comes before a name from an environment's info.
var ownPrefix = regexp.MustCompile(`^(` + metric.Logged + `)?(` + metric.Info + `|` + metric.Final + `)`)

func logged(key string, secrets known, standIn func(string) string) string {
	prefix := ownPrefix.FindString(key)
	if prefix == "" {
		return key
	}
	return prefix + replacePaths(loggedPath, replaceCredentials(secrets.replace(key[len(prefix):], standIn), standIn), standIn)
}

// Description is held to more than a name is, as it may tell where the data lay.
func (s *Study) Description(text string) string {
	return prose(s.secrets.replace(text, s.standIn), s.standIn)
}

// Shown copies a value, and redacts every exported string and cell in it, so that a new field needs no thought.
func Shown[T any](s *Study, value T) T {
	s.redact(reflect.ValueOf(&value).Elem())
	return value
}

func (s *Study) redact(v reflect.Value) {
	if !v.CanSet() || v.IsZero() {
		return
	}
	switch v.Kind() {
	case reflect.String:
		if v.Type() == reflect.TypeFor[string]() { // any other is one of rltrain's own words, such as a verdict
			v.SetString(s.label(v.String()))
		}
	case reflect.Map:
		if cell, isCell := v.Interface().(map[string]any); isCell {
			v.Set(reflect.ValueOf(s.cell(cell)))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			s.redact(v.Field(i))
		}
	case reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		for i := range v.Len() {
			s.redact(v.Index(i))
		}
	case reflect.Pointer:
		own := reflect.New(v.Type().Elem())
		own.Elem().Set(v.Elem())
		v.Set(own)
		s.redact(own.Elem())
	}
}
