package curves

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/rltrain/rltrain/engine/internal/lab/results"
)

// pooled gathers seeds, one after another.
type pooled struct {
	shift int
	keys  map[string]*pooledKey
}

type pooledKey struct {
	whole, last mean
	bins        []spread
}

// spread is Welford's running mean and sum of squared deviations, with the extremes.
type spread struct {
	mean
	squares, lowest, highest float64
	logged                   bool // whether some seed has a value of its own here, and not only one that is held
}

func (s *spread) add(value float64) {
	if s.count == 0 {
		s.lowest, s.highest = value, value
	}
	before := value - s.value
	s.mean.add(value)
	s.squares += before * (value - s.value)
	s.lowest, s.highest = min(s.lowest, value), max(s.highest, value)
}

func (p *pooled) add(s *seed) {
	for s.shift < p.shift {
		s.widen()
	}
	if p.keys == nil {
		p.keys = map[string]*pooledKey{}
	}
	for _, series := range s.series {
		if series.column == nil {
			continue
		}
		key := p.keys[series.key]
		if key == nil {
			key = &pooledKey{}
			p.keys[series.key] = key
		}
		if series.traced {
			key.whole.add(series.whole.value)
			key.last.add(series.last)
		}
		key.bins = reach(key.bins, len(series.bins)-1)
		for i, bin := range series.bins {
			if bin.count > 0 {
				key.bins[i].add(bin.value)
				key.bins[i].logged = true
			}
		}
		if s.held && series.drawn && series.key != iterationKey && series.key != stepKey {
			key.bins = reach(key.bins, MaxPoints-1)
			for i := len(series.bins); i < MaxPoints; i++ {
				key.bins[i].add(series.last)
			}
		}
	}
}

func (p *pooled) set() Set {
	set := Set{Traces: map[string]results.Trace{}, Curves: map[string]Curve{}}
	quantiles := map[float64]float64{} // of Student's t, by the number of seeds
	for name, key := range p.keys {
		if key.whole.count > 0 {
			set.Traces[name] = results.Trace{Mean: key.whole.value, Final: key.last.value}
		}
		if name == iterationKey || name == stepKey || len(key.bins) == 0 {
			continue
		}
		curve := make(Curve, 0, len(key.bins))
		for i, bin := range key.bins {
			if !bin.logged {
				continue
			}
			if _, known := quantiles[bin.count]; !known && bin.count > 1 {
				quantiles[bin.count] = distuv.StudentsT{Sigma: 1, Nu: bin.count - 1}.Quantile(0.975)
			}
			point := bin.point(quantiles[bin.count])
			point.Iteration, point.Step = p.middle(iterationKey, i), p.middle(stepKey, i)
			curve = append(curve, point)
		}
		set.Curves[name] = curve
	}
	return set
}

func (s *spread) point(quantile float64) Point {
	p := Point{Seeds: int(s.count), Mean: s.value, Std: math.Sqrt(s.squares / (s.count - 1)), Low: s.lowest, High: s.highest}
	if half := quantile * p.Std / math.Sqrt(s.count); !math.IsNaN(half) {
		p.Low, p.High = max(p.Low, p.Mean-half), min(p.High, p.Mean+half)
	}
	return p
}

// middle is a bin's place on a time axis. A seed that stopped within the bin does not move an iteration's.
func (p *pooled) middle(name string, bin int) float64 {
	key := p.keys[name]
	switch {
	case key == nil || bin >= len(key.bins):
		return 0
	case name == iterationKey:
		return key.bins[bin].highest
	}
	return key.bins[bin].value
}
