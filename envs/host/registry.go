package host

import (
	"maps"
	"slices"
	"strings"
	"sync"
)

// Registration is an environment that a Go program has added.
type Registration struct {
	ID string
	// Options holds the keys of [env.options], each with its default: a bool, an int64, a float64 or a string.
	Options map[string]any
	Maker   Maker
}

var registry = struct {
	sync.RWMutex
	byID map[string]Registration
}{byID: map[string]Registration{}}

func fold(id string) string { return strings.ToLower(strings.ReplaceAll(id, "_", "-")) }

// Register adds an environment, and reports whether its ID was free.
func Register(r Registration) bool {
	registry.Lock()
	defer registry.Unlock()
	_, taken := registry.byID[fold(r.ID)]
	if !taken {
		registry.byID[fold(r.ID)] = r
	}
	return !taken
}

// Lookup finds a registration by its ID, in any letter case and with "_" for "-".
func Lookup(id string) (Registration, bool) {
	registry.RLock()
	defer registry.RUnlock()
	r, ok := registry.byID[fold(id)]
	return r, ok
}

// Registered lists the registrations by ID.
func Registered() []Registration {
	registry.RLock()
	defer registry.RUnlock()
	return slices.SortedFunc(maps.Values(registry.byID), func(a, b Registration) int { return strings.Compare(a.ID, b.ID) })
}
