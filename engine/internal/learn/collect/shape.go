package collect

import (
	"fmt"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn/guard"
	"github.com/rltrain/rltrain/engine/internal/policy/blueprint"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/envs/host"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/nn"
)

// Shape is the part of a config that decides the tensors and the programs. Seeds of one learner share it.
type Shape struct {
	Task         *task.Task
	Network      nn.Architecture
	Envs, Steps  int // of a rollout
	EvalEpisodes int
	KeepBest     bool

	recipe    host.Recipe // of a user's own environment, which all seeds then make alike
	evalWorld world
	rescaling host.Rescaling // of the actions
	frames    int            // in a stack of observations

	normalizeObs, normalizeReward, corrupt, guarded bool
	gymnasiumRewards                                bool // whether they are normalised, and as Gymnasium does it

	// The learner fills in the rest.

	// RoundSteps, unless it is 0, divides Steps, and is how many are taken before it learns. See Rollout.InRounds.
	RoundSteps int
	// Networks adds its networks to a plan that only plays stored policies.
	Networks func(*backend.Plan) Networks
	// Sizes names its keys that drive memory, with their values, for a run that does not fit.
	Sizes string
	// Figures is how many of learn.Metrics.Figures it reports, which a checkpoint may have to hold.
	Figures int
	// Own is whatever else decides its tensors and programs. It must hold no pointer.
	Own any
}

// ShapeFunc gives the shape of a config under one algorithm.
type ShapeFunc func(*config.Config) (Shape, error)

// ShapeOf is what every learner's Shape has, for rollouts of so many steps.
func ShapeOf(c *config.Config, steps int) (Shape, error) {
	trained, err := worldOf(c.Env)
	evalWorld := trained
	if err == nil && len(c.Eval.Options) > 0 {
		evalWorld, err = worldOf(c.EvalEnv())
	}
	if err != nil {
		return Shape{}, err
	}
	spaces, frames := trained.task.Spaces(), max(c.Env.FrameStack, 1)
	var rescaling host.Rescaling
	if c.Env.RescaleActions {
		rescaling = spaces.Action.Rescaling()
	}
	return Shape{
		Task: trained.task, recipe: trained.recipe, evalWorld: evalWorld, rescaling: rescaling, frames: frames,
		Network: nn.Architecture{
			Observations: frames * spaces.Observation.Width(), CriticOnly: spaces.Observation.KeyColumns(c.Env.CriticOnly, frames),
			Hidden: c.Network.Hidden, CriticHidden: c.Network.CriticHidden, LayerNorm: c.Network.LayerNorm,
			Activation: nn.Activations[c.Network.Activation], Precision: nn.Precisions[c.Network.Precision],
			Segments: blueprint.Segments(spaces.Action),
		},
		Envs: c.Env.NEnvs, Steps: steps, EvalEpisodes: c.Eval.Episodes,

		normalizeObs:     c.Env.NormalizeObs,
		normalizeReward:  c.Env.NormalizeReward,
		gymnasiumRewards: c.Env.NormalizeReward && c.Env.RewardNormalizer == "gymnasium",
		corrupt:          c.Env.Corruption != nil,
		guarded:          slices.ContainsFunc(c.Regulators, func(r config.Regulator) bool { return r.Kind == guard.Kind }),
		KeepBest:         c.Eval.Every > 0 && c.Eval.Episodes > 0,
	}, nil
}

// Samples is the steps of one rollout, over all of a seed's environments.
func (s *Shape) Samples() int { return s.Envs * s.Steps }

// Iterations is how many rollouts a seed of the config trains for.
func (s *Shape) Iterations(c *config.Config) int64 {
	size := int64(s.Samples())
	return (c.Steps + size - 1) / size
}

// Key is the same for shapes that can train as one batch. It takes the task by its name and sizes, since the registry need
// not return the same pointer twice.
func (s Shape) Key() string {
	id, sizes := s.Task.ID, s.Task.Spaces().Text()
	if s.Task.Hosted == nil {
		sizes = fmt.Sprint(s.Task.Simulator.Shape())
	}
	evaluated := s.evalWorld.key()
	s.Task, s.evalWorld, s.Networks = nil, world{}, nil
	return fmt.Sprintf("%s %s %s %#v", id, sizes, evaluated, s)
}

// world is an environment under its options.
type world struct {
	task   *task.Task
	recipe host.Recipe // of a user's own
}

func worldOf(env config.Env) (w world, err error) {
	if w.task, err = settings.Task(&env); err == nil && w.task.Hosted != nil {
		w.recipe = settings.Recipe(&env)
	}
	return w, err
}

// key is the same for worlds that one learner can play.
func (w world) key() string {
	if w.task.Hosted != nil {
		return fmt.Sprintf("%#v", w.recipe)
	}
	return fmt.Sprint(w.task.Simulator.Shape(), w.task.Goal)
}
