// Package classic holds Gymnasium's five classic control tasks, with their states laid out as Gymnasium holds them. Each file
// has all of one: its dynamics, its picture, and its "tuned" preset, of which docs/environments.md has the results.
//
// It is exported only because its neighbours import it, and may change in any release.
package classic

import (
	"slices"

	"github.com/rltrain/rltrain/envs/picture"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/kernels/trace"
)

var family []func() *task.Task

func add(tasks ...func() *task.Task) { family = append(family, tasks...) }

// Tasks describes the family, CartPole first and then in the order of its files. Every call returns new values.
func Tasks() (tasks []*task.Task) {
	for _, describe := range family {
		if t := describe(); t.ID == cartPoleID {
			tasks = slices.Insert(tasks, 0, t)
		} else {
			tasks = append(tasks, t)
		}
	}
	return tasks
}

// spread draws element i of a first state, uniformly within radius of 0.
func spread(key trace.Key, i int, radius float64) trace.Value {
	return key.Uniform(trace.Integer(i), trace.Integer(0)).Times(2).Plus(-1).Times(radius)
}

func clip(x trace.Value, low, high float64) trace.Value {
	return x.Clip(trace.Const(low), trace.Const(high))
}

// link adds a rod of length 1 with its pivot, and returns its tip.
func link(s *picture.Scene, ink picture.Ink, pivot picture.Point, angle, radius float64) picture.Point {
	tip := pivot.Toward(angle, 1)
	s.Capsule(ink, pivot, tip, radius)
	s.Disc(picture.Solid, pivot, radius/2)
	return tip
}
