package ppo

import (
	"fmt"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/envs/catalog"
	"github.com/rltrain/rltrain/envs/host"
	"github.com/rltrain/rltrain/envs/task"
)

// world is an environment under its options.
type world struct {
	task   *task.Task
	recipe host.Recipe // of a user's own
}

func worldOf(env config.Env) (w world, err error) {
	if w.task, err = catalog.Task(env.ID, env.Options, env.Spaces); err == nil && w.task.Hosted != nil {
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
