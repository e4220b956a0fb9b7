//go:build !cu

package cuda_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/backend/cuda"
	"github.com/rltrain/rltrain/backend/testbackends"
)

// A process loads the driver once, so this test runs itself again, with a library that cannot load ahead of any other.
func TestNoDriver(t *testing.T) {
	const marker = "RLTRAIN_TEST_NO_DRIVER"
	if runtime.GOOS != "linux" {
		_, err := cuda.Open()
		mentions(t, err, "needs Linux", "--backend=cpu")
		return
	}
	if os.Getenv(marker) != "" {
		_, err := cuda.Open()
		mentions(t, err, "no NVIDIA driver", "--backend=cpu", "libcuda.so.1")
		testbackends.CUDA(t)
		return
	}
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "libcuda.so.1"), nil, 0o600))
	for required, want := range map[string]string{"0": "--- SKIP", "1": "RLTRAIN_REQUIRE_CUDA=1, but"} {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^TestNoDriver$")
		child.Env = append(os.Environ(), marker+"=1", "LD_LIBRARY_PATH="+dir, "RLTRAIN_REQUIRE_CUDA="+required)
		output, err := child.CombinedOutput()
		if (err != nil) != (required == "1") || !strings.Contains(string(output), want) {
			t.Errorf("with RLTRAIN_REQUIRE_CUDA=%s: %v\n%s", required, err, output)
		}
	}
}
