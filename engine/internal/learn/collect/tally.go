package collect

import (
	"errors"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/envs/host"
)

// tally keeps the logged figures of a user's own environments. They go by the environment's own account of an episode,
// where it gives one, and so by its score before any wrapper changed the rewards. The learner and its regulators go by
// the rewards and the ends that they are given.
type tally struct {
	recent    series[float64] // as backend.Episodes keeps it
	successes series[float64] // of the same episodes, as outcomes
	means     series[float64] // of their returns and lengths
	open      []episode       // for each row of the frame
}

type episode struct{ reward, steps float64 }

// The outcomes of an episode. Checkpoints hold the values.
const (
	outcomeUnknown = iota
	outcomeFailure
	outcomeSuccess
)

// load fetches the recent episodes. The device has them between rollouts, where they are saved and rolled back.
func (t *tally) load(h *hostedEnvs, machine backend.Machine) error {
	return errors.Join(t.recent.download(h, machine), t.successes.download(h, machine))
}

// count takes in the latest step of a seed's environments.
func (t *tally) count(h *hostedEnvs, seed int, frame *host.Frame) {
	known := func(value, otherwise float64) float64 {
		if value-value != 0 {
			return otherwise
		}
		return value
	}
	recent, successes := share(h, t.recent.values, seed), share(h, t.successes.values, seed)
	for row := seed * h.envs; row < (seed+1)*h.envs; row++ {
		open := &t.open[row]
		open.reward, open.steps = open.reward+float64(frame.Reward[row]), open.steps+1
		if frame.Counted[row] == 0 {
			continue
		}
		slot := uint64(recent[0]) % backend.RecentEpisodes
		recent[1+2*slot], recent[2+2*slot] = known(frame.Score[row], open.reward), known(frame.Length[row], open.steps)
		successes[slot] = known(outcomeFailure+frame.Success[row], outcomeUnknown)
		recent[0]++
		*open = episode{}
	}
}

// store is the reverse of load, and gives the device the means too.
func (t *tally) store(h *hostedEnvs, machine backend.Machine) error {
	for seed := range h.seeds {
		recent := share(h, t.recent.values, seed)
		count := min(recent[0], backend.RecentEpisodes)
		var sum episode
		for slot := range int(count) {
			sum.reward, sum.steps = sum.reward+recent[1+2*slot], sum.steps+recent[2+2*slot]
		}
		t.means.record(h, seed, 0, []float64{sum.reward / count, sum.steps / count})
	}
	return errors.Join(t.recent.upload(machine), t.successes.upload(machine), t.means.upload(machine))
}

// successRate is over the recent episodes, if any of them said how it went. Those that did not are no success. Their outcomes
// lie so many numbers apart.
func successRate(ended float64, outcomes []float64, stride int) (rate float64, known bool) {
	for i := 0; i < len(outcomes); i += stride {
		if known = known || outcomes[i] != outcomeUnknown; outcomes[i] == outcomeSuccess {
			rate++
		}
	}
	return rate / min(ended, backend.RecentEpisodes), known
}
