package settings

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/envs/task"
)

// This file joins each algorithm's learn.Settings to the keys that all of them share.

// algorithmKeys lists those of every algorithm, since a config has all their tables.
func algorithmKeys(c *config.Config) (keys []key) {
	for _, a := range learn.Algorithms() {
		for _, k := range a.Settings.Keys(c) {
			if k.Instead == "" {
				keys = append(keys, key{k.Name, fieldOf(k)})
			}
		}
	}
	return keys
}

func fieldOf(k learn.Key) field {
	switch target := k.Value.(type) {
	case *bool:
		return boolean(target)
	case *string:
		return choice(target, k.Choices...)
	case *int:
		return integer(target, int64(k.Low), int64(k.High))
	case *int64:
		return integer(target, int64(k.Low), int64(k.High))
	case **float64:
		return optional(target, "auto", func(value any) (float64, error) { return parseNumber(value, k.Low, k.High) })
	}
	if k.Positive {
		return positive(k.Value.(*float64))
	}
	return number(k.Value.(*float64), k.Low, k.High)
}

// alternatives lists the keys that are another way to set some key, by their names.
var alternatives = sync.OnceValue(func() map[string]learn.Key {
	keys := map[string]learn.Key{}
	for _, a := range learn.Algorithms() {
		for _, k := range a.Settings.Keys(&config.Config{}) {
			if k.Instead != "" {
				keys[k.Name] = k
			}
		}
	}
	return keys
})

func (d *draft) declareAlternatives() {
	for _, name := range slices.Sorted(maps.Keys(alternatives())) {
		k := alternatives()[name]
		d.keys = append(d.keys, key{name, field{
			get: func() any { return d.given[name] },
			set: func(value any) error {
				n, err := parseInteger(value, int64(k.Low), int64(k.High))
				if err == nil {
					d.given[name] = n
				}
				return err
			},
		}})
	}
}

// meaningOf is the key that a key sets, which is itself unless it is an alternative.
func meaningOf(name string) string { return cmp.Or(alternatives()[name].Instead, name) }

// inOwnTable gives the full name of a key that may be written without its algorithm's table, and any other as it is.
func (d *draft) inOwnTable(name string) string {
	if own := &learn.Of(&d.Config).Settings; slices.Contains(own.Bare, name) {
		return join(own.Table, name)
	}
	return name
}

// isBare is whether any algorithm takes a key without its table.
func isBare(name string) bool {
	return slices.ContainsFunc(learn.Algorithms(), func(a *learn.Algorithm) bool { return slices.Contains(a.Settings.Bare, name) })
}

// standsFor is whether one key is the other without its algorithm's table.
func standsFor(short, full string) bool {
	_, leaf := split(full)
	return leaf == short && isBare(short)
}

// applies is whether an algorithm reads a key. The others keep their defaults, and are neither printed nor compared.
func applies(name, algorithm string) bool {
	own := learn.Named(fold(algorithm))
	table, _, inTable := strings.Cut(name, ".")
	if isBare(name) {
		return slices.Contains(own.Settings.Bare, name)
	}
	if inTable && slices.ContainsFunc(learn.Algorithms(), func(a *learn.Algorithm) bool { return a != own && a.Settings.Table == table }) {
		return false
	}
	return !slices.ContainsFunc(own.Settings.Ignored, func(ignored string) bool { return name == ignored || inTable && table == ignored })
}

// settleAlgorithm comes before the environment's options are known, and checkAlgorithm after.
func (d *draft) settleAlgorithm() {
	for name := range d.given {
		d.origins[meaningOf(name)] = d.origins[name]
	}
	if settle := learn.Of(&d.Config).Settings.Settle; settle != nil {
		if refusal := settle(&d.Config, d.given); refusal != nil {
			d.refuse(*refusal)
		}
	}
}

func (d *draft) checkAlgorithm(t *task.Task) {
	if check := learn.Of(&d.Config).Settings.Check; check != nil {
		for _, refusal := range check(&d.Config, t) {
			d.refuse(refusal)
		}
	}
}

func (d *draft) refuse(r learn.Refusal) {
	blamed := d.latest(r.Keys...)
	if blamed.key == "" || blamed.key == corruptionTable { // a table has no one place
		blamed = entry{key: r.Keys[0]}
	}
	d.note(blamed.fault("%s", r.Problem))
}

func lengthKey(c *config.Config) string { return learn.Of(c).Settings.LengthKey }

// lengthField holds a whole number.
func lengthField(c *config.Config, name string) field {
	keys := keysOf(c, &config.Corruption{})
	return keys[slices.IndexFunc(keys, func(k key) bool { return k.name == name })].field
}

func length(c *config.Config) int64 {
	n, _ := lengthField(c, lengthKey(c)).get().(int64)
	return n
}

// CopyLength makes a config as long as a valid one of its algorithm.
func CopyLength(to, from *config.Config) {
	_ = lengthField(to, lengthKey(from)).set(length(from)) // it is within the key's bounds
}
