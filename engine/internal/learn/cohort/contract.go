package cohort

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/learn/collect"
	"github.com/rltrain/rltrain/engine/internal/policy/folding"
	"github.com/rltrain/rltrain/envs/host"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/nn"
)

// Training completes an algorithm's own with what is the same for every cohort: New, Memory and Shape.
func (b Builder[L]) Training(t learn.Training) learn.Training {
	t.New = func(device backend.Backend, runs ...*config.Config) (learn.Learner, error) {
		return b.Load(device, collect.AgentsOf(runs...))
	}
	t.Memory = func(device backend.Backend, runs ...*config.Config) (int64, error) {
		return b.Memory(device, collect.AgentsOf(runs...))
	}
	t.Shape = func(c *config.Config) (string, error) {
		s, err := b.ShapeOf(c)
		if err != nil {
			return "", err
		}
		return s.Key(), nil
	}
	return t
}

// Policy completes an algorithm's own with all the functions that play and export an actor network.
func (b Builder[L]) Policy(p learn.Policy) learn.Policy {
	p.FromSnapshot, p.Metadata, p.Export = b.PoliciesIn, metadataOf, export
	p.Evaluate = func(ctx context.Context, device backend.Backend, plays []learn.Play, stochastic bool, watch learn.Watch) ([]learn.Evaluation, error) {
		return collect.Evaluate(ctx, device, b.ShapeOf, plays, stochastic, watch)
	}
	p.Network = func(c *config.Config, arrays []backend.Array, r host.Rescaling) (nn.Architecture, []backend.Array, error) {
		s, err := b.ShapeOf(c)
		if err != nil {
			return nn.Architecture{}, nil, err
		}
		return s.Network, folding.Unfold(arrays, 1, len(s.Network.Hidden), r), nil
	}
	return p
}

func metadataOf(c *config.Config) map[string]string {
	metadata := map[string]string{
		"hidden": listText(c.Network.Hidden), "activation": c.Network.Activation, "normalize_obs": strconv.FormatBool(c.Env.NormalizeObs),
	}
	if c.Env.NormalizeObs {
		metadata["clip_obs"] = strconv.FormatFloat(c.Env.ClipObs, 'g', -1, 64)
	}
	return metadata
}

// export lets a reader correct an action as training does, without the environment.
func export(c *config.Config, t *task.Task, arrays []backend.Array, metadata map[string]string) []backend.Array {
	spaces := t.Spaces()
	metadata["spaces"] = spaces.Text()
	if masks := spaces.MaskColumns(); masks != nil {
		metadata["mask_columns"] = listText(masks)
	}
	return folding.Exported(arrays, c.Env.ClipObs)
}

// listText is JSON.
func listText(numbers []int) string { return strings.ReplaceAll(fmt.Sprint(numbers), " ", ", ") }
