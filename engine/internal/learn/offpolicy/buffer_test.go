package offpolicy_test

import (
	"math"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/testbackends"
)

// scaling is what a learner should make of raw numbers.
type scaling struct {
	observation func([]float64) []float64
	reward      func(raw float64, env int) float64
}

var unscaled = scaling{slices.Clone[[]float64], func(raw float64, _ int) float64 { return raw }}

func near(a, b []float64) bool {
	return slices.EqualFunc(a, b, func(x, y float64) bool { return math.Abs(x-y) <= 1e-5*(1+math.Abs(y)) })
}

// drawn finds each sample of the latest update in the buffer, by its observation.
func (l learner) drawn(steps []step, by scaling) (places []int) {
	l.t.Helper()
	for _, observation := range l.rows(l.Batch.Observation) {
		place := slices.IndexFunc(steps, func(s step) bool { return near(observation, by.observation(s.observation)) })
		if place < 0 {
			l.t.Fatalf("%v was drawn, and no step that is remembered begins so", observation)
		}
		places = append(places, place)
	}
	return places
}

// checkBatch works out the samples of the latest update from the buffer, and counts why their sums ended. It does not go by
// the buffer's flag for an episode's start: a step goes on from another if it begins where that led.
func (l learner) checkBatch(span int, by scaling) (endings map[string]int) {
	l.t.Helper()
	steps, envs, endings := l.buffer(), l.Collector.Shape.Envs, map[string]int{}
	rewards, discounts, next := l.peek(l.Batch.Reward), l.peek(l.Batch.Discount), l.rows(l.Batch.Next)
	for i, at := range l.drawn(steps, by) {
		reward, discount, ending := 0.0, 1.0, ""
		for taken := 1; ending == ""; taken++ {
			reward, discount = reward+discount*by.reward(steps[at].reward, at%envs), 0.9*discount
			switch {
			case steps[at].terminated:
				discount, ending = 0, "termination"
			case taken == span:
				ending = "n_steps"
			case at+envs >= len(steps):
				ending = "cursor"
			case !slices.Equal(steps[at].next, steps[at+envs].observation):
				ending = "cut"
			default:
				at += envs
			}
		}
		got, want := append([]float64{rewards[i], discounts[i]}, next[i]...), append([]float64{reward, discount}, by.observation(steps[at].next)...)
		if endings[ending]++; !near(got, want) {
			l.t.Fatalf("a sum that ends by %s has the reward, discount and next observation %v, want %v", ending, got, want)
		}
	}
	return endings
}

func TestATruncatedEpisodeBootstrapsFromItsTrueLastObservation(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		// Each task has a number that follows from the rest of the step, and that a reset would not keep.
		for r, follows := range map[run]func(step) (got, want float64){
			hostedSAC: func(s step) (got, want float64) { return driftReward(s.next[0], s.next[1]), s.reward },
			td3: func(s step) (got, want float64) {
				return s.next[2], s.observation[2] + 0.05*(15*s.observation[1]+3*2*s.action[0])
			},
		} {
			l := start(t, b, r.with(".batch_size=200")).finish()
			steps, truncations := l.buffer(), 0
			for i, s := range steps[:len(steps)-3] {
				if got, want := follows(s); !s.terminated && math.Abs(got-want) > 1e-5 {
					t.Errorf("%+v did not lead there", s)
				}
				if !s.terminated && !slices.Equal(s.next, steps[i+3].observation) {
					truncations++
				}
			}
			if l.checkBatch(1, unscaled); truncations < 3 {
				t.Errorf("only %d episodes were truncated", truncations)
			}
		}
	})
}

func TestNStepsStopAtAnEpisodesEndAndAtTheCursor(t *testing.T) {
	each(t, []run{dqn, hostedSAC}, func(t *testing.T, r run) {
		testbackends.Each(t, func(t *testing.T, b backend.Backend) {
			l, seen := start(t, b, r.with(".n_steps=3 .batch_size=100 .gradient_steps=1 steps=168")), map[string]bool{}
			for !l.Done() {
				l.advance(1)
				for ending := range l.checkBatch(3, unscaled) {
					seen[ending] = true
				}
			}
			if len(seen) != 4 {
				t.Errorf("sums ended only by %v", seen)
			}
		})
	})
}

func TestNStepsNeverSpanAHostedRestart(t *testing.T) {
	// Only a restart cuts an episode here.
	r := hostedTD3.with(".n_steps=4 .batch_size=200 env.max_episode_steps=1000")
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		l := start(t, b, r)
		l.advance(2)
		if cuts := l.checkBatch(4, unscaled)["cut"]; cuts > 0 {
			t.Errorf("%d sums were cut between two iterations", cuts)
		}
		l = resumed(t, b, r, l.saved(0))
		if l.advance(1); l.checkBatch(4, unscaled)["cut"] == 0 {
			t.Error("no sum met the restart")
		}
	})
}

func TestTheBufferHoldsRawValuesThatAreNormalisedWhenDrawn(t *testing.T) {
	each(t, []run{sac, td3, hostedDQN}, func(t *testing.T, r run) {
		kind := map[run]string{td3: "env.reward_normalizer=gymnasium"}[r]
		testbackends.Each(t, func(t *testing.T, b backend.Backend) {
			r := r.with(".n_steps=2 .learning_starts=80")
			l, plain := start(t, b, r.with("env.normalize_obs=true env.normalize_reward=true env.clip_obs=1.5 env.clip_reward=1").with(kind)), start(t, b, r)
			l.advance(3)
			plain.advance(3)
			if slices.Contains(differing(l.saved(0), plain.saved(0)), "records") {
				t.Error("the normalisers changed the records of the same random actions")
			}

			// Statistics are a count, the means and the variances.
			observations, rewards := l.peek(l.kept("observation.stats")), l.peek(l.kept("reward.stats"))
			scale := func(x, variance, bound float64) float64 { return max(-bound, min(x/math.Sqrt(variance+1e-8), bound)) }
			l.advance(1)
			l.checkBatch(2, scaling{
				func(raw []float64) (seen []float64) {
					for i, x := range raw {
						seen = append(seen, scale(x-observations[1+i], observations[1+len(raw)+i], 1.5))
					}
					return seen
				},
				func(raw float64, env int) float64 {
					variances := rewards[1+len(rewards)/2:]
					return scale(raw, variances[env%len(variances)], 1)
				},
			})
			if observations[0] < 72 || rewards[0] < 24 {
				t.Errorf("the statistics count %v observations and %v rewards", observations[0], rewards[0])
			}
		})
	})
}

func TestDrawsAreUniformOverExactlyTheLatestSteps(t *testing.T) {
	const batch = 4500
	// 47 is rounded down to whole steps of all three environments.
	l := start(t, onCPU(t, 1), dqn.with(".buffer_size=47 .batch_size=4500 .gradient_steps=1"))
	var played [][]float64
	for !l.Done() {
		l.advance(1)
		played = append(played, l.rows(l.Collector.ActedOn(l.Collector.Observation))...)
		var latest []step
		for _, observation := range played[max(len(played)-45, 0):] {
			latest = append(latest, step{observation: observation})
		}
		counts, chiSquare, n := make([]float64, len(latest)), 0.0, float64(len(latest))
		for _, place := range l.drawn(latest, unscaled) {
			counts[place]++
		}
		for _, count := range counts {
			chiSquare += (count - batch/n) * (count - batch/n) / (batch / n)
		}
		if slices.Min(counts) == 0 || chiSquare > n+4*math.Sqrt(2*n) {
			t.Errorf("after %d steps the latest were drawn %v times", len(played), counts)
		}
	}
}

func TestCorruptionReachesTheBuffer(t *testing.T) {
	each(t, []run{sac, hostedDQN}, func(t *testing.T, r run) {
		testbackends.Each(t, func(t *testing.T, b backend.Backend) {
			l := start(t, b, r.with("env.corruption.kind=gaussian env.corruption.probability=0.5"))
			l.advance(2)
			clean, reported, spoilt := l.peek(l.Collector.Clean), l.peek(l.Collector.Reported), 0
			for i, s := range l.buffer()[45-24:] {
				if s.reward != reported[i] {
					t.Errorf("step %d holds %v, and %v was reported", i, s.reward, reported[i])
				}
				if s.reward != clean[i] {
					spoilt++
				}
			}
			if l.checkBatch(1, unscaled); spoilt < 5 || spoilt > 19 {
				t.Errorf("%d of 24 rewards are spoilt", spoilt)
			}
		})
	})
}
