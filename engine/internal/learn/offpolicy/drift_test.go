package offpolicy_test

import (
	"errors"
	"math"
	"math/rand/v2"

	"github.com/rltrain/rltrain/envs"
)

// drift is a point that actions push about, until it leaves by either side. It shows its place and its age, and the bounds of
// its actions are neither equal nor symmetric. testdata/keyed_envs.py has it too.
type drift struct {
	driftOptions
	episodes, steps int
	x, y, age       float64
}

type driftOptions struct {
	Discrete  bool `toml:"discrete"`
	Masked    bool `toml:"masked"`
	Unbounded bool `toml:"unbounded"`
	Scripted  bool `toml:"scripted"` // an episode's number gives its start
	NaNAt     int  `toml:"nan_at"`   // the step whose reward is NaN
}

type maskedDrift struct{ *drift }

func init() {
	envs.Register(envs.Definition[driftOptions]{ID: "Drift", New: func(o driftOptions) (envs.Env, error) {
		if o.Masked {
			return maskedDrift{&drift{driftOptions: o}}, nil
		}
		return &drift{driftOptions: o}, nil
	}})
}

func (d *drift) Spaces() envs.Spaces {
	switch {
	case d.Discrete:
		return envs.Spaces{Observations: 3, Choices: 3}
	case d.Unbounded:
		return envs.Spaces{Observations: 3, Low: []float32{-1, 2}, High: []float32{3, float32(math.Inf(1))}}
	}
	return envs.Spaces{Observations: 3, Low: []float32{-1, 2}, High: []float32{3, 2.5}}
}

func (d *drift) observe(observation []float32) {
	observation[0], observation[1], observation[2] = float32(d.x), float32(d.y), float32(d.age/4)
}

func (d *drift) Reset(random *rand.Rand, observation []float32) error {
	d.episodes++
	phase := float64(d.episodes)
	if !d.Scripted {
		phase = 100 * random.Float64()
	}
	d.x, d.y, d.age = 0.6*math.Sin(1.7*phase), 0.6*math.Cos(2.3*phase), 0
	d.observe(observation)
	return nil
}

func (d *drift) allowed() [3]bool { return [3]bool{d.x > -0.2, d.y < 0.2, d.x < 0.2 || d.y >= 0.2} }

func (d maskedDrift) Mask(allowed []bool) {
	mask := d.allowed()
	copy(allowed, mask[:])
}

func (d *drift) Step(action, observation []float32) (envs.Outcome, error) {
	var move [2]float64
	switch {
	case !d.Discrete:
		move = [2]float64{float64(action[0]), float64(action[1])}
	case d.Masked && !d.allowed()[int(action[0])]:
		return envs.Outcome{}, errors.New("the mask forbids that action")
	default:
		move = [...][2]float64{{-0.5, 2}, {1.1, 2.4}, {2.5, 2.2}}[int(action[0])]
	}
	d.x += 0.2 * (move[0] - 0.8)
	d.y += move[1] - 2.25 + 0.1*d.x
	d.age++
	d.observe(observation)
	if d.steps++; d.steps == d.NaNAt {
		return envs.Outcome{Reward: math.NaN()}, nil
	}
	return envs.Outcome{Reward: driftReward(d.x, d.y), Terminated: math.Abs(d.x) > 0.9}, nil
}

func driftReward(x, y float64) float64 { return 0.5 + 2*x - y*y }
