package settings

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/envs/builtin"
	"github.com/rltrain/rltrain/envs/catalog"
	"github.com/rltrain/rltrain/envs/gym"
	"github.com/rltrain/rltrain/envs/host"
	"github.com/rltrain/rltrain/envs/task"
)

const (
	idKey       = "env.id"
	limitKey    = "env.max_episode_steps"
	spacesKey   = "env.spaces"
	timeoutKey  = "env.timeout"
	maskKey     = "env.action_mask"
	seedBitsKey = "env.seed_bits"

	defaultTimeout  = time.Minute
	defaultMask     = "auto"
	defaultSeedBits = 31
)

// appliesTo is whether a resolved environment reads a key.
func appliesTo(name string, env *config.Env) bool {
	switch name {
	case maskKey, seedBitsKey:
		return isGym(env.ID)
	case timeoutKey:
		return isGym(env.ID) || IsHosted(env)
	case spacesKey:
		return IsUsers(env)
	}
	return true
}

// IsUsers is whether a resolved environment is a user's own: a script, or a hosted one.
func IsUsers(env *config.Env) bool { return env.Spaces != "" }

// IsHosted is whether a resolved environment is a user's Python or Go, which the host steps.
func IsHosted(env *config.Env) bool { return IsUsers(env) && !catalog.IsScript(env.ID) }

// Task is the environment of a valid config. A stored config that has only been read gives a script as it gives a hosted
// environment, by its spaces alone, which is all that a policy needs. [Validate] loads it.
func Task(env *config.Env) (*task.Task, error) {
	if script := ScriptOf(env); script != nil && env.Script.Loaded {
		return script.Task(env.Options)
	}
	return catalog.Task(env.ID, env.Options, env.Spaces)
}

// Ask has a user's own environment describe itself, which runs the user's code.
type Ask func(host.Recipe) (host.Description, error)

// Recipe is what makes the environment of a valid config, if it is a hosted one.
func Recipe(env *config.Env) host.Recipe {
	return host.Recipe{
		ID: env.ID, Options: env.Options, MaxEpisodeSteps: env.MaxEpisodeSteps, Timeout: env.Timeout,
		ActionMask: env.ActionMask, SeedBits: env.SeedBits, Curriculum: env.Curriculum,
	}
}

func isGym(id string) bool { return strings.HasPrefix(id, gym.Prefix) }

// recordedID is an ID that comes with its spaces. It need not be known here: a run of a program with an environment of
// its own can be read by any other.
type recordedID string

func markRecorded(entries []entry) {
	for i, e := range entries {
		recorded := func(other entry) bool { return other.key == spacesKey && other.layer == e.layer && other.value != "" }
		if id, ok := e.value.(string); ok && e.key == idKey && id == Printable(id) && slices.ContainsFunc(entries, recorded) {
			entries[i].value = recordedID(id)
		}
	}
}

func environment(target *string) field {
	return newField(target, func(value any) (string, error) {
		text, _ := asText(value)
		if start := text[:min(len(text), len(gym.Prefix))]; strings.EqualFold(start, gym.Prefix) {
			id := gym.Prefix + text[len(start):]
			return id, gym.CheckID(id)
		}
		if catalog.IsScript(text) {
			return scriptName(text)
		}
		id, err := parseChoice(value, catalog.IDs())
		if _, recorded := value.(recordedID); err != nil && recorded {
			return text, nil
		}
		if err != nil && text != "" && gym.CheckID(gym.Prefix+text) == nil {
			err = fmt.Errorf("%w (for one of Gymnasium's, write %s%s)", err, gym.Prefix, Printable(text))
		}
		if err != nil {
			err = fmt.Errorf("%w; a script's path ends in %s", err, catalog.ScriptSuffix)
		}
		return id, err
	})
}

// declare adds the keys of the environment's options. Its task is nil unless it is a built-in one.
func (d *draft) declare() *task.Task {
	var options []task.Option
	d.Env.Options, d.Eval.Options = map[string]any{}, map[string]any{}
	d.Env.Timeout, d.Env.ActionMask, d.Env.SeedBits = defaultTimeout, defaultMask, defaultSeedBits
	t, isBuiltIn := builtin.Lookup(d.Env.ID)
	registered, isRegistered := host.Lookup(d.Env.ID)
	if isBuiltIn {
		d.Env.MaxEpisodeSteps, options = t.MaxEpisodeSteps, t.Options
	} else {
		d.keys[d.indexOf(limitKey)].field = integer(&d.Env.MaxEpisodeSteps, 0, math.MaxInt32)
	}
	for _, name := range slices.Sorted(maps.Keys(registered.Options)) {
		options = append(options, task.Option{Name: name, Default: registered.Options[name], Min: -unbounded, Max: unbounded})
	}
	for _, option := range options {
		d.Env.Options[option.Name] = option.Default
		d.keys = append(d.keys, key{join(optionsTable, option.Name), d.optionField(d.Env.Options, option)})
	}
	for _, option := range options {
		d.keys = append(d.keys, key{join(evalOptionsTable, option.Name), d.optionField(d.Eval.Options, option)})
	}
	d.anyKeyword = !isBuiltIn && !isRegistered
	return t
}

// belongsToEnv is whether an entry is for one environment alone.
func belongsToEnv(e entry) bool {
	return e.key == limitKey || e.key == spacesKey || optionsOf(e.key) != ""
}

// isObserved is whether an environment has an option of that name which decides what a policy sees.
func isObserved(id, name string) bool {
	t, isBuiltIn := builtin.Lookup(id)
	return isBuiltIn && slices.ContainsFunc(t.Options, func(o task.Option) bool { return o.Observed && o.Name == name })
}

// describe finds the task of a user's own environment, or nil if the entries that make it are at fault. It tries them on a
// draft of their own, so that they do not pass for the preset's.
func (d *draft) describe(s Sources, entries []entry) (*task.Task, error) {
	trial := newDraft(Sources{}, nil)
	trial.Env.ID, trial.Env.Script, trial.origins[idKey], trial.carried = d.Env.ID, d.Env.Script, d.origins[idKey], d.carried
	trial.declare()
	trial.apply(slices.DeleteFunc(entries, func(e entry) bool {
		return !slices.Contains([]string{timeoutKey, maskKey, seedBitsKey, curriculumKey, spacesKey}, e.key) && !within(e.key, optionsTable)
	}))
	if len(trial.faults) > 0 || d.undecided {
		return nil, nil // the draft meets the same faults
	}
	t, err := trial.ask(s.Ask)
	d.Env.MaxEpisodeSteps, d.ownLimit, d.leastLimit = trial.Env.MaxEpisodeSteps, trial.Env.MaxEpisodeSteps, trial.leastLimit
	return t, err
}

// ask has the environment describe itself, or else reads its record.
func (d *draft) ask(ask Ask) (*task.Task, error) {
	named := d.origins[idKey]
	if ask == nil {
		if d.Env.Spaces == "" {
			return nil, named.fault("%s is not built in, and %s does not describe it", Printable(d.Env.ID), spacesKey)
		}
		t, err := catalog.Task(d.Env.ID, d.Env.Options, d.Env.Spaces)
		if err != nil {
			return nil, d.origins[spacesKey].fault("%v", err)
		}
		return t, nil
	}

	if d.Env.Script != nil {
		return d.loadScript()
	}
	if module := gym.Module(d.Env.ID); isGym(d.Env.ID) && module != "" && named.layer < fileLayer {
		return nil, named.fault("%s would import the module %s, which runs its code; to allow that, repeat the name: --env %s",
			Printable(d.Env.ID), Printable(module), shellescape.Quote(d.Env.ID))
	}
	described, err := describeEnv(ask, &d.Env, entry{})
	if err != nil {
		return nil, d.blameCarried(err, optionsTable)
	}
	d.Env.MaxEpisodeSteps, d.leastLimit = described.MaxEpisodeSteps, described.LeastLimit
	if recorded, err := host.ParseSpaces(d.Env.Spaces); err == nil && recorded.Like(described.Spaces) {
		described.Spaces = recorded // a run keeps the rounding of its bounds
	}
	return &task.Task{ID: d.Env.ID, Hosted: &described.Spaces}, nil
}

func describeEnv(ask Ask, env *config.Env, blamed entry) (host.Description, error) {
	recipe := Recipe(env)
	recipe.MaxEpisodeSteps = 0 // the question is the same whatever limit a run chooses
	described, err := ask(recipe)
	if err != nil && !errors.Is(err, context.Canceled) {
		err = blamed.fault("%v", err)
	}
	return described, err
}

// CheckNew refuses to begin a run of a valid config that holds another preset's values, whose policy would depend on
// statistics that no run can save, or whose observations a float32 cannot hold.
func CheckNew(c config.Config, ask Ask) error {
	if err := checkPreset(c, ask); err != nil || !IsUsers(&c.Env) {
		return err
	}
	if !IsHosted(&c.Env) {
		t, _ := Task(&c.Env) // it is valid
		return checkOwnLimit(&c, t.MaxEpisodeSteps)
	}
	described, err := describeEnv(ask, &c.Env, entry{})
	if err == nil {
		err = checkOwnLimit(&c, described.MaxEpisodeSteps)
	}
	if err == nil && len(described.Normalizers) == 0 && len(c.Eval.Options) > 0 {
		described, err = describeEnv(ask, new(c.EvalEnv()), entry{key: evalOptionsTable})
	}
	faults := []error{err}
	if described.Imprecise != "" {
		faults = append(faults, entry{key: idKey}.fault("%s", described.Imprecise))
	}
	for _, n := range described.Normalizers {
		faults = append(faults, entry{key: idKey}.fault(
			"%s keeps running statistics in %s, which no run or export can hold; take that normaliser out, and write %s = true instead",
			Printable(c.Env.ID), Printable(n.Wrapper), n.Key))
	}
	return errors.Join(faults...)
}

// finishEnv drops what the entries say of another kind of environment, or said of this one before it was asked.
func (d *draft) finishEnv(t *task.Task) error {
	if !isGym(d.Env.ID) {
		d.Env.ActionMask, d.Env.SeedBits = defaultMask, defaultSeedBits
	}
	if d.Env.Spaces = ""; t.Hosted == nil {
		d.Env.Timeout = defaultTimeout
	}
	if t.Hosted == nil && t.Script == nil {
		return nil
	}
	d.Env.Spaces = t.Spaces().Text()
	// Flags and Go programs can give more than a file may hold, and the run's own config must open.
	if _, _, err := (&File{Name: "the run's config", Data: FormatStored(d.Config)}).document(); err != nil {
		return &Error{Key: optionsTable, Problem: "cannot be stored: " + err.Error()}
	}
	return nil
}
