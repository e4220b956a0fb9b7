// Package builtin gathers the families of environments that run on the device.
//
// It is exported only because its neighbours import it, and may change in any release.
package builtin

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/rltrain/rltrain/envs/classic"
	"github.com/rltrain/rltrain/envs/maze"
	"github.com/rltrain/rltrain/envs/planar"
	"github.com/rltrain/rltrain/envs/task"
)

// All lists the built-in tasks, family by family. Every call returns new values.
func All() []*task.Task { return slices.Concat(classic.Tasks(), planar.Tasks(), maze.Tasks()) }

// known spares Lookup the building of every task, which a grid of options would ask for thousands of times.
var known = sync.OnceValue(All)

// Lookup finds a task by its ID, in any letter case and with "_" for "-". Its lists are shared, and must not be changed.
func Lookup(id string) (*task.Task, bool) {
	id = strings.ReplaceAll(id, "_", "-")
	for _, t := range known() {
		if strings.EqualFold(t.ID, id) {
			found := *t
			return &found, true
		}
	}
	return nil, false
}

// With finds a task, as options that are each valid shape it.
func With(id string, options map[string]any) (*task.Task, error) {
	t, ok := Lookup(id)
	if !ok {
		return nil, fmt.Errorf("env.id: unknown environment %q", id)
	}
	return t.With(options)
}
