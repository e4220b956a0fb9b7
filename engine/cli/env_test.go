package cli_test

import (
	"bufio"
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"
)

type transition struct {
	State, Observation []float64
	Reward             float64
	Terminated         bool
}

func stepWith(t *testing.T, input string, args ...string) *process {
	t.Helper()
	p := command(t, append([]string{"env", "step", "--backend", "cpu"}, args...)...)
	p.Stdin = strings.NewReader(input)
	return p.start()
}

// The answers are Gymnasium's.
func stepsLikeGymnasium(t *testing.T, backend string) {
	for _, c := range []struct {
		args []string
		line string
		want transition
	}{
		{
			[]string{"CartPole-v1"}, `{"state": [2.39, 1, 0.1, -0.5], "action": [0]}`,
			transition{[]float64{2.41, 0.803621, 0.09, -0.1775521}, []float64{2.41, 0.803621, 0.09, -0.1775521}, 1, true},
		},
		{
			[]string{"Pendulum-v1", "--set", "env.options.g=3"}, `{"state": [4, -1], "action": [2.5]}`,
			transition{[]float64{3.956486, -0.8702806}, []float64{-0.685946, -0.7276524, -0.8702806}, -5.316935, false},
		},
	} {
		p := stepWith(t, c.line, append(c.args, "--backend", backend)...).expect(0, "backend: "+backend)
		if diff := cmp.Diff(c.want, decode[transition](t, p.stdout.Bytes()), cmpopts.EquateApprox(0, 1e-5)); diff != "" {
			t.Errorf("%q (-want +got):\n%s", c.args, diff)
		}
	}
}

func TestEnvStep(t *testing.T) { stepsLikeGymnasium(t, "cpu") }

const push = `{"state": [0, 0, 0.1, 0], "action": [1]}`

func TestEnvStepAnswersBeforeTheInputEnds(t *testing.T) {
	p := command(t, "env", "step", "CartPole-v1", "--backend", "cpu")
	p.Stdout = nil
	questions, err := p.StdinPipe()
	check(t, err)
	answers, err := p.StdoutPipe()
	check(t, err)
	p.start()
	for range 2 {
		_, err = io.WriteString(questions, push+"\n")
		check(t, err)
		answer, err := bufio.NewReader(answers).ReadBytes('\n')
		check(t, err)
		equal(t, "reward", decode[transition](t, answer).Reward, 1)
	}
	check(t, questions.Close())
	p.expect(0)
}

func TestEnvStepReadsInputAsPeopleSaveIt(t *testing.T) {
	want := strings.Repeat(stepWith(t, push+"\n", "CartPole-v1").expect(0).stdout.String(), 2)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(push + "\r\n" + push + "\r\n")
	check(t, err)
	for _, input := range []string{
		"\ufeff" + push + "\r\n\r\n" + push, utf16, push + "\n \n" + `{"action": [1.0], "reward": 1, "state": [0, -0e0, 1e-1, 0]}`,
	} {
		equal(t, "answers", stepWith(t, input, "cartpole_V1").expect(0).stdout.String(), want)
	}
}

func TestEnvStepNamesTheFault(t *testing.T) {
	for line, mention := range map[string]string{
		`{"state": [0, 0, 0], "action": [1]}`:       "state: must be a list of length 4",
		`{"state": [0, 0, null, 0], "action": [1]}`: "state[2]",
		`{"state": [1e39, 0, 0, 0], "action": [1]}`: "state[0]",
		`{"state": [NaN, 0, 0, 0], "action": [1]}`:  "column 12",
		`{"state": [0, 0, 0, 0]}`:                   "action is missing",
		`{"state": [0, 0, 0, 0], "action": 1}`:      "action: must be a list",
		`{"state": [0, 0, 0, 0], "action": [2]}`:    "from 0 to 1",
		`{"state": [0, 0, 0, 0], "action": [0.5]}`:  "from 0 to 1",
		`[0, 0, 0, 0]`:             "one JSON object",
		strings.Repeat("[", 2<<20): "limit",
	} {
		p := stepWith(t, push+"\n"+line+"\n"+push, "CartPole-v1").expect(2, "line 2", mention)
		equal(t, "answers before the fault", bytes.Count(p.stdout.Bytes(), []byte("\n")), 1)
	}
	stepWith(t, `{"state": [0, 0, 1, 3e38], "action": [1]}`, "CartPole-v1").expect(1, "line 1", "not finite")
}

func TestEnvList(t *testing.T) {
	list := decode[struct{ Envs []map[string]any }](t, succeed(t, "env", "list", "--json")).Envs
	equal(t, "the first entry", list[0], map[string]any{
		"id": "CartPole-v1", "observations": 4.0, "choices": 2.0, "max_episode_steps": 500.0,
		"options": map[string]any{"sutton_barto_reward": false},
	})
	lines := strings.Split(strings.TrimSpace(string(succeed(t, "env", "list"))), "\n")
	equal(t, "lines", len(lines), 1+len(list)+2)
	equal(t, "the first word after the list", strings.Fields(lines[len(lines)-2])[0], "gym:ID")
}

func TestEnvBench(t *testing.T) {
	t.Parallel()
	speed := decode[map[string]any](t, succeed(t, "env", "bench", "pendulum-v1", "--backend", "cpu", "--threads", "1", "--json"))
	steps, seconds := speed["steps"].(float64), speed["seconds"].(float64)
	if !(steps > 0) || speed["steps_per_second"] != steps/seconds || speed["env"] != "Pendulum-v1" {
		t.Errorf("env bench printed %v", speed)
	}
}
