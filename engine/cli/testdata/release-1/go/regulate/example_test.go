package regulate_test

import (
	"fmt"
	"log"

	"github.com/rltrain/rltrain/regulate"
)

// warmUp raises the learning rate evenly over the first iterations.
type warmUp struct {
	regulate.Hooks
	iterations int
	scale      float64
}

func init() {
	regulate.Register("warm-up", func(s *regulate.Settings) regulate.Regulator {
		return &warmUp{iterations: s.Integer("iterations", 10, 1, 1000)}
	})
}

func (w *warmUp) BeforeUpdate(s regulate.Signals, k *regulate.Knobs) {
	w.scale = min(float64(s.Iteration+1)/float64(w.iterations), 1)
	k.ScaleRate(w.scale)
}

func (w *warmUp) Variables() []regulate.Variable {
	return []regulate.Variable{{Name: "lr_scale", Value: &w.scale, Logged: true}}
}

// Once registered, a kind can be named in a config. Here its hook is called by hand, as a test of it would.
func ExampleRegister() {
	regulator, err := regulate.New("warm-up", map[string]any{"iterations": 4})
	if err != nil {
		log.Fatal(err)
	}
	for iteration := range int64(5) {
		knobs := regulate.Neutral()
		regulator.BeforeUpdate(regulate.Signals{Iteration: iteration}, &knobs)
		fmt.Println(knobs.RateScale())
	}
	// Output:
	// 0.25
	// 0.5
	// 0.75
	// 1
	// 1
}

// Stacked regulators share one set of knobs: scales multiply, and the lowest ceiling wins.
func ExampleKnobs() {
	knobs := regulate.Neutral()
	knobs.ScaleRate(4)
	knobs.ScaleRate(0.5)
	fmt.Println(knobs.RateScale())
	knobs.LimitScale(1.5)
	knobs.LimitScale(3)
	fmt.Println(knobs.RateScale())
	// Output:
	// 2
	// 1.5
}

// A key's range, as the constructor gave it to Settings, is checked for it.
func ExampleSettings() {
	_, err := regulate.New("warm-up", map[string]any{"iterations": 0})
	fmt.Println(regulate.Defaults("warm-up"), err)
	// Output: map[iterations:10] regulator.warm-up.iterations: must be a number from 1 to 1000, not 0
}
