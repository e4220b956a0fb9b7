package learn

import (
	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/envs/task"
)

// Work is the size of all that one learner will do, from which a backend is chosen. Its counts can pass an int64.
type Work struct {
	// Operations is the arithmetic of all seeds, with two for a multiply-add. Cores is how many it could keep busy.
	Operations, Cores float64
	// Updates and Steps are how many minibatches, and how many steps of the environments, must follow one another.
	// Seeds and environments that go side by side count once.
	Updates, Steps float64
	// StepOperations is the arithmetic of a step of one environment on the device.
	StepOperations float64
	// Hosted is whether the environments run on the host, whichever the backend.
	Hosted bool
}

// MinibatchLaunches is how many kernels on CUDA one of Work.Updates stands for. A longer update counts as several.
const MinibatchLaunches = 5

// WorkIn has what a task alone decides. An instruction of an environment's step takes several times as long as an operation
// of a dense layer, and even a trivial step has its sampling and its bookkeeping.
func WorkIn(t *task.Task) Work {
	const perInstruction, perState, smallState = 6, 400, 4
	if t.Hosted != nil {
		return Work{Hosted: true}
	}
	state := t.Simulator.Shape().State
	if t.Script != nil { // its operations count all that it does with a large state
		state = min(state, smallState)
	}
	return Work{StepOperations: float64(max(perInstruction*t.StepInstructions(), perState*state))}
}

// ForwardOperations is a network's for one row.
func ForwardOperations(network backend.Network) (operations float64) {
	for _, layer := range network.Stages() {
		operations += 2 * float64(layer.In) * float64(layer.Out)
	}
	return operations
}
