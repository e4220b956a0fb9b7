// Package planar holds Gymnasium's HalfCheetah, Hopper and Walker2d, on a two-dimensional simulator whose step equals
// MuJoCo's. A state is qpos and then qvel.
//
// The physics and the robots are in internal/physics. locomotion.go adds Gymnasium's rewards, terminations and resets, and
// draw.go is a robot's picture.
//
// It is exported only because its neighbours import it, and may change in any release.
package planar

import (
	"math"

	"github.com/rltrain/rltrain/envs/planar/internal/physics"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/kernels/trace"
)

// Tasks describes the family. Every call returns new values.
func Tasks() []*task.Task {
	return []*task.Task{
		halfCheetah().task("HalfCheetah-v4", halfCheetahTuned),
		halfCheetah().task("HalfCheetah-v5", halfCheetahTuned),
		hopper(v4).task("Hopper-v4", hopperTuned),
		hopper(v5).task("Hopper-v5", hopperTuned),
		walker(v4).task("Walker2d-v4", walkerTuned),
		walker(v5).task("Walker2d-v5", walkerTuned),
	}
}

type version int

const v4, v5 version = 4, 5

func halfCheetah() *locomotion {
	return &locomotion{
		robot: physics.HalfCheetah(), controlCost: 0.1, resetNoise: 0.1, normalVelocityNoise: true, maxObservedVelocity: math.Inf(1),
	}
}

func hopper(v version) *locomotion {
	return &locomotion{
		robot: physics.Hopper(), controlCost: 1e-3, resetNoise: 5e-3, maxObservedVelocity: 10, rewardsTheFall: v == v4,
		healthy: func(state []trace.Value) trace.Value {
			healthy := state[rootZ].Above(0.7).And(state[rootAngle].Abs().Below(0.2))
			for _, x := range state[rootAngle:] {
				healthy = healthy.And(x.Abs().Below(100))
			}
			return healthy
		},
	}
}

func walker(v version) *locomotion {
	return &locomotion{
		robot:       physics.Walker(map[version]float64{v4: 0.9, v5: 1.9}[v]),
		controlCost: 1e-3, resetNoise: 5e-3, maxObservedVelocity: 10, rewardsTheFall: v == v4,
		healthy: func(state []trace.Value) trace.Value {
			return state[rootZ].Above(0.8).And(state[rootZ].Below(2)).And(state[rootAngle].Abs().Below(1))
		},
	}
}
