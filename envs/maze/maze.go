// Package maze holds the two grid mazes of the reflection paper.
//
// This file describes them and their options. state.go lays out a state, simulator.go is a step, world.go draws and changes
// a maze, and region.go searches one. layout.go reads a user's own, and draw.go is a maze's picture. byhand.go is a faster
// form for Q-learning on the interpreter.
//
// It is exported only because its neighbours import it, and may change in any release.
package maze

import (
	"fmt"
	"slices"

	"github.com/rltrain/rltrain/envs/task"
)

// Tasks describes the family. Every call returns new values.
func Tasks() []*task.Task {
	paper := []string{
		"##########",
		"#S.#.....#",
		"#.......##",
		"#..#...###",
		"###.#...##",
		"##...#.#.#",
		"#.#..#...#",
		"#.#.#....#",
		"#..###.#G#",
		"##########",
	}
	return []*task.Task{newTask("Maze-Static-v0", 50, paper, 0, staticTuned), newTask("Maze-Dynamic-v0", 200, []string{}, 18, dynamicTuned)}
}

// The options, in the order in which the simulator takes them.
const (
	observationOption = iota
	windowRadius
	layoutRows
	sizeOption
	density
	placement
	cornerSize
	minDistance
	changeEvery
	minFlips
	maxFlips
	goalMoveProbability
	goalReward
	collisionReward
	stepReward
	progressReward

	firstState // the task's Grid, if it has a layout
)

// The choices of "observation", and those of "placement".
const (
	positionView = iota
	localView
	windowView
)

const (
	inCorners = iota
	nearCorners
)

func newTask(id string, limit int, layout []string, period int64, tuned map[string]string) *task.Task {
	reward := func(name string, value float64) task.Option {
		return task.Option{Name: name, Default: value, Min: -1e6, Max: 1e6}
	}
	inWindow := func(observation any) bool { return observation == "window" }
	changing := func(every any) bool { return every != int64(0) }
	base := task.Task{
		ID: id, Choices: len(moves), MaxEpisodeSteps: limit, Goal: true, ShortestPath: true,
		StepSeconds: stepSeconds,
		Tuned:       tuned, Tabular: `env.options.observation = "position"`,
		Options: []task.Option{
			{Name: "observation", Default: "window", Choices: []string{"position", "local", "window"}, Observed: true},
			{Name: "window_radius", Default: int64(2), Min: 1, Max: maxSide - 1, Observed: true, Switch: "observation", On: inWindow},
			{Name: "layout", Default: layout, ParseRows: parseLayout},
			{Name: "size", Default: int64(10), Min: 4, Max: maxSide},
			{Name: "density", Default: 0.25, Max: 0.5},
			{Name: "placement", Default: "corners", Choices: []string{"corners", "near-corners"}},
			{Name: "corner_size", Default: int64(4), Min: 1, Max: maxSide / 2},
			{Name: "min_distance", Default: int64(10), Max: 2 * (maxSide - 1)},
			{Name: "change_every", Default: period, Max: 1e6},
			{Name: "min_flips", Default: int64(1), Max: maxSide, Switch: "change_every", On: changing},
			{Name: "max_flips", Default: int64(3), Max: maxSide, Switch: "change_every", On: changing},
			{Name: "goal_move_probability", Default: 0.3, Max: 1, Switch: "change_every", On: changing},
			reward("goal_reward", 10), reward("collision_reward", -1), reward("step_reward", -0.1), reward("progress_reward", 1),
		},
	}
	base.Reshape = func(options map[string]any) (*task.Task, error) {
		values := base.OptionValues(options)
		if err := checkOptions(&base, options, values); err != nil {
			return nil, err
		}
		return shaped(base, values, base.Options[layoutRows].In(options).([]string)), nil
	}
	return shaped(base, base.OptionValues(nil), layout)
}

// checkOptions applies the rules that span options.
func checkOptions(t *task.Task, options map[string]any, values []float32) error {
	refuse := func(option int, format string, args ...any) error {
		return &task.OptionError{Name: t.Options[option].Name, Problem: fmt.Sprintf(format, args...)}
	}
	changed := func(option int) bool { return t.Options[option].In(options) != t.Options[option].Default }
	for option := sizeOption; option <= minDistance && values[layoutRows] > 0; option++ {
		if changed(option) {
			return refuse(option, "is for a maze that is drawn at random, and this one has a layout; set env.options.layout = [] to draw one")
		}
	}
	size, near := int(values[sizeOption]), values[placement] == nearCorners
	for option := cornerSize; option <= minDistance && !near; option++ {
		if changed(option) {
			return refuse(option, `is only for placement = "near-corners"`)
		}
	}
	switch {
	case values[minFlips] > values[maxFlips]:
		return refuse(minFlips, "%v is above max_flips, %v", values[minFlips], values[maxFlips])
	case near && 2*int(values[cornerSize]) > size:
		return refuse(cornerSize, "corners of %v cells would overlap in a maze of size %d; use at most %d", values[cornerSize], size, size/2)
	case near && int(values[minDistance]) > 2*(size-1):
		return refuse(minDistance, "no two cells are %v apart in a maze of size %d; use at most %d", values[minDistance], size, 2*(size-1))
	}
	return nil
}

// shaped fills in what the options decide.
func shaped(t task.Task, values []float32, layout []string) *task.Task {
	size := int(values[sizeOption])
	s := simulator{height: size, width: size, view: int(values[observationOption]), laidOut: len(layout) > 0}
	if s.laidOut {
		s.height, s.width, t.Grid = len(layout), len(layout[0]), stateOf(layout)
	}
	switch s.view {
	case positionView:
		t.Levels = []task.Levels{{Count: s.height}, {Count: s.width}}
	case localView:
		sign, bit := task.Levels{Low: -1, Count: 3}, task.Levels{Count: 2}
		t.Levels = slices.Concat([]task.Levels{sign, sign}, slices.Repeat([]task.Levels{bit}, len(moves)))
	case windowView:
		s.radius = int(values[windowRadius])
	}
	if s.laidOut && values[changeEvery] == 0 {
		t.FindFewestSteps = func() int { return int(t.Grid[shortestPath]) }
	}
	t.Simulator, t.CheckState, t.Draw = s, s.checkState, s.draw
	return &t
}
