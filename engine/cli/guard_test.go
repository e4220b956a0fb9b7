package cli_test

import (
	"slices"
	"strings"
	"testing"
)

// guardedRun has three rollouts, each large enough to be judged, and spoils the second.
func guardedRun(id, dir string, flags ...string) []string {
	return slices.Concat([]string{"--env", id, "--out", dir}, strings.Fields(`--regulator guard --backend cpu --steps 6144
		--set env.n_envs=8 --set ppo.n_steps=256 --set ppo.n_epochs=1 --set network.hidden=[8] --set eval.episodes=1
		--set env.corruption={kind='spike',probability=0.3,window=[0.3333,0.6667]}`), flags)
}

const spell = "The rewards were unreliable from step 2,048 to step 4,096"

func TestAGuardsDiagnosisIsInTheProgressTheSummaryAndTheReport(t *testing.T) {
	t.Parallel()
	dir := newDir(t)
	p := run(t, guardedRun("CartPole-v1", dir, "--seeds", "2")...).
		expect(0, "guard: seed 1: The rewards have been unreliable since step 2,048", "guard: the rewards look sound again")
	seed := summary(t, dir).Seeds[1]
	equal(t, "the repaired steps", seed.RepairedSteps, 2048)
	for text, want := range map[string]string{
		p.stdout.String():                   "guard raised an alarm in 2 of 2 seeds. Seed 1: " + spell,
		seed.Diagnosis:                      spell,
		string(read(t, dir, "report.html")): "seed 2: " + spell,
	} {
		if !strings.Contains(text, want) {
			t.Errorf("%.300q lacks %q", text, want)
		}
	}
}

func TestAGuardSaysThatRewardsLookedSound(t *testing.T) {
	t.Parallel()
	dir, plain := newDir(t), newDir(t)
	printed := succeed(t, guardedRun("CartPole-v1", dir, "--set", "env.corruption.kind=none")...)
	for _, text := range [][]byte{printed, read(t, dir, "report.html")} {
		if !strings.Contains(string(text), "The rewards looked sound") {
			t.Errorf("%.300q has no diagnosis", text)
		}
	}
	succeed(t, guardedRun("CartPole-v1", plain, "--set", "env.corruption.kind=none", "--set", "regulator=none")...)
	equal(t, "the policy", export(t, dir), export(t, plain))
}

func TestGymEnvironmentsAreGuarded(t *testing.T) {
	for _, id := range []string{"gym:Pendulum-v1", "gym:tasks:MaskedDials-v0"} {
		dir := newDir(t)
		withGym(t, guardedRun(id, dir, "--set", "env.corruption.scale=100")...).expect(0)
		if got := summary(t, dir).Seeds[0].Diagnosis; !strings.Contains(got, spell) {
			t.Errorf("%s: %s", id, got)
		}
	}
}
