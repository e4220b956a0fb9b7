package engine

import (
	"fmt"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/engine/internal/settings/hint"
	"github.com/rltrain/rltrain/engine/internal/store/rundir"
)

// A run may change what it is judged by until a best policy has been chosen by it. So a misspelt metric can be put right,
// and a run without eval.every can always take another.

// checkRejudging refuses a change of metric that would make the checkpoint's best policies wrong.
func (t *trainer) checkRejudging(saved config.Config, checkpoint *rundir.Checkpoint) error {
	if !learn.Judged(checkpoint.State) {
		return nil
	}
	if err := settings.CheckContinue(saved, settings.JudgedAs(saved, *t.config)); err != nil {
		return fmt.Errorf("%s: %w\nits evaluations have already chosen the best policies. To rank its seeds by another metric: "+
			"rltrain eval %s%s --policy-seed all --set eval.metric=NAME\nTo train on from its policies in a new folder: --init-from %[3]s",
			t.path, err, hint.Path(t.path), hint.Env(t.config.Env.ID))
	}
	return nil
}

// rejudge follows a restore from a checkpoint that was judged otherwise.
func (t *trainer) rejudge() {
	if learner, can := t.learner.(learn.Reevaluator); can && t.config.Eval.Every > 0 && learner.Reevaluate() {
		t.monitor.Info("the latest policies are evaluated again by " + settings.Printable(t.config.Eval.Metric) + "; no earlier ones were kept to choose the best from")
	}
}
