package results

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

// Every arm is in one group, and has the first for its baseline. A maze has five more intervals to each arm.
func BenchmarkCompute(b *testing.B) {
	for _, layout := range []struct {
		algorithm   string
		arms, seeds int
	}{
		{"ppo", 2, 5000}, {"ppo", 100, 100}, {"ppo", 1000, 10}, {"ppo", 2000, 5}, {"ppo", 5000, 2},
		{qLearning, 2, 5000}, {qLearning, 100, 100}, {qLearning, 1000, 10}, {qLearning, 2000, 5}, {qLearning, 5000, 2},
		{"ppo", 2, 500_000}, {"ppo", 1000, 1000}, {"ppo", 500_000, 2},
	} {
		b.Run(fmt.Sprintf("runs=%d/%s/arms=%d", layout.arms*layout.seeds, layout.algorithm, layout.arms), func(b *testing.B) {
			r := rand.New(rand.NewPCG(1, 1))
			samples := make([]Sample, layout.arms)
			for i := range samples {
				samples[i] = skewed.sample(r, fmt.Sprint(i), layout.seeds, float64(i))
				samples[i].Baseline, samples[i].Algorithm = "0", layout.algorithm
				if layout.algorithm == qLearning {
					for j := range samples[i].Seeds {
						s := &samples[i].Seeds[j]
						s.SuccessRate, s.Steps, s.Reward = r.Float64(), r.ExpFloat64(), r.ExpFloat64()
						s.PathEfficiency, s.RewardStability = r.Float64(), r.Float64()
					}
				}
			}
			for b.Loop() {
				Compute(samples)
			}
		})
	}
}
