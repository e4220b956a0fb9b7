// Package builtin gathers the families of environments that run on the device.
//
// It is exported only because its neighbours import it, and may change in any release.
package builtin

import (
	"slices"
	"strings"

	"github.com/rltrain/rltrain/envs/classic"
	"github.com/rltrain/rltrain/envs/planar"
	"github.com/rltrain/rltrain/envs/task"
)

// All lists the built-in tasks, family by family. Every call returns new values.
func All() []*task.Task { return slices.Concat(classic.Tasks(), planar.Tasks()) }

// Lookup finds a task by its ID, in any letter case and with "_" for "-".
func Lookup(id string) (*task.Task, bool) {
	id = strings.ReplaceAll(id, "_", "-")
	for _, t := range All() {
		if strings.EqualFold(t.ID, id) {
			return t, true
		}
	}
	return nil, false
}
