package ppo

import (
	"math"
	"path"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/learn/collect"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/nn"
)

// This file is how the two oracles, gorgonia and Stable-Baselines3, reach into a learner and judge what they find.

const oracleTolerance = 1e-4

// oracleArrays holds numbers by name. Networks are named and laid out as in policy files.
type oracleArrays map[string][]float64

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
func oracleRead(t *testing.T, l *Learner, parts []nn.Part) oracleArrays {
	t.Helper()
	arrays, err := nn.Read(l.Machine, len(l.Agents), parts)
	oracleCheck(t, err)
	read := oracleArrays{}
	for _, array := range arrays {
		values := oracleFloats(array)
		read[array.Name] = values[len(values)-len(values)/len(l.Agents):]
	}
	return read
}

func oracleFloats(array backend.Array) []float64 {
	var values []float64
	for i := range len(array.Data) / array.Type.Size() {
		switch array.Type {
		case backend.Float32:
			values = append(values, float64(backend.Values[float32](array.Data)[i]))
		case backend.Int32:
			values = append(values, float64(backend.Values[int32](array.Data)[i]))
		case backend.Float64:
			values = append(values, backend.Values[float64](array.Data)[i])
		}
	}
	return values
}

// oracleOutcome is what an update leaves behind. Adam's steps hardly depend on the size of the gradient, so its moments
// are held to the oracle too.
type oracleOutcome struct {
	before, after, mean, square oracleArrays
	metrics                     map[string]float64
}

// oracleIterate takes the learner through one iteration.
func oracleIterate(t *testing.T, l *Learner) oracleOutcome {
	t.Helper()
	read := func(tensor backend.Tensor) oracleArrays { return oracleRead(t, l, l.model.Parts(tensor)) }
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

func (o oracleOutcome) change() oracleArrays {
	change := oracleArrays{}
	for name, after := range o.after {
		for i := range after {
			change[name] = append(change[name], after[i]-o.before[name][i])
		}
	}
	return change
}

// oracleError is the largest difference between two sets of arrays, relative to the largest wanted value of the same
// layer. So a layer that moves little cannot hide behind the others, and a lone bias whose steps happen to cancel is
// not held to more than float32 can give. It is NaN if a value is, or if there is nothing to compare with.
func oracleError(got, want oracleArrays) (worst float64, where string) {
	if len(got) != len(want) || len(want) == 0 {
		return math.NaN(), "the number of arrays"
	}
	for name, wanted := range want {
		if len(got[name]) != len(wanted) {
			return math.NaN(), name
		}
		layer := strings.TrimSuffix(name, path.Ext(name))
		size := floats.Norm(slices.Concat(wanted, want[layer+".weight"], want[layer+".bias"]), math.Inf(1))
		for i := range wanted {
			if relative := math.Abs(got[name][i]-wanted[i]) / size; relative > worst || math.IsNaN(relative) {
				worst, where = relative, name
			}
		}
	}
	return worst, where
}

func oracleAgree(t *testing.T, what string, got, want oracleArrays) {
	t.Helper()
	worst, where := oracleError(got, want)
	if !(worst <= oracleTolerance) {
		t.Errorf("%s: %s is off by %.2g relative, and the limit is %g", what, where, worst, oracleTolerance)
		return
	}
	t.Logf("%s: within %.2g, at %s", what, worst, where)
}

func oracleCompare(t *testing.T, got, want oracleOutcome) {
	t.Helper()
	oracleAgree(t, "parameters", got.after, want.after)
	oracleAgree(t, "change in the parameters", got.change(), want.change())
	oracleAgree(t, "Adam's first moment", got.mean, want.mean)
	oracleAgree(t, "Adam's second moment", got.square, want.square)
	for name, wanted := range want.metrics {
		// Some are means of terms near 1 that nearly cancel, so float32 leaves an absolute error too.
		if value := got.metrics[name]; !(math.Abs(value-wanted) <= oracleTolerance*math.Abs(wanted)+1e-6) {
			t.Errorf("%s is %v, want %v", name, value, wanted)
		}
	}
}
