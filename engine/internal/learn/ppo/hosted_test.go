package ppo

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/learn/collect"
	"github.com/rltrain/rltrain/envs"
)

// corridor is a walk from -3 to 3 that ends at either side. The first number of an action moves by -1, 0 or 1, and
// standing is not allowed on even places. The second is added to the reward.
type corridor struct {
	fault        string
	after, steps int // over all episodes
	place, age   float32
}

func init() {
	type options struct {
		Fault string `toml:"fault"`
		After int    `toml:"after"`
	}
	envs.Register(envs.Definition[options]{ID: "Corridor", MaxEpisodeSteps: 5, New: func(o options) (envs.Env, error) {
		return &corridor{fault: o.Fault, after: o.After}, nil
	}})
}

func (c *corridor) faulty(kind string) bool { return c.fault == kind && c.steps >= c.after }
func (c *corridor) Spaces() envs.Spaces {
	return envs.Spaces{Observations: 2, MultiChoices: []int{3, 2}}
}

func (c *corridor) Reset(random *rand.Rand, observation []float32) error {
	c.place, c.age = float32(random.IntN(5)-2), 0
	observation[0] = c.place
	if c.faulty("reset") {
		observation[1] = float32(math.NaN())
	}
	return nil
}

func (c *corridor) Mask(allowed []bool) {
	if c.faulty("last mask") && c.age == 5 {
		c.fault = "error"
	}
	copy(allowed, []bool{true, int(c.place)%2 != 0, true, !c.faulty("mask"), !c.faulty("mask")})
}

func (c *corridor) Report(add func(string, float64)) { add("place", float64(c.place)) }

func (c *corridor) Step(action, observation []float32) (envs.Outcome, error) {
	if c.steps++; c.faulty("error") || action[0] == 1 && int(c.place)%2 == 0 {
		return envs.Outcome{}, errors.New("stumbled")
	}
	c.place, c.age = c.place+action[0]-1, c.age+1
	observation[0], observation[1] = c.place, c.age
	reward := float64(c.place + action[1])
	if c.faulty("observation") {
		observation[1] = float32(math.Inf(1))
	}
	if c.faulty("reward") {
		reward = math.NaN()
	}
	return envs.Outcome{Reward: reward, Terminated: c.place*c.place == 9}, nil
}

func corridorRun(pairs ...string) []string {
	return append([]string{"env.id", "Corridor", "env.max_episode_steps", "5", "env.normalize_obs", "true"}, pairs...)
}

func TestAHostedRolloutHoldsWhatHappened(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		c := configure(t, corridorRun("ppo.learning_rate", "0")...)
		l := start(t, b, agentsOf(c, 1, 2))
		advance(t, l)
		parameters, stats := peek[float32](t, l, l.model.Parameters, 1), peek[float64](t, l, l.rollout.Policy.Observations.Stats, 1)
		input := func(place, age float32) []float64 {
			return []float64{(float64(place) - stats[1]) / math.Sqrt(stats[3]+1e-8), (float64(age) - stats[2]) / math.Sqrt(stats[4]+1e-8)}
		}
		value := func(place, age float32) float64 { return apply(l.model.Critic, parameters, input(place, age))[0] }
		m := advance(t, l)[1]
		if m.Figures[approxKL] > 1e-10 || m.Figures[clipFraction] != 0 {
			t.Errorf("the update saw other inputs or masks than the rollout: KL %v", m.Figures[approxKL])
		}

		observations, actions := peek[float32](t, l, l.rollout.Observation, 1), peek[float32](t, l, l.rollout.Action, 1)
		logProbs, terminations, truncations, places, ends := peek[float32](t, l, l.rollout.LogProb, 1), 0, 0, 0.0, 0.0
		for i, delta := range peek[float32](t, l, l.delta, 1) {
			place, age, move, bonus := observations[2*i], observations[2*i+1], actions[2*i], actions[2*i+1]
			next := place + move - 1
			want := float64(next+bonus) - value(place, age)
			if places += float64(next); next*next == 9 {
				terminations, ends = terminations+1, ends+float64(next)
			} else if want += c.PPO.Gamma * value(next, age+1); age == 4 {
				truncations, ends = truncations+1, ends+float64(next)
			}
			if !near(float64(delta), want, 1e-5) {
				t.Errorf("sample %d, from %v at age %v: TD error %v, want %v", i, place, age, delta, want)
			}
			z := apply(l.model.Actor, parameters, input(place, age))
			moves := math.Exp(z[0]) + math.Exp(z[2]) + math.Abs(math.Mod(float64(place), 2))*math.Exp(z[1])
			if want := z[int(move)] + z[3+int(bonus)] - math.Log(moves*(math.Exp(z[3])+math.Exp(z[4]))); !near(float64(logProbs[i]), want, 1e-5) {
				t.Errorf("sample %d: log-probability %v, want %v", i, logProbs[i], want)
			}
		}
		if terminations == 0 || truncations == 0 {
			t.Errorf("%d terminations and %d truncations", terminations, truncations)
		}
		want := []learn.Value{{Name: "final/place", Value: ends / float64(terminations+truncations)}, {Name: "info/place", Value: places / 60}}
		if !slices.Equal(m.Values, want) {
			t.Errorf("logged %v, want %v", m.Values, want)
		}
	})
}

func TestNoMaskIsAskedForWhereAnEpisodeHasEnded(t *testing.T) {
	finish(t, start(t, onCPU(t, 1), agentsOf(configure(t, corridorRun("env.options.fault", "last mask")...), 1)))
}

func TestHostedRolloutsDrawAfreshAtEveryStep(t *testing.T) {
	l := start(t, onCPU(t, 1), agentsOf(configure(t, corridorRun("ppo.learning_rate", "0", "env.n_envs", "40", "steps", "1600")...), 1, 2))
	seen := map[[40]float32]bool{}
	for range 2 {
		advance(t, l)
		for slot := range 2 {
			for row := range slices.Chunk(peek[float32](t, l, l.rollout.Action, slot), 80) {
				var bonuses [40]float32
				for i := range bonuses {
					bonuses[i] = row[2*i+1]
				}
				for other := range seen {
					if same := countSame(bonuses[:], other[:]); same > 36 {
						t.Fatalf("two steps drew alike in %d of 40 environments", same)
					}
				}
				seen[bonuses] = true
			}
		}
	}
}

func countSame(a, b []float32) (same int) {
	for i := range a {
		if a[i] == b[i] {
			same++
		}
	}
	return same
}

func TestAHostedSeedLearnsTheSameAloneAndAmongOthers(t *testing.T) {
	c := configure(t, corridorRun("steps", "1200", "ppo.learning_rate", "0.02", "eval.episodes", "7", "eval.every", "240")...)
	shorter := *c
	shorter.Steps = 120
	alone, among := start(t, onCPU(t, 1), agentsOf(c, 5)), start(t, onCPU(t, 2), slices.Concat(agentsOf(&shorter, 4), agentsOf(c, 5, 6)))
	finish(t, alone)
	finish(t, among)
	if names := differing(stateOf(t, alone, 0), stateOf(t, among, 1)); names != nil {
		t.Errorf("%v differ", names)
	}
	// Walking at random earns about 2, and always going right with the bonus about 7.
	if got := alone.Results()[0].EvalReturn; got < 6 {
		t.Errorf("the return is %v", got)
	}
	policy, err := alone.Policies(false)
	must(t, err)
	narrow := *c
	narrow.Env.NEnvs = 1
	played, err := evaluateOne(t.Context(), onCPU(t, 1), collect.Agent{Config: &narrow, Seed: 5}, shareOf(policy, 0), 7, false, learn.Watch{})
	must(t, err)
	sum := 0.0
	for _, episode := range played.Returns {
		sum += episode
	}
	if want := alone.Results()[0].EvalReturn; sum/7 != want || slices.Min(played.Returns) == slices.Max(played.Returns) {
		t.Errorf("one environment plays %v, and the run's mean was %v", played.Returns, want)
	}
}

func TestAHostedNumberThatIsNotFiniteFailsItsSeed(t *testing.T) {
	for fault, want := range map[string]string{
		"observation": "observation[1] was not finite at step 73, in Corridor number 0",
		"reward":      "the reward was not finite at step 73, in Corridor number 0",
		"reset":       "after a reset, observation[1] was not finite at step ",
	} {
		l := start(t, onCPU(t, 1), agentsOf(configure(t, corridorRun("env.options.fault", fault, "env.options.after", "25")...), 1))
		advance(t, l)
		before := peek[float64](t, l, l.rollout.Policy.Observations.Stats, 0)
		finish(t, l)
		if got := l.Results()[0]; got.Status != learn.Failed || got.Steps != 60 || !strings.HasPrefix(got.Fault, want) {
			t.Errorf("%s: %+v", fault, got)
		}
		if after := peek[float64](t, l, l.rollout.Policy.Observations.Stats, 0); !slices.Equal(before, after) {
			t.Errorf("%s: the statistics went from %v to %v", fault, before, after)
		}
	}
}

func TestAHostedFailureUndoesItsIterationAndRestartsTheEpisodes(t *testing.T) {
	for fault, want := range map[string]string{"error": "stumbled", "mask": "allows no value for action[1]"} {
		c := configure(t, corridorRun("env.options.fault", fault, "env.options.after", "25")...)
		l := start(t, onCPU(t, 1), agentsOf(c, 1))
		advance(t, l)
		snapshot, err := l.Snapshot()
		must(t, err)
		_, err = l.Iterate(t.Context())
		if _, ofEnv := errors.AsType[*learn.EnvError](err); !ofEnv || !strings.Contains(err.Error(), want) {
			t.Fatalf("%s: got %v", fault, err)
		}
		if names := differing(shareOf(snapshot, 0), stateOf(t, l, 0)); names != nil {
			t.Errorf("%s: %v changed", fault, names)
		}

		resumed := load(t, onCPU(t, 1), agentsOf(c, 1))
		must(t, resumed.Restore(snapshot))
		advance(t, l)
		advance(t, resumed)
		if names := differing(stateOf(t, l, 0), stateOf(t, resumed, 0)); names != nil {
			t.Errorf("%s: %v differ from a resumed run's", fault, names)
		}
		// An episode that was open at the restart must not be joined to the next.
		for pair := range slices.Chunk(saved(t, l, "episodes.recent")[1:], 2) {
			if pair[1] > 5 {
				t.Errorf("%s: an episode of %v steps", fault, pair[1])
			}
		}
	}
}
