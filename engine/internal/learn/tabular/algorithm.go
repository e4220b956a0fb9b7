package tabular

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/policy/blueprint"
	"github.com/rltrain/rltrain/envs/task"
)

// Algorithm is Q-learning as the engine sees it.
var Algorithm = learn.Algorithm{
	Name: "q-learning", Title: "Q-learning",
	Settings: ownSettings,
	Training: learn.Training{
		New: func(b backend.Backend, runs ...*config.Config) (learn.Learner, error) {
			return New(runs[0], b.Info().Threads)
		},
		Memory: func(_ backend.Backend, runs ...*config.Config) (int64, error) { return Memory(runs[0]) },
		Length: func(c *config.Config) learn.Length {
			return learn.Length{Steps: min(c.Q.Episodes*int64(c.Env.MaxEpisodeSteps), learn.MaxSteps), Episodes: c.Q.Episodes}
		},
	},
	Policy: learn.Policy{
		Noun: "a table of q-learning", Inputs: describeTable, FromSnapshot: PoliciesIn,
		Evaluate: func(ctx context.Context, _ backend.Backend, plays []learn.Play, _ bool, watch learn.Watch) ([]learn.Evaluation, error) {
			return Evaluate(ctx, plays, watch)
		},
		Table: func(t *task.Task, arrays []backend.Array) (*blueprint.Table, error) {
			return blueprint.ReadTable(arrays, tableName, t)
		},
		Metadata: func(c *config.Config) map[string]string { return map[string]string{"algorithm": c.Algorithm} },
	},
	Results: learn.Results{Columns: nullColumns, EpisodeLines: true, JudgedInTraining: true},
}

// nullColumns are keys that the log's format promises in every line. All of them show the one figure, which is NaN.
var nullColumns = []learn.Column{
	{Key: "policy_loss"}, {Key: "value_loss"}, {Key: "entropy"}, {Key: "approx_kl"}, {Key: "clip_fraction"}, {Key: "explained_variance"}, {Key: "grad_norm"},
}

func describeTable(t *task.Task) string {
	var axes []string
	for _, levels := range t.Levels {
		axes = append(axes, strconv.Itoa(levels.Count))
	}
	return fmt.Sprintf("states: %s, actions: %d", strings.Join(axes, "x"), t.Choices)
}
