package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/rltrain/rltrain/engine/internal/inspect/simulate"
	"github.com/rltrain/rltrain/engine/internal/lab/report/words"
	"github.com/rltrain/rltrain/envs/task"
)

// endlessSteps is how much is shown of an episode that has no time limit.
const endlessSteps = 1000

// shownEpisode is what env step plays when it is given no states.
type shownEpisode struct {
	env     *task.Task
	given   [][]float32 // nil for random actions
	seed    int64
	limited bool
	asJSON  bool
}

// parseActions takes numbers in any brackets, and shares them out among the steps.
func parseActions(env *task.Task, text string) ([][]float32, error) {
	var numbers []float32
	for _, word := range strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(",[]", r) }) {
		number, err := strconv.ParseFloat(word, 32)
		if err != nil || !anyFloat(number).finite() {
			return nil, fmt.Errorf("%.40q is not a number that fits a float32", word)
		}
		numbers = append(numbers, float32(number))
	}
	space := env.Spaces().Action
	if len(numbers) == 0 || len(numbers)%space.Columns() != 0 {
		return nil, fmt.Errorf("each step of %s takes %s, and the list has %d", env.ID, words.Count(space.Columns(), "number"), len(numbers))
	}
	actions := slices.Collect(slices.Chunk(numbers, space.Columns()))
	for step, action := range actions {
		if err := checkChoices(env, action); err != nil {
			return nil, fmt.Errorf("step %d: %w", step+1, err)
		}
		for i, low := range space.Low {
			if action[i] < low || action[i] > space.High[i] {
				return nil, fmt.Errorf("step %d: action[%d]: %s takes a number from %v to %v, not %v", step+1, i, env.ID, low, space.High[i], action[i])
			}
		}
	}
	return actions, nil
}

func (e shownEpisode) play(ctx context.Context, stepper *simulate.Stepper, out io.Writer) error {
	space := e.env.Spaces().Action
	random, total := simulate.NewActions(space, uint64(e.seed)), 0.0
	var action []float32
	t, err := stepper.Reset(ctx)
	for step := 0; err == nil; step++ {
		if err := e.show(out, step, action, t); err != nil {
			return err
		}
		total += float64(t.Reward)
		var end string
		switch {
		case t.Failure != "" && step == 0:
			return fmt.Errorf("%s (at the reset)", t.Failure)
		case t.Failure != "":
			return fmt.Errorf("%s (at step %d)", t.Failure, step)
		case t.Terminated:
			end = "terminated"
		case t.Truncated:
			end = "truncated"
		case e.given != nil && step == len(e.given):
			end = "out of actions"
		case e.given == nil && !e.limited && step == endlessSteps:
			end = "with no time limit (env.max_episode_steps sets one), stopped"
		case e.given != nil:
			action = e.given[step]
			if !allows(t.Mask, space.Choices(), action) {
				return usagef("--actions: step %d: the mask allows %s, and the action is %v", step+1, allowedText(t.Mask, space.Choices()), action)
			}
		default:
			action = make([]float32, space.Columns())
			random.Draw(action, t.Mask) // a script whose mask leaves no choice has failed
		}
		if end != "" {
			if !e.asJSON {
				_, err = fmt.Fprintf(out, "%s after %s, with a return of %v\n", end, words.Count(step, "step"), anyFloat(total))
			}
			return err
		}
		t, err = stepper.Step(ctx, t.State, action)
	}
	return err
}

func allows(mask []float32, choices []int, action []float32) bool {
	for i := 0; len(mask) > 0; i++ {
		if mask[int(action[i])] == 0 {
			return false
		}
		mask = mask[choices[i]:]
	}
	return true
}

func (e shownEpisode) show(out io.Writer, step int, action []float32, t simulate.Transition) error {
	answer := newStepAnswer(e.env, t)
	answer.Step, answer.Action, answer.Truncated = &step, anyFloats(action), &t.Truncated
	if e.asJSON {
		return json.NewEncoder(out).Encode(answer)
	}
	_, err := io.WriteString(out, answer.text(e.env))
	return err
}
