package engine

import (
	"fmt"
	"math"
	"time"

	"github.com/rltrain/rltrain/engine/internal/learn"
)

// reportInterval is the least time between two reports of progress, and between two writes of a slowly growing log.
const reportInterval = 100 * time.Millisecond

// Monitor watches a call. Any of its functions may be nil. They run on the caller's goroutine, and the work waits
// for them.
type Monitor struct {
	// Info receives lines such as which backend was chosen.
	Info func(message string)
	// Warn receives faults that the work survives, such as a damaged checkpoint.
	Warn func(message string)
	// Progress is called when training begins and ends, up to ten times a second in between, and before an evaluation that
	// may take long.
	Progress func(Progress)
	// Phase names work that takes no steps of training, such as "evaluating", and is called again as its detail changes.
	// The name "" ends it.
	Phase func(name, detail string)
}

func (m Monitor) filled() Monitor {
	if m.Info == nil {
		m.Info = func(string) {}
	}
	if m.Warn == nil {
		m.Warn = func(string) {}
	}
	if m.Progress == nil {
		m.Progress = func(Progress) {}
	}
	if m.Phase == nil {
		m.Phase = func(string, string) {}
	}
	return m
}

// Progress is how far all seeds together have come.
type Progress struct {
	Steps, TotalSteps int64   // the total is an estimate under Q-learning, which counts episodes
	StepsPerSecond    float64 // 0 until an iteration has ended
	Return            float64 // the mean of the seeds' training returns; NaN until an episode has ended
	FailedSeeds       int
	// AlarmedSeeds have their rewards replaced by the regulator guard just now. Diagnosis is its words on the first of them.
	AlarmedSeeds int
	Diagnosis    string
}

func progressOf(trainers ...*trainer) Progress {
	var p Progress
	var sum, count float64
	var trained time.Duration
	for _, t := range trainers {
		trained += t.trained
		for _, seed := range t.learner.Results() {
			p.Steps, p.TotalSteps = p.Steps+seed.Steps, p.TotalSteps+seed.PlannedSteps
			if seed.Alarmed && seed.Status != learn.Failed {
				if p.AlarmedSeeds++; p.AlarmedSeeds == 1 {
					p.Diagnosis = fmt.Sprintf("seed %d: %s", seed.Seed, seed.Diagnosis)
				}
			}
			if seed.Status == learn.Failed {
				p.FailedSeeds++
			} else if !math.IsNaN(seed.TrainReturn) {
				sum, count = sum+seed.TrainReturn, count+1
			}
		}
	}
	p.Return, p.StepsPerSecond = sum/count, rate(p.Steps, trained)
	return p
}

func rate(steps int64, trained time.Duration) float64 {
	if trained <= 0 {
		return 0
	}
	return float64(steps) / trained.Seconds()
}
