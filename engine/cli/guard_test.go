package cli_test

import (
	"slices"
	"strings"
	"testing"
)

// guardedRun has eight rollouts, each large enough to be judged, and spoils the sixth.
func guardedRun(id, dir string, flags ...string) []string {
	return slices.Concat([]string{"--env", id, "--out", dir}, strings.Fields(`--regulator guard --backend cpu --steps 16384
		--set env.n_envs=8 --set ppo.n_steps=256 --set ppo.n_epochs=1 --set network.hidden=[8] --set eval.episodes=1
		--set env.corruption={kind='spike',probability=0.3,window=[0.625,0.75]}`), flags)
}

const spell = "The rewards were unreliable from step 10,240 to step 12,288"

func TestAGuardsDiagnosisIsInTheProgressTheSummaryAndTheReport(t *testing.T) {
	t.Parallel()
	dir := newDir(t)
	// Progress is reported only so often, so the run must not be over at once.
	p := run(t, with(dawdle, guardedRun("CartPole-v1", dir, "--seeds", "2", "--regulator", "meddler")...)...).
		expect(0, "guard: seed 1: The rewards have been unreliable since step 10,240", "guard: the alarm is over")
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
