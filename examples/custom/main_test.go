package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/engine"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// module is a folder outside the checkout.
type module struct {
	*testing.T
	dir string
}

func (m module) path(name string) string { return filepath.Join(m.dir, name) }

func (m module) write(name, text string) {
	if err := os.WriteFile(m.path(name), []byte(text), 0o666); err != nil {
		m.Fatal(err)
	}
}

func (m module) mustHold(name string, mentions ...string) {
	m.Helper()
	data, err := os.ReadFile(m.path(name))
	for _, mention := range mentions {
		if !bytes.Contains(data, []byte(mention)) {
			m.Errorf("%s does not mention %q (%v)", name, mention, err)
		}
	}
}

func (m module) run(program, arguments string) []byte {
	m.Helper()
	var stderr bytes.Buffer
	command := exec.CommandContext(m.Context(), program, strings.Fields(arguments)...)
	command.Dir, command.Stderr = m.dir, &stderr
	command.Env = append(command.Environ(), "GOPROXY=off", "GOWORK=off")
	stdout, err := command.Output()
	if err != nil {
		m.Fatalf("%s: %v\n%s", arguments, err, &stderr)
	}
	return stdout
}

// build makes this program in a module of its own, which can reach only what rltrain exports. The module takes over
// rltrain's requirements, as go mod tidy would, so that nothing is downloaded.
func (m module) build() string {
	const rltrain = "github.com/rltrain/rltrain"
	root := must(filepath.Abs("../.."))
	for _, path := range []string{"main.go", "boat.go", "plateau.go", "../../go.sum"} {
		m.write(filepath.Base(path), string(must(os.ReadFile(path))))
	}
	requirements := strings.Replace(string(must(os.ReadFile("../../go.mod"))), "module "+rltrain, "module example.com/harbour", 1)
	m.write("go.mod", fmt.Sprintf("%s\nrequire %s v0.0.0\nreplace %[2]s => %q\n", requirements, rltrain, root))
	m.run("go", "build -buildvcs=false -ldflags=-w -o harbour.exe .")
	return m.path("harbour.exe")
}

const crossing = `
backend = "cpu"
threads = 1
steps = 512
env = { id = "Boat-v0", n_envs = 8, options.current = 0.3 }
network.hidden = [16]
ppo = { n_steps = 64, batch_size = 128, n_epochs = 4, learning_rate = 0.01, gamma = 0.9 }
`

func TestAModuleOutsideTheCheckoutGetsEveryCommand(t *testing.T) {
	m := module{t, t.TempDir()}
	program := m.build()
	decode := func(arguments string, into any) {
		t.Helper()
		if err := json.Unmarshal(m.run(program, arguments+" --json"), into); err != nil {
			t.Fatal(err)
		}
	}
	if list := m.run(program, "env list"); !bytes.Contains(list, []byte("current=0.5")) {
		t.Errorf("the list is:\n%s", list)
	}

	if script := m.run(program, "completion bash"); !bytes.Contains(script, []byte("-F __start_harbour harbour")) {
		t.Error("the completion script is not for harbour")
	}

	m.write("boat.toml", crossing)
	var early, late, resumed engine.Summary
	decode("boat.toml --regulator plateau --out run", &early)
	decode("boat.toml --regulator plateau --out run --steps 16384", &late)
	before, after := *early.Seeds[0].EvalReturn, *late.Seeds[0].EvalReturn
	if before > -20 || after < -8 {
		t.Errorf("the return went from %v to %v", before, after)
	}
	if decode("resume run", &resumed); resumed.TotalSteps != 16384 {
		t.Errorf("the finished run has %d steps", resumed.TotalSteps)
	}
	m.mustHold("run/metrics.jsonl", `"plateau/lr_scale"`, `"info/distance"`)

	var played struct {
		Mean float64 `json:"mean_return"`
	}
	if decode("eval run", &played); played.Mean != after {
		t.Errorf("eval gave %v, and training %v", played.Mean, after)
	}
	if decode("eval run --set env.options.current=-0.9", &played); played.Mean > after-1 {
		t.Errorf("against another current it earns %v, and %v in its own", played.Mean, after)
	}
	m.run(program, "export run --onnx boat.onnx")
	m.mustHold("boat.onnx", "Boat-v0", "observation")
	checkSteersHome(t, must(engine.Open(m.path("run"))))

	m.write("study.toml", "seeds = 2\nbaseline = 'plain'\n[base]"+crossing+
		"[[arm]]\nname = 'plain'\n[[arm]]\nname = 'patient'\nregulator = [{ kind = 'plateau', patience = 2 }]")
	m.run(program, "study study.toml --out study")
	for _, dir := range []string{"run", "study"} {
		page := filepath.Join(dir, "report.html")
		if err := os.Remove(m.path(page)); err != nil {
			t.Fatal(err)
		}
		m.run(program, "report "+dir)
		m.mustHold(page, "Boat-v0", "plateau")
	}
}

func checkSteersHome(t *testing.T, run *engine.Run) {
	actor, env := must(must(run.Policy(1)).NewActor()), must(newBoat(boatOptions{Current: 0.3}))
	observation, action := make([]float32, 2), make([]float32, 2)
	err := env.Reset(rand.New(rand.NewPCG(1, 2)), observation)
	for range 30 {
		if err == nil {
			err = actor.Act(observation, action)
		}
		if err == nil && must(env.Step(action, observation)).Terminated {
			return
		}
	}
	t.Errorf("an actor leaves the boat at %v (%v)", observation, err)
}
