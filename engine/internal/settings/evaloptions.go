package settings

import (
	"errors"
	"maps"
	"slices"

	"github.com/rltrain/rltrain/envs/task"
)

// finishEvalOptions refuses options under which evaluation could not play the policy that training makes.
func (d *draft) finishEvalOptions(trained *task.Task, ask Ask) error {
	if len(d.Eval.Options) == 0 {
		d.Eval.Options = nil
		return nil
	}
	blamed := entry{key: evalOptionsTable}
	for _, name := range slices.Sorted(maps.Keys(d.origins)) {
		if within(name, evalOptionsTable) {
			blamed.where = d.origins[name].where
		}
	}
	env := d.EvalEnv()
	played, err := trained.With(env.Options)
	if refused, ok := errors.AsType[*task.OptionError](err); ok {
		blamed.key = join(evalOptionsTable, refused.Name)
		return blamed.fault("%s", refused.Problem)
	} else if err != nil {
		return &Error{Problem: err.Error() + " (under [" + evalOptionsTable + "])"}
	}
	ownLimit := d.ownLimit
	if played.Script != nil {
		ownLimit = played.MaxEpisodeSteps
	}
	if trained.Hosted != nil && ask != nil {
		described, err := describeEnv(ask, &env, blamed)
		if err != nil {
			return d.blameCarried(err, evalOptionsTable)
		}
		played, ownLimit = &task.Task{ID: env.ID, Hosted: &described.Spaces}, described.MaxEpisodeSteps
	}
	if ownLimit != d.ownLimit && d.origins[limitKey].layer < originLayer {
		remedy := "choose it with " + limitKey
		if played.Script != nil { // a limit that follows its data would run past the end of the shorter
			remedy += ", or have step return whether it is truncated, in the place of the script's max_episode_steps"
		}
		return blamed.fault("changes the environment's own time limit from %d to %d, and a run has one for both: %s", d.ownLimit, ownLimit, remedy)
	}
	if was, now := misfit(&d.Config, trained, played); was != now {
		return blamed.fault("a policy trained with %s cannot be evaluated with %s", was, now)
	}
	if played.FewestSteps() > max(trained.FewestSteps(), d.Env.MaxEpisodeSteps) {
		return blamed.fault("no episode can succeed in the %d steps of %s: the shortest path takes %d", d.Env.MaxEpisodeSteps, limitKey, played.FewestSteps())
	}
	if name, was, now := changedView(trained, d.Env.Options, env.Options); name != "" {
		return d.origins[join(evalOptionsTable, name)].fault("a policy trained with %s cannot be evaluated with %s", was, now)
	}
	return nil
}
