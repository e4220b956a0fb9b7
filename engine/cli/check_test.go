package cli_test

import (
	"errors"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/envs"
)

// withDice adds an environment to the command, as a user's own main would.
const withDice = "TEST_DICE=1"

// dice pays for guessing the next throw.
type dice struct {
	Flaw   string `toml:"flaw"`
	Sides  int    `toml:"sides"`
	random *rand.Rand
}

func init() {
	if !isSet(withDice) {
		return
	}
	envs.Register(envs.Definition[dice]{ID: "Dice-v0", MaxEpisodeSteps: 5, Defaults: dice{Sides: 6}, New: func(d dice) (envs.Env, error) {
		if d.Flaw == "constructor" {
			return nil, errors.New("the dice are lost")
		}
		return &d, nil
	}})
}

func (d *dice) Spaces() envs.Spaces { return envs.Spaces{Observations: d.Sides, Choices: 6} }

func (d *dice) Reset(random *rand.Rand, observation []float32) error {
	d.random, observation[0] = random, random.Float32()
	return nil
}

func (d *dice) Step(action, _ []float32) (outcome envs.Outcome, _ error) {
	if d.Flaw == "panic" {
		panic("off the table")
	}
	if d.random.IntN(6) == int(action[0]) {
		outcome.Reward = 1
	}
	return outcome, nil
}

type checked struct {
	Env           string
	Faults, Notes int
	Checks        []map[string]string
}

// amiss is the faults and notes, as "status name: message".
func (c checked) amiss() (text string) {
	for _, check := range c.Checks {
		if check["status"] == "fault" || check["status"] == "note" {
			text += check["status"] + " " + check["name"] + ": " + check["message"] + "\n"
		}
	}
	return text
}

func wantMatch(t *testing.T, text, pattern string) {
	t.Helper()
	if !regexp.MustCompile("(?s)" + pattern).MatchString(text) {
		t.Errorf("%q does not match:\n%s", pattern, text)
	}
}

func TestEnvCheckOfABuiltInEnvironment(t *testing.T) {
	result := decode[checked](t, succeed(t, "env", "check", "mountaincar_v0", "--set", "env.max_episode_steps=50", "--json"))
	equal(t, "the result", []any{result.Env, result.Faults, result.Notes}, []any{"MountainCar-v0", 0, 1})
	wantMatch(t, result.amiss(), "^note rewards: always -1")
	wantMatch(t, result.Checks[7]["message"], "truncated, after 50 steps; the time limit is 50$")
}

func TestEnvCheckOfARegisteredEnvironment(t *testing.T) {
	t.Parallel()
	text := func(flaw string, code int, mentions ...string) string {
		return run(t, withDice, "env", "check", "dice-v0", "--threads", "2", "--set", "env.options.flaw="+flaw).expect(code, mentions...).stdout.String()
	}
	wantMatch(t, text("none", 0), `^(ok +\w+ +[^\n]+\n){10}ok +speed [^\n]+ in 2 on as many threads\nok +errors +none\n$`)
	wantMatch(t, text("constructor", 1, "Dice-v0 has 1 fault"), `^FAULT +spaces [^\n]+the dice are lost\n$`)
	wantMatch(t, text("panic", 1), `\nskipped +finite .*\nFAULT +errors [^\n]+step 1 of episode 1[^\n]+off the table\n    .*check_test.go`)
	run(t, withDice, "env", "check", "Dice-v0", "--set", "env.options.flow=none").expect(2, "did you mean flaw?")
}

func TestEnvBenchOfARegisteredEnvironment(t *testing.T) {
	t.Parallel()
	speed := decode[map[string]any](t, succeed(t, withDice, "env", "bench", "Dice-v0", "--threads", "1", "--set", "env.n_envs=3", "--json"))
	if !(speed["steps"].(float64) > 0) || speed["envs"] != 3.0 || speed["device"] != "host" || speed["threads"] != 1.0 {
		t.Errorf("env bench printed %v", speed)
	}
	run(t, withDice, "env", "bench", "Dice-v0", "--set", "env.options.flaw=constructor").expect(1, "the dice are lost")
	run(t, withDice, "env", "bench", "Dice-v0", "--set", "env.options.sides=4e6", "--set", "env.n_envs=5e5").expect(2, "lower env.n_envs")
}

func TestEnvStepRefusesAUsersEnvironmentUnseen(t *testing.T) {
	run(t, "RLTRAIN_PYTHON=absent", "env", "step", "gym:Ant-v5").expect(2, "only a built-in environment", "gym:Ant-v5")
	run(t, withDice, "env", "step", "Dice-v0", "--set", "env.options.flaw=constructor").expect(2, "only a built-in environment")
}

// checkInPython runs in testdata, and so finds its modules.
func checkInPython(t *testing.T, code int, args ...string) checked {
	t.Helper()
	python := os.Getenv("RLTRAIN_TEST_PYTHON")
	if python == "" {
		t.Skip("set RLTRAIN_TEST_PYTHON to a Python that has gymnasium and mujoco")
	}
	t.Parallel()
	p := command(t, append([]string{"PYTHONDONTWRITEBYTECODE=1", "env", "check", "--python", python, "--json"}, args...)...)
	p.Dir = "testdata"
	return decode[checked](t, p.start().expect(code).stdout.Bytes())
}

func TestRealEnvCheckPassesGymnasiumsOwn(t *testing.T) {
	for _, id := range strings.Fields("CartPole-v1 Taxi-v3 FrozenLake-v1 Blackjack-v1 Ant-v5 Pendulum-v1") {
		t.Run(id, func(t *testing.T) {
			for _, check := range checkInPython(t, 0, "gym:"+id, "--threads", "2").Checks {
				if check["status"] != "ok" && check["status"] != "note" {
					t.Error(check)
				}
			}
		})
	}
}

func TestRealEnvCheckNamesAFlaw(t *testing.T) {
	for flaw, want := range map[string]string{
		"none":        `^$`,
		"dtype":       `^note python: [^\n]+float64`,
		"constructor": `^fault spaces: .*flawed.py.*there is no map`,
		"unseeded":    `^fault seeding: [^\n]+\["position"\]\[0\][^\n]+the start of episode 1`,
		"leak":        `^fault resets: [^\n]+the reward[^\n]+step 1 of episode 1`,
		"shared":      `^fault instances: `,
		"nan":         `^fault finite: observation\["position"\]\[0\] is NaN at step 7 of episode 1`,
		"mask":        `^fault masks: no action is allowed at step 7 of episode 1`,
		"exception":   `^fault errors: [^\n]+step 7 of episode 1.*flawed.py.*KeyError: 'shelf'`,
	} {
		t.Run(flaw, func(t *testing.T) {
			faults := strings.Count(want, "^fault")
			result := checkInPython(t, faults, "gym:flawed:Flawed-v0", "--threads", "1", "--set", "env.options.flaw='"+flaw+"'")
			equal(t, "faults", result.Faults, faults)
			wantMatch(t, result.amiss(), want)
		})
	}
}
