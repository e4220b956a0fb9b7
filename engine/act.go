package engine

import (
	"fmt"
	"math"
	"slices"

	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/policy/blueprint"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/envs/host"
)

// Actor takes a policy's likeliest actions on the CPU, as an evaluation does, and allocates nothing unless it fails. A
// table of Q-learning takes the action of highest value, and the first of several equal ones.
//
// An Actor serves one goroutine at a time. Goroutines may share a [Policy], and each make an Actor from it.
type Actor struct {
	spaces  host.Spaces // without the keys that only the critic sees
	frames  int
	choices []int // of each number of a discrete action
	sizes   ActorSizes
	// maskColumns is where the observation holds its own mask, if it does, and observed is room for that.
	maskColumns []int
	observed    []bool
	// score gives the means of continuous actions, or a number for each choice. They are valid until the next call.
	score func(observation []float32) ([]float32, error)
}

// ActorSizes is the lengths of the slices that an [Actor] takes.
type ActorSizes struct {
	// Observation counts all of the actor's frames, and no key of env.critic_only.
	Observation, Action int
	// Mask is how many choices all the numbers of an action have together, or 0 if actions are continuous.
	Mask int
}

// exactWhole is the size up to which a float32 holds every whole number.
const exactWhole = 1 << 24

// NewActor runs none of the environment's code, so that need not be registered or installed.
func (p *Policy) NewActor() (*Actor, error) {
	described, err := p.blueprint()
	if err != nil {
		return nil, err
	}
	spaces := described.Spaces
	a := &Actor{spaces: spaces, frames: described.Frames, choices: spaces.Action.Choices()}
	a.sizes = ActorSizes{Observation: described.Width(), Action: spaces.Action.Columns()}
	for _, count := range a.choices {
		a.sizes.Mask += count
	}
	a.maskColumns = described.MaskColumns()
	a.observed = make([]bool, len(a.maskColumns))
	if described.Table != nil {
		a.score = tableScores(described.Table)
	} else if a.score, err = networkScores(described.Network); err != nil {
		return nil, err
	}
	return a, nil
}

// blueprint is what an [Actor] and a C header both compute.
func (p *Policy) blueprint() (blueprint.Policy, error) {
	cfg := p.run.Config
	env, err := settings.Task(&cfg.Env)
	if err != nil {
		return blueprint.Policy{}, err
	}
	described := blueprint.Policy{View: blueprint.ViewOf(env.Spaces(), cfg.Env.FrameStack, cfg.Env.CriticOnly)}
	action := described.Spaces.Action
	if err := checkExact(action); err != nil {
		return described, err
	}
	if table := learn.Of(cfg).Policy.Table; table != nil {
		described.Table, err = table(env, p.arrays)
	} else {
		described.Network, err = p.network(action)
	}
	if err != nil {
		return described, fmt.Errorf("the policy in %s: %w", p.run.Dir, err)
	}
	return described, nil
}

func checkExact(action host.Space) error {
	choices := action.Choices()
	for i, start := range action.Starts {
		if i < len(choices) && (start < -exactWhole || start > exactWhole-int64(choices[i]-1)) {
			return invalidf("the actions %v do not all fit in a float32", action)
		}
	}
	return nil
}

// network keeps the mapping of actions apart from the last layer, and so rounds as training does.
func (p *Policy) network(action host.Space) (*blueprint.Network, error) {
	cfg := p.run.Config
	var rescaling host.Rescaling
	if cfg.Env.RescaleActions {
		rescaling = action.Rescaling()
	}
	shape, arrays, err := learn.Of(cfg).Policy.Network(cfg, p.arrays, rescaling)
	if err != nil {
		return nil, err
	}
	n, err := blueprint.ReadNetwork(arrays, shape, action, cfg.Env.NormalizeObs, float32(cfg.Env.ClipObs))
	if err == nil && !n.Squashes {
		n.Rescaling = rescaling
	}
	return n, err
}

// Sizes gives the lengths of the slices that [Actor.Act] and [Actor.ActMasked] take.
func (a *Actor) Sizes() ActorSizes { return a.sizes }

// Frames is the policy's env.frame_stack: how many observations [Actor.Act] takes at once.
func (a *Actor) Frames() int { return a.frames }

// Act writes the action for an observation, as the environment gives the one and takes the other: normalisation and
// clipping happen inside. An observation that is a Dict, a Tuple or discrete must be flattened as Gymnasium's flatten does
// it. A policy that was trained under a mask needs [Actor.ActMasked], unless the mask is part of the observation.
//
// Leave out the keys of env.critic_only. Under env.frame_stack, pass the latest [Actor.Frames] observations one after another,
// oldest first, and at an episode's start repeat its first. A mask in the observation is read from the newest.
//
// An error matches [ErrInvalid], and leaves the action as it was.
func (a *Actor) Act(observation, action []float32) error {
	if a.spaces.Masked && a.maskColumns == nil {
		return invalidf("the policy was trained under a mask: call ActMasked")
	}
	return a.act(observation, nil, action)
}

// ActMasked is [Actor.Act] among the choices that are allowed, for any policy with discrete actions. The choices of each
// number of the action follow those of the one before, and at least one of each must be allowed. A mask in the observation
// holds as well.
func (a *Actor) ActMasked(observation []float32, allowed []bool, action []float32) error {
	switch {
	case a.choices == nil:
		return invalidf("a mask needs discrete actions, and the policy's are continuous")
	case len(allowed) != a.sizes.Mask:
		return invalidf("the mask has %d entries, and the policy has %d choices", len(allowed), a.sizes.Mask)
	}
	return a.act(observation, allowed, action)
}

// narrow takes from the allowed choices, which are all if nil, those that the observation forbids.
func (a *Actor) narrow(observation []float32, allowed []bool) ([]bool, error) {
	if a.maskColumns != nil {
		for i, column := range a.maskColumns {
			a.observed[i] = observation[column] != 0 && (allowed == nil || allowed[i])
		}
		allowed = a.observed
	}
	for i, rest := 0, allowed; len(rest) > 0; i, rest = i+1, rest[a.choices[i]:] {
		if !slices.Contains(rest[:a.choices[i]], true) {
			return nil, invalidf("the mask allows no choice for action[%d]", i)
		}
	}
	return allowed, nil
}

func (a *Actor) act(observation []float32, allowed []bool, action []float32) error {
	switch {
	case len(observation) != a.sizes.Observation:
		return a.wrongLength(len(observation))
	case len(action) != a.sizes.Action:
		return invalidf("the action has room for %d numbers, and the policy gives %d", len(action), a.sizes.Action)
	}
	if i := firstNotFinite(observation); i >= 0 {
		return a.notFinite(i, observation[i])
	}
	allowed, err := a.narrow(observation, allowed)
	if err != nil {
		return err
	}
	scores, err := a.score(observation)
	switch {
	case err != nil:
		return err
	case firstNotFinite(scores) >= 0:
		return invalidf("the policy's output for this observation is not finite")
	case a.choices == nil:
		a.bound(scores, action)
	default:
		a.choose(scores, allowed, action)
	}
	return nil
}

func (a *Actor) wrongLength(length int) error {
	var stack string
	if a.frames > 1 {
		stack = fmt.Sprintf(": %d frames of %d, oldest first", a.frames, a.sizes.Observation/a.frames)
	}
	return invalidf("the observation has %d numbers, and the policy takes %d%s", length, a.sizes.Observation, stack)
}

func (a *Actor) notFinite(column int, value float32) error {
	width, frame := a.sizes.Observation/a.frames, ""
	if a.frames > 1 {
		frame = fmt.Sprintf(" in frame %d of %d, counted from the oldest", column/width+1, a.frames)
	}
	return invalidf("observation%s is %v%s", a.spaces.Observation.Path(column%width), value, frame)
}

func (a *Actor) bound(means, action []float32) {
	space := &a.spaces.Action
	for i, mean := range means {
		if action[i] = clip(mean, space.Low[i], space.High[i]); space.Integer {
			action[i] = float32(math.RoundToEven(float64(action[i])))
		}
	}
}

func (a *Actor) choose(scores []float32, allowed []bool, action []float32) {
	first := 0
	for i, count := range a.choices {
		best := -1
		for c := first; c < first+count; c++ {
			if (allowed == nil || allowed[c]) && (best < 0 || scores[c] > scores[best]) {
				best = c
			}
		}
		if action[i] = float32(best - first); len(a.spaces.Action.Starts) > 0 {
			action[i] += float32(a.spaces.Action.Starts[i])
		}
		first += count
	}
}

func firstNotFinite(values []float32) int {
	for i, value := range values {
		if value-value != 0 {
			return i
		}
	}
	return -1
}

// clip takes a fraction of the time of the built-in min and max.
func clip(x, low, high float32) float32 {
	if x < low {
		return low
	}
	if x > high {
		return high
	}
	return x
}
