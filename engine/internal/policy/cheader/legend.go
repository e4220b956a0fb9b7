package cheader

import (
	"fmt"
	"math"
	"strings"

	"github.com/rltrain/rltrain/engine/internal/policy/blueprint"
	"github.com/rltrain/rltrain/envs/host"
)

// The legends are the lines of the head comment that say what each number of the three arrays means.

// frameLegend is empty without a stack.
func frameLegend(v blueprint.View) (lines []string) {
	if v.Frames == 1 {
		return nil
	}
	width := v.FrameWidth()
	lines = append(lines, entry(0, width, "the oldest frame"))
	if v.Frames > 2 {
		lines = append(lines, entry(width, (v.Frames-2)*width, "those between, in order"))
	}
	return append(lines, entry(v.Width()-width, width, "the newest frame"))
}

// observationLegend is that of one frame.
func observationLegend(p blueprint.Policy) (lines []string) {
	if p.Table != nil {
		for i, levels := range p.Table.Levels {
			lines = append(lines, entry(i, 1, "a whole number from %d to %d", levels.Low, levels.Low+levels.Count-1))
		}
		return lines
	}
	for _, leaf := range blueprint.Layout(p.Spaces.Observation) {
		name := leaf.Name(func(key string) string { return "[" + quote(key) + "]" })
		if leaf.Counts == nil {
			lines = append(lines, entry(leaf.Offset, leaf.Width, "%s: %s", name, arrayText(leaf.Space)))
		}
		first := leaf.Offset
		for i, count := range leaf.Counts {
			lines = append(lines, entry(first, count, "%s%s: one-hot, for %s", name, blueprint.Index(leaf.Space.Shape, i), values(leaf.Starts[i], count)))
			first += count
		}
	}
	return lines
}

func arrayText(s host.Space) string {
	text := "as the environment gives it"
	if s.Type == host.MultiBinary {
		text = "0 or 1"
	}
	if len(s.Shape) > 1 {
		text += ", " + strings.ReplaceAll(strings.Trim(fmt.Sprint(s.Shape), "[]"), " ", " by ") + ", row by row"
	}
	return text
}

func actionLegend(s host.Space) (lines []string) {
	kind := "a number"
	if s.Integer {
		kind = "a whole number"
	}
	for i, low := range s.Low {
		lines = append(lines, entry(i, 1, "action%s: %s from %s to %s", blueprint.Index(s.Shape, i), kind, bound(low), bound(s.High[i])))
	}
	for i, count := range s.Choices() {
		lines = append(lines, entry(i, 1, "action%s: one of %s", blueprint.Index(s.Shape, i), values(start(s, i), count)))
	}
	return lines
}

func maskLegend(s host.Space) (lines []string) {
	first := 0
	for i, count := range s.Choices() {
		lines = append(lines, entry(first, count, "whether action%s may take %s", blueprint.Index(s.Shape, i), values(start(s, i), count)))
		first += count
	}
	return lines
}

func entry(first, count int, format string, arguments ...any) string {
	place := fmt.Sprintf("[%d]", first)
	if count > 1 {
		place += fmt.Sprintf(" to [%d]", first+count-1)
	}
	return fmt.Sprintf("%-15s %s", place, fmt.Sprintf(format, arguments...))
}

func values(start int64, count int) string {
	return fmt.Sprintf("the values %d to %d", start, start+int64(count-1))
}

func start(s host.Space, i int) int64 {
	if len(s.Starts) == 0 {
		return 0
	}
	return s.Starts[i]
}

func bound(value float32) string {
	switch value {
	case math.MaxFloat32:
		return "infinity"
	case -math.MaxFloat32:
		return "minus infinity"
	}
	return fmt.Sprint(value)
}
