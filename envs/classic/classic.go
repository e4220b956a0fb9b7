// Package classic holds Gymnasium's five classic control tasks, with their states laid out as Gymnasium holds them.
// Each has a file of its own, and classic.cu holds their CUDA twins.
//
// It is exported only because its neighbours import it, and may change in any release.
package classic

import "github.com/rltrain/rltrain/envs/task"

// Tasks describes the family. Every call returns new values.
func Tasks() []*task.Task {
	return []*task.Task{
		cartPoleTask(), acrobotTask(), mountainCarTask(), mountainCarContinuousTask(), pendulumTask(),
	}
}

var fatbin []byte
