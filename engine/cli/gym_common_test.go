package cli_test

import (
	"maps"
	"path/filepath"
	"strings"
	"testing"
)

// gusty draws on the global generators everywhere, and what it observes rests on a count that its module keeps. Its noise
// does not depend on the actions.
const gusty = `
import random
import gymnasium, numpy as np

class Gusty(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Box(0, 1, (2,)), gymnasium.spaces.Discrete(2)
    count = 0
    def __init__(self, counting=True): self.bias, self.counting = np.random.rand(), counting
    def observe(self):
        Gusty.count += self.counting
        return np.float32([self.gust, Gusty.count % 7 / 7])
    def reset(self, *, seed=None, options=None):
        self.gust = np.random.rand()
        return self.observe(), {}
    def step(self, action):
        reward, self.gust = float(action == (self.gust > 0.5)), np.random.rand()
        return self.observe(), reward, random.random() < 0.2, False, {"noise": self.gust + self.bias}

gymnasium.register("Gusty-v0", entry_point=Gusty)
`

func TestGymEvaluationsAreCommonAndLeaveTrainingAlone(t *testing.T) {
	const id = "gym:gusty:Gusty-v0"
	folder := filepath.Dir(write(t, filepath.Join(t.TempDir(), "gusty.py"), gusty))
	inPython := func(args ...string) []byte {
		return succeed(t, with("PYTHONPATH="+folder, append(args, "--python", python(t))...)...)
	}
	plain, judged := newDir(t), newDir(t)
	inPython(gymRun(id, plain, "--seeds", "3", "--set", "eval.episodes=0")...)
	inPython(gymRun(id, judged, strings.Fields(`--seeds 3 --set eval.episodes=6 --set eval.every=256 --set eval.seed=7
		--set eval.metric=final/noise --set eval.options.counting=false`)...)...)

	training := func(dir string) []map[string]any {
		lines := metrics(t, dir)
		for _, line := range lines {
			maps.DeleteFunc(line, func(key string, _ any) bool {
				return strings.HasPrefix(key, "eval") || key == "seconds"
			})
		}
		return lines
	}
	equal(t, "training's metrics", training(judged), training(plain))
	equal(t, "policy", export(t, judged), export(t, plain))

	seeds := summary(t, judged).Seeds
	for _, seed := range seeds {
		equal(t, "a seed's noise", seed.Metrics["info/noise"], seeds[0].Metrics["info/noise"])
	}
	again := decode[struct{ Metrics map[string]float64 }](t, inPython("eval", judged, "--env", id, "--json", "--threads", "1"))
	equal(t, "the metrics of eval on one thread", again.Metrics, seeds[0].Metrics)
	equal(t, "the number of metrics", len(again.Metrics), 3)
}
