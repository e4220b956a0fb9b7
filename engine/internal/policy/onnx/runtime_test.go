package onnx_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"gonum.org/v1/gonum/stat"

	"github.com/rltrain/rltrain/engine"
	"github.com/rltrain/rltrain/envs/host"
)

func needPython(t *testing.T) string {
	t.Helper()
	python := os.Getenv("RLTRAIN_TEST_PYTHON")
	if python == "" {
		t.Skip("set RLTRAIN_TEST_PYTHON to an interpreter with onnx, onnxruntime, gymnasium and mujoco")
	}
	return python
}

// ask runs a command of testdata/run_onnx.py, which reads and writes JSON.
func ask[T any](t *testing.T, python string, request any, arguments ...string) (answer T) {
	t.Helper()
	input, err := json.Marshal(request)
	check(t, err)
	var stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), python, append([]string{"testdata/run_onnx.py"}, arguments...)...)
	command.Stdin, command.Stderr = bytes.NewReader(input), &stderr
	output, err := command.Output()
	if err != nil {
		t.Fatalf("run_onnx.py %q: %v\n%s", arguments, err, &stderr)
	}
	check(t, json.Unmarshal(output, &answer))
	return answer
}

// signature is the inputs and the output as onnxruntime prints them.
func signature(spaces host.Spaces) []string {
	values := []string{fmt.Sprintf("observation tensor(float) ['batch', %d]", spaces.Observation.Width())}
	if spaces.Masked && spaces.MaskFrom != "observation" {
		values = append(values, fmt.Sprintf("action_mask tensor(int8) ['batch', %d]", spaces.MaskWidth()))
	}
	action := "action tensor(int64) ['batch'"
	if spaces.Action.Type == host.Box {
		action = "action tensor(float) ['batch'"
	}
	for _, size := range spaces.Action.Shape {
		action += fmt.Sprintf(", %d", size)
	}
	return append(values, action+"]")
}

func TestTheLayoutFlattensAsGymnasiumDoes(t *testing.T) {
	python := needPython(t)
	e := spaceExample(t, "nested", host.Spaces{Observation: nested, Action: actionSpaces["Discrete"]})
	rows := ask[struct{ Layout, Gymnasium [][]float32 }](t, python, nil, "flatten", e.path)
	if diff := cmp.Diff(rows.Gymnasium, rows.Layout); diff != "" || len(rows.Layout) == 0 {
		t.Errorf("%d observations (-Gymnasium +layout):\n%s", len(rows.Layout), diff)
	}
}

func TestONNXRuntimeActsAsRltrainDoes(t *testing.T) {
	python := needPython(t)
	all, request := examples(t), map[string]map[string][][]float32{}
	for _, e := range all {
		request[e.path] = map[string][][]float32{"observation": e.observations}
		if e.maskInput() != nil {
			request[e.path]["action_mask"] = e.masks
		}
	}
	answers := ask[map[string]struct {
		Signature        []string
		Metadata         map[string]string
		Batched, Singles []float64
	}](t, python, request, "act")
	for _, e := range all {
		t.Run(e.name, func(t *testing.T) {
			answer := answers[e.path]
			if diff := cmp.Diff(signature(e.spaces), answer.Signature); diff != "" {
				t.Errorf("inputs and output (-want +got):\n%s", diff)
			}
			m := answer.Metadata
			if e.trained && (m["seed"] != "1" || e.name != fmt.Sprintf("%s,%s,normalize=%s", m["env"], m["activation"], m["normalize_obs"])) {
				t.Errorf("metadata %v", m)
			}
			e.compare(t, answer.Batched)
			e.compare(t, answer.Singles)
		})
	}
}

func TestAGaitEarnsItsReturnInGymnasium(t *testing.T) {
	python := needPython(t)
	const tolerance = 0.1
	for _, id := range []string{"HalfCheetah-v5", "Hopper-v5", "Walker2d-v5"} {
		t.Run(strings.TrimSuffix(id, "-v5"), func(t *testing.T) {
			run, path := export(t, fmt.Sprintf("env.id = %q\nsteps = 400_000\neval.episodes = 0", id))
			policy, err := run.Policy(run.Config.Seed)
			check(t, err)
			cfg := *run.Config
			cfg.Eval.Episodes = 500
			own, err := policy.Evaluate(t.Context(), &cfg, engine.EvalOptions{}, engine.Monitor{})
			check(t, err)
			want, deviation := stat.MeanStdDev(own.Returns, nil)
			if want < 500 {
				t.Fatalf("a return of %.0f is no gait", want)
			}

			// The gait differs by instruction set, so its own spread decides how many of Gymnasium's slow episodes put
			// the tolerance at 5 standard errors. The floor is for a gait that falls only rarely.
			ratio := 5 * deviation / (tolerance * want)
			episodes := max(30, int(math.Ceil(ratio*ratio)))
			got, spread := stat.MeanStdDev(ask[[]float64](t, python, nil, "play", path, strconv.Itoa(episodes)), nil)
			t.Logf("rltrain: %.0f ± %.0f over %d episodes; Gymnasium: %.0f ± %.0f over %d (standard errors)",
				want, stat.StdErr(deviation, float64(len(own.Returns))), len(own.Returns), got, stat.StdErr(spread, float64(episodes)), episodes)
			if !(math.Abs(got-want) <= tolerance*want) {
				t.Errorf("the return in Gymnasium is %.0f, and rltrain reports %.0f", got, want)
			}
		})
	}
}
