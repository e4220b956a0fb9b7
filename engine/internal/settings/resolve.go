package settings

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/regulate"
)

// draft is a config that entries are being applied to. What a Config holds only in resolved form lies beside it.
type draft struct {
	config.Config
	corruption        config.Corruption
	corrupted         bool
	given             map[string]int64 // the alternatives that were set after the keys that they stand for
	regulators        selection
	regulatorSettings map[string]map[string]any // of every kind, on or not

	anyKeyword bool // whether the environment declares no options, and takes whatever it is given
	ownLimit   int  // the time limit that a user's environment gave when it was asked
	leastLimit int  // its host.Description.LeastLimit
	keys       []key
	origins    map[string]entry // the last entry of each key
	folder     string           // of the entry that is being applied
	undecided  bool             // whether the environment, the preset or the algorithm could not be read

	user, carried  []entry           // the latter is the world of a policy's run
	preset, stored map[string]string // each key's value there, as TOML
	printed        bool              // whether rltrain wrote the user's file
	printedChanges []string          // the keys that it then had changed from the preset
	earlier        bool              // whether that was the first release, which did not list them

	warnings, faults []error
}

var parsed sync.Map // of ownEntries, by a file's name and text

// ownEntries reads one of rltrain's own texts once, since a study resolves thousands of configs.
func ownEntries(f *File, from layer) ([]entry, error) {
	key := [2]string{f.Name, string(f.Data)}
	if entries, known := parsed.Load(key); known {
		return slices.Clone(entries.([]entry)), nil
	}
	entries, err := f.entries(from)
	if err == nil {
		parsed.Store(key, slices.Clone(entries))
	}
	return entries, err
}

// decides is whether an entry settles what the other keys are and start from.
func decides(e entry) bool { return e.key == idKey || e.key == presetKey || e.key == algorithmKey }

// resolve applies the user's entries over what lies below them, and reports all their faults. It returns a draft even then,
// if that is whole enough to say which keys it reads.
func resolve(s Sources, user []entry) (*draft, error) {
	d := newDraft(s, user)
	defaults, err := ownEntries(defaultsFile(), defaultLayer)
	if err != nil {
		return nil, err
	}
	kept, origin := keptEntries(s), inherited(s.Origin)
	all := slices.Concat(defaults, origin, kept, user)
	markRecorded(all)
	d.apply(slices.DeleteFunc(all, func(e entry) bool { return !decides(e) }))
	d.undecided = len(d.faults) > 0
	t := d.declare()
	d.findScript(s)
	d.declareRegulators()

	implied := d.readPrinted(s.File)
	if s.Origin != nil && !d.holdsItsWorld() {
		// A run that has begun takes over no more than it did then.
		d.carried = slices.DeleteFunc(d.carriedWorld(s.Origin, s.Ask), func(e entry) bool { return s.Stored != nil && d.stored[e.key] == "" })
	}
	changesOptions := slices.ContainsFunc(user, func(e entry) bool { return e.key == optionsTable || within(e.key, optionsTable) })
	switch {
	case s.Stored == nil:
	case s.Stored.Env.ID != d.Env.ID || s.playing && (changesOptions || ScriptOf(&d.Env) != ScriptOf(&s.Stored.Env)):
		kept = slices.DeleteFunc(kept, belongsToEnv)
		if s.playing {
			d.carried = d.carriedWorld(s.Stored, s.Ask)
		}
	case d.editedSince(s.Stored): // it may have other defaults and options now
		kept = slices.DeleteFunc(kept, func(e entry) bool { return belongsToEnv(e) && isDefault(s.Stored, e.key, literal(e.value)) })
	}
	if t == nil {
		if t, err = d.describe(s, slices.Concat(d.carried, kept, user)); errors.Is(err, context.Canceled) {
			return nil, err
		}
		d.note(err)
		if from := cmp.Or(s.Origin, s.Stored); from != nil && hasEarlierLimit(from, d.leastLimit) && (s.Stored == nil || s.playing) {
			d.carried = slices.DeleteFunc(d.carried, func(e entry) bool { return e.key == limitKey })
		}
	}
	if s.playing {
		kept = slices.DeleteFunc(kept, func(e entry) bool { return e.key == metricKey || e.key == minimizeKey })
		origin = d.carriedMetric(s.Stored)
	} else if s.Origin != nil && s.Origin.Env.ID == d.Env.ID {
		origin = append(origin, d.carriedMetric(s.Origin)...)
	}
	var preset []entry
	if t != nil {
		if preset, err = ownEntries(presetFile(&d.Config, t, s.untuned), presetLayer); err != nil {
			return nil, err
		}
	}
	d.applyRest(defaults)
	if t != nil && t.Script != nil {
		d.declareScript(t)
		if d.hasRunsScript() && (s.playing || s.Origin != nil) {
			d.carried, kept = d.withoutUndeclared(d.carried), d.withoutUndeclared(kept)
		}
	}
	d.applyRest(preset, implied, origin, d.carried)
	d.notePreset(slices.Concat(defaults, origin))
	d.applyRest(kept, dropReplaced(user))
	d.finishCorruption()
	d.note(d.finishRegulators())
	if t == nil || d.undecided {
		return nil, errors.Join(d.faults...)
	}
	d.settleAlgorithm()
	d.finishEval(t)
	d.note(d.finishEnv(t))
	if t, err = d.finishOptions(t); err == nil {
		d.checkInputs(t.Spaces())
		if !s.playing {
			d.warnOfRounding(t.Spaces())
		}
		d.checkAlgorithm(t)
		err = d.finishEvalOptions(t, s.Ask)
	}
	if errors.Is(err, context.Canceled) {
		return nil, err
	}
	if d.note(err); err == nil && t.Script != nil {
		d.finishScript(t)
	}
	d.finishDefaults(s)
	return d, errors.Join(d.faults...)
}

func newDraft(s Sources, user []entry) *draft {
	d := &draft{
		corruption:        config.Corruption{Kind: "uniform", Probability: 0.5, Scale: 10, Window: [2]float64{0, 1}},
		regulatorSettings: map[string]map[string]any{},
		given:             map[string]int64{},
		origins:           map[string]entry{},
		user:              user,
	}
	d.keys = keysOf(&d.Config, &d.corruption)
	d.declareAlternatives()
	if s.Stored != nil {
		d.stored = valuesOf(*s.Stored)
	}
	return d
}

func (d *draft) declareRegulators() {
	for _, kind := range regulate.Kinds() {
		values := regulate.Defaults(kind)
		d.regulatorSettings[kind] = values
		for _, name := range slices.Sorted(maps.Keys(values)) {
			parse := func(value any) (any, error) { return parseLike(values[name], value, -unbounded, unbounded) }
			d.keys = append(d.keys, key{regulatorSetting(kind, name), mapped(values, name, parse)})
		}
	}
}

func (d *draft) note(err error) {
	if err != nil {
		d.faults = append(d.faults, err)
	}
}

// applyRest leaves out the entries that decide, and the user's for other algorithms.
func (d *draft) applyRest(layers ...[]entry) {
	d.apply(slices.DeleteFunc(slices.Concat(layers...), func(e entry) bool {
		return decides(e) || e.layer > defaultLayer && !applies(e.key, d.Algorithm) && (d.indexOf(e.key) >= 0 || isBare(e.key))
	}))
}

func (d *draft) apply(entries []entry) {
	for _, e := range entries {
		e.key, d.folder = d.inOwnTable(canonicalKey(e.key)), e.folder
		if d.undecided && (optionsOf(e.key) != "" || e.key == limitKey) { // they would be judged for the wrong environment
			continue
		}
		if err := d.set(e); err != nil {
			d.note(err)
			continue
		}
		d.origins[e.key] = e
		// Any key of the table turns corruption on, but for the defaults that a stored run keeps.
		d.corrupted = d.corrupted || e.key == corruptionKindKey || e.layer != storedLayer && within(e.key+".", corruptionTable)
	}
}

func (d *draft) indexOf(name string) int {
	return slices.IndexFunc(d.keys, func(k key) bool { return k.name == name })
}

func (d *draft) set(e entry) error {
	if err, faulty := e.value.(error); faulty {
		return e.fault("%v", err)
	}
	if chosen, ok := e.value.(selection); ok {
		d.regulators = selection{}
		for _, kind := range chosen.kinds { // those of a stored run, or of a config built in Go, are not checked yet
			if e.layer == storedLayer && IsForeign(config.Regulator{Kind: kind}) {
				return e.fault("this program has no regulator %s: use the program that registers it", shown(kind))
			}
			if _, err := d.regulators.add(kind); err != nil {
				return e.fault("%v", err)
			}
		}
		return nil
	}
	if d.anyKeyword && optionsOf(e.key) != "" {
		return d.setKeyword(e)
	}
	i := d.indexOf(e.key)
	if i < 0 {
		if _, empty := e.value.(map[string]any); empty && d.isTable(e.key) {
			return nil
		}
		if e.layer == originLayer {
			return e.fault("%s has no such option; %s", d.Env.ID, howToDrop(optionsOf(e.key)))
		}
		return e.fault("%s", d.unknownKey(e.key))
	}
	maps.DeleteFunc(d.given, func(name string, _ int64) bool { return meaningOf(name) == e.key })
	if e.key == probabilityKey && d.hasFlatCorruption(e.layer) {
		delete(d.origins, finalProbabilityKey)
	}
	if meant := meaningOf(e.key); meant != e.key && e.layer == fileLayer && d.origins[meant].layer == fileLayer {
		return e.fault("says the same as %s at %s; keep one of them", meant, d.origins[meant].where)
	}
	if e.key == initFromKey {
		e.value = e.path()
	}
	if err := d.keys[i].set(e.value); err != nil && e.layer == originLayer && optionsOf(e.key) != "" {
		return e.fault("%v; %s", err, howToDrop(optionsOf(e.key)))
	} else if err != nil {
		return e.fault("%v", err)
	}
	return nil
}

func (d *draft) isTable(name string) bool {
	return name == optionsTable || name == evalOptionsTable || slices.ContainsFunc(d.keys, func(k key) bool { return within(k.name, name) })
}

// hasFlatCorruption is whether a lower layer wrote out both probabilities, and equal, as Format does. That says "no
// ramp", so the final one goes on following the first.
func (d *draft) hasFlatCorruption(above layer) bool {
	first, final := d.origins[probabilityKey], d.origins[finalProbabilityKey]
	return first.layer == final.layer && final.layer < above && d.corruption.Probability == d.corruption.FinalProbability
}

func (d *draft) finishCorruption() {
	if !d.corrupted || d.corruption.Kind == none {
		return
	}
	if _, set := d.origins[finalProbabilityKey]; !set {
		d.corruption.FinalProbability = d.corruption.Probability
	}
	corruption := d.corruption
	d.Env.Corruption = &corruption
}

// latest picks the key to blame for a rule that spans several: the first of those from the latest layer.
func (d *draft) latest(names ...string) entry {
	var blamed entry
	for _, name := range names {
		if e := d.origins[name]; e.layer > blamed.layer {
			blamed = e
		}
	}
	return blamed
}
