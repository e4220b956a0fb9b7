package cli_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// offPolicyRun is the arguments of a tiny run of 8 iterations, in the first 2 of which nothing is learnt. Later flags win.
func offPolicyRun(algorithm, dir string, flags ...string) []string {
	env := map[string]string{"sac": "Pendulum-v1", "td3": "Pendulum-v1", "dqn": "CartPole-v1"}[algorithm]
	return slices.Concat(strings.Fields(fmt.Sprintf(`--algorithm %s --env %s --preset sb3 --backend cpu --threads 1 --seeds 2 --steps 256
		--set iteration_steps=32 --set %[1]s.learning_starts=64 --set %[1]s.batch_size=8 --set network.hidden=[8]
		--set env.max_episode_steps=21 --set eval.episodes=2 --set eval.every=128`, algorithm, env)), []string{"--out", dir}, flags)
}

func TestOffPolicyRunsAreLoggedReportedAndPlayed(t *testing.T) {
	for algorithm, c := range map[string]struct {
		tag, option string
		figures     []string
	}{
		"sac": {"train/ent_coef", "g=8,12", []string{"losses", "exploration"}},
		"td3": {"train/critic_loss", "g=8,12", []string{"losses"}},
		"dqn": {"train/loss", "sutton_barto_reward=false,true", []string{"losses", "exploration"}},
	} {
		t.Run(algorithm, func(t *testing.T) {
			t.Parallel()
			dir, files := newDir(t), t.TempDir()
			succeed(t, offPolicyRun(algorithm, dir, "--set", "env.corruption.probability=0.2")...)
			checkEvents(t, dir)
			equal(t, "points of "+c.tag, len(storedCurves(t, dir)["mean "+c.tag]), 6)

			succeed(t, "report", dir)
			equal(t, "the title", strings.Fields(string(read(t, dir, "report.md")))[1], strings.ToUpper(algorithm))
			for _, figure := range c.figures {
				read(t, dir, "figures", figure+".pdf")
			}

			type played struct {
				Return float64 `json:"mean_return"`
			}
			final := decode[played](t, succeed(t, "eval", dir, "--json", "--gif", filepath.Join(files, "a.gif"), "--trajectory", filepath.Join(files, "a.csv")))
			equal(t, "the return of eval", final.Return, *summary(t, dir).Seeds[0].EvalReturn)
			succeed(t, "eval", dir, "--best", "--policy-seed", "best", "--choice-episodes", "2", "--grid", c.option)
			if algorithm != "sac" {
				run(t, "eval", dir, "--stochastic").expect(2, algorithm, "no distribution")
			} else if decode[played](t, succeed(t, "eval", dir, "--stochastic", "--json")) == final {
				t.Error("sampled actions earn what the likeliest do")
			}

			again := newDir(t)
			succeed(t, write(t, filepath.Join(files, "printed.toml"), string(succeed(t, "config", filepath.Join(dir, "config.toml")))), "--out", again)
			equal(t, "the policy of the printed config", export(t, again), export(t, dir))
		})
	}
}

func TestInitFromTakesOverTheAlgorithm(t *testing.T) {
	t.Parallel()
	for algorithm, news := range map[string]string{"sac": "the critic starts afresh", "dqn": "the network is kept"} {
		origin, dir := newDir(t), newDir(t)
		succeed(t, offPolicyRun(algorithm, origin, "--set", algorithm+".gamma=0.9")...)
		from := []string{"--init-from", origin, "--preset", "sb3", "--backend", "cpu", "--steps", "32", "--set", "iteration_steps=32", "--out"}
		run(t, append(from, newDir(t), "--set", algorithm+".gamma=0.5")...).expect(0, news, algorithm+".gamma")
		run(t, "--init-from", origin, "--algorithm", "ppo", "--out", dir).expect(2, "trained with "+algorithm, "ppo")

		// The run ends before learning starts, so it still plays as its origin does.
		succeed(t, append(from, dir)...)
		if config := string(read(t, dir, "config.toml")); !strings.Contains(config, "\ngamma = 0.9\n") {
			t.Errorf("%s's discount was not carried:\n%s", algorithm, config)
		}
		equal(t, "the play", string(succeed(t, "eval", dir, "--episodes", "2")), string(succeed(t, "eval", origin)))
	}
}

func TestInitFromGoesOnFromAFixedTemperature(t *testing.T) {
	t.Parallel()
	origin, dir := newDir(t), newDir(t)
	succeed(t, offPolicyRun("sac", origin, "--set", "sac.ent_coef=0.05")...)
	succeed(t, offPolicyRun("sac", dir, "--init-from", origin, "--set", "sac.learning_rate=0")...)
	lines := metrics(t, dir)
	equal(t, "the temperature", fmt.Sprintf("%.4f", lines[len(lines)-1]["ent_coef"]), "0.0500")
}

const learnersStudy = `seeds = 2
[base]
preset = "sb3"
backend = "cpu"
steps = 128
iteration_steps = 32
env = {id = "Pendulum-v1", max_episode_steps = 21}
network.hidden = [8]
eval.episodes = 2
ppo = {n_steps = 32, batch_size = 16}
sac = {batch_size = 8, learning_starts = 16}
td3 = {batch_size = 8, learning_starts = 16}

[[arm]]
name = "ppo"

[[arm]]
name = "sac"
algorithm = "sac"

[[arm]]
name = "td3"
algorithm = "td3"

[grid]
"sac.ent_coef" = ["auto", 0.1]
`

func TestAStudyComparesLearners(t *testing.T) {
	t.Parallel()
	dir := newDir(t)
	// SAC's two temperatures are dials of one learner.
	equal(t, "batches", decode[struct{ Batches int }](t, succeed(t, studyOf(t, learnersStudy, dir, "--dry-run", "--json")...)).Batches, 3)
	table := string(succeed(t, studyOf(t, learnersStudy, dir)...))
	equal(t, "verdicts", strings.Count(table, "no evidence"), 4)
	equal(t, "figures of the learning curves", strings.Count(string(read(t, dir, "report.md")), "[Learning curves]"), 2)
	arms := gathered(t, dir).Arms
	if *arms[1].Mean == *arms[4].Mean {
		t.Errorf("both temperatures give %v", *arms[1].Mean)
	}
	for _, arm := range arms[1:3] {
		equal(t, arm.Name+"'s lines", len(metrics(t, filepath.Join(dir, arm.Dir, "seeds-1-2"))), 2*128/32)
	}

	run(t, "--set", "iteration_steps=32", "--out", newDir(t)).expect(2, "iteration_steps", `no effect under algorithm = "ppo"`)
	run(t, studyOf(t, learnersStudy+"iteration_steps = [16, 32]", newDir(t), "--set", "sac.iteration_steps=8")...).expect(2, "all alike")
}

func TestGymSpacesAreLearntOffPolicy(t *testing.T) {
	// The best return is 10. Random play earns at most 5, and 7.5 in Aim.
	for _, c := range [][2]string{{"dqn", "Start"}, {"dqn", "Masked"}, {"dqn", "Parts"}, {"sac", "Aim"}, {"td3", "Aim"}} {
		algorithm, dir := c[0], newDir(t)
		t.Run(algorithm+" "+c[1], func(t *testing.T) {
			flags := strings.Fields(fmt.Sprintf(`--algorithm %s --env gym:tasks:%s-v0 --preset sb3 --backend cpu --threads 1 --steps 3000
				--set network.hidden=[32,32] --set %[1]s={gamma=0,learning_rate=5e-3,batch_size=32,train_freq=1}`, algorithm, c[1]))
			withGym(t, append(flags, "--out", dir)...).expect(0)
			if final := *summary(t, dir).Seeds[0].EvalReturn; final < 9 {
				t.Errorf("the return is %v", final)
			}
		})
	}
}
