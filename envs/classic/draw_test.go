package classic

import (
	"math"
	"testing"

	"github.com/rltrain/rltrain/envs/picture"
	"github.com/rltrain/rltrain/envs/task"
)

func TestPartsAreDrawnWhereTheStateHasThem(t *testing.T) {
	const right = math.Pi / 2
	for _, test := range []struct {
		task  *task.Task
		state []float32
		ink   picture.Ink
		x, y  float64 // of that part's middle
	}{
		{cartPoleTask(), []float32{1, 0, right, 0}, picture.Body, 1, 0},
		{cartPoleTask(), []float32{1, 0, right, 0}, picture.Limb, 1.5, 0.1},
		{pendulumTask(), []float32{right, 0}, picture.Body, -0.5, 0},
		{acrobotTask(), []float32{right, right, 0, 0}, picture.Limb, 1, 0.5},
		{mountainCarTask(), []float32{-math.Pi / 6, 0}, picture.Body, -math.Pi / 6, 0.16},
		{mountainCarContinuousTask(), []float32{math.Pi / 6, 0}, picture.Body, math.Pi / 6, 1.06},
	} {
		var x, y, corners float64
		for _, shape := range test.task.Draw(test.state, nil).Shapes {
			for _, corner := range shape.Corners {
				if shape.Ink == test.ink {
					x, y, corners = x+corner.X, y+corner.Y, corners+1
				}
			}
		}
		if x, y = x/corners, y/corners; !(math.Hypot(x-test.x, y-test.y) < 0.01) {
			t.Errorf("%s at %v: ink %d is at (%.2f, %.2f), want (%.2f, %.2f)", test.task.ID, test.state, test.ink, x, y, test.x, test.y)
		}
	}
}
