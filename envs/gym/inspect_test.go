package gym

import (
	"strings"
	"testing"

	"github.com/rltrain/rltrain/envs/host"
)

func TestInspectFindsEachFlawOnce(t *testing.T) {
	const sloppy = "observation = np.array([0, 7, 0]); reward = np.ones(1); terminated = 0; truncated = None"
	for name, c := range map[string]struct {
		recipe   host.Recipe
		findings []string
		err      string
	}{
		"types and bounds": {recipe: script{steps: []string{sloppy, sloppy}}.recipe(), findings: []string{
			"has the dtype int64, where its space has float32", "observation[1] was 7.0, outside its space",
			"The reward is an array", "The terminated flag is the int 0", "The truncated flag is None",
		}},
		"parts": {
			recipe:   script{observations: "Dict(a=Tuple([MultiBinary(1)]))", reset: "observation = {'a': ([2],), 'b': 0}"}.recipe(),
			findings: []string{`observation["a"][0] is a list`, `observation["a"][0][0] was 2`, `observation["b"] is not in the space`},
		},
		"global generators": {
			recipe:   script{reset: "np.random.rand()", steps: []string{"import random; random.random()"}}.recipe(),
			findings: []string{"generator of numpy.random", "generator of random"},
		},
		"late mask":        {recipe: script{steps: []string{"info['action_mask'] = [1, 1, 1]"}}.recipe(), err: "not after the first reset"},
		"last observation": {recipe: script{steps: []string{"observation = None; terminated = True"}}.recipe()},
		"empty mask after a finding": {
			recipe:   script{reset: "info['action_mask'] = [0, 0, 1]", steps: []string{"assert action == 2; reward = True; info['action_mask'] = [0, 0, 0]"}}.recipe(),
			findings: []string{"The reward is the bool True"}, err: "allows no action",
		},
		"old step": {recipe: faulty(options{"fault": "old_api"}), err: "old Gym API"},
	} {
		t.Run(name, func(t *testing.T) {
			needPython(t)
			findings, err := Maker{}.Inspect(t.Context(), c.recipe, 5)
			if c.err != "" {
				wantError(t, err, c.err)
			} else {
				check(t, err)
			}
			if len(findings) != len(c.findings) {
				t.Fatalf("got %q, want %q", findings, c.findings)
			}
			for i, want := range c.findings {
				if !strings.Contains(findings[i], want) {
					t.Errorf("got %q, want %q", findings[i], want)
				}
			}
		})
	}
}
