// Package catalog finds an environment by its ID: a built-in one, a script, one that a Go program has registered, or
// Gymnasium's.
//
// It is exported only because its neighbours import it, and may change in any release.
package catalog

import (
	"github.com/rltrain/rltrain/envs/builtin"
	"github.com/rltrain/rltrain/envs/host"
	"github.com/rltrain/rltrain/envs/task"
)

// IDs lists the built-in environments, and then the registered ones.
func IDs() (ids []string) {
	for _, t := range builtin.All() {
		ids = append(ids, t.ID)
	}
	for _, r := range host.Registered() {
		ids = append(ids, r.ID)
	}
	return ids
}

// Task takes env.id, env.options and env.spaces of a valid config. It runs none of a user's code, so it works for an
// environment that this machine does not have.
func Task(id string, options map[string]any, spaces string) (*task.Task, error) {
	if spaces == "" {
		return builtin.With(id, options)
	}
	parsed, err := host.ParseSpaces(spaces)
	if err != nil {
		return nil, err
	}
	return &task.Task{ID: id, Hosted: &parsed}, nil
}
