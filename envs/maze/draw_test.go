package maze

import (
	"math"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/envs/picture"
)

func TestThePictureReadsAsTheLayoutDoes(t *testing.T) {
	g := newGame(t, static(), keys{"layout": []string{"S..#", "#..G"}})
	g.act(right)
	scene, rows := g.task.Draw(g.state, g.options), [][]byte{[]byte("...."), []byte("....")}
	marks := map[picture.Ink]byte{picture.Solid: wallMark, picture.Goal: goalMark, picture.Limb: startMark}
	for _, shape := range scene.Shapes {
		left, top := math.Inf(1), math.Inf(-1)
		for _, corner := range shape.Corners {
			left, top = min(left, corner.X), max(top, corner.Y)
		}
		if mark, marked := marks[shape.Ink]; marked {
			rows[int(scene.Corner.Y+scene.Height-top)][int(left-scene.Corner.X)] = mark
		}
	}
	if got := strings.Join([]string{string(rows[0]), string(rows[1])}, " "); got != ".S.# #..G" {
		t.Errorf("after a step to the right, the picture shows %q", got)
	}
}
