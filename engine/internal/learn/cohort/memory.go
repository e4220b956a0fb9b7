package cohort

import (
	"errors"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/learn/collect"
	"github.com/rltrain/rltrain/regulate"
)

const (
	// stateCopies allows for a snapshot, the policies taken with it, and the garbage of the save before.
	stateCopies = 3
	// seedOverhead allows for a seed's metrics and lines of log, in bytes.
	seedOverhead = 4096
)

// plan lays out a learner, and refuses one that does not fit. It blames the evaluation if the run would fit with one episode
// of it, or would need less than half as much.
func (b Builder[L]) plan(device backend.Backend, agents []collect.Agent) (l L, bytes int64, err error) {
	shape, err := b.commonShape(agents)
	if err != nil {
		return l, 0, err
	}
	l = b.LayOut(shape, agents)
	bytes, err = l.Base().measure(device)
	if tooLarge, ok := errors.AsType[*collect.TooLargeError](err); ok && shape.EvalEpisodes > 1 {
		brief := shape
		brief.EvalEpisodes = 1
		_, err := b.LayOut(brief, agents).Base().measure(device)
		if still, ok := errors.AsType[*collect.TooLargeError](err); !ok || still.Needed < tooLarge.Needed/2 {
			tooLarge.Episodes = shape.EvalEpisodes
		}
	}
	return l, bytes, err
}

func (c *Cohort) measure(device backend.Backend) (int64, error) {
	perSeed := seedOverhead + c.Collector.HostBytes()
	for _, part := range c.State {
		perSeed += stateCopies * part.Tensor.Bytes()
	}
	var hostBytes int64
	var variables []regulate.Variable // built once for neighbours of one config
	for i, agent := range c.Agents {
		if i == 0 || agent.Config != c.Agents[i-1].Config {
			var err error
			if _, variables, err = learn.NewRegulators(agent.Config.Regulators); err != nil {
				return 0, err
			}
		}
		hostBytes += int64(perSeed + learn.VariableBytes*len(variables))
	}
	return collect.CheckMemory(device, c.Collector.Plan, *c.shape, hostBytes)
}
