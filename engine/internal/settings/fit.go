package settings

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rltrain/rltrain/envs/host"
	"github.com/rltrain/rltrain/envs/task"
)

// Misfit describes two tasks where they differ in what a policy takes or gives. Both texts are empty if one policy fits both.
func Misfit(first, second *task.Task, tabular bool) (ofFirst, ofSecond string) {
	if tabular {
		if slices.Equal(first.Levels, second.Levels) && first.Choices == second.Choices {
			return "", ""
		}
		return describeTable(first), describeTable(second)
	}
	a, b := first.Spaces(), second.Spaces()
	if a.String() != b.String() {
		return a.String(), b.String()
	}
	if a.Action.Integer != b.Action.Integer {
		kind := map[bool]string{true: "whole numbers as actions", false: "real numbers as actions"}
		return kind[a.Action.Integer], kind[b.Action.Integer]
	}
	for i := range a.Action.Low {
		if a.Action.Low[i] != b.Action.Low[i] || a.Action.High[i] != b.Action.High[i] {
			return describeBounds(a.Action, i), describeBounds(b.Action, i)
		}
	}
	return "", ""
}

func describeBounds(action host.Space, i int) string {
	return fmt.Sprintf("the bounds %v and %v for action[%d]", action.Low[i], action.High[i], i)
}

func describeTable(t *task.Task) string {
	var axes []string
	for _, levels := range t.Levels {
		axes = append(axes, strconv.Itoa(levels.Count))
	}
	return fmt.Sprintf("states: %s, actions: %d", strings.Join(axes, "x"), t.Choices)
}
