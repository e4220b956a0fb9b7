// Package classic holds Gymnasium's five classic control tasks, with their states laid out as Gymnasium holds them.
// Each Go file has its CUDA twin beside it, and classic.cu gathers those into the family's fatbin.
//
// It is exported only because its neighbours import it, and may change in any release.
package classic

import (
	_ "embed"

	"github.com/rltrain/rltrain/envs/task"
)

// Tasks describes the family. Every call returns new values.
func Tasks() []*task.Task {
	return []*task.Task{
		cartPoleTask(), acrobotTask(), mountainCarTask(), mountainCarContinuousTask(), pendulumTask(),
	}
}

//go:embed classic.fatbin
var fatbin []byte
