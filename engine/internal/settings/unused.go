package settings

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/envs/host"
)

// unusedReason says why a run does not read a key.
type unusedReason struct {
	cause  string // the key whose value leaves it unread
	reason string
	// toggle is whether the cause switches a feature off and on, as against choosing a learner or an environment.
	toggle bool
}

// idleKeys finds the keys that a valid config's run does not read.
func idleKeys(c *config.Config) map[string]unusedReason {
	idle := map[string]unusedReason{}
	mark := func(holds bool, why unusedReason, names ...string) {
		for _, name := range names {
			if _, marked := idle[name]; holds && !marked {
				idle[name] = why
			}
		}
	}
	under := fmt.Sprintf("under algorithm = %q", c.Algorithm)
	own := &learn.Of(c).Settings
	mark(own.LengthKey != "steps", unusedReason{cause: algorithmKey, reason: under + "; " + own.LengthKey + " sets its length"}, "steps")
	for _, k := range keysOf(c, &config.Corruption{}) {
		mark(!applies(k.name, c.Algorithm), unusedReason{cause: algorithmKey, reason: under}, k.name)
		mark(!appliesTo(k.name, &c.Env), unusedReason{cause: idKey, reason: "on " + Printable(c.Env.ID) + ", which is not a gym: environment"}, k.name)
	}
	for _, a := range learn.Algorithms() {
		for _, name := range a.Settings.Bare {
			mark(!applies(name, c.Algorithm), unusedReason{cause: algorithmKey, reason: under}, name)
		}
	}
	delete(idle, spacesKey) // a record, and no choice
	mark(!c.Env.NormalizeObs, unusedReason{"env.normalize_obs", "without env.normalize_obs = true", true}, "env.clip_obs")
	mark(!c.Env.NormalizeReward, unusedReason{"env.normalize_reward", "without env.normalize_reward = true", true}, rewardKeys...)
	if t, err := Task(&c.Env); err == nil {
		mark(t.Spaces().Action.Type != host.Box, unusedReason{cause: idKey, reason: "on " + Printable(c.Env.ID) + ", whose actions are discrete"},
			"network.log_std_init", rescaleKey)
		mark(!IsUsers(&c.Env), unusedReason{cause: idKey, reason: "on " + c.Env.ID + ", which is built in and has no curriculum"}, curriculumKey)
		played := c.EvalEnv().Options
		for _, option := range t.Options {
			if value := played[option.Switch]; option.Switch != "" && !option.On(value) {
				why := unusedReason{join(optionsTable, option.Switch), fmt.Sprintf("with %s = %s", option.Switch, literal(value)), true}
				mark(true, why, join(evalOptionsTable, option.Name))
				mark(!option.On(c.Env.Options[option.Switch]), why, join(optionsTable, option.Name))
			}
		}
	}
	mark(c.InitFrom != "", unusedReason{cause: initFromKey, reason: "with init_from, whose policy has a deviation of its own", toggle: true}, "network.log_std_init")
	linear, noLayers := len(c.Network.Hidden)+len(c.Network.CriticHidden) == 0, unusedReason{hiddenKey, "without hidden layers", true}
	mark(linear && len(c.Regulators) == 0, noLayers, activationKey)
	mark(linear, noLayers, layerNormKey)
	if noise := c.Env.Corruption; noise == nil {
		mark(true, unusedReason{corruptionKindKey, `while env.corruption.kind is "none"`, true},
			probabilityKey, finalProbabilityKey, "env.corruption.scale", "env.corruption.window")
	} else {
		mark(noise.Kind == "flip" || noise.Kind == "drop", unusedReason{cause: corruptionKindKey, reason: fmt.Sprintf("with kind = %q", noise.Kind)}, "env.corruption.scale")
	}
	if own.Unread != nil {
		for _, u := range own.Unread(c) {
			mark(true, unusedReason{cause: cmp.Or(u.Cause, algorithmKey), reason: cmp.Or(u.Reason, under)}, u.Key)
		}
	}
	return idle
}

var rewardKeys = []string{"env.clip_reward", "env.reward_normalizer", "env.reward_gamma"}

// isOff is whether a value asks for nothing, which every run can give.
func isOff(value any) bool {
	if chosen, ok := value.(selection); ok {
		return len(chosen.kinds) == 0
	}
	on, err := parseBool(value)
	text, _ := asText(value)
	return err == nil && !on || fold(text) == none
}

// usage finds the user's entries that none of the runs which share them reads.
type usage struct {
	faults []*Error
	read   map[[2]string]bool // by an entry's place and key; false for those that have a fault so far
}

func (u *usage) add(d *draft) {
	if u.read == nil {
		u.read = map[[2]string]bool{}
	}
	idle := idleKeys(&d.Config)
	if _, unread := idle[presetKey]; d.printed && !unread && (d.earlier || !slices.ContainsFunc(entriesOf(d.Config), d.leftToPreset)) {
		idle[presetKey] = unusedReason{reason: "over a file that sets every key; remove from it those that the preset should decide"}
	}
	for i, e := range d.user {
		id := [2]string{e.where, e.key}
		why, unread := idle[e.key]
		replaced := sets(d.user[i+1:], e.key)
		if _, seen := u.read[id]; !unread || replaced || d.excuses(e, why) {
			u.read[id] = true
		} else if !seen {
			u.read[id], u.faults = false, append(u.faults, &Error{Where: e.where, Key: e.key, Problem: "has no effect " + why.reason})
		}
	}
}

func (u *usage) check() error {
	var faults []error
	for _, fault := range u.faults {
		if !u.read[[2]string{fault.Where, fault.Key}] {
			faults = append(faults, fault)
		}
	}
	return errors.Join(faults...)
}

func (d *draft) leftToPreset(e entry) bool {
	neverPreset := []string{
		initFromKey, regulatorKey, curriculumKey, metricKey, minimizeKey, stopAtKey, evalSeedKey,
		frameStackKey, criticOnlyKey, criticHiddenKey, layerNormKey, precisionKey,
	}
	return !slices.Contains(neverPreset, e.key) && !within(e.key, corruptionTable) && d.origins[e.key].layer < fileLayer
}

// excuses is whether an entry that has no effect cannot have been meant to have one.
func (d *draft) excuses(e entry, why unusedReason) bool {
	printed := d.printed && e.layer == fileLayer
	_, kept := d.origins[e.key]
	kept = kept && applies(e.key, d.Algorithm) && appliesTo(e.key, &d.Env)
	var value string
	if kept {
		value = literal(d.keys[d.indexOf(e.key)].get())
	}
	switch {
	case isOff(e.value):
		return true
	case kept && value == d.stored[e.key]: // the run goes on as it was begun
		return true
	case e.key == presetKey && why.cause == "":
		return slices.ContainsFunc(d.user, func(own entry) bool {
			name, _ := asText(own.value)
			return own.key == presetKey && own.layer == fileLayer && fold(name) == d.Preset
		})
	case kept && value == d.preset[e.key]:
		return true
	case printed && kept && (d.earlier || slices.Contains(d.printedChanges, e.key) || slices.Contains(rewardKeys[1:], e.key)): // rltrain wrote it
		return true
	}

	// The value has an effect in its own source, and the user has since switched that feature off.
	var below, beside, above bool
	for _, other := range d.user {
		if other.key == why.cause || other.key == idKey && other.layer > e.layer && within(why.cause, optionsTable) {
			below, beside, above = below || other.layer < e.layer, beside || other.layer == e.layer, above || other.layer > e.layer
		}
	}
	if why.toggle {
		return above || beside && (e.layer == fileLayer && !printed && why.cause != initFromKey || why.cause == corruptionKindKey)
	}
	return above && (below || beside || why.cause != algorithmKey && why.cause != idKey)
}

// checkChanges refuses what a program has changed in a config since it was resolved, if the run does not read it.
func checkChanges(given, valid *config.Config) error {
	if given.Defaults == nil {
		return nil
	}
	values, idle := valuesOf(*given), idleKeys(valid)
	var faults []error
	for _, name := range slices.Sorted(maps.Keys(idle)) {
		was, wasDefault := given.Defaults.Values[name]
		if now, present := values[name]; wasDefault && present && now != was && !isOff(decodeValue(now)) && !within(name, corruptionTable) {
			faults = append(faults, entry{key: name}.fault("has no effect %s", idle[name].reason))
		}
	}
	return errors.Join(faults...)
}

// CheckRead refuses the overrides that are not among the keys and tables that a command reads.
func CheckRead(overrides []Override, read ...string) error {
	entries, err := Sources{Overrides: overrides}.entries()
	faults := []error{err}
	for _, e := range entries {
		name, _ := asText(e.value)
		onCPU := e.key == "backend" && fold(name) != "cuda" // where a command without a backend computes
		if !slices.ContainsFunc(read, func(name string) bool { return e.key == name || within(e.key, name) }) && !isOff(e.value) && !onCPU {
			faults = append(faults, e.fault("has no effect on this command"))
		}
	}
	return errors.Join(faults...)
}
