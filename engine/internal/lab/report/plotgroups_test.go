package report

import (
	"testing"

	"github.com/rltrain/rltrain/engine/internal/lab/results"
)

func TestTwoYardsticksAreNeverOnOneAxis(t *testing.T) {
	var study results.Study
	for name, yardstick := range []int{0, 1, 0} {
		study.Arms = append(study.Arms, results.Arm{Label: ppoArm(string(rune('a'+name)), "a").Label, Yardstick: yardstick})
	}
	groups := plotGroupsOf(armsOf(&study))
	if len(groups) != 2 || len(groups[0].arms) != 2 || len(groups[1].arms) != 1 || groups[1].title != "as measured for b" {
		t.Errorf("%+v", groups)
	}
}
