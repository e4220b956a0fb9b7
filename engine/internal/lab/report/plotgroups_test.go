package report

import (
	"testing"

	"github.com/rltrain/rltrain/engine/internal/lab/results"
)

func TestAlgorithmsThatGoByTheStepShareAnAxis(t *testing.T) {
	var study results.Study
	for _, algorithm := range []string{"ppo", "q-learning", "dqn"} {
		label := ppoArm(algorithm, "ppo").Label
		label.Algorithm = algorithm
		study.Arms = append(study.Arms, results.Arm{Label: label})
	}
	groups := plotGroupsOf(armsOf(&study))
	if len(groups) != 2 || len(groups[0].arms) != 2 || groups[0].title != "ppo · dqn" || groups[1].title != "q-learning" {
		t.Errorf("%+v", groups)
	}
}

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
