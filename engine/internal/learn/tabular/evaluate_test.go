package tabular

import (
	"errors"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/learn"
)

// trainedPlays has each of three seeds' tables on the episodes of seed 9.
func trainedPlays(t *testing.T, pairs ...string) (*Learner, []learn.Play) {
	t.Helper()
	c := configure(t, append([]string{"q.episodes", "20", "seeds", "3", "eval.episodes", "6", "threads", "3"}, pairs...)...)
	l := start(t, c, 1)
	finish(t, l)
	tables, err := l.Policies(false)
	must(t, err)
	var plays []learn.Play
	for data := range slices.Chunk(tables[0].Data, len(tables[0].Data)/3) {
		own := backend.Array{Name: tableName, Type: backend.Float64, Shape: tables[0].Shape[1:], Data: data}
		plays = append(plays, learn.Play{Config: c, Arrays: []backend.Array{own}, EpisodeSeed: 9})
	}
	return l, plays
}

func TestPlaysRepeatTheEvaluationsOfEvalSeed(t *testing.T) {
	_, plays := trainedPlays(t)
	common, commonPlays := trainedPlays(t, "eval.seed", "9", "eval.every", "5")
	played, err := Evaluate(t.Context(), plays, learn.Watch{})
	must(t, err)
	for i, result := range common.Results() {
		wantNear(t, "the return on common episodes", played[i].Samples["return"].Mean(), result.EvalReturn)
		if !reflect.DeepEqual(plays[i].Arrays, commonPlays[i].Arrays) {
			t.Errorf("evaluating changed table %d", i)
		}
	}
	plays[2].Arrays = nil
	_, err = Evaluate(t.Context(), plays, learn.Watch{})
	if got, ok := errors.AsType[*learn.PlayError](err); !ok || got.Index != 2 {
		t.Errorf("got %#v, want an error of play 2", err)
	}
}

// Only a watched play takes its episodes one after another.
func TestEpisodesSideBySideEndAsTheyDoAlone(t *testing.T) {
	_, plays := trainedPlays(t, "eval.episodes", "70", "env.options.observation", "local")
	played, err := Evaluate(t.Context(), []learn.Play{plays[0], plays[0]}, learn.Watch{State: func([]float32) {}})
	must(t, err)
	if alone, together := played[0].Returns, played[1].Returns; !slices.Equal(alone, together) || slices.Min(alone) == slices.Max(alone) {
		t.Errorf("alone they return %v, and side by side %v", alone, together)
	}
}

func TestEpisodesThatDoNotFitAreRefused(t *testing.T) {
	play := learn.Play{Config: configure(t)}
	play.Config.Eval.Episodes = math.MaxInt32
	if _, err := Evaluate(t.Context(), slices.Repeat([]learn.Play{play}, 1000), learn.Watch{}); err == nil || !strings.Contains(err.Error(), "lower eval.episodes") {
		t.Errorf("got %v", err)
	}
}

func TestWatchedStepsAreTheFirstPlays(t *testing.T) {
	_, plays := trainedPlays(t)
	returns, ends, moves := make([]float64, 6), 0, 0
	var before learn.Step
	played, err := Evaluate(t.Context(), plays, learn.Watch{Step: func(step learn.Step) error {
		if step.Number > 0 && !slices.Equal(step.Observation, before.Observation) {
			// The observation is the place, and the actions go up, right, down and left.
			moved := [2]float32{step.Observation[0] - before.Observation[0], step.Observation[1] - before.Observation[1]}
			if moves++; moved != [][2]float32{{-1, 0}, {0, 1}, {1, 0}, {0, -1}}[int(before.Control[0])] {
				t.Fatalf("%+v led to %+v", before, step)
			}
		}
		if returns[step.Episode] += step.Reward; step.Last {
			ends++
		}
		before = learn.Step{Observation: slices.Clone(step.Observation), Control: slices.Clone(step.Control)}
		return nil
	}})
	must(t, err)
	if !slices.Equal(returns, played[0].Returns) || ends != 6 || moves == 0 {
		t.Errorf("%d moves and %d ends return %v, want %v", moves, ends, returns, played[0].Returns)
	}
}
