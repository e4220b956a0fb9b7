package cli_test

import (
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/rltrain/rltrain/backend/cuda"
	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/kernels"
)

type diagnosis struct {
	CPU struct {
		ISA   string
		Cores int `json:"usable_cores"`
	}
	CUDA struct {
		Usable        bool
		Device, Error string
	}
	SelfTests []selfTest `json:"self_tests"`
}

type selfTest struct {
	Backend, Device     string
	Passed, Interpreted bool
}

func TestDoctor(t *testing.T) {
	d := decode[diagnosis](t, succeed(t, "RLTRAIN_ISA=portable", "GOMAXPROCS=1", "doctor", "--json", "--backend", "cpu"))
	equal(t, "instruction set and cores", []any{d.CPU.ISA, d.CPU.Cores}, []any{"portable", 1})
	var want []selfTest
	for _, isa := range kernels.Supported() {
		want = append(want, selfTest{"cpu", isa.String(), true, isa == kernels.Portable})
	}
	equal(t, "self-tests", d.SelfTests, want)
}

func TestVersion(t *testing.T) {
	version := string(succeed(t, "version"))
	equal(t, "--version", string(succeed(t, "--version")), version)
	if !strings.HasPrefix(version, "rltrain version ") || !strings.Contains(version, runtime.Version()) {
		t.Errorf("the version is %q", version)
	}
}

func TestWithoutAGPUNothingFallsBack(t *testing.T) {
	if _, err := cuda.Describe(); err == nil {
		t.Skip("this machine has a GPU")
	}
	for _, args := range [][]string{{"train"}, {"eval", trained(t)}, {"env", "step", "CartPole-v1"}, {"env", "bench", "CartPole-v1"}, {"doctor"}} {
		p := run(t, append(args, "--backend=cuda")...).expect(1, "cuda: ", "--backend=cpu")
		if left, err := os.ReadDir(p.Dir); len(left) > 0 || err != nil {
			t.Errorf("%q left %v (%v)", args, left, err)
		}
	}
}

func TestCUDADoctor(t *testing.T) {
	device := testbackends.CUDA(t).Info().Device
	d := decode[diagnosis](t, succeed(t, "doctor", "--json", "--backend", "cuda"))
	equal(t, "card", []any{d.CUDA.Usable, d.CUDA.Device}, []any{true, device})
	equal(t, "self-tests", d.SelfTests, []selfTest{{"cuda", device, true, false}})
}

func TestCUDAEnvStep(t *testing.T) {
	testbackends.CUDA(t)
	stepsLikeGymnasium(t, "cuda")
	showsAScriptsEpisode(t, "cuda")
}

// twoParts trains the small run for 4 iterations on one backend, and for 4 more on another.
func twoParts(t *testing.T, first, second string, mentions ...string) string {
	t.Helper()
	dir := trained(t, slices.Concat(constant, []string{"--set", "eval.every=128", "--steps", "128", "--backend", first})...)
	run(t, "resume", dir, "--steps", "256", "--backend", second).expect(0, append(mentions, "from step 384")...)
	return dir
}

func TestCUDAResumesToTheSameBytes(t *testing.T) {
	device := testbackends.CUDA(t).Info().Device
	want := trained(t, slices.Concat(constant, []string{"--set", "eval.every=128", "--steps", "256", "--backend", "cuda"})...)
	sameResults(t, twoParts(t, "cuda", "auto", "auto chose cuda ("+device+"): the run was saved on a GPU"), want)
	equal(t, "eval", evaluate(t, want).Mean, *summary(t, want).Seeds[0].EvalReturn)
}

func TestCUDAAndTheCPUOpenEachOthersCheckpoints(t *testing.T) {
	testbackends.CUDA(t)
	want := metrics(t, twoParts(t, "cpu", "cpu"))
	for _, order := range [][2]string{{"cpu", "cuda"}, {"cuda", "cpu"}} {
		dir := twoParts(t, order[0], order[1], "rounds differently")
		equal(t, "backend", summary(t, dir).Backend, order[1])
		times := cmpopts.IgnoreMapEntries(func(key string, _ any) bool { return key == "seconds" })
		if diff := cmp.Diff(want, metrics(t, dir), times, cmpopts.EquateApprox(1e-3, 1e-4)); diff != "" {
			t.Errorf("%s, then %s (-want +got):\n%s", order[0], order[1], diff)
		}
	}
}
