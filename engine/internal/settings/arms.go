package settings

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/lab/results"
	"github.com/rltrain/rltrain/engine/internal/learn/metric"
)

// Arm is an arm in one cell of the grid. Its label has no Dir yet.
type Arm struct {
	results.Label
	Config config.Config // of all its seeds
	// Chosen is a digest of the settings that the study chose, as against those that it left to rltrain.
	Chosen string

	choices     []Setting
	inherited   []string // the keys that it has from the run of init_from
	resolveOver func(below []entry) (*draft, error)

	trained bool              // whether it has units
	old     []entry           // the defaults that it has adopted from them
	today   map[string]string // what those keys would be otherwise
}

// expand resolves every arm in every cell. The grid's last key changes fastest.
func (s *studyFile) expand() ([]Arm, error) {
	cells := 1
	for _, axis := range s.grid {
		if cells *= len(axis.values); cells*len(s.arms) > maxArmsInCells {
			return nil, s.fault("grid", "its cells times the %d arms are over the limit of %d; split the study", len(s.arms), maxArmsInCells)
		}
	}
	var arms []Arm
	runs, offered := 0, slices.Clone(s.flags)
	for number := range cells {
		cell, settings, err := s.cell(number)
		if err != nil {
			return nil, err
		}
		offered = append(offered, settings...)
		for _, table := range s.arms {
			arm, err := s.resolveArm(table, settings)
			if err != nil {
				return nil, err
			}
			arm.Cell = cell
			if _, varies := cell["env.id"]; varies {
				cell["env.id"] = arm.Env // however it was spelt
			}
			arms = append(arms, arm)
			if runs += arm.Config.Seeds * cells; number == 0 && runs > MaxRuns {
				return nil, &Error{Where: s.file.Name, Problem: fmt.Sprintf(
					"seeds times arms times the grid's cells are over the limit of %d runs; split the study", MaxRuns)}
			}
		}
	}
	if i := slices.IndexFunc(offered, func(e entry) bool { return !s.used[e.key] }); i >= 0 {
		return nil, offered[i].fault("no arm has that regulator on")
	}
	return arms, errors.Join(checkScripts(arms), s.checkComparable(arms))
}

func (s *studyFile) cell(number int) (cell map[string]any, settings []entry, err error) {
	cell = map[string]any{}
	for _, axis := range slices.Backward(s.grid) {
		i := number % len(axis.values)
		number /= len(axis.values)
		path := join(axis.path, strconv.Itoa(i))
		more, err := flatten(entry{key: axis.key, value: axis.values[i], layer: flagLayer, where: s.where(path), folder: filepath.Dir(s.file.Name)}, path, s.where)
		if err != nil {
			return nil, nil, err
		}
		cell[axis.key], settings = plainNumbers(axis.values[i]), append(more, settings...)
	}
	return cell, settings, nil
}

// find is the first of the entries that says what e says, whether by the same key or not.
func find(entries []entry, e entry) (entry, bool) {
	meaning := func(e entry) string { return meaningOf(canonicalKey(e.key)) }
	i := slices.IndexFunc(entries, func(other entry) bool {
		a, b := meaning(other), meaning(e)
		return a == b || standsFor(a, b) || standsFor(b, a)
	})
	if i < 0 {
		return entry{}, false
	}
	return entries[i], true
}

// layers lists what applies to an arm in a cell. A regulator's settings in the grid or the flags are only for the arms
// that have it on.
func (s *studyFile) layers(table armTable, cell []entry) ([]entry, error) {
	for _, e := range cell {
		if own, clash := find(table.changes, e); clash {
			return nil, e.fault("is also set by the arm %s at %s; keep one of them", shown(table.Name), own.where)
		}
		if flag, clash := find(s.flags, e); clash {
			return nil, flag.fault("would make the cells of the grid at %s all alike", e.where)
		}
	}
	for _, e := range s.flags {
		if own, clash := find(table.changes, e); clash && e.key != "seeds" {
			s.warnOnce(e.fault("replaces what the arm %s sets at %s", shown(table.Name), own.where).Error())
		}
	}
	entries := slices.Concat([]entry{{key: "seeds", value: int64(defaultSeeds), layer: fileLayer}}, s.base, s.seeds, table.changes)
	shared := slices.Concat(cell, s.flags)
	on := regulatorsOn(slices.Concat(entries, shared))
	for _, e := range shared {
		if owner, _ := split(canonicalKey(e.key)); !within(owner, regulatorKey) || slices.Contains(on, owner) {
			entries, s.used[e.key] = append(entries, e), true
		}
	}
	return entries, nil
}

func (s *studyFile) resolveArm(table armTable, cell []entry) (Arm, error) {
	entries, err := s.layers(table, cell)
	if err != nil {
		return Arm{}, err
	}
	origin, err := s.origin(initFrom(entries))
	if err != nil {
		return Arm{}, fmt.Errorf("arm %s: init_from: %w", shown(table.Name), err)
	}
	resolveOver := func(below []entry) (*draft, error) {
		d, err := resolve(Sources{Origin: origin, Ask: s.ask, Scripts: s.scripts}, slices.Concat(below, entries))
		rewordForStudy(err)
		return d, err
	}
	d, err := resolveOver(nil)
	if err != nil {
		return Arm{}, fmt.Errorf("arm %s: %w", shown(table.Name), err)
	}
	if d.Eval.Episodes == 0 {
		return Arm{}, d.origins["eval.episodes"].fault("a study compares final evaluations, so it must be at least 1")
	}
	s.usage.add(d)
	for _, warning := range d.warnings {
		s.warnOnce(warning.Error())
	}

	arm := Arm{Label: table.Label, Config: d.Config, choices: d.choices(), resolveOver: resolveOver}
	arm.Chosen = digestOf(arm.choices)
	for key, e := range d.origins {
		if e.layer == originLayer {
			arm.inherited = append(arm.inherited, key)
		}
	}
	arm.Env, arm.Algorithm = d.Env.ID, d.Algorithm
	arm.Judging = results.JudgingBy(d.Eval.Metric, d.Eval.Minimize)
	arm.StopAt, arm.EvalSeed = d.Eval.StopAt, d.Eval.Seed
	if d.origins[results.MetricKey].layer >= fileLayer { // to name the return is a choice too, for an arm that would be judged in training
		arm.Metric = arm.Judged()
	}
	for _, id := range []string{"", d.Env.ID} {
		if threshold, set := s.failureBelow[id]; set {
			arm.FailureBelow = &threshold
		}
	}
	if len(s.failureBelow) > 0 && arm.FailureBelow == nil {
		s.warnOnce(s.fault("failure_below", "has no threshold for %s", d.Env.ID).Error())
	}
	return arm, nil
}

// rewordForStudy goes through all the faults of a config.
func rewordForStudy(err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, one := range joined.Unwrap() {
			rewordForStudy(one)
		}
		return
	}
	switch fault, ok := errors.AsType[*Error](err); {
	case !ok:
	case strings.HasSuffix(fault.Problem, " with --env"):
		fault.Problem = strings.TrimSuffix(fault.Problem, "with --env") + "in env.id"
	case fault.Key == idKey: // the study command has no such flag
		fault.Problem = strings.Replace(fault.Problem, "--env ", "--set env.id=", 1)
	case strings.HasPrefix(fault.Problem, "unknown key"):
		if guess, near := nearest(fault.Key, armKeys); near {
			fault.Problem = "unknown key; did you mean an arm's " + guess + "?"
		}
	}
}

// origin is nil for a run that is gone, which units that have begun no longer need.
func (s *studyFile) origin(folder string) (origin *config.Config, err error) {
	origin, known := s.origins[folder]
	if !known && folder != "" {
		if origin, err = s.readRun(folder); origin != nil { // only the study says what its arms are judged by
			origin.Eval.Metric, origin.Eval.Minimize = metric.Return, false
		}
		s.origins[folder] = origin
	}
	return origin, err
}

// regulatorsOn lists them as regulator.KIND.
func regulatorsOn(entries []entry) (tables []string) {
	for _, e := range entries {
		if chosen, ok := e.value.(selection); ok {
			tables = tables[:0]
			for _, kind := range chosen.kinds {
				tables = append(tables, join(regulatorKey, kind))
			}
		}
	}
	return tables
}

func (s *studyFile) warnOnce(message string) {
	if !s.warned[message] && s.warn != nil {
		s.warn(message)
	}
	s.warned[message] = true
}
