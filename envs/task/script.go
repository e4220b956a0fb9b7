package task

import "github.com/rltrain/rltrain/envs/host"

// Script is what a user's script says of itself, beyond what every task does.
type Script struct {
	Spaces host.Spaces
	// State names the numbers of the state, in order.
	State []Part
	// Infos names the numbers that a step reports, in order: the script's own, and its reward's terms as reward/NAME.
	Infos []string
	// Curriculum is whether it reads how far training has come.
	Curriculum bool
	// Operations is how many a step takes, with its observation and its mask.
	Operations int
	// Data is the constants that it reads at a changing index. Simulators of one Shape have the same.
	Data []float32
	// Explain says what the simulator failed of, beginning with the file and the line.
	Explain func(code int32, detail float32) string
	// Printed is what it printed as it was loaded, and Print turns what its simulator has printed into lines.
	Printed []string
	Print   func(printed []float32) []string
}

// Part is a number or an array of a state.
type Part struct {
	Name  string // as in "stock", or "queue[2]" within a list
	Shape []int  // empty for a number
}
