package engine_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rltrain/rltrain/engine"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/envs"
)

// stall pays an episode's luck, and a little for the policy's bid, in each of two steps.
type stall struct {
	stallOptions
	luck, bid float64
}

type stallOptions struct {
	Price   float64 `toml:"price"`
	Sensors int     `toml:"sensors"`
	Ruin    float64 `toml:"ruin"` // a bid above it gives an observation that is not finite
}

var stallSteps atomic.Int64

func init() {
	envs.Register(envs.Definition[stallOptions]{
		ID: "Stall", MaxEpisodeSteps: 2, Defaults: stallOptions{Price: 1, Sensors: 1, Ruin: 2},
		New: func(o stallOptions) (envs.Env, error) {
			if o.Price > 100 {
				return nil, errors.New("nobody pays that")
			}
			return &stall{stallOptions: o}, nil
		},
	})
}

func (s *stall) Spaces() envs.Spaces {
	return envs.Spaces{Observations: s.Sensors, Low: []float32{-1}, High: []float32{1}}
}

func (s *stall) Reset(random *rand.Rand, observation []float32) error {
	s.luck, observation[0] = random.Float64(), 1
	return nil
}

func (s *stall) Step(action, observation []float32) (envs.Outcome, error) {
	stallSteps.Add(1)
	if s.bid, observation[0] = float64(action[0]), 1; s.bid > s.Ruin {
		observation[0] = float32(math.NaN())
	}
	return envs.Outcome{Reward: s.luck + s.Price*s.bid}, nil
}

func (s *stall) Report(add func(string, float64)) {
	add("bid", s.bid)
	add("luck", s.luck)
	if s.luck > 0.5 {
		add("windfall", s.luck)
	}
	if s.bid < 0 {
		add("debt", -s.bid)
	}
}

func stallRun(t *testing.T, more string) *engine.Run {
	t.Helper()
	return must(engine.Train(t.Context(), must(engine.LoadConfig([]byte(`
		preset = "sb3"
		backend = "cpu"
		threads = 1
		seeds = 6
		steps = 16
		env.id = "Stall"
		network.hidden = [4]
		ppo = {n_steps = 16, batch_size = 16, n_epochs = 1, learning_rate = 1e-6}
		`+more))), t.TempDir(), engine.Monitor{}))
}

func changed(cfg *config.Config, change func(*config.Config)) *config.Config {
	c := *cfg
	c.Eval.Options = map[string]any{}
	change(&c)
	return &c
}

func TestSeedsAreRankedOnCommonEpisodes(t *testing.T) {
	run := stallRun(t, "")
	policies := must(run.Policies())
	rank := func(change func(*config.Config)) (seeds []int64, standings []engine.Standing) {
		standings = must(policies.Rank(t.Context(), changed(run.Config, change), false, engine.Monitor{})).Standings
		for _, standing := range standings {
			seeds = append(seeds, standing.Seed)
		}
		return seeds, standings
	}
	// The bids are far smaller than the luck, so only common episodes put the seeds in their order.
	byBid, standings := rank(func(*config.Config) {})
	for i, standing := range standings {
		alone := changed(run.Config, func(c *config.Config) { c.Eval.Seed = new(int64(1_000_000)) })
		if diff := cmp.Diff(must(must(run.Policy(standing.Seed)).Evaluate(t.Context(), alone, engine.EvalOptions{}, engine.Monitor{})), standing.Evaluation); diff != "" {
			t.Errorf("seed %d plays otherwise alone:\n%s", standing.Seed, diff)
		}
		if standing.Tied || i > 0 && !(standing.Value("final/bid") < standings[i-1].Value("final/bid")) {
			t.Errorf("place %d has %+v", i, standing)
		}
	}
	if windfall := standings[0].Metrics["final/windfall"]; windfall.Episodes == 0 || windfall.Episodes == 10 {
		t.Errorf("about half the episodes have a windfall, not %+v", windfall)
	}

	expect := func(what string, got, want []int64) {
		t.Helper()
		if !slices.Equal(got, want) {
			t.Errorf("%s, the order is %v, want %v", what, got, want)
		}
	}
	lowest, _ := rank(func(c *config.Config) { c.Eval.Metric, c.Eval.Minimize = "info/bid", true })
	slices.Reverse(lowest)
	expect("from the end of the lowest first", lowest, byBid)

	seeds, equals := rank(func(c *config.Config) { c.Eval.Metric = "final/luck" })
	expect("among equals", seeds, []int64{1, 2, 3, 4, 5, 6})
	if equals[0].Tied || !equals[1].Tied || !equals[5].Tied {
		t.Errorf("equals are not tied with the first: %+v", equals)
	}

	seeds, last := rank(func(c *config.Config) { c.Eval.Options["ruin"] = standings[1].Value("final/bid") })
	expect("when the highest bid has no return", seeds, append(slices.Clone(byBid[1:]), byBid[0]))
	if !strings.Contains(last[5].Problem, "not finite") || last[5].Tied {
		t.Errorf("the last is %+v", last[5])
	}

	seeds, last = rank(func(c *config.Config) { c.Eval.Metric = "final/debt" })
	if seeds[0] != byBid[5] || last[5].Problem != "no episode reported final/debt" || len(last[5].Returns) == 0 {
		t.Errorf("by a metric that some lack: %+v", last)
	}

	run.Summary.Seeds[byBid[0]-1].Status, run.Summary.Seeds[byBid[0]-1].Error = engine.StatusFailed, "the loss"
	seeds, last = rank(func(*config.Config) {})
	if seeds[5] != byBid[0] || last[5].Problem != "it failed in training: the loss" {
		t.Errorf("with a failed seed: %+v", last)
	}
}

func TestAMetricThatNoEpisodeReportedIsRefusedWithThoseThatWere(t *testing.T) {
	run := stallRun(t, "")
	cfg, policy := changed(run.Config, func(c *config.Config) { c.Eval.Metric = "final/lick" }), must(run.Policy(1))
	_, alone := policy.Evaluate(t.Context(), cfg, engine.EvalOptions{}, engine.Monitor{})
	_, ranked := must(run.Policies()).Rank(t.Context(), cfg, false, engine.Monitor{})
	_, grid := policy.EvaluateGrid(t.Context(), cfg, []engine.Axis{{Key: "price", Values: []string{"1", "2"}}}, engine.EvalOptions{}, engine.Monitor{})
	for _, err := range []error{alone, ranked, grid} {
		if !errors.Is(err, engine.ErrInvalid) || !strings.Contains(err.Error(), "final/lick") || !strings.Contains(err.Error(), "final/luck, ") {
			t.Errorf("got %v", err)
		}
	}
}

func TestChoosingScoringAndTrainingHaveEpisodesOfTheirOwn(t *testing.T) {
	for more, want := range map[string][2]int64{
		"":                     {1_000_000, 1_000_001},
		"seed = 999_999":       {1_000_005, 1_000_006},
		"eval.seed = 7":        {7, 1_000_001},
		"eval.seed = 1000_001": {1_000_001, 1_000_002},
	} {
		run := stallRun(t, more)
		ranking := must(must(run.Policies()).Rank(t.Context(), run.Config, false, engine.Monitor{}))
		if got := [2]int64{ranking.EvalSeed, run.FreshSeed(run.Config)}; got != want {
			t.Errorf("with %q, choosing and scoring take the seeds %v, want %v", more, got, want)
		}
		// Choosing on other episodes does not make those of training fresh.
		elsewhere := run.FreshSeed(changed(run.Config, func(c *config.Config) { c.Eval.Seed = new(int64(3)) }))
		if elsewhere == run.Config.Eval.EpisodeSeed(run.Config.Seed+2) {
			t.Errorf("with %q, scoring repeats training's episodes", more)
		}
	}
}
