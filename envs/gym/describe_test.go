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

func TestRunningStatisticsAreListedIfTheyChangeWhatThePolicyGets(t *testing.T) {
	const parts = `
from gymnasium.wrappers import NormalizeObservation, NormalizeReward, TransformReward
class Same(Game):
    def observe(self): return np.float32([1, self.steps])
class Stat:
    def __init__(self): self._n, self._M, self._S = 0, 0.0, 1.0
    def __call__(self, x):
        self._n += 1
        self._M += (np.mean(x) - self._M) / self._n
        return x - self._M
class Filter(gymnasium.ObservationWrapper):
    def __init__(self, env): super().__init__(env); self.stats = {"all": Stat()}
    def observation(self, x): return self.stats["all"](x)
class Frozen(Filter):
    def observation(self, x): return x - self.stats["all"]._M
class Logged(Filter):
    def observation(self, x): self.stats["all"](x); return x
class Moving(gymnasium.ObservationWrapper):
    def __init__(self, env): super().__init__(env); self.obs_mean, self.obs_var = 0.0, 1.0
    def observation(self, x): self.obs_mean += (x - self.obs_mean) / 100; return x - self.obs_mean
class Holder(Game):
    def __init__(self, held): super().__init__(); self.held = held
    def reset(self, **keywords): return self.held.reset(**keywords)
    def step(self, action): return self.held.step(action)
class Trader(Game):
    def observe(self):
        if not self.steps: self.returns = Stat()
        self.price_mean, self.price_std = self.resets + self.steps, 1
        return self.returns(super().observe())
`
	const obs, reward = "env.normalize_obs", "env.normalize_reward"
	for env, want := range map[string][]host.Normalizer{
		"NormalizeReward(Moving(Holder(NormalizeObservation(Filter(Same())))))": {
			{Wrapper: "Moving", Key: obs}, {Wrapper: "NormalizeReward", Key: reward}, {Wrapper: "NormalizeObservation", Key: obs}, {Wrapper: "Filter", Key: obs},
		},
		"TransformReward(Same(), (lambda stat: lambda r: stat(r * np.random.rand()))(Stat()))": {{Wrapper: "TransformReward", Key: reward}},
		"TransformReward(NormalizeReward(Same()), np.sign)":                                    {{Wrapper: "NormalizeReward", Key: reward}},
		"TransformReward(Same(), (lambda returns: lambda r: 0 * returns(r))(Stat()))":          {{Wrapper: "TransformReward", Key: reward}},
		"Logged(Same())":   {},
		"Frozen(Trader())": {},
	} {
		t.Run(env, func(t *testing.T) {
			description, err := Maker{}.Describe(t.Context(), module(t, parts+"def make(): return "+env))
			check(t, err)
			equal(t, "the normalisers", description.Normalizers, want)
		})
	}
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
