package settings

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/envs/catalog"
	"github.com/rltrain/rltrain/envs/host"
)

// incidental lists the keys that say where a run trains, and not what it learns.
var incidental = []string{"backend", "threads", timeoutKey}

// OnlyResumes is whether the sources say no more than where, and for how long, the stored run goes on. If they also give it
// the length that it began with, they are its first command with the other flags dropped.
func (s Sources) OnlyResumes(finished bool) bool {
	entries, err := s.entries()
	if err != nil || s.File != nil {
		return false
	}
	name, stored := lengthKey(s.Stored), length(s.Stored)
	chosen := !isDefault(s.Stored, name, literal(stored))
	sameLength := finished && !chosen
	for _, e := range entries {
		if e.key == name {
			wanted, _ := parseInteger(e.value, 1, maxSteps)
			sameLength = chosen && wanted == stored
		} else if !slices.Contains(incidental, e.key) {
			return false
		}
	}
	return !sameLength
}

// keptEntries is what a stored run still decides. A command that describes a run in full must repeat what was chosen for it,
// as far as that shapes the result.
func keptEntries(s Sources) []entry {
	if s.Stored == nil {
		return nil
	}
	kept := slices.DeleteFunc(entriesOf(*s.Stored), func(e entry) bool {
		// A kind of "none" would swallow the corruption that the user's other keys ask for, and the final probability follows the first.
		if e.key == corruptionKindKey && s.Stored.Env.Corruption == nil || e.key == finalProbabilityKey && !s.Resume {
			return true
		}
		return !s.Resume && !isDefault(s.Stored, e.key, literal(e.value)) && !slices.Contains(incidental, e.key) && e.key != "checkpoint.every"
	})
	for i := range kept {
		kept[i].layer, kept[i].where = storedLayer, "the run's config"
	}
	return kept
}

// Continue returns the config under which a stored run goes on, or refuses as CheckContinue does. What both configs leave to
// their presets stays as it is stored.
func Continue(stored, wanted config.Config) (config.Config, error) {
	if alike(stored.Env.Spaces, wanted.Env.Spaces) {
		wanted.Env.Spaces = stored.Env.Spaces
	}
	wanted = withEarlierLimit(stored, wanted)
	if wanted.Defaults == nil || wanted.Defaults.Stored || stored.Defaults == nil {
		return wanted, CheckContinue(stored, wanted)
	}
	before, after := valuesOf(stored), valuesOf(wanted)
	unchosen := func(name string) bool {
		was, inStored := before[name]
		now, inWanted := after[name]
		return (!inStored || isDefault(&stored, name, was)) && (!inWanted || isDefault(&wanted, name, now)) &&
			!slices.Contains(wanted.Defaults.Named, name) && !slices.Contains(incidental, name)
	}
	// The spaces say whether the environment has changed, unless they were found under another convention for masks.
	sameMask := before[maskKey] == after[maskKey]
	fromStored := func(e entry) bool {
		return e.key == spacesKey && !sameMask || e.key != spacesKey && unchosen(e.key) && !within(e.key, corruptionTable)
	}
	merged, err := configOf(resolve(Sources{}, slices.Concat(
		slices.DeleteFunc(entriesOf(stored), func(e entry) bool { return !fromStored(e) }), slices.DeleteFunc(entriesOf(wanted), fromStored))))
	if err != nil { // the two are too unlike to mix
		return wanted, CheckContinue(stored, wanted)
	}
	merged.Defaults, merged.Env.Script = stored.Defaults, wanted.Env.Script
	return merged, CheckContinue(stored, merged)
}

// CheckContinue refuses, by name, the settings that may not change between a stored run and its continuation.
func CheckContinue(stored, wanted config.Config) error {
	if changed := changedFiles(&stored.Env, &wanted.Env); len(changed) > 0 { // whatever else differs may follow from that
		return &Error{Key: idKey, Problem: fmt.Sprintf("%s %s changed since the run began, and a run never mixes two versions of a script",
			english.WordSeries(changed, "and"), english.PluralWord(len(changed), "has", "have"))}
	}
	wanted = withEarlierLimit(stored, wanted)
	before := map[string]string{}
	for _, e := range entriesOf(stored) {
		before[e.key] = literal(e.value)
	}
	after := entriesOf(wanted)
	// These may have a key on one side alone.
	compareWhole := func(table string, was, now map[string]any) {
		after = append(after, entry{key: table, value: now})
		maps.DeleteFunc(before, func(name, _ string) bool { return within(name, table) })
		before[table] = literal(was)
	}
	if stored.Env.ID == wanted.Env.ID {
		sameNames := maps.EqualFunc(stored.Env.Options, wanted.Env.Options, func(_, _ any) bool { return true })
		if isGym(stored.Env.ID) || catalog.IsScript(stored.Env.ID) && !sameNames {
			compareWhole(optionsTable, stored.Env.Options, wanted.Env.Options)
		}
		compareWhole(evalOptionsTable, stored.Eval.Options, wanted.Eval.Options)
	}
	var faults []error
	for _, e := range after {
		// A key that only one side has follows from a change in algorithm, env.id, env.corruption.kind or regulator.
		was, shared := before[e.key]
		if e.key == spacesKey && alike(stored.Env.Spaces, wanted.Env.Spaces) {
			continue
		}
		if !shared || was == literal(e.value) || slices.Contains(incidental, e.key) {
			continue
		}
		problem := fmt.Sprintf("the run has %s and cannot continue with %s", was, literal(e.value))
		if e.key == lengthKey(&stored) && length(&wanted) > length(&stored) {
			dependent := dependsOnSteps(stored)
			if dependent == "" {
				continue
			}
			problem += ", because " + dependent + " depends on it"
		}
		faults = append(faults, &Error{Key: e.key, Problem: problem})
	}
	return errors.Join(faults...)
}

// alike is whether two records of spaces differ at most in the rounding of their bounds.
func alike(first, second string) bool {
	a, errA := host.ParseSpaces(first)
	b, errB := host.ParseSpaces(second)
	return errA == nil && errB == nil && a.Like(b)
}

// dependsOnSteps names a key whose effect is spread over the length of the run, if there is one.
func dependsOnSteps(c config.Config) string {
	if scheduled := learn.Of(&c).Settings.Scheduled; scheduled != nil && scheduled(&c) != "" {
		return scheduled(&c)
	}
	switch corruption := c.Env.Corruption; {
	case c.Env.Curriculum && IsHosted(&c.Env):
		return curriculumKey
	case c.Env.Curriculum && IsUsers(&c.Env):
		return "the script's progress"
	case corruption != nil && corruption.FinalProbability != corruption.Probability:
		return finalProbabilityKey
	case corruption != nil && corruption.Window != [2]float64{0, 1}:
		return "env.corruption.window"
	}
	return ""
}

// hasEarlierLimit is whether a run's time limit is the default of the release that had no env.seed_bits, and so was no
// choice. That release took a limit under a wrapper for the environment's own.
func hasEarlierLimit(run *config.Config, least int) bool {
	return least > 0 && run.Env.MaxEpisodeSteps == least && run.Env.SeedBits != defaultSeedBits
}

// withEarlierLimit lets such a run go on as it was trained, under a config that chooses no limit.
func withEarlierLimit(stored, wanted config.Config) config.Config {
	if d := wanted.Defaults; d != nil && hasEarlierLimit(&stored, d.LeastLimit) && !slices.Contains(d.Named, limitKey) &&
		(d.Stored || isDefault(&wanted, limitKey, literal(wanted.Env.MaxEpisodeSteps))) {
		wanted.Env.MaxEpisodeSteps = stored.Env.MaxEpisodeSteps
	}
	return wanted
}
