package learn

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn/metric"
)

// Scorecard is what a seed's evaluations have come to, by eval.metric.
type Scorecard struct {
	// Metrics are the latest evaluation's, or nil if it gave none. The next one reuses the map.
	Metrics map[string]float64
	// Best is the metric of the policy that is kept as the best. It is NaN until an evaluation has had the metric, and
	// without eval.every.
	Best float64
	// Reached is whether the latest evaluation reached eval.stop_at, which finishes the seed.
	Reached bool

	rules *config.Eval
}

// NewScorecard is that of a seed which has had no evaluation.
func NewScorecard(rules *config.Eval) Scorecard { return Scorecard{Best: math.NaN(), rules: rules} }

// Latest is one of the Metrics, or NaN.
func (c *Scorecard) Latest(name string) float64 {
	if value, has := c.Metrics[name]; has {
		return value
	}
	return math.NaN()
}

// Enter takes in an evaluation, and reports whether its policy is the new best. Of equals the first stays.
func (c *Scorecard) Enter(samples map[string]metric.Sample) (improved bool) {
	if clear(c.Metrics); len(samples) == 0 {
		c.Metrics = nil
	}
	for name, sample := range samples {
		c.set(name, sample.Mean())
	}
	value := c.Latest(c.rules.Metric)
	if improved = c.rules.Every > 0 && c.rules.Better(value, c.Best); improved {
		c.Best = value
	}
	c.Reached = c.reaches()
	return improved
}

func (c *Scorecard) set(name string, value float64) {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return
	}
	if c.Metrics == nil {
		c.Metrics = map[string]float64{}
	}
	c.Metrics[name] = value
}

func (c *Scorecard) reaches() bool {
	return c.rules.StopAt != nil && !c.rules.Better(*c.rules.StopAt, c.Latest(c.rules.Metric))
}

// LoggedSuccess is the key of an evaluation's success rate in the log.
const LoggedSuccess = "eval_success_rate"

// AppendLogged adds the Metrics under their keys in the log, but for the return, which every line has.
func (c *Scorecard) AppendLogged(values []Value) []Value {
	if rate, has := c.Metrics[metric.SuccessRate]; has {
		values = append(values, Value{LoggedSuccess, rate})
	}
	first := len(values)
	for name, value := range c.Metrics {
		if name != metric.Return && name != metric.SuccessRate {
			values = append(values, Value{metric.Logged + name, value})
		}
	}
	slices.SortFunc(values[first:], func(a, b Value) int { return strings.Compare(a.Name, b.Name) })
	return values
}

// The arrays of a checkpoint, in which NaN is no value. All but the first two are there only if a seed has the metric.
const (
	bestName     = "return.best" // whatever the metric
	returnName   = "return.eval"
	successName  = "success.eval"
	metricPrefix = "eval.metric/"
)

// GatherScorecards is [Gather] for the seeds' scorecards.
func GatherScorecards[Seed any](seeds []Seed, cardOf func(Seed) *Scorecard) []backend.Array {
	arrays := map[string]string{metric.Return: returnName}
	for _, seed := range seeds {
		for name := range cardOf(seed).Metrics {
			if _, known := arrays[name]; !known && name == metric.SuccessRate {
				arrays[name] = successName
			} else if !known {
				arrays[name] = metricPrefix + name
			}
		}
	}
	names := slices.Sorted(maps.Keys(arrays))
	var value float64
	return Gather(seeds, func(seed Seed, v Visitor) {
		c := cardOf(seed)
		v.Number(bestName, &c.Best)
		for _, name := range names {
			value = c.Latest(name)
			v.Number(arrays[name], &value)
		}
	})
}

// ScatterScorecards is the reverse of GatherScorecards.
func ScatterScorecards[Seed any](arrays []backend.Array, seeds []Seed, cardOf func(Seed) *Scorecard) error {
	metrics := map[string]string{returnName: metric.Return}
	for _, array := range arrays {
		if name, reported := strings.CutPrefix(array.Name, metricPrefix); reported {
			metrics[array.Name] = name
		} else if array.Name == successName {
			metrics[array.Name] = metric.SuccessRate
		}
	}
	return Scatter(arrays, seeds, func(seed Seed, v Visitor) {
		c := cardOf(seed)
		v.Number(bestName, &c.Best)
		c.Metrics = nil
		for array, name := range metrics {
			value := math.NaN()
			v.Number(array, &value)
			c.set(name, value)
		}
		c.Reached = c.reaches()
	})
}

// Judged is whether, in a snapshot, any seed's best policy has been chosen by the metric.
func Judged(snapshot []backend.Array) bool {
	return slices.ContainsFunc(snapshot, func(a backend.Array) bool {
		return a.Name == bestName && a.Type == backend.Float64 &&
			slices.ContainsFunc(backend.Values[float64](a.Data), func(best float64) bool { return !math.IsNaN(best) })
	})
}
