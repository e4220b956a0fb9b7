package cli

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/hardware"
	"github.com/rltrain/rltrain/engine/internal/inspect/simulate"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/internal/usertext"
)

const (
	maxStepLine = 1 << 20
	stepExample = `{"state": [...], "action": [...]}`
)

func envStepCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "step ID", Short: "Step a built-in environment from the states and actions on stdin",
		Long: "Read lines of " + stepExample + ", and answer each with the state, observation, reward\n" +
			"and termination that follow, before any reset. The state is laid out as Gymnasium holds it.",
		Example: `  echo '{"state": [0, 0, 0.1, 0], "action": [1]}' | rltrain env step CartPole-v1`,
	}
	runOnEnv(command, func(env *chosenEnv) error {
		if env.builtin == nil {
			return usagef(`env step sets a state, which only a built-in environment allows; "rltrain env check" tries %s`, env.Env.ID)
		}
		if err := settings.CheckRead(*env.flags, "backend", "threads", "env.options"); err != nil { // one step meets no time limit
			return err
		}
		return env.onBackend(hardware.Preference{Reason: "one step at a time is too little for a GPU"}, func(b backend.Backend) error {
			stepper, err := simulate.NewStepper(b, env.builtin, &env.Env)
			if err != nil {
				return err
			}
			return errors.Join(answerSteps(command.Context(), stepper, env.builtin, command.InOrStdin(), command.OutOrStdout()), stepper.Close())
		})
	})
	return command
}

// answerSteps answers each line before it reads the next, so that a script can hold a conversation.
func answerSteps(ctx context.Context, stepper *simulate.Stepper, env *task.Task, in io.Reader, out io.Writer) error {
	lines := bufio.NewScanner(usertext.Reader(in))
	lines.Buffer(nil, maxStepLine)
	answers := json.NewEncoder(out)
	number := 1
	for ; lines.Scan(); number++ {
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		state, action, err := parseStep(env, lines.Bytes())
		if err != nil {
			return usagef("line %d: %w", number, err)
		}
		transition, err := stepper.Step(ctx, state, action)
		if err == nil {
			err = answers.Encode(transition)
		}
		if _, notFinite := errors.AsType[*json.UnsupportedValueError](err); notFinite {
			return fmt.Errorf("line %d: the step gave a number that is not finite: %+v", number, transition)
		}
		if err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return usagef("line %d is longer than the limit of %d bytes", number, maxStepLine)
	}
	return lines.Err()
}

// parseStep ignores other keys, so that a recording can be piped in with its results.
func parseStep(env *task.Task, line []byte) (state, action []float32, err error) {
	var request struct{ State, Action json.RawMessage }
	if err := json.Unmarshal(line, &request); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, nil, fmt.Errorf("column %d: %w; each line is one JSON object, %s", syntax.Offset, err, stepExample)
		}
		return nil, nil, errors.New("each line is one JSON object, " + stepExample)
	}
	shape := env.Simulator.Shape()
	if state, err = parseNumbers("state", request.State, shape.State); err != nil {
		return nil, nil, err
	}
	if env.CheckState != nil {
		if err := env.CheckState(state); err != nil {
			return nil, nil, err
		}
	}
	if action, err = parseNumbers("action", request.Action, shape.Control); err != nil {
		return nil, nil, err
	}
	if choice := float64(action[0]); env.Choices > 0 && (choice != math.Trunc(choice) || choice < 0 || choice >= float64(env.Choices)) {
		return nil, nil, fmt.Errorf("action: %s takes an integer from 0 to %d, not %v", env.ID, env.Choices-1, action[0])
	}
	return state, action, nil
}

func parseNumbers(key string, list json.RawMessage, count int) ([]float32, error) {
	var items []json.RawMessage
	switch {
	case list == nil:
		return nil, fmt.Errorf("%s is missing; write %s", key, stepExample)
	case json.Unmarshal(list, &items) != nil || items == nil:
		return nil, fmt.Errorf("%s: must be a list of length %d, not %.40s", key, count, list)
	case len(items) != count:
		return nil, fmt.Errorf("%s: must be a list of length %d, and has length %d", key, count, len(items))
	}
	numbers := make([]float32, count)
	for i, item := range items {
		number, err := strconv.ParseFloat(string(item), 32)
		if err != nil {
			return nil, fmt.Errorf("%s[%d]: must be a number that fits a float32, not %.40s", key, i, item)
		}
		numbers[i] = float32(number)
	}
	return numbers, nil
}
