package ppo

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/testbackends"
)

//go:embed testdata/oracle/rewards.json
var rewardRecording []byte

// The learner is given the episodes that testdata/oracle/record_rewards.py gave the two libraries' normalisers.
// RLTRAIN_REWARD_RECORDING names a fresh recording to use instead.
func TestOracleRewards(t *testing.T) {
	data := rewardRecording
	if fresh := os.Getenv("RLTRAIN_REWARD_RECORDING"); fresh != "" {
		var err error
		data, err = os.ReadFile(fresh)
		must(t, err)
	}
	var recorded struct {
		Gamma              float64
		Ends               []string    // [envs][steps]
		Rewards, Gymnasium [][]float32 // [steps][envs]
		Variances          []float64   `json:"sb3_variances"`
	}
	must(t, json.Unmarshal(data, &recorded))
	const steps = 8
	envs, gamma := len(recorded.Ends), fmt.Sprint(recorded.Gamma)
	ending := func(first int, mark byte) []byte {
		flags := make([]int32, steps*envs)
		for i := range flags {
			if recorded.Ends[i%envs][first+i/envs] == mark {
				flags[i] = 1
			}
		}
		return backend.Bytes(flags)
	}

	for name, pairs := range map[string][]string{
		"gymnasium": {"ppo.gamma", gamma, "env.reward_gamma", "0"},
		"sb3":       {"ppo.gamma", "0.5", "env.reward_gamma", gamma},
	} {
		t.Run(name, func(t *testing.T) {
			testbackends.Each(t, func(t *testing.T, b backend.Backend) {
				c := configure(t, append(pairs, "env.normalize_reward", "true", "env.reward_normalizer", name, "ppo.n_steps", fmt.Sprint(steps), "ppo.batch_size", "24")...)
				l := start(t, b, agentsOf(c, 1, 2))
				l.Machine = oracleSkipping{l.Machine, l.programs.rollout}
				for first := 0; first < len(recorded.Rewards); first += steps {
					rewards, want := slices.Concat(recorded.Rewards[first:][:steps]...), slices.Concat(recorded.Gymnasium[first:][:steps]...)
					must(t, l.Machine.Write(l.rollout.Reported, 1, backend.Bytes(rewards)))
					must(t, l.Machine.Write(l.rollout.Ends.Terminated, 1, ending(first, 'X')))
					must(t, l.Machine.Write(l.rollout.Ends.Truncated, 1, ending(first, 'T')))
					advance(t, l)
					for i, got := range peek[float32](t, l, l.rollout.Reward, 1) {
						if name == "sb3" { // a whole rollout is scaled by the statistics at its end
							want[i] = rewards[i] / float32(math.Sqrt(recorded.Variances[first+steps-1]))
						}
						if !near(float64(got), float64(want[i]), 1e-5) {
							t.Errorf("step %d of environment %d: %v, want %v", first+i/envs, i%envs, got, want[i])
						}
					}
				}
			})
		})
	}
}
