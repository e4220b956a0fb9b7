package ppo

import (
	"fmt"
	"testing"

	"github.com/rltrain/rltrain/engine/internal/learn"
)

// BenchmarkGrid sets 100 plays of a few episodes, each under a config of its own, against one play of as many in all.
func BenchmarkGrid(b *testing.B) {
	const points = 100
	for _, env := range [][2]string{{"CartPole-v1", "500"}, {"Pendulum-v1", "200"}, {"HalfCheetah-v5", "200"}} {
		c := configure(b, "env.id", env[0], "env.max_episode_steps", env[1], "network.hidden", "[64, 64]")
		policies, err := start(b, onCPU(b, 1), agentsOf(c, 1)).Policies(false)
		must(b, err)
		for _, episodes := range []int{1, 10, 100} {
			for _, count := range []int{1, points} {
				plays := make([]learn.Play, count)
				for i := range plays {
					own := *c
					own.Eval.Episodes = episodes * points / count
					plays[i] = learn.Play{Config: &own, Arrays: shareOf(policies, 0), EpisodeSeed: 1}
				}
				b.Run(fmt.Sprintf("%s/episodes=%d/plays=%d", env[0], episodes*points, count), func(b *testing.B) {
					for b.Loop() {
						_, err := Algorithm.Policy.Evaluate(b.Context(), onCPU(b, 1), plays, false, learn.Watch{})
						must(b, err)
					}
				})
			}
		}
	}
}
