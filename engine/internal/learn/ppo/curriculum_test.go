package ppo

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/engine/internal/learn/collect"
	"github.com/rltrain/rltrain/envs"
)

// pupil observes the progress that its latest reset was told of, or -1, and is paid it.
type pupil struct{ told, progress float64 }

func init() {
	envs.Register(envs.Definition[struct{}]{ID: "Pupil", MaxEpisodeSteps: 2, New: func(struct{}) (envs.Env, error) { return &pupil{told: -1}, nil }})
}

func (p *pupil) Spaces() envs.Spaces          { return envs.Spaces{Observations: 1, Choices: 2} }
func (p *pupil) SetProgress(progress float64) { p.told = progress }

func (p *pupil) Reset(_ *rand.Rand, observation []float32) error {
	p.progress, p.told, observation[0] = p.told, -1, float32(p.told)
	return nil
}

func (p *pupil) Step(_, observation []float32) (envs.Outcome, error) {
	observation[0] = float32(p.progress)
	return envs.Outcome{Reward: p.progress}, nil
}

func TestEachEpisodeIsToldItsOwnSeedsProgress(t *testing.T) {
	agents := func(curriculum, steps string, seed int64) []collect.Agent {
		return agentsOf(configure(t, "env.id", "Pupil", "env.curriculum", curriculum, "steps", steps,
			"env.max_episode_steps", "2", "env.n_envs", "1", "ppo.n_steps", "4", "ppo.batch_size", "4", "eval.episodes", "2", "eval.every", "4"), seed)
	}
	// Each slot's rewards in the next rollout, after which its evaluation has two steps at the given progress.
	want := func(l *Learner, evaluated float64, rewards ...[]float32) {
		t.Helper()
		advance(t, l)
		for slot, want := range rewards {
			if got := peek[float32](t, l, l.rollout.Clean, slot); !slices.Equal(got, want) || l.Results()[slot].EvalReturn != 2*evaluated {
				t.Errorf("slot %d trained at %v and was evaluated at %v, want %v and %v", slot, got, l.Results()[slot].EvalReturn/2, want, evaluated)
			}
		}
	}
	both := slices.Concat(agents("true", "8", 1), agents("true", "16", 2))
	l := start(t, onCPU(t, 1), both)
	want(l, 1, []float32{0, 0, 0.25, 0.25}, []float32{0, 0, 0.125, 0.125})
	snapshot, err := l.Snapshot()
	must(t, err)
	resumed := load(t, onCPU(t, 1), both)
	must(t, resumed.Restore(snapshot))
	for _, l := range []*Learner{l, resumed} {
		want(l, 1, []float32{0.5, 0.5, 0.75, 0.75}, []float32{0.25, 0.25, 0.375, 0.375})
	}
	want(start(t, onCPU(t, 1), agents("false", "8", 1)), -1, []float32{-1, -1, -1, -1})
}
