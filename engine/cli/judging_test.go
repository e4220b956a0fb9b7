package cli_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/engine"
	"github.com/rltrain/rltrain/envs"
)

// till reports its takings, also under a name that a terminal would act on.
type till struct{ takings float64 }

const loudName = "\x1b[2J \"é\"\t<b>"

func init() {
	envs.Register(envs.Definition[struct{}]{ID: "Till-v0", MaxEpisodeSteps: 4, New: func(struct{}) (envs.Env, error) { return &till{}, nil }})
}

func (*till) Spaces() envs.Spaces { return envs.Spaces{Observations: 1, Choices: 2} }

func (t *till) Reset(r *rand.Rand, _ []float32) error {
	t.takings = r.Float64()
	return nil
}

func (t *till) Step(action, _ []float32) (envs.Outcome, error) {
	t.takings += float64(action[0])
	return envs.Outcome{Reward: 1}, nil
}

func (t *till) Report(add func(string, float64)) {
	add("takings", t.takings)
	add(loudName, -t.takings)
}

func tillRun(dir string, flags ...string) []string {
	return slices.Concat(strings.Fields(`--env Till-v0 --preset sb3 --backend cpu --seeds 2 --steps 64 --set ppo.n_steps=16
		--set network.hidden=[] --set eval.episodes=2 --set eval.every=32 --out`), []string{dir}, flags)
}

func TestTheResultShowsTheMetricAsText(t *testing.T) {
	t.Parallel()
	dir := newDir(t)
	result := string(succeed(t, tillRun(dir, "--set", "eval.metric=final/"+loudName, "--set", "eval.stop_at=-9")...))
	for _, want := range []string{
		`eval return  eval final/[U+001B][2J "é" <b>`, `eval final/[U+001B][2J "é" <b>: mean -`, "2 of 2 seeds reached eval.stop_at = -9\n",
		"do not say which is best\nto rank the seeds: rltrain eval '" + dir + "' --policy-seed all\n",
	} {
		if !strings.Contains(result, want) || strings.Contains(result, "\x1b") {
			t.Errorf("the result lacks %q:\n%q", want, result)
		}
	}
	if checkEvents(t, dir); len(storedCurves(t, dir)["seed-2 eval/final/"+loudName]) != 1 {
		t.Error("TensorBoard lacks the metric")
	}
	if status := string(succeed(t, "status", dir)); !strings.HasPrefix(status, "finished: step 64 of 64 (100%); 2 of 2 runs finished") {
		t.Errorf("the status is %q", status)
	}
	run(t, "resume", dir).expect(0, "nothing to do")
}

func TestAMisspeltMetricIsPutRightInTheSameFolder(t *testing.T) {
	t.Parallel()
	dir := newDir(t)
	run(t, tillRun(dir, "--set", "eval.metric=final/taking")...).expect(2, "rltrain resume '"+dir+"' --set eval.metric=final/takings\n")
	succeed(t, "resume", dir, "--set", "eval.metric=final/takings")
	run(t, tillRun(dir, "--set", "eval.metric=final/takings")...).expect(0, "nothing to do")
	run(t, "resume", dir, "--set", "eval.metric=return").expect(2, "already chosen the best policies")
}

func TestAKilledRunStopsItsSeedsAsAnUnbrokenOneDoes(t *testing.T) {
	t.Parallel()
	// The target lies between the seeds' first evaluations, which come before the kill.
	early := []string{"--set", "eval.every=64", "--set", "eval.minimize=true", "--set", "checkpoint.every=0s"}
	var first []float64
	for _, seed := range summary(t, trained(t, append(early, "--steps", "64")...)).Seeds {
		first = append(first, *seed.EvalReturn)
	}
	slices.Sort(first)
	flags := slices.Concat(early, []string{"--set", fmt.Sprint("eval.stop_at=", (first[0]+first[1])/2)})
	dir := newDir(t)
	live(t, dir, flags...).kill()
	succeed(t, "resume", dir)
	sameResults(t, dir, trained(t, flags...))
	checkEvents(t, dir)
	if seeds := summary(t, dir).Seeds; !slices.ContainsFunc(seeds, func(seed engine.SeedSummary) bool { return seed.StoppedEarly && seed.Steps == 64 }) {
		t.Errorf("no seed stopped at its first evaluation: %+v", seeds)
	}
}
