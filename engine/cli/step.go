package cli

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/mattn/go-isatty"
	"github.com/spf13/cobra"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/hardware"
	"github.com/rltrain/rltrain/engine/internal/inspect/envcheck"
	"github.com/rltrain/rltrain/engine/internal/inspect/simulate"
	"github.com/rltrain/rltrain/engine/internal/lab/report/words"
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
		Use: "step ID", Short: "Show an episode of a script or a built-in environment, or step it from the states on stdin",
		Long: "Read lines of " + stepExample + ", and answer each with the state, observation, reward\n" +
			"and termination that follow, before any reset. The state is laid out as Gymnasium holds it, or\n" +
			"in the order in which a script's reset assigns it.\n" +
			"With --episode or --actions, or for a script that is given no input, play one episode and show each step.",
		Example: "  rltrain env step stock.star\n  rltrain env step stock.star --actions 3,0,5 --seed 2\n" +
			`  echo '{"state": [0, 0, 0.1, 0], "action": [1]}' | rltrain env step CartPole-v1`,
	}
	flags := command.Flags()
	episode := flags.Bool("episode", false, "play an episode of random actions, and read nothing")
	actions := flags.String("actions", "", "play an episode of these actions, as `1,0,2` or [0.5,1],[0,-1]")
	progress := flags.Float32("progress", 1, "the `SHARE` of training, from 0 to 1, that a script sees as its progress")
	asJSON := flags.Bool("json", false, "show an episode as a line of JSON for each step")
	runOnEnv(command, func(env *chosenEnv) (err error) {
		switch {
		case env.task == nil:
			return usagef(`env step sets a state, which only a built-in environment or a script allows; "rltrain env check" tries %s`, env.Env.ID)
		case !(*progress >= 0 && *progress <= 1):
			return usagef("--progress must be from 0 to 1, not %v", *progress)
		case *progress != 1 && !env.Env.Curriculum:
			return usagef("--progress has no effect, since %s does not read it", env.Env.ID)
		}
		shown := shownEpisode{env: env.task, seed: env.Seed, limited: env.Env.MaxEpisodeSteps > 0, asJSON: *asJSON}
		if flags.Changed("actions") {
			if shown.given, err = parseActions(env.task, *actions); err != nil {
				return usagef("--actions: %w", err)
			}
		}
		in, plays := bufio.NewReader(command.InOrStdin()), *episode || shown.given != nil
		if !plays && env.isScript() {
			plays = hasNoInput(env, command.InOrStdin(), in)
		}
		read := []string{"backend", "threads", "env.options"}
		if plays || env.isScript() {
			read = append(read, "seed")
		}
		if plays {
			read = append(read, "env.max_episode_steps")
		} else {
			env.Env.MaxEpisodeSteps = 0 // one step meets no time limit
		}
		if err := settings.CheckRead(env.flags, read...); err != nil {
			return err
		}
		return env.onBackend(hardware.Preference{Reason: "one step at a time is too little for a GPU"}, func(b backend.Backend) (err error) {
			stepper, err := simulate.NewStepper(b, env.task, &env.Env, env.Seed, *progress)
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, stepper.Close()) }()
			if plays {
				return shown.play(command.Context(), stepper, command.OutOrStdout())
			}
			return answerSteps(command.Context(), stepper, env.task, in, command.OutOrStdout())
		})
	}, "seed")
	return command
}

// hasNoInput is whether stdin is a terminal or empty. Only waiting can tell that of a pipe, so it first says what for.
func hasNoInput(env *chosenEnv, stdin io.Reader, buffered *bufio.Reader) bool {
	if file, ok := stdin.(*os.File); ok {
		info, err := file.Stat()
		if err != nil || info.Mode()&os.ModeCharDevice != 0 || isatty.IsCygwinTerminal(file.Fd()) {
			return true
		}
	}
	env.display.info("reading steps from stdin, which --episode would not; a state has " + envcheck.State(env.task))
	_, err := buffered.Peek(1)
	return errors.Is(err, io.EOF)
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
		t, err := stepper.Step(ctx, state, action)
		if err != nil {
			return err
		}
		answer := newStepAnswer(env, t)
		numbers := slices.Concat(answer.State, answer.Observation, []anyFloat{answer.Reward})
		switch {
		case t.Failure != "":
			return fmt.Errorf("line %d: %s%s", number, t.Failure, printedBefore(t))
		case env.Script == nil && slices.ContainsFunc(numbers, func(x anyFloat) bool { return !x.finite() }):
			return fmt.Errorf("line %d: the step gave a number that is not finite: state %v, observation %v, reward %v", number, t.State, t.Observation, t.Reward)
		}
		if err := answers.Encode(answer); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return usagef("line %d is longer than the limit of %d bytes", number, maxStepLine)
	}
	return lines.Err()
}

func printedBefore(t simulate.Transition) (text string) {
	for _, line := range t.Printed {
		text += "\n  print  " + words.Visible(line)
	}
	return text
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
	if state, err = parseState(env, request.State); err != nil {
		return nil, nil, err
	}
	if env.CheckState != nil {
		if err := env.CheckState(state); err != nil {
			return nil, nil, err
		}
	}
	if action, err = parseNumbers("action", request.Action, env.Simulator.Shape().Control, false); err != nil {
		return nil, nil, err
	}
	if space := env.Spaces().Action; env.Script != nil {
		for i, low := range space.Low { // a script may rely on its bounds, as training keeps to them
			action[i] = min(max(action[i], low), space.High[i])
		}
	}
	return state, action, checkChoices(env, action)
}

func checkChoices(env *task.Task, action []float32) error {
	for i, count := range env.Spaces().Action.Choices() {
		if choice := float64(action[i]); choice != math.Trunc(choice) || choice < 0 || choice >= float64(count) {
			name := "action"
			if len(action) > 1 {
				name = fmt.Sprintf("action[%d]", i)
			}
			return fmt.Errorf("%s: %s takes an integer from 0 to %d, not %v", name, env.ID, count-1, action[i])
		}
	}
	return nil
}

// parseState also takes a script's by name, as named_state shows it.
func parseState(env *task.Task, text json.RawMessage) (state []float32, err error) {
	if env.Script == nil {
		return parseNumbers("state", text, env.Simulator.Shape().State, false)
	}
	var named map[string]json.RawMessage
	if json.Unmarshal(text, &named) != nil {
		return parseNumbers("state", text, env.Simulator.Shape().State, true)
	}
	for _, part := range env.Script.State {
		numbers, err := parsePart("state."+part.Name, named[part.Name], part.Shape)
		if err != nil {
			return nil, fmt.Errorf("%w; a state has %s", err, envcheck.State(env))
		}
		state = append(state, numbers...)
		delete(named, part.Name)
	}
	if len(named) > 0 {
		return nil, fmt.Errorf("state: reset does not set %.40q; a state has %s", slices.Min(slices.Collect(maps.Keys(named))), envcheck.State(env))
	}
	return state, nil
}

func parsePart(key string, text json.RawMessage, shape []int) (numbers []float32, err error) {
	switch {
	case text == nil:
		return nil, fmt.Errorf("%s is missing", key)
	case len(shape) == 0:
		number, err := parseNumber(key, text, true)
		return []float32{number}, err
	}
	items, err := parseList(key, text, shape[0])
	for i := 0; i < len(items) && err == nil; i++ {
		var more []float32
		more, err = parsePart(fmt.Sprintf("%s[%d]", key, i), items[i], shape[1:])
		numbers = append(numbers, more...)
	}
	return numbers, err
}

func parseNumbers(key string, list json.RawMessage, count int, infinite bool) ([]float32, error) {
	items, err := parseList(key, list, count)
	numbers := make([]float32, len(items))
	for i := 0; i < len(items) && err == nil; i++ {
		numbers[i], err = parseNumber(fmt.Sprintf("%s[%d]", key, i), items[i], infinite)
	}
	return numbers, err
}

func parseNumber(key string, item json.RawMessage, infinite bool) (float32, error) {
	text := string(item)
	if infinite && (text == `"inf"` || text == `"-inf"`) {
		text = strings.Trim(text, `"`)
	}
	number, err := strconv.ParseFloat(text, 32)
	if err != nil {
		return 0, fmt.Errorf("%s: must be a number that fits a float32, not %.40s", key, item)
	}
	return float32(number), nil
}

func parseList(key string, list json.RawMessage, count int) ([]json.RawMessage, error) {
	var items []json.RawMessage
	switch {
	case list == nil:
		return nil, fmt.Errorf("%s is missing; write %s", key, stepExample)
	case json.Unmarshal(list, &items) != nil || items == nil:
		return nil, fmt.Errorf("%s: must be a list of length %d, not %.40s", key, count, list)
	case len(items) != count:
		return nil, fmt.Errorf("%s: must be a list of length %d, and has length %d", key, count, len(items))
	}
	return items, nil
}
