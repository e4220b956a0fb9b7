package main

import (
	_ "embed"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/rltrain/rltrain/envs"
)

// boatSource lets a study tell the runs from before an edit of this file from those after.
//
//go:embed boat.go
var boatSource string

func init() {
	envs.Register(envs.Definition[boatOptions]{
		ID: "Boat-v0", MaxEpisodeSteps: 50, Defaults: boatOptions{Current: 0.5}, New: newBoat, Source: boatSource,
	})
}

// boatOptions is [env.options].
type boatOptions struct {
	Current float64 `toml:"current"` // along x, as a share of the boat's top speed
}

// boat must reach a buoy at the origin, across a current. Each step costs its distance from there.
type boat struct {
	boatOptions
	x, y float64
}

const (
	topSpeed = 0.1  // along each axis, in a step
	reach    = 0.15 // of the buoy
)

func newBoat(options boatOptions) (envs.Env, error) {
	if math.Abs(options.Current) >= 1 {
		return nil, fmt.Errorf("no boat can make way against a current of %v: keep it between -1 and 1", options.Current)
	}
	return &boat{boatOptions: options}, nil
}

func (b *boat) Spaces() envs.Spaces {
	return envs.Spaces{Observations: 2, Low: []float32{-1, -1}, High: []float32{1, 1}}
}

func (b *boat) Reset(random *rand.Rand, observation []float32) error {
	b.y, b.x = math.Sincos(2 * math.Pi * random.Float64())
	b.observe(observation)
	return nil
}

func (b *boat) Step(action, observation []float32) (envs.Outcome, error) {
	b.x += topSpeed * (float64(action[0]) + b.Current)
	b.y += topSpeed * float64(action[1])
	b.observe(observation)
	return envs.Outcome{Reward: -b.distance(), Terminated: b.distance() < reach}, nil
}

// Report is optional. It puts the mean distance in the metrics.
func (b *boat) Report(add func(name string, value float64)) { add("distance", b.distance()) }

func (b *boat) observe(observation []float32) {
	observation[0], observation[1] = float32(b.x), float32(b.y)
}

func (b *boat) distance() float64 { return math.Hypot(b.x, b.y) }
