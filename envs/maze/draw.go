package maze

import "github.com/rltrain/rltrain/envs/picture"

// stepSeconds is a pace that the eye can follow, since a maze has no clock.
const stepSeconds = 0.2

// draw gives each cell a unit square. Rows count downwards, so they lie below y = 0.
func (s simulator) draw(state, _ []float32) picture.Scene {
	scene := picture.Scene{Corner: picture.Point{Y: -float64(s.height)}, Width: float64(s.width), Height: float64(s.height)}
	fill := func(ink picture.Ink, p cell) {
		scene.Box(ink, float64(p.column), -float64(p.row+1), float64(p.column+1), -float64(p.row))
	}
	for i := range s.height * s.width {
		switch p := (cell{i / s.width, i % s.width}); {
		case state[firstCell+i] != 0:
			fill(picture.Solid, p)
		case (p.row+p.column)%2 == 1:
			fill(picture.Ground, p)
		}
	}
	fill(picture.Goal, s.cellAt(state, goalRow))
	agent := s.cellAt(state, agentRow)
	scene.Disc(picture.Limb, picture.Point{X: float64(agent.column) + 0.5, Y: -float64(agent.row) - 0.5}, 0.38) // the brighter ink, to be found among many walls
	return scene
}
