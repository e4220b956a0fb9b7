package settings

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/envs/builtin"
	"github.com/rltrain/rltrain/envs/catalog"
	"github.com/rltrain/rltrain/envs/gym"
)

// A policy takes its world with it, into an evaluation elsewhere and into a run that starts from it.

const policysRun = "the policy's run"

// actorKeys are those that an actor's weights rest on.
var actorKeys = []string{algorithmKey, idKey, "env.normalize_obs", "env.clip_obs", frameStackKey, criticOnlyKey, hiddenKey, activationKey, layerNormKey}

// criticKeys are those that give a critic's values their scale.
func criticKeys(c *config.Config) []string {
	return slices.Concat([]string{"env.normalize_reward"}, learn.Of(c).Settings.CriticKeys, rewardKeys)
}

// inherited is what a run takes over from the one that it starts from, beside its world, unless the user says otherwise.
func inherited(origin *config.Config) []entry {
	if origin == nil {
		return nil
	}
	return carry(origin, func(e entry) bool {
		if slices.Contains(rewardKeys, e.key) {
			return origin.Env.NormalizeReward
		}
		return slices.Contains(actorKeys, e.key) || slices.Contains(criticKeys(origin), e.key) || e.key == rescaleKey || e.key == criticHiddenKey
	})
}

func carry(from *config.Config, takes func(entry) bool) (entries []entry) {
	for _, e := range entriesOf(*from) {
		if takes(e) {
			entries = append(entries, entry{key: e.key, value: e.value, layer: originLayer, where: policysRun, script: e.script})
		}
	}
	return entries
}

// CriticChanges names the keys in which a run differs from its origin, and which give values another scale.
func CriticChanges(origin, c *config.Config) (changed []string) {
	before, after := valuesOf(*origin), valuesOf(*c)
	for _, name := range criticKeys(origin) {
		unread := slices.Contains(rewardKeys, name) && (!origin.Env.NormalizeReward || !c.Env.NormalizeReward)
		if before[name] != after[name] && !unread {
			changed = append(changed, name)
		}
	}
	return changed
}

// usualEnv has the options and the time limit that an environment declares, which a gym: one or a script does not.
func usualEnv(id string) config.Env {
	d := &draft{keys: keysOf(&config.Config{}, &config.Corruption{})}
	d.Env.ID = id
	d.declare()
	return d.Env
}

// carriedWorld is what the user changed in a policy's environment, for the draft's.
func (d *draft) carriedWorld(trained *config.Config, ask Ask) []entry {
	usual := usualEnv(trained.Env.ID)
	// Under the run's own script all options stay as they were, even one whose default follows another that is changed.
	if script := ScriptOf(&trained.Env); script != nil && script != ScriptOf(&d.Env) {
		usual.Options = scriptDefaults(&trained.Env)
	}
	_, toBuiltIn := builtin.Lookup(d.Env.ID)
	if module := gym.Module(trained.Env.ID); module != "" && (module != gym.Module(d.Env.ID) || d.origins[idKey].layer < fileLayer) {
		ask = nil // no module may be imported unless the user has named it
	}
	return carry(trained, func(e entry) bool {
		table, name := split(e.key)
		switch {
		case table == optionsTable && isObserved(trained.Env.ID, name) && isObserved(d.Env.ID, name):
			return true
		case table == optionsTable || table == evalOptionsTable:
			fallback, declared := usual.Options[name]
			return !clears(d.user, table) && (table == evalOptionsTable || !declared || literal(fallback) != literal(e.value))
		case e.key == limitKey:
			return (trained.Env.MaxEpisodeSteps > 0 || !toBuiltIn) && choseLimit(trained, usual.MaxEpisodeSteps, ask)
		}
		return e.key == maskKey || e.key == timeoutKey
	})
}

// holdsItsWorld is whether the file was printed for a run from this origin, and so has all that was to be carried.
func (d *draft) holdsItsWorld() bool {
	return slices.Contains(d.printedChanges, initFromKey) &&
		!slices.ContainsFunc(d.user, func(e entry) bool { return e.key == initFromKey && e.layer == flagLayer })
}

// choseLimit takes a built-in environment's own limit, or else 0.
func choseLimit(trained *config.Config, own int, ask Ask) bool {
	limit := trained.Env.MaxEpisodeSteps
	switch {
	case isDefault(trained, limitKey, literal(limit)):
		return trained.Defaults.CarriedLimit
	case catalog.IsScript(trained.Env.ID):
		return true
	case own == 0 && ask != nil: // the earliest runs do not say
		described, err := describeEnv(ask, &trained.Env, entry{})
		return err != nil || described.MaxEpisodeSteps != limit
	}
	return limit != own
}

// clears is whether a flag gives a table of options as {}, which leaves behind those of the policy's run.
func clears(user []entry, table string) bool {
	return slices.ContainsFunc(user, func(e entry) bool { return e.key == table && e.layer == flagLayer })
}

func howToDrop(table string) string {
	return fmt.Sprintf("to leave that run's options behind, add --set '%s={}'", table)
}

// blameCarried adds to an environment's refusal the options that the user did not give it just now.
func (d *draft) blameCarried(err error, table string) error {
	var names []string
	for _, e := range d.carried {
		if within(e.key, table) && d.origins[e.key].layer == originLayer {
			names = append(names, Printable(e.key))
		}
	}
	if fault, ok := errors.AsType[*Error](err); ok && len(names) > 0 {
		fault.Problem += fmt.Sprintf("\nit was given %s from %s; %s", strings.Join(names, ", "), policysRun, howToDrop(table))
	}
	return err
}

// ResolveEval returns the config that plays a run's policy: in the world of its evaluations, as the overrides change it.
func ResolveEval(run config.Config, overrides []Override, ask Ask, warn func(string)) (config.Config, error) {
	const episodesIfOff = 10
	if entries, _ := (Sources{Overrides: overrides}).entries(); clears(entries, evalOptionsTable) {
		run.Eval.Options = nil
	}
	run.Env = run.EvalEnv()
	run.Eval.Episodes, run.Eval.Options, run.Eval.StopAt = cmp.Or(run.Eval.Episodes, episodesIfOff), nil, nil
	run.Regulators = slices.DeleteFunc(slices.Clone(run.Regulators), IsForeign)
	run.Backend, run.Threads = "auto", 0 // a run that asked for a GPU must open on a laptop too
	c, err := Resolve(Sources{Stored: &run, Resume: true, Overrides: overrides, Ask: ask, Warn: warn, playing: true})
	if err != nil {
		return c, err
	}
	return c, CheckRead(overrides, "backend", "threads", "eval.episodes", idKey, optionsTable, evalOptionsTable, limitKey, "env.clip_obs",
		timeoutKey, maskKey, seedBitsKey, curriculumKey, metricKey, minimizeKey, evalSeedKey)
}

// CheckCarried refuses an init_from that a program has set in a loaded config, if the policy's world was not loaded with it.
func CheckCarried(origin, c *config.Config) error {
	if c.Defaults == nil || c.Defaults.Values[initFromKey] != literal("") {
		return nil
	}
	d, values := &draft{Config: *c}, valuesOf(*c)
	var faults []error
	for _, e := range d.carriedWorld(origin, nil) {
		now, present := values[e.key]
		unchosen := !present || isDefault(c, e.key, now) && !slices.Contains(c.Defaults.Named, e.key)
		if unchosen && now != literal(e.value) && (e.key == limitKey || within(e.key, optionsTable)) {
			faults = append(faults, e.fault("would be left behind; set init_from in the TOML that LoadConfig reads, which carries it over"))
		}
	}
	return errors.Join(faults...)
}
