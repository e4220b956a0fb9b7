package maze

import "github.com/rltrain/rltrain/envs/picture"

// stepSeconds is a pace that the eye can follow, since a maze has no clock.
const stepSeconds = 0.2

// draw gives each cell a unit square. Rows count downwards, so they lie below y = 0.
func draw(state, options []float32) picture.Scene {
	m := view(state, options)
	s := picture.Scene{Corner: picture.Point{Y: -float64(m.height)}, Width: float64(m.width), Height: float64(m.height)}
	fill := func(ink picture.Ink, p point) {
		s.Box(ink, float64(p.column), -float64(p.row+1), float64(p.column+1), -float64(p.row))
	}
	for i := range m.height * m.width {
		switch p := (point{i / m.width, i % m.width}); {
		case m.wall(p) != 0:
			fill(picture.Solid, p)
		case (p.row+p.column)%2 == 1:
			fill(picture.Ground, p)
		}
	}
	fill(picture.Goal, m.at(goalRow))
	agent := m.at(agentRow)
	s.Disc(picture.Limb, picture.Point{X: float64(agent.column) + 0.5, Y: -float64(agent.row) - 0.5}, 0.38) // the brighter ink, to be found among many walls
	return s
}
