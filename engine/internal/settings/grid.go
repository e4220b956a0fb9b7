package settings

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/envs/host"
	"github.com/rltrain/rltrain/envs/task"
)

const maxPoints = 10_000

// Point is one combination of a grid's values.
type Point struct {
	Name   string // such as "g=9.81, mass=2"
	Values []any  // one for each axis
	// Config plays the point. All its options are in Env.Options.
	Config config.Config

	task    *task.Task
	limited bool // whether an axis gives its time limit
}

// Grid gives every combination of the axes' values over a valid config, the last axis changing fastest. Each plays as if its
// values had been given to ResolveEval. Only the environment is resolved again, since the rest would take longer than a
// point's episodes do.
func Grid(base *config.Config, axes []Axis, ask Ask) ([]Point, error) {
	keys, count, err := gridKeys(base, axes)
	if err != nil {
		return nil, err
	}
	values := make([][]any, len(axes))
	for i, axis := range axes {
		for _, text := range axis.Values {
			values[i] = append(values[i], decodeValue(text))
		}
	}
	points, named, resolve := make([]Point, count), map[string]string{}, pointResolver(base)
	for i := range points {
		entries, names, point := make([]entry, len(axes)), make([]string, len(axes)), &points[i]
		for a, rest := len(axes)-1, i; a >= 0; a, rest = a-1, rest/len(values[a]) {
			which := rest % len(values[a])
			entries[a] = entry{key: keys[a], value: values[a][which], layer: flagLayer}
			names[a] = Printable(axes[a].Key + "=" + axes[a].Values[which])
		}
		point.Name = strings.Join(names, ", ")
		if err := resolve(point, entries); err != nil {
			return nil, point.blame(err)
		}
		world := point.varied(keys)
		if earlier, twice := named[world]; twice {
			return nil, point.blame(&Error{Problem: "repeats the point " + earlier})
		}
		named[world] = point.Name
	}
	if err := checkAxesRead(keys, points); err != nil {
		return nil, err
	}
	return points, checkPoints(base, points, ask)
}

// gridKeys gives each axis's config key, and the number of points.
func gridKeys(base *config.Config, axes []Axis) (keys []string, points int, err error) {
	if len(axes) == 0 {
		return nil, 0, &Error{Where: "grid", Problem: "needs a key with values"}
	}
	var varied []string
	points = 1
	for _, axis := range axes {
		blamed := entry{key: axis.Key, where: "grid"}
		key, ofEnv := gridKey(base, axis.Key)
		if !ofEnv {
			return nil, 0, blamed.fault("a grid varies only the environment's options, each as NAME or %s.NAME, and %s", optionsTable, limitKey)
		}
		name := strings.TrimPrefix(key, optionsOf(key))
		if i := slices.IndexFunc(varied, func(other string) bool { return within(name+".", other) || within(other, name) }); i >= 0 {
			return nil, 0, blamed.fault("is varied already, by %s; give all its values at once, as KEY=A,B,C", Printable(axes[i].Key))
		}
		if len(axis.Values) == 0 || slices.ContainsFunc(axis.Values, func(text string) bool { return strings.TrimSpace(text) == "" }) {
			return nil, 0, blamed.fault(`has an empty value; for empty text, write ""`)
		}
		if points *= len(axis.Values); points > maxPoints {
			return nil, 0, &Error{Where: "grid", Problem: "may have at most " + humanize.Comma(maxPoints) + " points, and its values make more combinations"}
		}
		keys, varied = append(keys, key), append(varied, name)
	}
	return keys, points, nil
}

// gridKey takes a bare name for an option's, unless it is a config key's that the environment is not known to have.
func gridKey(base *config.Config, name string) (key string, ofEnv bool) {
	first, _, nested := strings.Cut(name, ".")
	_, isOption := base.EvalEnv().Options[first]
	d := newDraft(Sources{}, nil)
	switch {
	case optionsOf(name) != "":
		return name, true
	case name == limitKey || join("env", name) == limitKey:
		return limitKey, true
	}
	return join(optionsTable, name), isOption || d.indexOf(name) < 0 && (!nested || !d.isTable(first) && first != regulatorKey)
}

// pointResolver returns a function that applies a point's entries, and asks no hosted environment. All points share one
// draft, since making one takes longer than an episode in a maze.
func pointResolver(base *config.Config) func(*Point, []entry) error {
	d := newDraft(Sources{}, nil)
	d.Env.ID = base.Env.ID
	onDevice, env := d.declare(), base.EvalEnv()
	if env.Script != nil {
		onDevice, _ = Task(&env) // it is valid
		d.declareScript(onDevice)
	}
	options, evalOptions := d.Env.Options, d.Eval.Options // the draft's keys write to these
	return func(p *Point, entries []entry) (err error) {
		// Every point sets the same keys, so nothing is left of the one before.
		for name, value := range env.Options {
			if options[name] = value; d.anyKeyword {
				options[name], _ = plain(value, 0) // a copy, since a nested key changes its table; the value is valid
			}
		}
		d.Config, d.Env = *base, env
		d.Env.Options, d.Eval.Options = options, evalOptions
		if d.apply(entries); len(d.faults) > 0 {
			return errors.Join(d.faults...)
		}
		d.Env, d.Eval.Options = d.EvalEnv(), nil
		p.Config, p.limited = d.Config, sets(entries, limitKey)
		for _, e := range entries {
			value, err := plain(e.value, 0)
			if err != nil { // a file's name may look like anything
				value = fmt.Sprint(e.value)
			}
			p.Values = append(p.Values, value)
		}
		if onDevice != nil {
			p.task, err = d.finishOptions(onDevice)
		}
		return err
	}
}

// varied spells out what the keys have come to at the point, in which 1 and 1.0 may be the same.
func (p *Point) varied(keys []string) string {
	values := []any{p.Config.Env.MaxEpisodeSteps}
	for _, key := range keys {
		if table := optionsOf(key); table != "" {
			name, _, _ := strings.Cut(key[len(table)+1:], ".")
			values = append(values, p.Config.Env.Options[name])
		}
	}
	return literal(values)
}

// checkAxesRead refuses an option that is switched off at every point.
func checkAxesRead(keys []string, points []Point) error {
	for _, key := range keys {
		name := optionsTable + strings.TrimPrefix(key, optionsOf(key))
		var why unusedReason
		if !slices.ContainsFunc(points, func(p Point) (read bool) {
			why = idleKeys(&p.Config)[name]
			return why.reason == ""
		}) {
			return entry{key: key, where: "grid"}.fault("has no effect %s", why.reason)
		}
	}
	return nil
}

// checkPoints refuses the first point that the policy does not fit, or that a user's environment does not accept.
func checkPoints(base *config.Config, points []Point, ask Ask) error {
	trained, _ := Task(&base.Env) // it is valid
	hosted := trained.Hosted != nil
	// As under --set, a limit that nobody chose is the environment's own, which may follow its options.
	ownLimit := IsUsers(&base.Env) && !choseLimit(base, 0, ask) && (base.Defaults == nil || !slices.Contains(base.Defaults.Named, limitKey))
	batch := 1
	if isGym(base.Env.ID) {
		// Each answer takes a Python, which is slow to start. An environment may not bear more copies than its run has.
		batch = min(cmp.Or(base.Threads, runtime.GOMAXPROCS(0)), base.Seeds*base.Env.NEnvs)
	}
	for some := range slices.Chunk(points, batch) {
		faults := make([]error, len(some))
		if hosted {
			var group sync.WaitGroup
			for i := range some {
				group.Go(func() { faults[i] = some[i].describe(ask, ownLimit) })
			}
			group.Wait()
		}
		for i := range some {
			if faults[i] != nil {
				return some[i].blame(faults[i])
			}
			if p := &some[i]; p.task.Script != nil && ownLimit && !p.limited {
				p.Config.Env.MaxEpisodeSteps = p.task.MaxEpisodeSteps
			}
			if key, was, wanted := changedMeaning(base, &some[i].Config, trained, some[i].task); key != "" {
				return some[i].blame(entry{key: key}.fault("the policy was trained with %s and cannot be used with %s", was, wanted))
			}
		}
	}
	return nil
}

// describe takes a point's spaces from a user's environment, and perhaps its time limit.
func (p *Point) describe(ask Ask, ownLimit bool) error {
	env := &p.Config.Env
	described, err := describeEnv(ask, env, entry{})
	if err != nil {
		return err
	}
	if ownLimit && !p.limited {
		env.MaxEpisodeSteps = described.MaxEpisodeSteps
	}
	if recorded, err := host.ParseSpaces(env.Spaces); err != nil || !recorded.Like(described.Spaces) {
		env.Spaces = described.Spaces.Text()
	}
	p.task, err = Task(env)
	return err
}

func (p *Point) blame(err error) error {
	if errors.Is(err, context.Canceled) {
		return err
	}
	return &Error{Where: "grid point " + p.Name, Problem: err.Error()}
}
