package planar

import (
	"math"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/envs/direct"
	"github.com/rltrain/rltrain/envs/picture"
	"github.com/rltrain/rltrain/kernels"
	"github.com/rltrain/rltrain/kernels/random"
)

// A limb that is drawn turned the wrong way goes through the floor, or leaves the robot lying on air.
func TestADrawnRobotComesToRestOnTheFloor(t *testing.T) {
	for _, task := range Tasks() {
		simulator := direct.New(kernels.Portable, task.Simulator)
		shape, options := simulator.Shape, task.OptionValues(nil)
		for _, control := range []float32{-0.3, 0.3} {
			state := make([]float32, shape.State)
			simulator.Reset(state, options, random.SeedKey(1))
			state[rootX] = 100.5
			for range int(4 / task.StepSeconds) {
				simulator.Step(state, slices.Repeat([]float32{control}, shape.Control), options, []float32{0}, []int32{0})
			}
			scene, lowest := task.Draw(state, options), math.Inf(1)
			for _, s := range scene.Shapes {
				for _, corner := range s.Corners {
					if s.Ink != picture.Body && s.Ink != picture.Limb {
						continue
					}
					lowest = min(lowest, corner.Y)
					if x, y := corner.X-scene.Corner.X, corner.Y-scene.Corner.Y; x < 0 || x > scene.Width || y > scene.Height {
						t.Fatalf("%s: %v is out of the picture", task.ID, corner)
					}
				}
			}
			if !(math.Abs(lowest) < 0.02) {
				t.Errorf("%s, under controls of %v: its lowest point is drawn at %.3f m", task.ID, control, lowest)
			}
		}
	}
}

func TestTheFloorsMarksStayAsTheCameraMoves(t *testing.T) {
	for _, x := range []float32{-7.3, 0, 0.9, 401.6} {
		state := make([]float32, 18)
		state[rootX] = x
		scene := halfCheetah().draw(state, nil)
		for at := scene.Corner.X + 0.05; at < scene.Corner.X+scene.Width; at += 0.1 {
			marked := slices.ContainsFunc(scene.Shapes, func(s picture.Shape) bool {
				return s.Ink == picture.Mark && s.Corners[0].X < at && at < s.Corners[1].X
			})
			if marked != (int(math.Floor(at))%2 == 0) {
				t.Fatalf("with the robot at %v, the floor at %.2f is marked: %v", x, at, marked)
			}
		}
	}
}
