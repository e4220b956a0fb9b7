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
	idKey          = "env.id"
	limitKey       = "env.max_episode_steps"
	spacesKey      = "env.spaces"
	timeoutKey     = "env.timeout"
	defaultTimeout = time.Minute
)

// Ask has a user's own environment describe itself, which runs the user's code.
type Ask func(host.Recipe) (host.Description, error)

// Recipe is what makes the environment of a valid config, unless it is a built-in one.
func Recipe(env *config.Env) host.Recipe {
	return host.Recipe{
		ID: env.ID, Options: env.Options, MaxEpisodeSteps: env.MaxEpisodeSteps, Timeout: env.Timeout,
		ActionMask: env.ActionMask, SeedBits: env.SeedBits,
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
		id, err := parseChoice(value, catalog.IDs())
		if _, recorded := value.(recordedID); err != nil && recorded {
			return text, nil
		}
		if err != nil && text != "" && gym.CheckID(gym.Prefix+text) == nil {
			err = fmt.Errorf("%w (for one of Gymnasium's, write %s%s)", err, gym.Prefix, Printable(text))
		}
		return id, err
	})
}

// declare adds the keys of the environment's options. Its task is nil unless it is a built-in one.
func (d *draft) declare() (t *task.Task, options []task.Option) {
	d.Env.Options, d.Env.Timeout = map[string]any{}, defaultTimeout
	t, isBuiltIn := builtin.Lookup(d.Env.ID)
	registered, isRegistered := host.Lookup(d.Env.ID)
	if isBuiltIn {
		d.Env.MaxEpisodeSteps, options = t.MaxEpisodeSteps, t.Options
	} else {
		d.keys[slices.IndexFunc(d.keys, func(k key) bool { return k.name == limitKey })].field = integer(&d.Env.MaxEpisodeSteps, 0, math.MaxInt32)
	}
	for _, name := range slices.Sorted(maps.Keys(registered.Options)) {
		options = append(options, task.Option{Name: name, Default: registered.Options[name], Min: -unbounded, Max: unbounded})
	}
	for _, option := range options {
		d.Env.Options[option.Name] = option.Default
		d.keys = append(d.keys, key{join(optionsTable, option.Name), d.optionField(option)})
	}
	d.anyKeyword = !isBuiltIn && !isRegistered
	return t, options
}

// belongsToEnv is whether an entry means nothing to another environment, which has the given options.
func belongsToEnv(e entry, options []task.Option) bool {
	observed := slices.ContainsFunc(options, func(o task.Option) bool { return o.Observed && e.key == join(optionsTable, o.Name) })
	return e.key == limitKey || e.key == spacesKey || within(e.key, optionsTable) && !observed
}

// describe finds the task of a user's own environment: by asking it under the entries' options, or else from their record.
func (d *draft) describe(entries []entry, ask Ask) (*task.Task, error) {
	if err := d.apply(slices.DeleteFunc(entries, func(e entry) bool {
		return e.key != timeoutKey && e.key != spacesKey && !within(e.key, optionsTable)
	})); err != nil {
		return nil, err
	}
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

	if module := gym.Module(d.Env.ID); isGym(d.Env.ID) && module != "" && named.layer == storedLayer {
		return nil, named.fault("%s would import the module %s, which runs its code; to allow that, repeat the name: --env %s",
			Printable(d.Env.ID), Printable(module), shellescape.Quote(d.Env.ID))
	}
	described, err := ask(Recipe(&d.Env))
	if errors.Is(err, context.Canceled) {
		return nil, err
	}
	if err != nil {
		return nil, &Error{Problem: err.Error()}
	}
	d.Env.MaxEpisodeSteps = described.MaxEpisodeSteps
	return &task.Task{ID: d.Env.ID, Hosted: &described.Spaces}, nil
}

// finishEnv drops what the entries say of another kind of environment, or said of this one before it was asked.
func (d *draft) finishEnv(t *task.Task) error {
	if !isGym(d.Env.ID) {
		d.Env.Timeout = defaultTimeout
	}
	if d.Env.Spaces = ""; t.Hosted == nil {
		return nil
	}
	d.Env.Spaces = t.Hosted.Text()
	// Flags and Go programs can give more than a file may hold, and the run's own config must open.
	if _, _, err := (&File{Name: "the run's config", Data: Format(d.Config)}).document(); err != nil {
		return &Error{Key: optionsTable, Problem: "cannot be stored: " + err.Error()}
	}
	return nil
}
