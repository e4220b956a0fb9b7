package planar

import (
	"math"
	"slices"

	"github.com/rltrain/rltrain/envs/picture"
)

// draw follows the root along x, and upwards only if it would leave the picture.
func (l *locomotion) draw(state, _ []float32) picture.Scene {
	const depth, headroom = 0.3, 1.1 // in metres, below the floor and above the standing root
	robot := l.robot
	x, rise := float64(state[rootX]), float64(state[rootZ])-robot.ReferenceZ

	s := picture.Scene{Width: 4, Height: depth + robot.Height + headroom}
	s.Corner = picture.Point{X: x - s.Width/2, Y: max(0, rise-headroom/2) - depth}
	s.Box(picture.Ground, s.Corner.X, -depth, s.Corner.X+s.Width, 0)
	// Every other metre is marked. A finer pattern would seem to run backwards under a cheetah at 0.5 m a frame.
	for i := range int(s.Width)/2 + 1 {
		left := 2 * (math.Floor(s.Corner.X/2) + float64(i))
		s.Box(picture.Mark, left, -depth, left+1, 0)
	}

	// The last leg is the far one, so it goes first.
	for _, bone := range slices.Backward(robot.Outline(state)) {
		ink, from, to := picture.Body, bone.Ends[0], bone.Ends[1]
		if bone.Branch > 1 {
			ink = picture.Limb
		}
		s.Capsule(ink, picture.Point{X: from.X, Y: from.Z}, picture.Point{X: to.X, Y: to.Z}, bone.Radius)
	}
	return s
}
