package results

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

var trials = flag.Int("trials", 0, "simulated studies of each kind, for the figures in docs/statistics.md")

// A population is what an agent's final returns may look like.
type population struct {
	name string
	mean float64
	draw func(*rand.Rand) float64
}

var (
	normal = population{"normal", 0, (*rand.Rand).NormFloat64}
	skewed = population{"skewed", 1, (*rand.Rand).ExpFloat64}
	// Two modes ten deviations apart, as when some seeds find a gait and others do not.
	bimodal = population{"bimodal", 7, func(r *rand.Rand) float64 { return r.NormFloat64() + 10*coin(r, 0.7) }}
	// Two modes a hundred deviations apart, as when a task is solved or not. The t-test's worst case.
	split  = population{"split", 50, func(r *rand.Rand) float64 { return r.NormFloat64() + 100*coin(r, 0.5) }}
	binary = population{"binary", 0.5, func(r *rand.Rand) float64 { return coin(r, 0.5) }}
)

func coin(r *rand.Rand, chance float64) float64 {
	if r.Float64() < chance {
		return 1
	}
	return 0
}

func (p population) sample(r *rand.Rand, name string, seeds int, shift float64) Sample {
	returns := make([]float64, seeds)
	for i := range returns {
		returns[i] = p.draw(r) + shift
	}
	return sample(name, returns...)
}

// unranked computes the arms without their ranking, which would take most of a simulation's time.
func unranked(samples []Sample) []Arm {
	for i := range samples {
		samples[i].Group = samples[i].Name
	}
	return Compute(samples).Arms
}

// expectShare fails if the share of the trials in which the event happens is three standard errors outside the limits.
func expectShare(t *testing.T, count int, least, most float64, event func(*rand.Rand) bool) {
	t.Helper()
	count = max(count, *trials)
	random, happened := rand.New(rand.NewPCG(3, 4)), 0
	for range count {
		if event(random) {
			happened++
		}
	}
	share := float64(happened) / float64(count)
	t.Logf("%.1f%% of %d", 100*share, count)
	slack := func(p float64) float64 { return 3 * math.Sqrt(p*(1-p)/float64(count)) }
	if share < least-slack(least) || share > most+slack(most) {
		t.Errorf("that is outside %v to %v", least, most)
	}
}

func TestSimulatedCoverage(t *testing.T) {
	for _, p := range []population{normal, skewed, bimodal} {
		for _, seeds := range []int{5, 10, 30, 100} {
			t.Run(fmt.Sprintf("%s/seeds=%d", p.name, seeds), func(t *testing.T) {
				least := 0.94
				if seeds == 5 { // five seeds often miss a tail or a whole mode, and then no method can know of it
					least = map[string]float64{"normal": 0.94, "skewed": 0.89, "bimodal": 0.82}[p.name]
				}
				expectShare(t, 750/seeds, least, 0.99, func(r *rand.Rand) bool {
					interval := Compute([]Sample{p.sample(r, "plain", seeds, 0)}).Arms[0].CI95
					return interval[0] <= p.mean && p.mean <= interval[1]
				})
			})
		}
	}
}

func TestSimulatedFalseVerdicts(t *testing.T) {
	for _, p := range []population{normal, skewed, bimodal, split, binary} {
		for _, arms := range []int{2, 15} {
			for _, seeds := range []int{3, 4, 5, 10, 30} {
				if *trials == 0 && seeds != 4 && (seeds != 3 || p.name != split.name) {
					continue // the whole table is too slow for every run of the tests
				}
				t.Run(fmt.Sprintf("%s/arms=%d/seeds=%d", p.name, arms, seeds), func(t *testing.T) {
					most := 0.05
					if p.name == split.name && arms == 15 && seeds == 4 { // the price of any verdict at four seeds
						most = 0.09
					}
					expectShare(t, 60, 0, most, func(r *rand.Rand) bool {
						samples := []Sample{p.sample(r, "plain", seeds, 0)}
						for i := 1; i < arms; i++ {
							samples = append(samples, p.sample(r, fmt.Sprint(i), seeds, 0))
						}
						return slices.ContainsFunc(unranked(samples)[1:], func(arm Arm) bool { return arm.Verdict != NoEvidence })
					})
				})
			}
		}
	}
}

func TestSimulatedPower(t *testing.T) {
	for _, c := range []struct {
		seeds             int
		deviations, least float64
	}{{4, 5, 0.98}, {5, 3, 0.9}, {10, 2, 0.9}, {30, 1, 0.9}} {
		t.Run(fmt.Sprintf("seeds=%d/deviations=%v", c.seeds, c.deviations), func(t *testing.T) {
			expectShare(t, 150/c.seeds, c.least, 1, func(r *rand.Rand) bool {
				samples := []Sample{normal.sample(r, "plain", c.seeds, 0), normal.sample(r, "trust", c.seeds, c.deviations)}
				return unranked(samples)[1].Verdict == Better
			})
		})
	}
}
