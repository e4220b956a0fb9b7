package cli_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

// realReader is a script of testdata, which reads a run with the tool that users would.
func realReader(t *testing.T, script string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(python(t), append([]string{"-W", "ignore", filepath.Join("testdata", script)}, args...)...)
	cmd.Stderr = os.Stderr
	return cmd
}

// watch starts one of TensorBoard's loaders. The function that it returns waits until that shows the curves.
func watch(t *testing.T, loader, dir string) (shows func(curves)) {
	t.Helper()
	cmd := realReader(t, "watch_tensorboard.py", loader, filepath.Join(dir, "tensorboard"))
	questions, err := cmd.StdinPipe()
	check(t, err)
	answers, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	t.Cleanup(func() { _, _ = questions.Close(), cmd.Wait() }) // it ends with its input
	decoder := json.NewDecoder(answers)
	return func(want curves) {
		t.Helper()
		for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(200 * time.Millisecond) {
			var got curves
			fmt.Fprintln(questions)
			check(t, decoder.Decode(&got))
			if diff := got.diff(want); diff == "" {
				return
			} else if time.Now().After(deadline) {
				t.Fatalf("the %s loader (-want +shown):\n%.2000s", loader, diff)
			}
		}
	}
}

func TestRealTensorBoardShowsTheMetrics(t *testing.T) {
	realReader(t, "") // skips before the training
	for _, loader := range []string{"python", "rust"} {
		t.Run(loader, func(t *testing.T) {
			dir := killed(t)
			// The loader sees points that are then undone, because the run goes back to these checkpoints.
			saved := files(t, filepath.Join(dir, "checkpoint"))
			live(t, dir).kill()
			shows := watch(t, loader, dir)
			shows(storedCurves(t, dir))
			for _, path := range checkpoints(dir) {
				check(t, os.Remove(path))
			}
			for name, content := range saved {
				write(t, filepath.Join(dir, "checkpoint", name), content)
			}
			succeed(t, "resume", dir)
			shows(loggedCurves(t, dir))
			watch(t, loader, dir)(loggedCurves(t, dir))

			mazes := newDir(t)
			succeed(t, slices.Concat(manyMazes, []string{"--out", mazes})...)
			watch(t, loader, mazes)(loggedCurves(t, mazes))

			till := newDir(t)
			succeed(t, tillRun(till)...)
			watch(t, loader, till)(loggedCurves(t, till))

			sac := newDir(t)
			succeed(t, offPolicyRun("sac", sac)...)
			watch(t, loader, sac)(loggedCurves(t, sac))
		})
	}
}

func TestRealSafetensorsOpensThePolicies(t *testing.T) {
	dir := newDir(t)
	exported := filepath.Join(dir, "export.safetensors")
	paths := []string{filepath.Join(dir, "policy.safetensors"), filepath.Join(dir, "best.safetensors"), exported}
	cmd := realReader(t, "read_safetensors.py", paths...)
	succeed(t, smallRun(dir)...)
	succeed(t, "export", dir, "--policy-seed", "2", "--safetensors", exported)
	output, err := cmd.Output()
	check(t, err)
	opened := decode[[]struct {
		Metadata map[string]string
		Tensors  map[string]struct {
			Type   string
			Shape  []int
			Values []float64
		}
	}](t, output)

	latest, best, one := opened[0], opened[1], opened[2]
	equal(t, "metadata", []string{latest.Metadata["first_seed"], best.Metadata["env"], one.Metadata["seed"]}, []string{"1", "Pendulum-v1", "2"})
	weight, count := one.Tensors["actor.0.weight"], one.Tensors["observation.count"]
	equal(t, "types and shapes", []any{weight.Type, weight.Shape, count.Type, count.Shape}, []any{"float32", []int{8, 3}, "float64", []int{1}})
	if seen := count.Values[0]; !(seen >= iterations*rollout && seen < (iterations+1)*rollout) {
		t.Errorf("the policy has seen %v observations in %d steps", seen, iterations*rollout)
	}
	for name, tensor := range one.Tensors {
		shape, size := append([]int{3}, tensor.Shape...), len(tensor.Values)
		equal(t, "the shapes of "+name, [][]int{latest.Tensors[name].Shape, best.Tensors[name].Shape}, [][]int{shape, shape})
		equal(t, "the second seed's "+name, latest.Tensors[name].Values[size:2*size], tensor.Values)
	}
}

func python(t *testing.T) string {
	t.Helper()
	path := os.Getenv("RLTRAIN_TEST_PYTHON")
	if path == "" {
		t.Skip("set RLTRAIN_TEST_PYTHON to a Python that has gymnasium, onnxruntime, tensorboard and safetensors")
	}
	return path
}
