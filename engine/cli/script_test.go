package cli_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/engine"
)

// shop pays a price from a file at each of its steps, whatever the policy does, and a little more for the right choice.
const shop = `
file = option("file", "data/prices.csv")
bonus = option("bonus", 1)
hours = option("hours", 5)
prices = column(file, "price")
max_episode_steps = hours
action_space = Discrete(3)

def reset(s):
    s.hour = integers(0, len(prices))
    s.wanted = integers(0, 2)

def step(s, action):
    right = action == s.wanted
    s.hour = (s.hour + 1) % len(prices)
    s.wanted = integers(0, 2)
    report("right", right)
    return {"price": prices[s.hour], "bonus": bonus * right * progress}, False

def observe(s):
    return {"wanted": s.wanted, "hour": s.hour}

def mask(s):
    return [True, True, s.wanted == 1]
`

func pricesOf(price, rows int) string { return "price\n" + strings.Repeat(fmt.Sprintln(price), rows) }

// newShop returns the path of the script, beside which the prices are 1, 2 and 3 in three files.
func newShop(t *testing.T) string {
	dir := filepath.Join(t.TempDir(), "my shop")
	check(t, os.MkdirAll(filepath.Join(dir, "data"), 0o777))
	write(t, filepath.Join(dir, "data", "prices.csv"), pricesOf(1, 4))
	write(t, filepath.Join(dir, "held-out.csv"), pricesOf(2, 4))
	write(t, filepath.Join(dir, "unread.csv"), pricesOf(3, 4))
	return write(t, filepath.Join(dir, "shop.star"), shop)
}

func beside(script, name string) string { return filepath.Join(filepath.Dir(script), name) }

func amend(t *testing.T, path, old, with string) {
	t.Helper()
	text := string(read(t, path))
	if !strings.Contains(text, old) {
		t.Fatalf("%s has no %q", path, old)
	}
	write(t, path, strings.Replace(text, old, with, 1))
}

func shopRun(script, dir string, flags ...string) []string {
	return slices.Concat([]string{"--env", script, "--out", dir}, strings.Fields(`--backend cpu --seeds 2 --steps 128 --set env.n_envs=2
		--set ppo.n_steps=16 --set ppo.batch_size=16 --set ppo.n_epochs=2 --set network.hidden=[8] --set eval.episodes=3`), flags)
}

// earned is the mean return of an evaluation without the bonus, which is the price times the hours.
func earned(t *testing.T, dir string, flags ...string) any {
	t.Helper()
	return decode[map[string]any](t, succeed(t, slices.Concat([]string{"eval", dir, "--json", "--set", "env.options.bonus=0"}, flags)...))["mean_return"]
}

func TestARunOfAScriptStandsAlone(t *testing.T) {
	t.Parallel()
	script, whole, broken, moved := newShop(t), newDir(t), newDir(t), newDir(t)
	flags := strings.Fields(fmt.Sprintf(`--steps %d --regulator meddler --set eval.every=320 --set eval.options.file=held-out.csv
		--set checkpoint.every=0s --set env.critic_only=["hour"] --set eval.metric=info/right`, iterations*rollout))
	succeed(t, shopRun(script, whole, flags...)...)
	run(t, with(dawdle, shopRun(script, broken, flags...)...)...).await(func() bool {
		live, err := engine.Open(broken)
		return err == nil && live.Summary.TotalSteps > 0
	}).kill()
	equal(t, "the killed run's status", summary(t, broken).Status, engine.StatusRunning)
	check(t, os.RemoveAll(filepath.Dir(script)))
	check(t, os.Rename(broken, moved))
	run(t, "resume", moved, "--steps", "1e4").expect(2, "because the script's progress depends on it")
	run(t, "resume", moved).expect(0, "from step")
	sameResults(t, moved, whole)
	run(t, shopRun(script, moved, flags...)...).expect(0, "no longer has shop.star, data/prices.csv, held-out.csv", "nothing to do")

	played := decode[map[string]any](t, succeed(t, "eval", moved, "--json"))
	equal[any](t, "the run's own evaluation", played["mean_return"], *summary(t, moved).Seeds[0].EvalReturn)
	equal(t, "the return on the held-out prices", earned(t, moved), 10.0)
	equal(t, "the return on those of training", earned(t, moved, "--set", "eval.options={}"), 5.0)

	var listing string
	for _, name := range []string{"data/prices.csv", "held-out.csv", "shop.star"} {
		listing += fmt.Sprintf("%x  %s\n", sha256.Sum256(read(t, moved, "script", name)), name)
	}
	s := summary(t, moved)
	equal(t, "the summary", []string{s.Env, s.EnvDigest}, []string{"shop.star", fmt.Sprintf("%x", sha256.Sum256([]byte(listing)))})
	equal(t, "the number of files in the copy", len(files(t, filepath.Join(moved, "script"))), 4)

	again, tuned := newDir(t), newDir(t)
	succeed(t, filepath.Join(moved, "config.toml"), "--out", again)
	sameResults(t, again, whole)
	succeed(t, "--init-from", moved, "--steps", "1", "--backend", "cpu", "--out", tuned)
	check(t, os.RemoveAll(moved))
	equal(t, "the return of a run that started from it", earned(t, tuned), 10.0)

	// What is shared runs no script, and tells nothing of where it lay.
	check(t, os.RemoveAll(filepath.Join(whole, "script")))
	out := t.TempDir()
	succeed(t, "export", whole, "--onnx", out+"/p.onnx", "--c", out+"/p.h", "--safetensors", out+"/p.safetensors")
	succeed(t, "report", whole)
	write(t, filepath.Join(out, "report.html"), string(read(t, whole, "report.html")))
	for name, content := range files(t, out) {
		if !strings.Contains(content, "shop.star") || strings.Contains(content, "my shop") || strings.Contains(content, "held-out") {
			t.Errorf("%s should name the script, and neither its folder nor its data", name)
		}
	}
}

func TestARunNeverMixesTwoVersionsOfAScript(t *testing.T) {
	t.Parallel()
	script, dir := newShop(t), newDir(t)
	succeed(t, shopRun(script, dir)...)
	before := files(t, dir)
	run(t, shopRun(script, dir, "--set", "env.options.bonus=2")...).expect(2, "env.options.bonus: the run has 1 and cannot continue with 2")

	write(t, beside(script, "data/prices.csv"), pricesOf(7, 4))
	run(t, shopRun(script, dir)...).expect(2, "data/prices.csv has changed since the run began", "rltrain resume")
	amend(t, script, `hours = option("hours", 5)`, "hours = 6")
	run(t, shopRun(script, dir)...).expect(2, "data/prices.csv and shop.star have changed")
	run(t, "resume", dir, "--env", script).expect(2, "have changed")
	run(t, "resume", dir).expect(0, "nothing to do")
	equal(t, "the run's files", files(t, dir), before)
	equal(t, "the return in the copy", earned(t, dir), 5.0)
	equal(t, "the return in the script as it is now", earned(t, dir, "--env", script), 42.0)
}

func TestADamagedCopyIsRefusedAndMended(t *testing.T) {
	t.Parallel()
	script, dir := newShop(t), newDir(t)
	succeed(t, shopRun(script, dir)...)
	kept := filepath.Join(dir, "script")
	before := files(t, kept)
	for name, mention := range map[string]string{"shop.star": "edited or damaged", "data/prices.csv": "edited or damaged", "files.json": "files.json is damaged"} {
		write(t, filepath.Join(kept, name), before[name][1:])
		run(t, "eval", dir).expect(2, mention, filepath.Base(name))
		run(t, "resume", dir).expect(2, mention)
		succeed(t, shopRun(script, dir)...)
		equal(t, "the copy, once "+name+" is mended", files(t, kept), before)
	}
	run(t, "eval", dir, "--trajectory", filepath.Join(kept, "data", "prices.csv")).expect(2, "the run's own files")

	// Without its list, only the checkpoint says what the run was trained on.
	check(t, os.RemoveAll(kept))
	amend(t, script, "prices[s.hour]", "2 * prices[s.hour]")
	run(t, shopRun(script, dir)...).expect(2, "another version of shop.star")

	check(t, os.CopyFS(kept, os.DirFS(filepath.Dir(newShop(t)))))
	write(t, filepath.Join(kept, "files.json"), `{"format_version": 2}`)
	run(t, "eval", dir).expect(2, "use a newer release")

	mine := t.TempDir()
	check(t, os.Mkdir(filepath.Join(mine, "script"), 0o777))
	write(t, filepath.Join(mine, "script", "shop.star"), "# mine")
	run(t, shopRun(script, mine)...).expect(2, "the copy of the script would replace it")
	equal(t, "a user's own folder", files(t, filepath.Join(mine, "script")), map[string]string{"shop.star": "# mine"})
}

func TestARunThatFailedAtOnceTrainsAfterTheFix(t *testing.T) {
	t.Parallel()
	script, dir, fresh := newShop(t), newDir(t), newDir(t)
	amend(t, script, "(s.hour + 1) % len(prices)", "s.hour + 9")
	amend(t, script, "data/prices.csv", "unread.csv")
	run(t, shopRun(script, dir)...).expect(1, "shop.star:18")
	write(t, script, shop)
	succeed(t, shopRun(script, dir)...)
	succeed(t, shopRun(script, fresh)...)
	equal(t, "the policy", read(t, dir, "policy.safetensors"), read(t, fresh, "policy.safetensors"))
	equal(t, "the copy", files(t, filepath.Join(dir, "script")), files(t, filepath.Join(fresh, "script")))
}

func TestEvalPlaysAScriptUnderOtherOptions(t *testing.T) {
	t.Parallel()
	script, dir := newShop(t), newDir(t)
	succeed(t, shopRun(script, dir, "--set", "env.options.hours=4")...)
	equal(t, "a file that the run never read", earned(t, dir, "--set", "env.options.file=unread.csv"), 12.0)
	equal(t, "the script's own limit", earned(t, dir, "--set", "env.options.hours=7"), 7.0)
	other := write(t, beside(script, "other.star"), strings.Replace(shop, "data/prices.csv", "held-out.csv", 1))
	equal(t, "another script, with its defaults and the run's choices", earned(t, dir, "--env", other), 8.0)

	var returns []float64
	for _, point := range decode[struct {
		Grid []struct {
			Return float64 `json:"mean_return"`
		}
	}](t, succeed(t, "eval", dir, "--json", "--set", "env.options.bonus=0", "--grid", "file=held-out.csv,unread.csv", "--grid", "hours=1,10")).Grid {
		returns = append(returns, point.Return)
	}
	equal(t, "the grid", returns, []float64{2, 20, 3, 30})
	run(t, "eval", dir, "--grid", "huors=1,2").expect(2, "did you mean hours?")
	run(t, "eval", dir, "--grid", "file=unread.csv,lost.csv").expect(2, "grid point file=lost.csv", "shop.star:5")
	run(t, "eval", dir, "--gif", "a.gif").expect(2, "is a script, which has no picture")

	// A run's own config is not the user's word for a file.
	amend(t, filepath.Join(dir, "config.toml"), "data/prices.csv", "unread.csv")
	run(t, "eval", dir).expect(2, "has no unread.csv")
}

const shopStudy = `
seeds = 2
[base]
steps = 64
backend = "cpu"
env = { id = "shop.star", n_envs = 2, options = { bonus = 0 } }
ppo = { n_steps = 16, batch_size = 16, n_epochs = 1 }
network.hidden = [4]
eval.episodes = 2
[[arm]]
name = "plain"
[[arm]]
name = "bold"
ppo.learning_rate = 0.01
[grid]
"env.options.file" = ["data/prices.csv", "held-out.csv"]
`

func TestAStudyKeepsItsScript(t *testing.T) {
	t.Parallel()
	script, dir := newShop(t), newDir(t)
	write(t, beside(script, "held-out.csv"), pricesOf(2, 40_000))
	file := write(t, beside(script, "study.toml"), shopStudy)
	study := func(flags ...string) *process {
		return run(t, slices.Concat([]string{"study", file, "--out", dir, "--json"}, flags)...)
	}
	means := func(p *process) (all []float64) {
		for _, arm := range decode[struct{ Arms []struct{ Mean float64 } }](t, p.expect(0).stdout.Bytes()).Arms {
			all = append(all, arm.Mean)
		}
		return all
	}
	// Seeds that fail at once hold the study to nothing.
	amend(t, script, "(s.hour + 1) % len(prices)", "s.hour + 99999")
	amend(t, script, `"hours", 5`, `"hours", 3`)
	<-study().exited
	write(t, script, shop)
	study("--shard", "0/2").expect(0)

	amend(t, script, "prices[s.hour]", "2 * prices[s.hour]")
	kept := filepath.Join(dir, "scripts", "shop.star")
	study().expect(2, "the source of shop.star has changed", "env.id="+filepath.Join(kept, "shop.star"))
	check(t, os.Rename(script, script+".new"))
	check(t, os.Remove(beside(script, "held-out.csv")))
	equal(t, "the means, from the copy", means(study()), []float64{5, 5, 10, 10})

	large, err := os.Stat(filepath.Join(kept, "held-out.csv"))
	check(t, err)
	copies, _ := filepath.Glob(filepath.Join(dir, "runs", "*", "seeds-1-2", "script", "held-out.csv")) // the pattern is well formed
	equal(t, "the units with the large file", len(copies), 2)
	for _, path := range copies {
		if own, err := os.Stat(path); err != nil || !os.SameFile(own, large) {
			t.Errorf("%s is not the study's file: %v", path, err)
		}
	}
	unit := newDir(t)
	check(t, os.CopyFS(unit, os.DirFS(filepath.Dir(filepath.Dir(copies[0])))))

	check(t, os.Rename(script+".new", script))
	equal(t, "the means, with the copy named", means(study("--set", "env.id="+filepath.Join(kept, "shop.star"))), []float64{5, 5, 10, 10})
	equal(t, "the means, retrained", means(study("--retrain-stale")), []float64{10, 10, 20, 20})
	equal(t, "the return of a unit by itself", earned(t, unit), 10.0)
	for _, name := range []string{"report.html", "report.md", "results.json", "results.csv"} {
		if bytes.Contains(read(t, dir, name), []byte("my shop")) {
			t.Errorf("%s names the script's folder", name)
		}
	}
}

func TestAStudyTellsScriptsApartByName(t *testing.T) {
	t.Parallel()
	script := newShop(t)
	other := strings.ReplaceAll(strings.Replace(shop, "data/prices.csv", "prices.csv", 1), `"bonus", 1`, `"bonus", 2`)
	write(t, beside(script, "data/shop.star"), other)
	write(t, beside(script, "data/new.star"), other)
	study := func(top, id string) *process {
		text, _, _ := strings.Cut(strings.Replace(shopStudy, ", options = { bonus = 0 }", "", 1), "[grid]")
		return run(t, "study", write(t, beside(script, "study.toml"), top+text+"env.id = '"+id+"'"), "--out", newDir(t))
	}
	study("", "data/shop.star").expect(2, "give them different names")
	study("", "data/new.star").expect(0, "there will be no verdict", `"env.id"`)
	if p := study(`comparable = ["env.id"]`, "data/new.star").expect(0); strings.Contains(p.stderr.String(), "no verdict") {
		t.Errorf("the scripts' own defaults stand in the way of a verdict:\n%s", &p.stderr)
	}
}

// Users have the like of this run, whose original is gone, so never make it again.
func TestAStoredRunOfAScriptGoesOn(t *testing.T) {
	t.Parallel()
	dir := newDir(t)
	check(t, os.CopyFS(dir, os.DirFS("testdata/script-run-v1")))
	equal(t, "the return", earned(t, dir), 6.0)
	run(t, "resume", dir, "--steps", "64").expect(0, "from step 32")
	equal(t, "the steps", summary(t, dir).TotalSteps, 64)
	equal(t, "the copy", files(t, filepath.Join(dir, "script")), files(t, "testdata/script-run-v1/script"))
}

func TestBenchTimesAScript(t *testing.T) {
	t.Parallel()
	if text := succeed(t, "bench", newShop(t), "--backend", "cpu", "--time", "1ms", "--set", "network.hidden=[4]"); !bytes.Contains(text, []byte("shop.star")) {
		t.Errorf("bench printed:\n%s", text)
	}
}

func TestScriptsAreCompleted(t *testing.T) {
	t.Parallel()
	top := filepath.Dir(filepath.Dir(newShop(t)))
	for typed, want := range map[string]string{"my": "my shop/\n", "my shop/": "my shop/data/\nmy shop/shop.star\n"} {
		p := command(t, "__complete", "--env", typed)
		p.Dir = top
		offered, _, _ := strings.Cut(p.start().expect(0).stdout.String(), ":")
		equal(t, "what follows "+typed, offered, want)
	}
}

func TestAnOptionThatOnlyOneModeDeclaresIsLeftOutOfTheOther(t *testing.T) {
	t.Parallel()
	script, dir, mixed, tuned := newShop(t), newDir(t), newDir(t), newDir(t)
	amend(t, script, `option("hours", 5)`, `option("days", 2) * 24 if option("long", False) else option("hours", 5)`)
	succeed(t, shopRun(script, dir, "--set", "env.options.hours=6")...)
	equal(t, "the return in the other mode", earned(t, dir, "--set", "env.options.long=true"), 48.0)
	succeed(t, "eval", dir, "--grid", "long=false,true")
	succeed(t, "--init-from", dir, "--out", tuned, "--steps", "1", "--backend", "cpu", "--set", "env.options.long=true")
	equal(t, "the fine-tuned run's return", earned(t, tuned), 48.0)
	succeed(t, shopRun(script, mixed, "--set", "eval.options.long=true", "--set", "env.max_episode_steps=3")...)
	succeed(t, "eval", mixed)
	run(t, "eval", dir, "--set", "env.options.long=true", "--set", "env.options.hours=7").expect(2, "env.options.hours: unknown key")
}

func TestMistakesWithAScriptCostNoData(t *testing.T) {
	t.Parallel()
	script, dir := newShop(t), newDir(t)
	run(t, shopRun(strings.TrimSuffix(script, ".star"), dir)...).expect(2, "a script's path ends in .star")
	run(t, shopRun(script, dir, "--set", "eval.options.hours=9")...).expect(2, "have step return whether it is truncated")
	succeed(t, shopRun(script, dir)...)
	run(t, "eval", dir, "--set", "env.options.file=unread.csv", "--trajectory", beside(script, "unread.csv")).expect(2, "choose another name")
	equal(t, "the data", string(read(t, beside(script, "unread.csv"))), pricesOf(3, 4))
	if p := run(t, "eval", dir, "--set", "env.options.file=lost.csv").expect(2, "cannot read lost.csv"); strings.Contains(p.stderr.String(), "env.options={}") {
		t.Errorf("the run's own options are blamed: %s", p.stderr.String())
	}
}
