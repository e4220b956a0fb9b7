package gym

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/envs/host"
)

func TestTheDigestFollowsTheUsersSourceAlone(t *testing.T) {
	needPython(t)
	files := map[string]string{
		"shop/__init__.py": "import gymnasium, vendor\ngymnasium.register('Shop-v0', entry_point='shop.env:Shop')\n",
		"shop/env.py": "import gymnasium, runpy\nrunpy.run_path('by_path.py')\nclass Shop(gymnasium.Env):\n" +
			"    observation_space = action_space = gymnasium.spaces.Discrete(2)\n" +
			"    def reset(self, **_): return 0, {}\n    def step(self, _): from .rules import pay\n",
		"shop/rules/pay.py": "import editable\n", "linked/editable.py": "", "by_path.py": "", "unused.py": "",
		"site-packages/vendor.py":                   "",
		"site-packages/vendor-1.5.dist-info/RECORD": "vendor.py,,\n", "site-packages/vendor-1.5.dist-info/METADATA": "Name: Vendor\nVersion: 1.5\n",
	}
	describeWith := func(newline string, edited ...string) host.Description {
		folder := t.TempDir()
		t.Chdir(folder)
		t.Setenv("PYTHONPATH", strings.Join([]string{filepath.Join(folder, "linked"), filepath.Join(folder, "site-packages")}, string(os.PathListSeparator)))
		for name, text := range files {
			if strings.Contains(strings.Join(edited, " "), name) {
				text += "EDITED = 1\n"
			}
			check(t, os.MkdirAll(filepath.Dir(name), 0o700))
			check(t, os.WriteFile(name, []byte(strings.ReplaceAll(text, "\n", newline)), 0o600))
		}
		description, err := Maker{}.Describe(t.Context(), recipeOf("shop:Shop-v0", nil))
		check(t, err)
		return description
	}
	first := describeWith("\n")
	equal(t, "the package's version", first.Versions["vendor"], "1.5")
	equal(t, "the digest in another folder", describeWith("\r\n", "unused.py", "site-packages/vendor.py").Digest, first.Digest)
	for _, name := range []string{"shop/env.py", "linked/editable.py", "by_path.py"} {
		if describeWith("\n", name).Digest == first.Digest {
			t.Errorf("an edit of %s leaves the digest as it was", name)
		}
	}
	theirs, err := Maker{}.Describe(t.Context(), recipeOf("CartPole-v1", nil))
	check(t, err)
	if v := theirs.Versions; theirs.Digest != "" || v["vendor"] != "" || !strings.HasPrefix(v["python"], "3.") || v["gymnasium"] == "" || v["numpy"] == "" {
		t.Errorf("one of Gymnasium's own has the digest %q and the versions %v", theirs.Digest, v)
	}
}

func TestRunningStatisticsAreListedUnlessFrozen(t *testing.T) {
	description, err := Maker{}.Describe(t.Context(), module(t, `
from gymnasium.wrappers import NormalizeObservation, NormalizeReward
class Scaled(NormalizeReward): pass
class Fixed(NormalizeObservation):
    def observation(self, observation): return observation
    normalize = observation
class Welford(gymnasium.ObservationWrapper):
    def __init__(self, env):
        super().__init__(env)
        self.mean, self.var, self.count = 0, 1, 0
    def observation(self, observation):
        self.count += 1
        return observation
def make():
    frozen = NormalizeReward(Fixed(Game()))
    frozen.update_running_mean = False
    return Layer(Scaled(Welford(Layer(NormalizeObservation(frozen)))))`))
	check(t, err)
	equal(t, "the normalisers", description.Normalizers, []host.Normalizer{
		{Wrapper: "Scaled", Key: "env.normalize_reward"}, {Wrapper: "Welford", Key: "env.normalize_obs"}, {Wrapper: "NormalizeObservation", Key: "env.normalize_obs"},
	})
}

func TestOnlyChangesThatFloat32LosesAreRefused(t *testing.T) {
	const sound = "1e6 + 30 * u, 1.7e9 + 1, 1 + 1e-9 * u, 101325 + 1e-4 * u, 1.7e9 + 3600 * self.steps + u, 2**24 + 2 * (u > 0), u"
	for numbers, want := range map[string]string{
		sound:                      "",
		sound + ", 1.7e9 + 30 * u": `observation["a"][7] went from 16999999`,
		"-10**12 - self.steps, 0":  `observation["a"][0] went from -1`,
	} {
		t.Run(numbers, func(t *testing.T) {
			description, err := Maker{}.Describe(t.Context(), module(t, `
class make(Game):
    def __init__(self):
        super().__init__()
        self.observation_space = spaces.Dict(a=spaces.Box(-np.inf, np.inf, self.observe()["a"].shape))
    def observe(self):
        u = self.np_random.uniform(-1, 1)
        return {"a": np.array([`+numbers+`])}`))
			check(t, err)
			if got := description.Imprecise; !strings.HasPrefix(got, want) || strings.Contains(got, "subtract an offset") != (want != "") {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}
