package cli

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/rltrain/rltrain/engine/internal/inspect/simulate"
	"github.com/rltrain/rltrain/engine/internal/lab/report/words"
	"github.com/rltrain/rltrain/envs/task"
)

// anyFloat is "inf", "-inf" or "nan" in JSON where it is not finite. A script may well keep inf in its state.
type anyFloat float32

func (x anyFloat) finite() bool { return math.Abs(float64(x)) <= math.MaxFloat32 }

func (x anyFloat) MarshalJSON() ([]byte, error) {
	if !x.finite() {
		return json.Marshal(x.String())
	}
	return json.Marshal(float32(x))
}

// String has six digits, past which a float32 shows mostly its rounding, or all those of a whole number.
func (x anyFloat) String() string {
	switch v := float64(x); {
	case !x.finite():
		return strings.ToLower(strings.TrimPrefix(fmt.Sprint(v), "+"))
	case v == math.Trunc(v) && math.Abs(v) < 1e9:
		return strconv.Itoa(int(v))
	}
	return strconv.FormatFloat(float64(x), 'g', 6, 32)
}

func anyFloats(values []float32) []anyFloat {
	converted := make([]anyFloat, len(values))
	for i, x := range values {
		converted[i] = anyFloat(x)
	}
	return converted
}

// stepAnswer is a line of env step's JSON.
type stepAnswer struct {
	Step        *int                `json:"step,omitempty"`
	Action      []anyFloat          `json:"action,omitempty"`
	State       []anyFloat          `json:"state"`
	Observation []anyFloat          `json:"observation"`
	Reward      anyFloat            `json:"reward"`
	Terminated  bool                `json:"terminated"`
	Truncated   *bool               `json:"truncated,omitempty"`
	NamedState  map[string]any      `json:"named_state,omitempty"`
	Mask        []float32           `json:"mask,omitempty"`
	Infos       map[string]anyFloat `json:"infos,omitempty"`
	Printed     []string            `json:"printed,omitempty"`
}

func newStepAnswer(env *task.Task, t simulate.Transition) stepAnswer {
	a := stepAnswer{State: anyFloats(t.State), Observation: anyFloats(t.Observation), Reward: anyFloat(t.Reward), Terminated: t.Terminated}
	if env.Script == nil {
		return a
	}
	a.Truncated, a.NamedState, a.Mask, a.Infos, a.Printed = &t.Truncated, map[string]any{}, t.Mask, map[string]anyFloat{}, t.Printed
	rest := a.State
	for _, part := range env.Script.State {
		a.NamedState[part.Name], rest = shaped(part.Shape, rest[:partSize(part)]), rest[partSize(part):]
	}
	for i, x := range t.Infos {
		if !math.IsNaN(float64(x)) {
			a.Infos[env.Script.Infos[i]] = anyFloat(x)
		}
	}
	return a
}

func partSize(part task.Part) int {
	size := 1
	for _, n := range part.Shape {
		size *= n
	}
	return size
}

// shaped is a number, a list, or a list of rows.
func shaped(shape []int, values []anyFloat) any {
	switch {
	case len(shape) == 0:
		return values[0]
	case len(shape) == 1 || len(values) == 0:
		return values
	}
	return slices.Collect(slices.Chunk(values, shape[1]))
}

// text shows a reset or a step of an episode, with a line for each part of the state.
func (a stepAnswer) text(env *task.Task) string {
	var text strings.Builder
	switch {
	case *a.Step == 0:
		text.WriteString("reset\n")
	case len(a.Action) == 1:
		fmt.Fprintf(&text, "step %d: action %v, reward %v\n", *a.Step, a.Action[0], a.Reward)
	default:
		fmt.Fprintf(&text, "step %d: action %v, reward %v\n", *a.Step, a.Action, a.Reward)
	}
	var names, values []string
	add := func(name string, value any) {
		names, values = append(names, words.Visible(name)), append(values, words.Visible(fmt.Sprint(value)))
	}
	for _, printed := range a.Printed {
		for line := range strings.SplitSeq(printed, "\n") {
			add("print", line)
		}
	}
	if env.Script == nil {
		add("state", a.State)
	} else {
		for _, part := range env.Script.State {
			name := "s." + part.Name
			if rows, isMatrix := a.NamedState[part.Name].([][]anyFloat); isMatrix {
				for _, row := range alignedRows(rows) {
					add(name, row)
					name = ""
				}
			} else {
				add(name, a.NamedState[part.Name])
			}
		}
		for _, name := range env.Script.Infos {
			if value, reported := a.Infos[name]; reported {
				add("info/"+name, value)
			}
		}
	}
	add("observation", a.Observation)
	if len(a.Mask) > 0 && !a.Terminated && !*a.Truncated {
		add("allowed", allowedText(a.Mask, env.Spaces().Action.Choices()))
	}
	width := 0
	for _, name := range names {
		width = max(width, words.Width(name))
	}
	for i, name := range names {
		fmt.Fprintf(&text, "  %s%s  %s\n", name, strings.Repeat(" ", width-words.Width(name)), values[i])
	}
	return text.String()
}

func alignedRows(rows [][]anyFloat) (lines []string) {
	width := 0
	for _, x := range slices.Concat(rows...) {
		width = max(width, len(x.String()))
	}
	for _, row := range rows {
		lines = append(lines, fmt.Sprintf("%*v", width, row))
	}
	return lines
}

// allowedText lists the choices that a mask leaves for each number of an action.
func allowedText(mask []float32, choices []int) string {
	var lists []string
	for _, count := range choices {
		var allowed []int
		for choice, flag := range mask[:count] {
			if flag != 0 {
				allowed = append(allowed, choice)
			}
		}
		lists, mask = append(lists, fmt.Sprint(allowed)), mask[count:]
	}
	return strings.Join(lists, " ")
}
