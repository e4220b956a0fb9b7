package cli_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// bins puts an item in a bin with room, until four are placed. A full bin makes it read past its table.
const bins = `
room = option("room", 2)
slip = option("slip", 99)
weights = column("weights.csv", "kg")
print("room for", room)
max_episode_steps = 9
action_space = Discrete(3)

def reset(s):
    s.placed = 0
    s.held = zeros((2, 3))
    s.least = inf
    s.luck = uniform(0, 1)

def step(s, action):
    if s.held[0, action] == room:
        s.placed = 999
    s.held[0, action] += 1
    s.held[1, action] += weights[s.placed]
    s.placed += 1
    print("placed", s.placed)
    if action == 2:
        report("last_bin", progress)
    return {"fill": 1 + progress, "slip": sqrt(slip - s.placed) * 0}, s.placed == 4

def observe(s):
    return [s.held[0], s.luck]

def mask(s):
    return s.held[0] < room
`

func binsScript(t *testing.T) string {
	folder := t.TempDir()
	write(t, filepath.Join(folder, "weights.csv"), "kg\n"+strings.Repeat("10\n20\n30\n40\n", 100))
	return write(t, filepath.Join(folder, "bins.star"), bins)
}

func TestEnvStepShowsAScriptsEpisode(t *testing.T) { showsAScriptsEpisode(t, "cpu") }

func showsAScriptsEpisode(t *testing.T, backend string) {
	p := stepWith(t, "", binsScript(t), "--actions", "[2, 2, 0]", "--progress", "0.5", "--backend", backend).expect(0, "room for 2")
	_, rest, _ := strings.Cut(p.stdout.String(), "step 2")
	wantMatch(t, rest, `^: action 2, reward 1.5
  print +placed 2(\.0)?
  s.placed +2
  s.held +\[ 0  0  2\]
 +\[ 0  0 30\]
  s.least +inf
  s.luck +0.\d+
  info/last_bin +0.5
  info/reward/fill +1.5
  info/reward/slip +0
  observation +\[0 0 2 0.\d+\]
  allowed +\[0 1\]
step 3: .*
out of actions after 3 steps, with a return of 4.5
$`)
	equal(t, "reports of the last bin", strings.Count(rest, "last_bin"), 1)
}

func TestEnvStepPlaysAllowedActionsWhenItHasNoInput(t *testing.T) {
	script := binsScript(t)
	seen := map[string]bool{}
	for seed := range 4 {
		text := string(succeed(t, "env", "step", script, "--seed", fmt.Sprint(seed)))
		wantMatch(t, text, "^reset\n.*\nterminated after 4 steps, with a return of 8\n$")
		equal(t, "the episode of an empty pipe", stepWith(t, "", script, "--seed", fmt.Sprint(seed)).expect(0).stdout.String(), text)
		seen[text] = true
	}
	equal(t, "different episodes", len(seen), 4)
	wantMatch(t, string(succeed(t, "env", "step", script, "--set", "env.max_episode_steps=2")), "truncated after 2 steps")
}

func TestEnvStepTakesAScriptsStateInOrderOrByName(t *testing.T) {
	script := binsScript(t)
	const want = `{"state":[2,0,2,0,0,25,0,"inf",0.5],"observation":[0,2,0,0.5],"reward":2,"terminated":false,"truncated":false,` +
		`"named_state":{"held":[[0,2,0],[0,25,0]],"least":"inf","luck":0.5,"placed":2},"mask":[1,0,1],"infos":{"reward/fill":2,"reward/slip":0},"printed":["placed 2`
	for _, state := range []string{`[1, 0,1,0, 0,5,0, "inf", 0.5]`, `{"luck": 0.5, "least": "inf", "placed": 1, "held": [[0,1,0], [0,5,0]]}`} {
		if got := stepWith(t, `{"action": [1], "state": `+state+"}", script).expect(0).stdout.String(); !strings.HasPrefix(got, want) {
			t.Errorf("got %s", got)
		}
	}
	for state, mention := range map[string]string{
		`{"placed": 1}`:                         "state.held is missing; a state has 9 numbers: placed, held[2, 3], least, luck",
		`{"placed": 1, "held": [[0], [0,0,0]]}`: "state.held[0]: must be a list of length 3",
		`{"luck": 0, "least": 0, "placed": 1, "held": [[0,1,0], [0,5,0]], "lock": 1}`: `reset does not set "lock"`,
	} {
		stepWith(t, `{"action": [1], "state": `+state+"}", script).expect(2, "line 1", mention)
	}
	stepWith(t, `{"action": [1], "state": [777, 0,0,0, 0,0,0, 0, 0]}`, script).expect(1, "line 1: bins.star:19")
}

func TestEnvStepsEpisodeCanBeReplayedLineByLine(t *testing.T) {
	type line struct {
		Step          int
		Action, State []float64
	}
	var last line
	for text := range bytes.Lines(succeed(t, "env", "step", "Pendulum-v1", "--episode", "--json", "--set", "env.max_episode_steps=2")) {
		now := decode[line](t, text)
		if now.Step > 0 {
			input := fmt.Sprintf(`{"state": [%v, %v], "action": %v}`, last.State[0], last.State[1], now.Action)
			equal(t, "state", decode[line](t, stepWith(t, input, "Pendulum-v1").expect(0).stdout.Bytes()).State, now.State)
		}
		last = now
	}
	equal(t, "steps", last.Step, 2)
}

func TestEnvStepRefusesWhatCannotBePlayed(t *testing.T) {
	script := binsScript(t)
	for mention, args := range map[string][]string{
		"step 3: the mask allows [1 2]":                            {script, "--actions", "0 0 0"},
		"step 2: action: bins.star takes an integer from 0 to 2":   {script, "--actions", "0,3"},
		`"left" is not a number`:                                   {script, "--actions", "left"},
		"takes 3 numbers, and the list has 2":                      {"Hopper-v5", "--actions", "0,0"},
		"action[0]: Pendulum-v1 takes a number from -2 to 2":       {"Pendulum-v1", "--actions", "3"},
		"--progress must be from 0 to 1":                           {script, "--progress", "50"},
		"--progress has no effect, since CartPole-v1 does not rea": {"CartPole-v1", "--progress", "0"},
		"has no effect on this command":                            {"CartPole-v1", "--seed", "3"},
	} {
		stepWith(t, "", args...).expect(2, mention)
	}
}

func TestEveryEnvCommandNamesAScriptsFailure(t *testing.T) {
	t.Parallel()
	failing := func(command string, mentions ...string) string {
		return run(t, "env", command, binsScript(t), "--set", "env.options.slip=2", "--backend", "cpu", "--threads", "1").expect(1, mentions...).stdout.String()
	}
	wantMatch(t, failing("step", "bins.star:", "slip", "(at step 3)"), "step 3: .*placed 3")
	wantMatch(t, failing("check", "1 fault"), `FAULT +errors [^\n]+step 3 of episode 1: bins.star:\d+: [^\n]*slip`)
	failing("bench", "bins.star:", "slip", "at step 3")
}

func TestEnvCheckOfAScript(t *testing.T) {
	result := decode[checked](t, succeed(t, "env", "check", binsScript(t), "--json"))
	wantMatch(t, result.Checks[0]["message"], `^\d+ operations in a step; a state of 9 numbers: placed, held\[2, 3\], least, luck; 400 numbers of data; it reports last_bin, `)
	wantMatch(t, result.amiss(), `^note episodes: [\d,]+ terminated and 0 truncated, after 4 steps[^\n]+\nnote rewards: always 2 [^\n]+\n$`)
	wantMatch(t, fmt.Sprint(result.Checks), "every mask allows an action.*progress changes its episodes")
}

// An action that the mask forbids would make the script fail.
func TestEnvBenchKeepsToAScriptsMask(t *testing.T) {
	t.Parallel()
	speed := decode[map[string]any](t, succeed(t, "env", "bench", binsScript(t), "--backend", "cpu", "--threads", "1", "--json"))
	if !(speed["steps"].(float64) > 0) || speed["env"] != "bins.star" {
		t.Errorf("env bench printed %v", speed)
	}
}

func TestEnvCheckAgainstAnotherEnvironment(t *testing.T) {
	t.Parallel()
	compare := func(code int, args ...string) *process {
		return run(t, append([]string{"env", "check", "Pendulum-v1", "--against", "pendulum_v1", "--episodes", "200"}, args...)...).expect(code)
	}
	text := compare(0, "--set", "env.options.g=5", "--against-set", "env.options.g=5").stdout.String()
	wantMatch(t, text, `\n(ok +same [^\n]+\n){8}ok +against +Pendulum-v1, by \d+ statistics of 200 random episodes on each side\n$`)

	printed := compare(1, "--set", "env.options.g=11", "--seed", "3", "--json").stdout.Bytes()
	wantMatch(t, decode[checked](t, printed).amiss(), `fault same dynamics: observation\[2\].*note settings: --set is for Pendulum-v1 alone`)
	result := decode[struct {
		Against struct {
			Episodes    int
			Differences []struct{ Subject string }
		}
	}](t, printed).Against
	equal(t, "the result", []any{result.Episodes, result.Differences[0].Subject}, []any{200, "observation[2]"})

	run(t, "env", "check", "CartPole-v1", "--episodes", "100").expect(2, "go with --against")
	run(t, "env", "check", "CartPole-v1", "--against", "CartPole-v1", "--episodes", "5").expect(2, "from 30 to")
	run(t, "env", "check", "CartPole-v1", "--against", "Pendulum-v1", "--against-set", "env.options.gg=1").expect(2, "--against-set", "gg")
}

func TestRealEnvCheckTellsAPortFromASlip(t *testing.T) {
	const port = `
max_episode_steps = 200
action_space = Discrete(3)

def reset(s):
    s.x, s.v = uniform(-0.6, -0.4), 0

def step(s, action):
    s.v = clip(s.v + (action - 1) * 0.001 - cos(3 * s.x) * 0.0025, -0.07, 0.07)
    s.x = clip(s.x + s.v, -1.2, 0.6)
    if s.x == -1.2:
        s.v = max(s.v, 0)
    return -1, s.x >= 0.5 and s.v >= 0

def observe(s):
    return [s.x, s.v]
`
	for name, c := range map[string]struct {
		old, new, want string
		code           int
	}{
		"true":    {"", "", `^note rewards: [^\n]+\n$`, 0},
		"gravity": {"0.0025", "0.0028", `fault same dynamics: observation\[1\]`, 1},
		"sign":    {"action - 1", "1 - action", `fault same actions: [^\n]+the sign is opposite`, 1},
	} {
		t.Run(name, func(t *testing.T) {
			script := write(t, filepath.Join(t.TempDir(), "port.star"), strings.Replace(port, c.old, c.new, 1))
			wantMatch(t, checkInPython(t, c.code, script, "--against", "gym:MountainCar-v0", "--episodes", "100", "--threads", "1").amiss(), c.want)
		})
	}
}

func TestEnvNewWritesAScriptThatLearns(t *testing.T) {
	t.Parallel()
	folder, dir := t.TempDir(), newDir(t)
	script := filepath.Join(folder, "my heater.star")
	wantMatch(t, string(succeed(t, "env", "new", filepath.Join(folder, "my heater"))), `rltrain --env '[^\n]+my heater.star'\n$`)
	equal(t, "what env check finds", decode[checked](t, succeed(t, "env", "check", script, "--json")).amiss(), "")
	succeed(t, "--env", script, "--out", dir, "--backend", "cpu", "--threads", "1", "--steps", "100000")
	if got := *summary(t, dir).Seeds[0].EvalReturn; got < 30 { // random play earns far less, and none can earn 48
		t.Errorf("the return is %v", got)
	}

	mask := "# def mask(s):\n# "
	masked := write(t, script, strings.Replace(string(read(t, script)), mask, strings.ReplaceAll(mask, "# ", ""), 1))
	wantMatch(t, string(succeed(t, "env", "step", masked)), "allowed")
}

func TestEnvNewOverwritesNothing(t *testing.T) {
	folder := t.TempDir()
	script := write(t, filepath.Join(folder, "mine.star"), "mine")
	run(t, "env", "new", script).expect(2, "mine.star exists already")
	run(t, "env", "new", filepath.Join(folder, "absent", "x")).expect(2, "there is no folder")
	run(t, "env", "new", folder+string(os.PathSeparator)).expect(2, "cannot name a script")
	run(t, "env", "new", "gym:x").expect(2, "cannot name a script")
	equal(t, "the folder", files(t, folder), map[string]string{"mine.star": "mine"})
}
