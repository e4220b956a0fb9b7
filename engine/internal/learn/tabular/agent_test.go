package tabular

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/kernels/random"
	"github.com/rltrain/rltrain/regulate"
)

func wantNear(t *testing.T, what string, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) <= 1e-6) {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

// wantShares allows five standard errors.
func wantShares(t *testing.T, what string, counts []int, weights ...float64) {
	t.Helper()
	var n, total float64
	for i := range counts {
		n, total = n+float64(counts[i]), total+weights[i]
	}
	for i, count := range counts {
		if p := weights[i] / total; !(math.Abs(float64(count)-n*p) <= 5*math.Sqrt(n*p*(1-p))) {
			t.Errorf("%s: number %d came %d times in %v, want a share of %.4f", what, i, count, n, p)
		}
	}
}

func firstAgent(t *testing.T, c *config.Config) *agent { return &start(t, c, 1).seeds[0].agent }

func TestAnUpdate(t *testing.T) {
	a := firstAgent(t, configure(t))
	copy(a.table.row(1), []float64{-7, -2, -3, -9})
	a.table.values[2] = 1
	a.learn(transition{pair: 2, next: 1, reward: 0.5}, regulate.Step{}, random.Key{})
	wantNear(t, "the value", a.table.values[2], 1+0.05*(0.5+0.9*-2-1))
	a.learn(transition{pair: 3, next: int32(a.table.terminal()), reward: 10}, regulate.Step{}, random.Key{})
	wantNear(t, "the value of a termination", a.table.values[3], 0.5)
	wantNear(t, "epsilon", a.rates.Epsilon, 0.998001)

	a.rates.Epsilon = 0.3001
	a.learn(transition{}, regulate.Step{}, random.Key{})
	wantNear(t, "epsilon at its floor", a.rates.Epsilon, 0.3)
}

// The window of two is full at the second step, where the confidence has fallen to 0.3 and a strong reflection comes.
func TestVisitsDampUpdatesAndReplaysAreNoVisits(t *testing.T) {
	a := firstAgent(t, configure(t, "regulator", "reflection", "regulator.reflection.reflection_window", "2"))
	a.visits[0] = 15
	goal, step := transition{next: int32(a.table.terminal()), reward: 1}, regulate.Step{Steps: 1}
	a.learn(goal, step, random.Key{})
	wantNear(t, "the value at the 16th visit", a.table.values[0], 0.05/1.2)

	a.visits[0], a.table.values[0] = 99, 0
	a.learn(goal, step, random.Key{})
	wantNear(t, "the value after the 100th and 32 replays", a.table.values[0], 1-(1-0.05/1.5)*math.Pow(1-0.0515/1.5, 32))
	wantNear(t, "the visits", a.visits[0], 100)
	wantNear(t, "epsilon, which only the regulator moves", a.rates.Epsilon, 0.95)
}

func TestChoicesAreEpsilonGreedyWithRandomTies(t *testing.T) {
	a := firstAgent(t, configure(t))
	copy(a.table.row(0), []float64{-1, -2, -1, -3})
	for epsilon, want := range map[float64][]float64{0: {1, 0, 1, 0}, 0.4: {4, 1, 4, 1}, 1: {1, 1, 1, 1}} {
		counts := make([]int, 4)
		a.rates.Epsilon = epsilon
		for i := range uint32(20_000) {
			counts[a.choose(0, random.SeedKey(1).At(i, 0))]++
		}
		wantShares(t, "actions", counts, want...)
	}
}

// Each transition's share is exp(reward) over the sum, among the latest alone.
func TestReplaysFollowTheSoftmax(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, rewards := range [][]float32{{-1.1, -1, 0.9, 3}, {0.9}, {1e6, 1e6 - 1, -1e6}, {-1e6, -1e6 + 2}} {
		const capacity = 12
		m := &memory{capacity: capacity}
		m.add(transition{reward: 1e6}) // which is forgotten, and must not go on outweighing the rest
		var added []float64
		for i := range 40 {
			reward := rewards[rng.IntN(len(rewards))]
			m.add(transition{pair: int32(i), reward: reward})
			added = append(added, float64(reward))
		}
		counts, weights, batch := make([]int, len(added)), make([]float64, len(added)), make([]transition, 200_000)
		for i := len(added) - capacity; i < len(added); i++ {
			weights[i] = math.Exp(added[i] - float64(rewards[0]))
		}
		m.sample(batch, rand.NewPCG(3, 4))
		for _, drawn := range batch {
			counts[drawn.pair]++
		}
		wantShares(t, "transitions", counts, weights...)
	}
}
