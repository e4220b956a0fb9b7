package offpolicy_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/engine/internal/learn"
)

// shelf bans one of three choices at each step. Its last step reads past the prices from some progress on.
const shelf = `
discrete, breaks = option("discrete", False), option("breaks", 2.0)
action_space = Discrete(3) if discrete else Box([0, -1], [4, 1])
prices = array([1000 + 10 * i for i in range(50)])

def reset(s):
    s.t = 0
    s.banned = integers(0, 3)

def step(s, action):
    s.t += 1
    report("t", s.t)
    s.banned = integers(0, 3)
    paid = prices[where(progress >= breaks, 50, s.t)] * (action if discrete else sum(action))
    return paid, bernoulli(0.1), s.t == 4

def observe(s):
    return {"banned": [s.banned], "price": [prices[s.t] + normal(0, 1)]}
`

const shelfMask = `
def mask(s):
    return arange(3) != s.banned
`

// inScripts is each learner in the shelf, which DQN plays under its mask.
func inScripts(t *testing.T) (runs []run) {
	t.Helper()
	for _, r := range builtIn {
		path, source := filepath.Join(t.TempDir(), "shelf.star"), shelf
		if r == dqn {
			source, r = source+shelfMask, r.with("env.options.discrete=true")
		}
		must(t, os.WriteFile(path, []byte(source), 0o666))
		runs = append(runs, r.with("env.max_episode_steps=0 env.id="+path))
	}
	return runs
}

func TestAScriptRepeatsAmongNeighboursAndAcrossAResume(t *testing.T) {
	for _, r := range inScripts(t) {
		r = r.with(busy).with("env.frame_stack=2 eval.episodes=2 eval.every=48")
		if r.value("algorithm") != "dqn" {
			r = r.with(`env.critic_only=["banned"]`)
		}
		t.Run(r.value("algorithm"), func(t *testing.T) {
			alone := start(t, onCPU(t, 1), r.with("seed=7")).finish()
			if names := differing(alone.saved(0), start(t, onCPU(t, 2), r.with("seed=5 seeds=3")).finish().saved(2)); names != nil {
				t.Errorf("%v differ from those of seed 7 alone", names)
			}
			testbackends.Each(t, func(t *testing.T, b backend.Backend) {
				unbroken := start(t, b, r)
				unbroken.advance(3)
				l := resumed(t, b, r, unbroken.saved(0))
				if got, want := fmt.Sprint(l.advance(2)), fmt.Sprint(unbroken.advance(2)); got != want || !strings.Contains(got, "eval/final/t") {
					t.Errorf("the metrics are\n%s\nwant\n%s", got, want)
				}
				if names := differing(unbroken.saved(0), l.saved(0)); names != nil || !l.Machine.Paths().FusedRollout {
					t.Errorf("%v differ, and it ran as %+v", names, l.Machine.Paths())
				}
			})
		})
	}
}

func TestDQNKeepsAScriptsMasks(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		l, truncations := start(t, b, inScripts(t)[2]), 0
		for !l.Done() {
			l.advance(1)
			r := l.Collector
			seen, next, masks, terminated := l.rows(r.Observation), l.rows(r.Next), l.rows(r.NextMask), l.peek(r.Ends.Terminated)
			for i, action := range l.peek(r.Action) {
				want := []float64{1, 1, 1}
				if want[int(next[i][0])] = 0; action == seen[i][0] || terminated[i] == 0 && !slices.Equal(masks[i], want) {
					t.Fatalf("action %v leads from %v to %v, with the mask %v", action, seen[i], next[i], masks[i])
				}
				truncations += int(l.peek(r.Ends.Truncated)[i])
			}
		}
		if truncations == 0 {
			t.Error("no episode was truncated")
		}
	})
}

func TestAScriptsFailureUndoesItsIteration(t *testing.T) {
	for _, r := range inScripts(t) {
		l := start(t, onCPU(t, 1), r.with("env.options.breaks=0.49"))
		l.advance(2)
		before := l.peek(l.kept("parameters"))
		got := l.finish().Results()[0]
		if got.Status != learn.Failed || got.Steps != 48 || !strings.HasPrefix(got.Fault, "shelf.star:14:") || !strings.Contains(got.Fault, "at step 61,") ||
			!slices.Equal(before, l.peek(l.kept("parameters"))) {
			t.Errorf("%s ends as %+v", r.value("algorithm"), got)
		}
	}
}
