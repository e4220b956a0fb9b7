package envs_test

import (
	"errors"
	"fmt"
	"log"
	"math/rand/v2"

	"github.com/rltrain/rltrain/envs"
)

// corridor is a row of cells, with a goal in the last.
type corridor struct{ length, at int }

type corridorOptions struct {
	Length int `toml:"length"`
}

func init() {
	envs.Register(envs.Definition[corridorOptions]{
		ID: "Corridor-v0", MaxEpisodeSteps: 50, Defaults: corridorOptions{Length: 8},
		New: func(options corridorOptions) (envs.Env, error) {
			if options.Length < 2 {
				return nil, errors.New("length must be at least 2")
			}
			return &corridor{length: options.Length}, nil
		},
	})
}

func (c *corridor) Spaces() envs.Spaces { return envs.Spaces{Observations: c.length, Choices: 2} }

func (c *corridor) Reset(random *rand.Rand, observation []float32) error {
	c.at = random.IntN(c.length - 1)
	observation[c.at] = 1
	return nil
}

func (c *corridor) Step(action, observation []float32) (envs.Outcome, error) {
	c.at += 2*int(action[0]) - 1 // 0 goes back, and 1 on
	observation[c.at] = 1
	return envs.Outcome{Reward: -1, Terminated: c.at == c.length-1}, nil
}

// Mask makes a corridor an envs.Masker, and keeps the policy from walking out of the first cell.
func (c *corridor) Mask(allowed []bool) { allowed[0], allowed[1] = c.at > 0, true }

// Report makes a corridor an envs.Reporter.
func (c *corridor) Report(add func(name string, value float64)) { add("cell", float64(c.at)) }

// An environment can be tested by hand, with none of the engine.
func ExampleEnv() {
	var env envs.Env = &corridor{length: 2}
	observation := make([]float32, env.Spaces().Observations)
	err := env.Reset(rand.New(rand.NewPCG(1, 2)), observation)
	fmt.Println(observation, err)

	clear(observation)
	outcome, err := env.Step([]float32{1}, observation)
	fmt.Printf("%v %+v %v\n", observation, outcome, err)
	// Output:
	// [1 0] <nil>
	// [0 1] {Reward:-1 Terminated:true Truncated:false} <nil>
}

// Once registered, an environment can be named in a config, and is described like a built-in one.
func ExampleRegister() {
	env, err := envs.Describe("Corridor-v0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(env.Observations, env.Choices, env.Masked, env.MaxEpisodeSteps, env.Options)
	// Output: 8 2 true 50 map[length:8]
}
