package envcheck

import (
	"fmt"
	"strings"

	"github.com/rltrain/rltrain/engine/internal/lab/report/words"
	"github.com/rltrain/rltrain/envs/task"
)

// listLength is the most characters that a list of names takes.
const listLength = 400

// Script describes what a script has been compiled to.
func Script(t *task.Task) Check {
	s := t.Script
	text := fmt.Sprintf("%s in a step; a state of %s", words.Count(s.Operations, "operation"), State(t))
	if len(s.Data) > 0 { // a short table is among the operations instead
		text += fmt.Sprintf("; %s of data", words.Count(len(s.Data), "number"))
	}
	if len(s.Infos) > 0 {
		text += "; it reports " + words.Shorten(strings.Join(s.Infos, ", "), listLength)
	}
	return Check{"script", OK, text}
}

// State lays out a script's state, as in "7 numbers: stock, orders[2, 3]".
func State(t *task.Task) string {
	var parts []string
	for _, part := range t.Script.State {
		name := part.Name
		if len(part.Shape) > 0 {
			name += strings.ReplaceAll(fmt.Sprint(part.Shape), " ", ", ")
		}
		parts = append(parts, name)
	}
	return fmt.Sprintf("%s: %s", words.Count(t.Simulator.Shape().State, "number"), words.Shorten(strings.Join(parts, ", "), listLength))
}
