package algorithms

import (
	"context"
	"math/rand/v2"

	"github.com/rltrain/rltrain/envs"
	"github.com/rltrain/rltrain/envs/host"
)

// recall shows a cue of -1 or 1 at each of ten steps, and pays 1 for the sign of the cue before it, or at first for that of
// the cue itself. So the best return is 10, and without a memory 5.5. The key "hint" gives the answer away, times an option.
type recall struct {
	recallOptions
	random      *rand.Rand
	cue, answer float32
	steps       int
}

type recallOptions struct {
	Continuous bool    `toml:"continuous"`
	Hint       float64 `toml:"hint"`
}

func (r *recall) Spaces() envs.Spaces {
	if r.Continuous {
		return envs.Spaces{Observations: 4, Low: []float32{-1}, High: []float32{1}}
	}
	return envs.Spaces{Observations: 4, Choices: 2}
}

func (r *recall) Reset(random *rand.Rand, observation []float32) error {
	r.random, r.steps = random, 0
	r.cue = float32(2*random.IntN(2) - 1)
	r.observe(observation, r.cue)
	return nil
}

func (r *recall) Step(action, observation []float32) (outcome envs.Outcome, _ error) {
	if action[0] > 0 == (r.answer > 0) {
		outcome.Reward = 1
	}
	r.steps++
	r.observe(observation, float32(2*r.random.IntN(2)-1))
	return outcome, nil
}

func (r *recall) observe(observation []float32, cue float32) {
	r.cue, r.answer = cue, r.cue
	hint := float32(r.Hint) * r.answer
	copy(observation, []float32{r.cue, hint, -hint, float32(r.steps) / 10})
}

// asDict names the parts of the observation, which an environment in Go cannot do itself.
type asDict struct{ host.Maker }

func box(n int) host.Space { return host.Space{Type: host.Box, Shape: []int{n}} }

func (d asDict) Describe(ctx context.Context, recipe host.Recipe) (host.Description, error) {
	description, err := d.Maker.Describe(ctx, recipe)
	description.Spaces.Observation = host.Space{Type: host.Dict, Keys: []string{"cue", "hint", "time"}, Parts: []host.Space{box(1), box(2), box(1)}}
	return description, err
}

func (d asDict) Open(ctx context.Context, recipe host.Recipe, spaces host.Spaces, count, cores int) (host.Batch, error) {
	spaces.Observation = box(4)
	return d.Maker.Open(ctx, recipe, spaces, count, cores)
}

func init() {
	envs.Register(envs.Definition[recallOptions]{ID: "FlatRecall", MaxEpisodeSteps: 10, New: func(o recallOptions) (envs.Env, error) {
		return &recall{recallOptions: o}, nil
	}})
	flat, _ := host.Lookup("FlatRecall")
	host.Register(host.Registration{ID: "Recall", Options: flat.Options, Maker: asDict{flat.Maker}})
}
