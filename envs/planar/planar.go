// Package planar holds Gymnasium's HalfCheetah, Hopper and Walker2d, on a two-dimensional simulator whose step equals
// MuJoCo's. A state is qpos and then qvel.
//
// The physics and the robots are in internal/physics, from which steps.go, steps.cuh, internal/lanes and the tests'
// float64 form are generated. locomotion.go adds Gymnasium's rewards, terminations and resets, and locomotion.cuh is its
// CUDA twin. draw.go is a robot's picture.
//
// It is exported only because its neighbours import it, and may change in any release.
package planar

//go:generate go run ./internal/gen

import (
	_ "embed"
	"math"

	"github.com/rltrain/rltrain/envs/planar/internal/lanes"
	"github.com/rltrain/rltrain/envs/task"
)

// Tasks describes the family. Every call returns new values.
func Tasks() []*task.Task {
	return []*task.Task{
		halfCheetah().task("HalfCheetah-v4", "halfcheetah", halfCheetahTuned),
		halfCheetah().task("HalfCheetah-v5", "halfcheetah", halfCheetahTuned),
		hopper(v4).task("Hopper-v4", "hopper_v4", hopperTuned),
		hopper(v5).task("Hopper-v5", "hopper_v5", hopperTuned),
		walker(v4).task("Walker2d-v4", "walker_v4", walkerTuned),
		walker(v5).task("Walker2d-v5", "walker_v5", walkerTuned),
	}
}

type version int

const v4, v5 version = 4, 5

func halfCheetah() *locomotion {
	return &locomotion{
		advance: func(state, control []float32) float32 {
			return halfCheetahStep((*[18]float32)(state), (*[6]float32)(control))
		},
		advanceLanes: lanes.HalfCheetah,
		robot:        "halfCheetah",
		coordinates:  9, seconds: 0.05, cost: 180_000,
		controlCost: 0.1, resetNoise: 0.1, normalVelocityNoise: true, maxObservedVelocity: float32(math.Inf(1)),
	}
}

func hopper(v version) *locomotion {
	return &locomotion{
		advance: func(state, control []float32) float32 {
			return hopperStep((*[12]float32)(state), (*[3]float32)(control))
		},
		advanceLanes: lanes.Hopper,
		robot:        "hopper",
		coordinates:  6, seconds: 0.008, cost: 240_000, standingZ: 1.25,
		controlCost: 1e-3, resetNoise: 5e-3, maxObservedVelocity: 10, rewardsTheFall: v == v4,
		healthy: func(state []float32) bool {
			healthy := state[rootZ] > 0.7 && within(state[rootAngle], 0.2)
			for _, x := range state[rootAngle:] {
				healthy = healthy && within(x, 100)
			}
			return healthy
		},
	}
}

func walker(v version) *locomotion {
	step := map[version]func(*[18]float32, *[6]float32) float32{v4: walkerV4Step, v5: walkerV5Step}[v]
	return &locomotion{
		advance:      func(state, control []float32) float32 { return step((*[18]float32)(state), (*[6]float32)(control)) },
		advanceLanes: map[version]lanes.Step{v4: lanes.WalkerV4, v5: lanes.WalkerV5}[v],
		robot:        map[version]string{v4: "walkerV4", v5: "walkerV5"}[v],
		coordinates:  9, seconds: 0.008, cost: 400_000, standingZ: 1.25,
		controlCost: 1e-3, resetNoise: 5e-3, maxObservedVelocity: 10, rewardsTheFall: v == v4,
		healthy: func(state []float32) bool {
			return state[rootZ] > 0.8 && state[rootZ] < 2 && within(state[rootAngle], 1)
		},
	}
}

func within(x, bound float32) bool { return -bound < x && x < bound }

// choose is the generated code's conditional expression.
func choose[T any](condition bool, a, b T) T {
	if condition {
		return a
	}
	return b
}

//go:embed planar.fatbin
var fatbin []byte
