package ppo

import (
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/learn/collect"
	"github.com/rltrain/rltrain/engine/internal/learn/oracle"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/nn"
)

// This file is how the two oracles, gorgonia and Stable-Baselines3, reach into a learner and judge what they find.

// oracleLearner starts a learner with the given seeds. The oracles watch the last.
func oracleLearner(t *testing.T, b backend.Backend, text string, seeds ...int64) *Learner {
	t.Helper()
	c, err := settings.Resolve(settings.Sources{
		File:      &settings.File{Name: t.Name(), Data: []byte(text)},
		Overrides: []settings.Override{{Key: "preset", Value: "sb3"}, {Key: "eval.episodes", Value: "0"}},
	})
	oracleCheck(t, err)
	var agents []collect.Agent
	for _, seed := range seeds {
		agents = append(agents, collect.Agent{Config: &c, Seed: seed})
	}
	l, err := builder.Load(b, agents)
	oracleCheck(t, err)
	t.Cleanup(func() { oracleCheck(t, l.Close()) })
	oracleCheck(t, l.Init(t.Context()))
	return l
}

func oracleCheck(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// oracleRead copies parts of the last seed.
func oracleRead(t *testing.T, l *Learner, parts []nn.Part) oracle.Arrays {
	t.Helper()
	arrays, err := nn.Read(l.Machine, len(l.Agents), parts)
	oracleCheck(t, err)
	read := oracle.Arrays{}
	for _, array := range arrays {
		values := oracle.Floats(array)
		read[array.Name] = values[len(values)-len(values)/len(l.Agents):]
	}
	return read
}

// oracleOutcome is what an update leaves behind. Adam's steps hardly depend on the size of the gradient, so its moments
// are held to the oracle too.
type oracleOutcome struct {
	before, after, mean, square oracle.Arrays
	metrics                     map[string]float64
}

// oracleIterate takes the learner through one iteration.
func oracleIterate(t *testing.T, l *Learner) oracleOutcome {
	t.Helper()
	read := func(tensor backend.Tensor) oracle.Arrays { return oracleRead(t, l, l.model.Parts(tensor)) }
	before := read(l.model.Parameters)
	metrics, err := l.Iterate(t.Context())
	oracleCheck(t, err)
	if len(metrics) != len(l.Agents) {
		t.Fatalf("not every seed completed the iteration: %+v", l.Results())
	}
	m := metrics[len(metrics)-1]
	return oracleOutcome{
		before: before, after: read(l.model.Parameters), mean: read(l.optimizer.Mean), square: read(l.optimizer.Square),
		metrics: map[string]float64{
			"policy_loss": m.Figures[policyLoss], "value_loss": m.Figures[valueLoss], "entropy": m.Figures[entropy], "approx_kl": m.Figures[approxKL],
			"clip_fraction": m.Figures[clipFraction], "grad_norm": m.Figures[gradNorm], "explained_variance": m.Figures[explainedVariance],
		},
	}
}

func oracleCompare(t *testing.T, got, want oracleOutcome) {
	t.Helper()
	oracle.Agree(t, "parameters", got.after, want.after)
	oracle.Agree(t, "change in the parameters", got.after.Minus(got.before), want.after.Minus(want.before))
	oracle.Agree(t, "Adam's first moment", got.mean, want.mean)
	oracle.Agree(t, "Adam's second moment", got.square, want.square)
	for name, wanted := range want.metrics {
		if value := got.metrics[name]; !oracle.Near(value, wanted) {
			t.Errorf("%s is %v, want %v", name, value, wanted)
		}
	}
}
