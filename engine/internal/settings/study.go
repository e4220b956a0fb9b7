package settings

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/lab/results"
	"github.com/rltrain/rltrain/envs/catalog"
)

// The limits of a study.
const (
	maxArmsInCells = 10_000 // arms times the cells of the grid
	MaxRuns        = 1_000_000
	maxNameLength  = 200
	defaultSeeds   = 10
)

// Study is a study file, resolved.
type Study struct {
	Name, Description string
	Arms              []Arm // every arm of the first cell, then of the second, and so on
	// Unused names the values that no arm uses, if there are any.
	Unused error
}

// ReadRun gives the config of the run in a folder, or nil if there is none.
type ReadRun func(folder string) (*config.Config, error)

// ResolveStudy reads a study. The overrides apply to every arm, after all that the file says.
func ResolveStudy(file *File, overrides []Override, ask Ask, scripts *Scripts, readRun ReadRun, warn func(string)) (*Study, error) {
	document, where, err := file.document()
	if err != nil {
		return nil, err
	}
	s := &studyFile{file: file, where: where, warned: map[string]bool{}, used: map[string]bool{}, ask: ask, warn: warn}
	s.scripts, s.readRun, s.origins = scripts, readRun, map[string]*config.Config{}
	if s.flags, err = (Sources{Overrides: overrides}).entries(); err != nil {
		return nil, err
	}
	if err := s.read(document); err != nil {
		return nil, err
	}
	arms, err := s.expand()
	name := strings.TrimSuffix(filepath.Base(file.Name), filepath.Ext(file.Name))
	return &Study{Name: cmp.Or(s.name, name), Description: s.description, Arms: arms, Unused: s.usage.check()}, err
}

// studyFile is a study as it is written.
type studyFile struct {
	file   *File
	where  func(path string) string
	ask    Ask
	warn   func(string)
	warned map[string]bool
	used   map[string]bool // the keys of the grid and the flags that some arm has taken
	usage  usage

	scripts *Scripts
	readRun ReadRun
	origins map[string]*config.Config // what it gave

	name, description, baseline string
	failureBelow                map[string]float64 // by environment, or under "" for all
	comparable                  []string
	base, seeds, flags          []entry
	arms                        []armTable
	grid                        []axis
}

// armTable is an [[arm]]: its label so far, and the config keys that it changes.
type armTable struct {
	results.Label
	path    string
	changes []entry
}

// axis is a key of the grid.
type axis struct {
	key, path string
	values    []any
}

func (s *studyFile) fault(path, format string, args ...any) error {
	// The line tells the items of a list apart.
	words := slices.DeleteFunc(strings.Split(path, "."), func(word string) bool { return strings.Trim(word, "0123456789") == "" })
	return &Error{Where: s.where(path), Key: strings.Join(words, "."), Problem: fmt.Sprintf(format, args...)}
}

// at places an error that has no place yet.
func (s *studyFile) at(path string, err error) error {
	if _, placed := errors.AsType[*Error](err); err == nil || placed {
		return err
	}
	return s.fault(path, "%v", err)
}

var (
	studyKeys = []string{"name", "description", "seeds", "seed", "baseline", comparableKey, "failure_below", "base", "arm", "grid"}
	armKeys   = []string{"group", "baseline", "also_against", "published"}
)

func (s *studyFile) read(document map[string]any) error {
	for _, key := range slices.Sorted(maps.Keys(document)) {
		var err error
		switch value := document[key]; key {
		case "name":
			s.name, err = parseName(value)
		case "description":
			s.description, err = parseText(value)
		case "baseline":
			s.baseline, err = parseName(value)
		case comparableKey:
			s.comparable, err = parseComparable(value)
		case "seed", "seeds":
			s.seeds = append(s.seeds, entry{key: key, value: value, layer: fileLayer, where: s.where(key)})
		case "failure_below":
			err = s.readThresholds(value)
		case "base":
			s.base, err = s.changes(key, value, fileLayer)
		case "arm":
			err = eachTable(key, value, s.readArm)
		case "grid":
			err = s.readGrid(key, "", value)
		default:
			err = unknownStudyKey(key)
		}
		if err != nil {
			return s.at(key, err)
		}
	}
	if len(s.arms) == 0 {
		return &Error{Where: s.file.Name, Problem: `a study needs an [[arm]] table with a name, such as name = "plain"`}
	}
	slices.SortStableFunc(s.grid, func(a, b axis) int { return s.line(a.path) - s.line(b.path) })
	return s.linkArms()
}

func (s *studyFile) line(path string) int {
	where := s.where(path)
	line, _ := strconv.Atoi(where[strings.LastIndexByte(where, ':')+1:])
	return line
}

func unknownStudyKey(name string) error {
	ofARun := slices.ContainsFunc(keysOf(&config.Config{}, &config.Corruption{}), func(k key) bool { return k.name == name || within(k.name, name) })
	if guess, near := nearest(name, studyKeys); near && !ofARun {
		return fmt.Errorf("unknown key; did you mean %s?", guess)
	}
	return fmt.Errorf("unknown key; a study has %s, and the settings of its runs go under [base]", strings.Join(studyKeys, ", "))
}

func parseText(value any) (string, error) {
	text, ok := asText(value)
	if !ok {
		return "", fmt.Errorf("must be text in quotes, not %s", shown(value))
	}
	return strings.ReplaceAll(text, "\r\n", "\n"), nil
}

func parseName(value any) (string, error) {
	name, err := parseText(value)
	if length := utf8.RuneCountInString(name); err == nil && (length == 0 || length > maxNameLength || strings.ContainsFunc(name, unicode.IsControl)) {
		err = fmt.Errorf("must be one line of 1 to %d characters, not %s", maxNameLength, shown(value))
	}
	return name, err
}

// eachTable takes a list of tables, or one table.
func eachTable(path string, value any, read func(path string, table map[string]any) error) error {
	if table, ok := value.(map[string]any); ok {
		return read(path, table)
	}
	items, ok := asList(value)
	if !ok {
		items = []any{value}
	}
	for i, item := range items {
		table, ok := item.(map[string]any)
		if !ok {
			return fmt.Errorf("must hold tables, not %s", shown(item))
		}
		if err := read(join(path, strconv.Itoa(i)), table); err != nil {
			return err
		}
	}
	return nil
}

// changes reads a table of config keys.
func (s *studyFile) changes(path string, value any, from layer) ([]entry, error) {
	table, ok := value.(map[string]any)
	if !ok {
		return nil, fmt.Errorf("must be one table of settings, written [%s]", path)
	}
	entries, err := s.file.flatten(table, path, from, s.where)
	for _, e := range entries {
		if slices.Contains([]string{"baseline", comparableKey, "failure_below", "description"}, e.key) {
			return nil, e.fault("is a key of the study, which goes above the first [table]")
		}
	}
	return entries, err
}

func (s *studyFile) readThresholds(value any) (err error) {
	s.failureBelow = map[string]float64{}
	table, byEnvironment := value.(map[string]any)
	if !byEnvironment {
		s.failureBelow[""], err = parseNumber(value, -unbounded, unbounded)
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(table)) {
		var id string
		if err = environment(&id).set(name); err == nil {
			s.failureBelow[id], err = parseNumber(table[name], -unbounded, unbounded)
		}
		if err != nil {
			return s.at(join("failure_below", name), err)
		}
	}
	return nil
}

func (s *studyFile) readArm(path string, table map[string]any) (err error) {
	arm, changes := armTable{path: path}, map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(table)) {
		switch value := table[key]; key {
		case "name":
			arm.Name, err = parseName(value)
		case "group":
			arm.Group, err = parseName(value)
		case "baseline":
			arm.Baseline, err = parseName(value)
		case "also_against":
			arm.AlsoAgainst, err = parseNames(value)
		case "published":
			err = eachTable(join(path, key), value, func(path string, table map[string]any) error {
				row, err := s.readPublished(path, table)
				arm.Published = append(arm.Published, row)
				return err
			})
		case "seed", "backend", "threads":
			err = errors.New("is the same for every arm; set it under [base]")
		default:
			changes[key] = value
		}
		if err != nil {
			return s.at(join(path, key), err)
		}
	}
	if arm.Name == "" {
		return s.fault(path, `needs a name, such as name = "plain"`)
	}
	if i := slices.IndexFunc(s.arms, func(other armTable) bool { return other.Name == arm.Name }); i >= 0 {
		return s.fault(join(path, "name"), "%s is also the name of the arm at %s", shown(arm.Name), s.where(s.arms[i].path))
	}
	arm.changes, err = s.changes(path, changes, flagLayer)
	s.arms = append(s.arms, arm)
	return err
}

func parseNames(value any) (names []string, err error) {
	items, isList := asList(value)
	if !isList {
		items = []any{value}
	}
	for _, item := range items {
		name, err := parseName(item)
		if err != nil {
			return nil, err
		}
		names = append(names, name)
	}
	return names, nil
}

func (s *studyFile) readPublished(path string, table map[string]any) (row results.Published, err error) {
	row.Figures = map[string]float64{}
	for _, key := range slices.Sorted(maps.Keys(table)) {
		switch {
		case key == "source":
			row.Source, err = parseName(table[key])
		case slices.Contains(results.PublishedKeys, key):
			row.Figures[key], err = parseNumber(table[key], -unbounded, unbounded)
		default:
			err = fmt.Errorf("unknown key; a published row has source, %s", strings.Join(results.PublishedKeys, ", "))
		}
		if err != nil {
			return row, s.at(join(path, key), err)
		}
	}
	return row, nil
}

// readGrid takes a key in quotes, or dotted and so nested.
func (s *studyFile) readGrid(path, key string, value any) error {
	if table, ok := value.(map[string]any); ok {
		for _, name := range slices.Sorted(maps.Keys(table)) {
			if err := s.readGrid(join(path, name), join(key, name), table[name]); err != nil {
				return err
			}
		}
		return nil
	}
	values, _ := asList(value)
	key = canonicalKey(key)
	switch {
	case key == "":
		return s.fault(path, "must be one table, written [grid]")
	case slices.Contains([]string{"seed", "seeds", "backend", "threads"}, key):
		return s.fault(path, "is the same in every cell; set it under [base]")
	case slices.Contains(studyKeys, key):
		return s.fault(path, "is a key of the study, which goes above the first [table]")
	case len(values) == 0:
		return s.fault(path, "must be a list of one value or more, not %s", shown(value))
	case slices.ContainsFunc(s.grid, func(other axis) bool { return other.key == key }):
		return s.fault(path, "is in the grid twice")
	}
	seen := map[string]bool{}
	for _, value := range values {
		text := fmt.Sprint(plainNumbers(value))
		if key == idKey && catalog.IsScript(text) { // a cell goes by the script's name
			text = filepath.Base(text)
		}
		if !within(key, optionsTable) { // to a user's own environment, "a-b" is not "A_b"
			text = fold(text)
		}
		if seen[text] {
			return s.fault(path, "has %s twice", shown(value))
		}
		seen[text] = true
	}
	s.grid = append(s.grid, axis{key, path, values})
	return nil
}

// plainNumbers gives a whole number one form, so that a cell is the same whether it says 1e6 or 1_000_000. It is for
// labels alone: Python tells 2.0 from 2.
func plainNumbers(value any) any {
	switch value := value.(type) {
	case float64:
		if whole, err := parseInteger(value, math.MinInt64, math.MaxInt64); err == nil {
			return whole
		}
	case []any:
		list := make([]any, len(value))
		for i := range value {
			list[i] = plainNumbers(value[i])
		}
		return list
	case map[string]any:
		table := map[string]any{}
		for key := range value {
			table[key] = plainNumbers(value[key])
		}
		return table
	}
	return value
}

// linkArms settles whom each arm is compared with. The study's baseline is by default its first arm.
func (s *studyFile) linkArms() error {
	var names []string
	for _, arm := range s.arms {
		names = append(names, arm.Name)
	}
	check := func(path, name string) error {
		if slices.Contains(names, name) {
			return nil
		}
		guess, _ := nearest(name, names)
		return s.fault(path, "no arm is named %s; the nearest is %s", shown(name), shown(guess))
	}
	s.baseline = cmp.Or(s.baseline, names[0])
	err := check("baseline", s.baseline)
	for i := range s.arms {
		arm := &s.arms[i]
		arm.Baseline, arm.Comparable = cmp.Or(arm.Baseline, s.baseline), s.comparable
		err = cmp.Or(err, check(join(arm.path, "baseline"), arm.Baseline))
		for j, other := range arm.AlsoAgainst {
			path := join(arm.path, "also_against")
			if other == arm.Name || other == arm.Baseline || slices.Contains(arm.AlsoAgainst[:j], other) {
				err = cmp.Or(err, s.fault(path, "%s is this arm, or one that it is compared with already", shown(other)))
			}
			err = cmp.Or(err, check(path, other))
		}
	}
	return err
}
