package cli_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// manualScript is the first Python under a heading of the page on exports.
func manualScript(t *testing.T, heading string) string {
	_, script, _ := strings.Cut(string(read(t, "../../docs/export.md")), heading)
	_, script, _ = strings.Cut(script, "```python")
	script, _, _ = strings.Cut(script, "```")
	return script
}

// The ONNX script leaves its inputs behind, and the other one's act must agree with the model on those and on others.
const bothAgree = `
random = np.random.default_rng(0)
for _ in range(50):
    ours = act(inputs["observation"][0], inputs.get("action_mask"))
    np.testing.assert_allclose(ours, policy.run(["action"], inputs)[0][0], atol=1e-5)
    inputs["observation"] = random.normal(0, 30, inputs["observation"].shape).astype(np.float32)
`

func TestGymTakesAStepByTheManualsScripts(t *testing.T) {
	script := manualScript(t, "## ONNX models") + manualScript(t, "## Safetensors") + bothAgree
	testdata, err := filepath.Abs("testdata")
	check(t, err)
	t.Setenv("PYTHONPATH", testdata)
	for _, name := range []string{"Choice", "Dials", "Bits", "BitPairs", "Whole"} {
		dir := newDir(t)
		withGym(t, gymRun("gym:awkward:"+name+"-v0", dir, "--steps", "128", "--threads", "1", "--set", "eval.episodes=0")...).expect(0)
		succeed(t, "export", dir, "--onnx", filepath.Join(dir, "policy.onnx"), "--safetensors", filepath.Join(dir, "pendulum.safetensors"))
		step := exec.CommandContext(t.Context(), python(t), "-B", "-c", script)
		step.Dir = dir
		if output, err := step.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", name, err, output)
		}
	}
}
