package ppo

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/engine/internal/learn"
)

// The episodes' stacks are built here from the single observations that a watch is shown.
func TestAnEvaluationActsOnStacksAndShowsSingleFrames(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		for id, width := range map[string]int{"CartPole-v1": 4, "Corridor": 2} {
			l := start(t, b, agentsOf(configure(t, "env.id", id, "env.frame_stack", "3", "network.ortho_init", "false"), 1))
			// With no biases, the choice turns on the observations.
			parameters, stacks, taken := peek[float32](t, l, l.model.Parameters, 0), map[int][]float64{}, map[float32]bool{}
			for _, layer := range l.model.Actor.Stages() {
				clear(parameters[layer.Bias:][:layer.Out])
			}
			must(t, l.Machine.Write(l.model.Parameters, 0, backend.Bytes(parameters)))
			policies, err := l.Policies(false)
			must(t, err)
			var states, firstEpisode [][]float32
			watch := learn.Watch{Step: func(step learn.Step) error {
				if len(step.Observation) != width {
					t.Fatalf("%s shows %v", id, step.Observation)
				}
				stack := stacks[step.Episode]
				for _, x := range step.Observation {
					stack = append(stack, float64(x))
				}
				if step.Number == 0 {
					stack = slices.Repeat(stack, 3)
				}
				if stacks[step.Episode] = stack[len(stack)-3*width:]; step.Episode == 0 {
					firstEpisode = append(firstEpisode, slices.Clone(step.Observation))
				}
				// The last number of either action has two choices, and no mask.
				z, action := apply(l.model.Actor, parameters, stacks[step.Episode]), step.Control[len(step.Control)-1]
				if lead := z[len(z)-1] - z[len(z)-2]; math.Abs(lead) > 1e-5 && lead > 0 != (action == 1) {
					t.Errorf("%s: %+v, where the stack %v gives %v", id, step, stacks[step.Episode], z)
				}
				taken[action] = true
				return nil
			}}
			if id != "Corridor" {
				watch.State = func(state []float32) { states = append(states, slices.Clone(state)) }
			}
			_, err = evaluateOne(t.Context(), b, l.Agents[0], shareOf(policies, 0), 20, false, watch)
			if must(t, err); len(taken) < 2 {
				t.Errorf("%s: the only action was %v", id, taken)
			}
			if states != nil && !slices.EqualFunc(states[:len(states)-1], firstEpisode, slices.Equal) {
				t.Errorf("a pole's states are %v, and its observations %v", states, firstEpisode)
			}
		}
	})
}

func TestAStackChangesNothingThatTheTaskReports(t *testing.T) {
	// A policy without weights plays the same, whatever it observes.
	first := func(frames string) []float64 {
		l := start(t, onCPU(t, 1), agentsOf(configure(t, "env.id", "Maze-Dynamic-v0", "env.frame_stack", frames, "regulator", "guard"), 1))
		must(t, l.Machine.Write(l.model.Parameters, 0, make([]byte, l.model.Parameters.Bytes())))
		advance(t, l)
		return slices.Concat([]float64{l.gauges.Seeds[0].Episodes.Efficiency}, saved(t, l, "episodes.open"), saved(t, l, "episodes.recent"))
	}
	if plain, stacked := first("1"), first("5"); !slices.Equal(plain, stacked) || plain[0] == 0 {
		t.Errorf("the episodes' efficiency, returns and lengths are %v, and with a stack %v", plain, stacked)
	}
}

func TestAFaultInAStackNamesTheTasksOwnNumber(t *testing.T) {
	l := start(t, onCPU(t, 1), agentsOf(configure(t, corridorRun("env.frame_stack", "3", "env.options.fault", "observation", "env.options.after", "25")...), 1))
	finish(t, l)
	if got := l.Results()[0].Fault; !strings.HasPrefix(got, "observation[1] was not finite at step 73, in Corridor number 0") {
		t.Errorf("got %q", got)
	}
}
