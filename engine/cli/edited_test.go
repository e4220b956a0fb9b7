package cli_test

import (
	"fmt"
	"path/filepath"
	"testing"
)

// lampProject is a user's folder with one module, which edit rewrites with a width for its space and a reward.
type lampProject struct {
	t      *testing.T
	folder string
}

func (p lampProject) edit(width int, reward string) {
	write(p.t, filepath.Join(p.folder, "lamp.py"), fmt.Sprintf(`import gymnasium, numpy
class Lamp(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Box(0, 1, (%d,)), gymnasium.spaces.Discrete(2)
    def reset(self, *, seed=None, options=None):
        return numpy.float32([1]), {}
    def step(self, action):
        return numpy.float32([1]), %s, True, False, {}
gymnasium.register("Lamp-v0", entry_point=Lamp)
`, width, reward))
}

func (p lampProject) run(args ...string) *process {
	p.t.Helper()
	process := command(p.t, append(with("PYTHONDONTWRITEBYTECODE=1", args...), "--env", "gym:lamp:Lamp-v0", "--python", python(p.t), "--threads", "1")...)
	process.Dir = p.folder
	return process.start()
}

func TestGymRunsFollowTheEditsOfTheirEnvironment(t *testing.T) {
	p, dir := lampProject{t, t.TempDir()}, newDir(t)
	train := []string{"--out", dir, "--steps", "16", "--set", "ppo.n_steps=16"}
	p.edit(2, "1.0")
	p.run(train...).expect(1, "to continue")
	p.edit(1, "numpy.nan")
	p.run("resume", dir).expect(1, "reward")
	p.edit(1, "3.0")
	p.run(train...).expect(0)
	first := summary(t, dir)
	equal(t, "the return after the fixes", *first.Seeds[0].EvalReturn, 3.0)
	for _, name := range []string{"rltrain", "python", "gymnasium", "numpy"} {
		if first.Versions[name] == "" {
			t.Errorf("versions lacks %s: %v", name, first.Versions)
		}
	}

	p.edit(1, "4.0")
	p.run(train...).expect(2, "source has changed")
	p.run("resume", dir).expect(0, "source has changed")
	equal(t, "the summary", summary(t, dir), first)
	p.run("resume", dir, "--steps", "32").expect(0, "goes on with the new one")
	if summary(t, dir).EnvDigest == first.EnvDigest {
		t.Error("the digest is still the old source's")
	}
}

func TestGymRunSaysThatItsEvaluationPlayedAnEdit(t *testing.T) {
	p, dir := lampProject{t, t.TempDir()}, newDir(t)
	p.edit(1, `open(__file__, "a").write("#") * 1.0`)
	p.run("--out", dir, "--steps", "16", "--set", "ppo.n_steps=16").expect(0, "changed during training")
}

func TestARunKeepsTheDigestOfItsOrigin(t *testing.T) {
	one, other, again := newDir(t), newDir(t), newDir(t)
	origin := trained(t)
	succeed(t, smallRun(one, "--init-from", origin)...)
	succeed(t, smallRun(again, "--init-from", origin)...)
	succeed(t, smallRun(other, "--init-from", one)...)
	digest := summary(t, one).InitDigest
	if digest == "" || digest != summary(t, again).InitDigest || digest == summary(t, other).InitDigest {
		t.Errorf("the digests are %q, %q of the same origin and %q of another", digest, summary(t, again).InitDigest, summary(t, other).InitDigest)
	}
	write(t, filepath.Join(one, "summary.json"), "lost")
	succeed(t, "resume", one)
	equal(t, "the digest in a rebuilt summary", summary(t, one).InitDigest, digest)
}
