package main

import (
	"math"

	"github.com/rltrain/rltrain/regulate"
)

func init() {
	regulate.Register("plateau", func(s *regulate.Settings) regulate.Regulator {
		return &plateau{
			patience: s.Integer("patience", 20, 1, 1000), // the key, its default, and its range
			factor:   s.Number("factor", 0.5, 0, 1),
			best:     math.Inf(-1),
			scale:    1,
		}
	})
}

// plateau lowers the learning rate when returns stop improving.
type plateau struct {
	regulate.Hooks
	patience int
	factor   float64

	best, waited, scale float64
}

// Variables lists all that changes, so that a resumed run carries on as if it had never stopped.
func (p *plateau) Variables() []regulate.Variable {
	return []regulate.Variable{
		{Name: "best", Value: &p.best},
		{Name: "waited", Value: &p.waited},
		{Name: "lr_scale", Value: &p.scale, Logged: true},
	}
}

func (p *plateau) BeforeUpdate(s regulate.Signals, k *regulate.Knobs) {
	switch {
	case s.Episodes == 0: // no return to judge
	case s.EpisodeReturn > p.best:
		p.best, p.waited = s.EpisodeReturn, 0
	default:
		p.waited++
	}
	if int(p.waited) == p.patience {
		p.scale, p.waited = p.scale*p.factor, 0
	}
	k.ScaleRate(p.scale)
}
