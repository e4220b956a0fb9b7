package settings

import (
	"cmp"
	"maps"
	"math"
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
	minibatches       int // 0 unless it was set after batch_size
	regulators        selection
	regulatorSettings map[string]map[string]any // of every kind, on or not

	anyKeyword bool // whether the environment declares no options, and takes whatever it is given
	ownLimit   int  // the time limit that a user's environment gave when it was asked
	keys       []key
	origins    map[string]entry // the last entry of each key
	folder     string           // of the entry that is being applied
	warnings   []error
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

func resolve(stored *config.Config, user []entry, ask Ask) (*draft, error) {
	d := &draft{
		corruption:        config.Corruption{Kind: "uniform", Probability: 0.5, Scale: 10, Window: [2]float64{0, 1}},
		regulatorSettings: map[string]map[string]any{},
		origins:           map[string]entry{},
	}
	d.keys = append(keysOf(&d.Config, &d.corruption), key{"ppo.n_minibatches", integer(&d.minibatches, 1, maxRollout)})

	below, err := ownEntries(&File{Name: "defaults", Data: []byte(defaults)}, defaultLayer)
	if err != nil {
		return nil, err
	}
	var kept []entry
	if stored != nil {
		kept = entriesOf(*stored)
		// Left in, a kind of "none" would swallow the corruption that a user's other keys ask for.
		kept = slices.DeleteFunc(kept, func(e entry) bool { return stored.Env.Corruption == nil && within(e.key, corruptionTable) })
		for i := range kept {
			kept[i].layer, kept[i].where = storedLayer, "the run's config"
		}
	}

	// These decide what the other keys are and start from, so they are settled first.
	decides := func(e entry) bool { return e.key == idKey || e.key == "preset" || e.key == "algorithm" }
	all := slices.Concat(below, kept, user)
	markRecorded(all)
	if err := d.apply(slices.DeleteFunc(all, func(e entry) bool { return !decides(e) })); err != nil {
		return nil, err
	}
	t, options := d.declare()
	for _, kind := range regulate.Kinds() {
		values := regulate.Defaults(kind)
		d.regulatorSettings[kind] = values
		for _, name := range slices.Sorted(maps.Keys(values)) {
			parse := func(value any) (any, error) { return parseLike(values[name], value, -unbounded, unbounded) }
			d.keys = append(d.keys, key{regulatorSetting(kind, name), mapped(values, name, parse)})
		}
	}

	if stored != nil && stored.Env.ID != d.Env.ID {
		kept = slices.DeleteFunc(kept, func(e entry) bool { return belongsToEnv(e, options) })
	}
	if t == nil {
		if t, err = d.describe(slices.Concat(kept, user), ask); err != nil {
			return nil, err
		}
	}
	if stored == nil {
		if kept, err = ownEntries(presetFile(&d.Config, t), presetLayer); err != nil {
			return nil, err
		}
	}
	if err := d.apply(slices.DeleteFunc(below, decides)); err != nil {
		return nil, err
	}
	defaultQ := d.Q
	if err := d.apply(slices.DeleteFunc(d.applicable(slices.Concat(kept, dropReplaced(user))), decides)); err != nil {
		return nil, err
	}
	d.finishCorruption()
	t, err = d.finishOptions(t)
	if err := cmp.Or(err, d.finishSizes(), d.finishRegulators()); err != nil {
		return nil, err
	}
	if err := d.finishEvalOptions(t, ask); err != nil {
		return nil, err
	}
	return d, cmp.Or(d.finishEnv(t), d.checkTabular(t, defaultQ))
}

func (d *draft) apply(entries []entry) error {
	for _, e := range entries {
		e.key, d.folder = canonicalKey(e.key), e.folder
		if err := d.set(e); err != nil {
			return err
		}
		d.origins[e.key] = e
		d.corrupted = d.corrupted || e.key == corruptionTable || within(e.key, corruptionTable)
	}
	return nil
}

func (d *draft) set(e entry) error {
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
	i := slices.IndexFunc(d.keys, func(k key) bool { return k.name == e.key })
	if i < 0 {
		if _, empty := e.value.(map[string]any); empty && d.isTable(e.key) {
			return nil
		}
		return e.fault("%s", d.unknownKey(e.key))
	}
	switch batch := d.origins["ppo.batch_size"]; {
	case e.key == "ppo.batch_size":
		d.minibatches = 0
	case e.key == probabilityKey && d.hasFlatCorruption(e.layer):
		delete(d.origins, finalProbabilityKey)
	case e.key == "ppo.n_minibatches" && e.layer == fileLayer && batch.layer == fileLayer:
		return e.fault("says the same as ppo.batch_size at %s; keep one of them", batch.where)
	}
	if e.key == initFromKey {
		e.value = e.path()
	}
	if err := d.keys[i].set(e.value); err != nil {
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

// finishSizes settles the size of a minibatch, and applies the rules that span keys.
func (d *draft) finishSizes() error {
	rollout := int64(d.Env.NEnvs) * int64(d.PPO.NSteps)
	if rollout > maxRollout {
		return d.latest("ppo.n_steps", "env.n_envs").fault(
			"env.n_envs * ppo.n_steps is a rollout of %d steps, too large to hold in memory: the limit is %d", rollout, maxRollout)
	}
	if d.Iterations() > math.MaxInt32 {
		return d.latest("steps", "ppo.n_steps", "env.n_envs").fault(
			"steps / (env.n_envs * ppo.n_steps) is %d iterations, and the limit is %d", d.Iterations(), math.MaxInt32)
	}

	size, sizeKey := d.RolloutSize(), "ppo.batch_size"
	if d.minibatches > 0 {
		d.PPO.BatchSize, sizeKey = (size-1)/d.minibatches+1, "ppo.n_minibatches"
		d.origins["ppo.batch_size"] = d.origins[sizeKey]
		if d.minibatches > size {
			return d.origins[sizeKey].fault("%d is more than the %d steps of a rollout (env.n_envs * ppo.n_steps)", d.minibatches, size)
		}
	}
	d.PPO.BatchSize = min(d.PPO.BatchSize, size)

	const remedy = "one sample has no deviation for ppo.normalize_advantage to divide by; use at least 2, or turn that off"
	switch {
	case d.PPO.NormalizeAdvantage && size == 1:
		return d.latest("ppo.n_steps", "env.n_envs").fault("a rollout (env.n_envs * ppo.n_steps) of %s", remedy)
	case d.PPO.NormalizeAdvantage && d.PPO.BatchSize == 1:
		return d.origins[sizeKey].fault("a minibatch of %s", remedy)
	case d.Eval.Every > 0 && d.Eval.Episodes == 0:
		return d.latest("eval.every", "eval.episodes").fault("eval.every asks for evaluations, but eval.episodes = 0 turns them off")
	}
	return nil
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
