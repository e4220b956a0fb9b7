package collect

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/kernels/random"
)

// testRollout has the tensors of rewards and ends, and no policy.
func testRollout(steps, envs int, gymnasium bool) *Rollout {
	plan, samples := backend.NewPlan(1), steps*envs
	r := &Rollout{
		Plan: plan, Shape: Shape{Task: &task.Task{}, Steps: steps, Envs: envs, corrupt: true, normalizeReward: true, gymnasiumRewards: gymnasium},
		Dials:  Embed(backend.NewRecord[Dials](plan), func(d *Dials) *Dials { return d }),
		Gauges: Embed(backend.NewRecord[Gauges](plan), func(g *Gauges) *Gauges { return g }),
		Ends:   backend.EpisodeEnds{Steps: steps, Envs: envs, Terminated: plan.Tensor(backend.Int32, samples), Truncated: plan.Tensor(backend.Int32, samples)},
	}
	r.Clean, r.Reported, r.Repaired, r.Reward = r.floats(samples), r.floats(samples), r.floats(samples), r.floats(samples)
	r.rewards, r.openReturns = r.newRewardNormalizer(), r.floats(envs)
	return r
}

func TestEachCorruptionDrawsAtItsOwnPositions(t *testing.T) {
	const steps, envs, clean, scale = 17, 5, 0.25, 3
	key := random.Key{}.Stream(random.Corruption, 4)
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		for kind, name := range corruptions {
			var want []float64
			for i := range uint32(steps * envs) {
				u, step := float64(key.Uniform(i, 1)), float32(i/envs)
				reward := map[string]float64{
					"uniform": clean + scale*(2*u-1), "gaussian": clean + scale*float64(key.Normal(i, 1)), "flip": -clean, "drop": 0, "spike": math.Copysign(scale, u-0.5),
				}[name]
				if step < 3 || step >= 14 || key.Uniform(i, 0) >= 1-step/16 {
					reward = clean
				}
				want = append(want, reward)
			}
			r := testRollout(steps, envs, false)
			d := &r.Dials.Layout.Corruption
			read := testbackends.Run(t, b, r.Plan, testbackends.Numbers{
				r.Clean: slices.Repeat([]float64{clean}, steps*envs), r.dial(&r.Dials.Layout.Iteration): {4}, r.dial(&d.Kind): {float64(kind)},
				r.dial(&d.Probability): {1}, r.dial(&d.Slope): {-1.0 / 16}, r.dial(&d.Scale): {scale}, r.dial(&d.From): {3}, r.dial(&d.To): {14},
			}, r.corrupt())
			testbackends.Expect(t, name, read(r.Reported), 1e-5, want...)
		}
	})
}

func TestRewardNormalizersCarryOnThroughALongRollout(t *testing.T) {
	const steps, envs, gamma = longestWalk + 9, 2, 0.875
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		for _, gymnasium := range []bool{false, true} {
			r, open := testRollout(steps, envs, gymnasium), []float64{5, -3}
			returns, want := r.floats(steps*envs), []float64(nil)
			inputs := testbackends.Numbers{r.openReturns: slices.Clone(open), r.dial(&r.Dials.Layout.RewardGamma): {gamma}}
			note := func(t backend.Tensor, holds bool) bool {
				inputs[t] = append(inputs[t], map[bool]float64{true: 1}[holds])
				return holds
			}
			for i := range steps * envs {
				paid, terminated, truncated := note(r.Repaired, i%3 == 0), note(r.Ends.Terminated, i%31 == 7), note(r.Ends.Truncated, i%31 == 20)
				sum := &open[i%envs]
				if *sum *= gamma; gymnasium && terminated {
					*sum = 0
				}
				if paid {
					*sum++
				}
				if want = append(want, *sum); !gymnasium && (terminated || truncated) {
					*sum = 0
				}
			}
			read := testbackends.Run(t, b, r.Plan, inputs, r.RewardOps(returns)...)
			testbackends.Expect(t, "the returns", slices.Concat(read(returns), read(r.openReturns)), 1e-5, append(want, open...)...)
			tracked := mat.Col(nil, 0, mat.NewDense(len(want)/r.rewards.Means.Len, r.rewards.Means.Len, want))
			mean, variance := stat.PopMeanVariance(tracked, nil)
			got := []float64{read(r.rewards.Count)[0], read(r.rewards.Means)[0], read(r.rewards.Variances)[0]}
			testbackends.Expect(t, "the statistics", got, 1e-6, float64(len(tracked)), mean, variance)
		}
	})
}

func TestACheckBlamesTheFirstNumberThatIsNotFinite(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		for _, c := range []struct{ first, second, want []float64 }{ // the fault, and whether the seed is active
			{[]float64{0, math.MaxFloat32, 0}, []float64{0, 0, 0}, []float64{0, 0, 1}},
			{[]float64{0, -inf, nan}, []float64{0, nan, 0}, []float64{float64(FaultReward), 1, 0}},
			{[]float64{0, -inf, nan}, []float64{nan, 0, 0}, []float64{float64(FaultLogProb), 0, 0}},
			{[]float64{0, 0, 0}, []float64{inf, 0, nan}, []float64{float64(FaultLogProb), 0, 0}},
		} {
			r := testRollout(3, 1, false)
			read := testbackends.Run(t, b, r.Plan, testbackends.Numbers{r.Clean: c.first, r.Reward: c.second},
				r.Check(Finite{r.Clean, FaultReward}, Finite{r.Reward, FaultLogProb})...)
			testbackends.Expect(t, "the fault", append(read(r.gauge(&r.Gauges.Layout.Fault)), read(r.Plan.Active)...), 0, c.want...)
		}
	})
}
