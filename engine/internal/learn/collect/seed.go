package collect

import (
	"cmp"
	"runtime"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/envs/task"
)

// Agent is one seed and its settings, which must be valid.
type Agent struct {
	Config *config.Config
	Seed   int64
}

// cores is how many the host's own work may use.
func (a Agent) cores() int { return cmp.Or(a.Config.Threads, runtime.GOMAXPROCS(0)) }

func seedsOf(agents []Agent) (seeds []int64) {
	for _, a := range agents {
		seeds = append(seeds, a.Seed)
	}
	return seeds
}

// AgentsOf lists the seeds of runs.
func AgentsOf(runs ...*config.Config) (agents []Agent) {
	for _, c := range runs {
		for i := range int64(c.Seeds) {
			agents = append(agents, Agent{Config: c, Seed: c.Seed + i})
		}
	}
	return agents
}

func (a Agent) episodeSeed() int64 { return a.Config.Eval.EpisodeSeed(a.Seed) }

// Seed is an agent in training.
type Seed struct {
	Agent
	Slot                int   // among the plan's seeds
	Iterations, Planned int64 // completed, and of the whole run
	Fault               Fault
	Failure             task.Failure // of a script, if that is the Fault

	// These are of the current iteration.
	Began bool
	Infos []learn.Value // what a user's environments reported
}

// Failed is whether it has met a fault, which ends its training.
func (s *Seed) Failed() bool { return s.Fault.Quantity != FaultNone }

// Learning is whether it takes part in the rest of the current iteration.
func (s *Seed) Learning() bool { return s.Began && !s.Failed() }
