package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/engine/internal/store/folder"
	"github.com/rltrain/rltrain/engine/internal/store/rundir"
)

const (
	noGPU = "CUDA_VISIBLE_DEVICES=-1"
	// inSlurm is a job that was granted no GPU.
	inSlurm = "SLURM_JOB_ID=7"
	// traced has the system's loader name each library on stderr.
	traced = "LD_DEBUG=files"
)

// sized is work with iterations that even the emulator takes quickly. It is small for 64 steps, and large for 1e9.
const sized = `preset = "sb3"
steps = 64
regulator = "meddler"
env = {n_envs = 64, max_episode_steps = 3}
ppo = {n_steps = 1, n_epochs = 1}
network.hidden = [128, 128]
eval.episodes = 2
`

const (
	large      = "--steps=1e9"
	sizedStudy = "seeds = 1\narm = [{name = 'a'}, {name = 'b', ppo.n_epochs = 2}]\n[base]\n" + sized
)

func sizedRun(t *testing.T, dir string, flags ...string) []string {
	t.Helper()
	return append([]string{write(t, filepath.Join(t.TempDir(), "sized.toml"), sized), "--out", dir}, flags...)
}

// begun stops the command as soon as it has logged more in the run or study in dir.
func begun(t *testing.T, dir string, args ...string) *process {
	t.Helper()
	lines := func() int { return logged(dir) + studyLines(dir) }
	before := lines()
	return run(t, args...).await(func() bool { return lines() > before }).signal(syscall.SIGTERM)
}

func (p *process) loadsDriver(want bool) {
	p.t.Helper()
	equal(p.t, fmt.Sprintf("whether %q loads the driver", p.Args[1:]), strings.Contains(p.stderr.String(), "libcuda.so"), want)
}

func needEmulator(t *testing.T) {
	t.Helper()
	if testbackends.CUDA(t).Info().Device != "emulator" {
		t.Skip("only the emulator fails on demand")
	}
}

// unitBackends lists, for each saved unit of a study, the backend that it asked for and the one that it got.
func unitBackends(t *testing.T, dir string) (backends []string) {
	t.Helper()
	summaries, _ := filepath.Glob(filepath.Join(dir, "runs", "*", "seeds-*", "summary.json")) // the pattern is well formed
	for _, path := range summaries {
		cfg, err := rundir.StoredConfig(filepath.Dir(path))
		check(t, err)
		backends = append(backends, cfg.Backend+" "+summary(t, filepath.Dir(path)).Backend)
	}
	return backends
}

func TestCUDAAutoGoesBySizeAndKeepsItsChoice(t *testing.T) {
	testbackends.CUDA(t)
	dir := newDir(t)
	run(t, with(traced, sizedRun(t, dir)...)...).expect(0, "auto chose cpu", "times slower; --backend=cuda overrides").loadsDriver(false)
	check(t, os.Remove(filepath.Join(dir, "summary.json")))
	begun(t, dir, traced, "resume", dir, large).expect(75, "auto chose cpu", "saved on the CPU").loadsDriver(false)
	run(t, traced, "eval", dir).expect(0, "auto chose cpu").loadsDriver(false)

	dir = newDir(t)
	begun(t, dir, with(traced, sizedRun(t, dir, large)...)...).expect(75, "auto chose cuda", "times faster; --backend=cpu overrides").loadsDriver(true)
	begun(t, dir, noGPU, "resume", dir).expect(75, "auto chose cpu", "saved on a GPU, but none is usable", "rounds differently")
	begun(t, dir, "resume", dir).expect(75, "auto chose cpu", "saved on the CPU")
	begun(t, dir, "resume", dir, "--backend=cuda").expect(75, "backend: cuda")
}

func TestCUDAEvalFollowsTraining(t *testing.T) {
	testbackends.CUDA(t)
	dir := newDir(t)
	succeed(t, sizedRun(t, dir, "--backend=cuda")...)
	run(t, noGPU, "eval", dir).expect(0, "auto chose cpu", "none is usable")
	// Writing a lost summary again trains nothing, so it does not make the run the CPU's.
	check(t, os.Remove(filepath.Join(dir, "summary.json")))
	succeed(t, "resume", dir, "--backend=cpu")
	run(t, "eval", dir).expect(0, "auto chose cuda")
}

func TestCUDAAutoLeavesADriverThatCannotCompile(t *testing.T) {
	needEmulator(t)
	const noCompiler = "CUDA_DISABLE_PTX_JIT=1"
	dir := newDir(t)
	begun(t, dir, with(noCompiler, sizedRun(t, dir, large)...)...).expect(75, "auto chose cpu", "none is usable")
	run(t, with(noCompiler, sizedRun(t, newDir(t), "--backend=cuda")...)...).expect(1, "unset CUDA_DISABLE_PTX_JIT")
}

func TestCUDAAutoLeavesAFullCard(t *testing.T) {
	needEmulator(t)
	const full = "RLTRAIN_EMULATOR_MEMORY=1000000"
	dir := newDir(t)
	begun(t, dir, with(full, sizedRun(t, dir, large)...)...).expect(75, "auto chose cpu", "faster, but the run needs", "of GPU memory")
	run(t, with(full, sizedRun(t, newDir(t), large, "--backend=cuda")...)...).expect(2, "of GPU memory")
	run(t, sizedRun(t, newDir(t), large, "--seeds=1e6", "--set=env.n_envs=4096")...).expect(2, "of GPU memory")

	// The card has room for this shard's arm, but not for the other's.
	uneven := strings.Replace(sizedStudy, "ppo.n_epochs = 2", "env.n_envs = 65536, ppo.n_steps = 16, steps = 1", 1)
	uneven = strings.Replace(uneven, "steps = 64", "steps = 1e9", 1)
	dryRun := studyOf(t, uneven, newDir(t), "--dry-run", "--shard=0/2")
	run(t, dryRun...).expect(0, "auto chose cuda")
	run(t, with("RLTRAIN_EMULATOR_MEMORY=100000000", dryRun...)...).expect(0, "auto chose cpu", "of GPU memory", "env.n_envs (65536)")
}

func TestCUDAAutoLeavesAnOldCardForBFloat16(t *testing.T) {
	needEmulator(t)
	const old, bf16 = "RLTRAIN_EMULATOR_CAPABILITY=75", "--set=network.precision=bf16"
	dir := newDir(t)
	begun(t, dir, with(old, sizedRun(t, dir, large, bf16)...)...).expect(75, "auto chose cpu", "network.precision")
	run(t, with(old, sizedRun(t, newDir(t), bf16, "--backend=cuda")...)...).expect(1, "network.precision", "7.5")
}

func TestCUDAIsLeftAloneInASlurmJobWithoutOne(t *testing.T) {
	testbackends.CUDA(t)
	t.Setenv("SLURM_GPUS_ON_NODE", "")
	const why = "this Slurm job was granted no GPU"
	start := func(flags []string, variables ...string) *process {
		dir := newDir(t)
		return begun(t, dir, append(variables, sizedRun(t, dir, flags...)...)...)
	}
	start([]string{large}, inSlurm, traced).expect(75, "auto chose cpu", why).loadsDriver(false)
	start([]string{large}, inSlurm, "SLURM_GPUS_ON_NODE=1").expect(75, "auto chose cuda")
	start([]string{large, "--backend=cuda"}, inSlurm).expect(75, "backend: cuda")

	doctor := run(t, inSlurm, traced, "doctor", "--json").expect(0)
	doctor.loadsDriver(false)
	if d := decode[diagnosis](t, doctor.stdout.Bytes()); d.CUDA.Usable || !strings.Contains(d.CUDA.Error, why) {
		t.Errorf("doctor found %+v", d.CUDA)
	}
	run(t, inSlurm, noGPU, "doctor", "--backend=cuda").expect(1, "no CUDA device")
}

func TestCUDAAStudyChoosesAsAWhole(t *testing.T) {
	testbackends.CUDA(t)
	run(t, with(traced, studyOf(t, sizedStudy, newDir(t), "--dry-run")...)...).expect(0, "auto chose cpu").loadsDriver(false)

	// Shard 1 has only the short arm.
	dir, uneven := newDir(t), strings.Replace(sizedStudy, "name = 'a'", "name = 'a', steps = 1e9", 1)
	run(t, studyOf(t, uneven, dir, "--shard=1/2")...).expect(0, "auto chose cuda", "times faster")
	equal(t, "the short arm", unitBackends(t, dir), []string{"auto cuda"})

	// What is stored outweighs the size, though the study is now small and the unit has lost its summary.
	lost, _ := filepath.Glob(filepath.Join(dir, "runs", "*", "*", "summary.json"))
	check(t, os.Remove(lost[0]))
	grown := studyOf(t, sizedStudy, dir, "--seeds=2")
	run(t, with(noGPU, grown...)...).expect(1, "saved on a GPU", "--backend=cpu mixes", "no CUDA device")
	run(t, append(grown, "--dry-run")...).expect(0, "auto chose cuda", "saved on a GPU")
	run(t, grown...).expect(0, "auto chose cuda")
	equal(t, "all units", unitBackends(t, dir), slices.Repeat([]string{"auto cuda"}, 3))
	succeed(t, with(noGPU, grown...)...)

	// One unit on the CPU does not outweigh them.
	succeed(t, studyOf(t, sizedStudy, dir, "--seeds=3", "--shard=0/2", "--backend=cpu")...)
	run(t, studyOf(t, sizedStudy, dir, "--seeds=3")...).expect(0, "auto chose cuda", "at least half")
}

func TestCUDAFailingForALaterBatchIsAnError(t *testing.T) {
	needEmulator(t)
	dir := newDir(t)
	run(t, with(unplug, studyOf(t, strings.Replace(sizedStudy, "name = 'b'", "name = 'b', steps = 1e9", 1), dir)...)...).
		expect(1, "auto chose cuda", "cuDevicePrimaryCtxRetain")
	equal(t, "the units", unitBackends(t, dir), []string{"auto cuda"})
}

func TestCUDAShardsThatStartAtOnceAgree(t *testing.T) {
	testbackends.CUDA(t)
	dir := newDir(t)
	shard := func(flags ...string) []string { return studyOf(t, sizedStudy, dir, append(flags, large)...) }
	runs := folder.At(dir).In("runs")
	check(t, runs.Make())

	// A shard without a GPU has found the folder empty, while another is still to save its first unit.
	turn, err := runs.Lock(t.Context(), "choosing.lock")
	check(t, err)
	late := run(t, with(noGPU, shard("--shard=1/2")...)...).await(func() bool { return runs.Locked("rltrain.lock") })
	begun(t, dir, shard("--shard=0/2", "--backend=cuda")...).expect(75)
	equal(t, "the units", unitBackends(t, dir), []string{"cuda cuda"})
	check(t, turn.Close())
	late.expect(1, "saved on a GPU")

	// The shard that chooses lets the others go on while it trains, and they follow it.
	dir = newDir(t)
	first := run(t, with(noGPU, shard("--shard=0/2")...)...).await(func() bool { return studyLines(dir) > 0 })
	equal(t, "whether it is still choosing", folder.At(dir).Locked("runs/choosing.lock"), false)
	second := run(t, shard("--shard=1/2")...).await(func() bool { return len(unitBackends(t, dir)) == 2 })
	first.signal(syscall.SIGTERM).expect(75, "auto chose cpu", "none is usable")
	second.signal(syscall.SIGTERM).expect(75, "auto chose cpu", "saved on the CPU")
}

func TestCUDAAutoInTheOtherCommands(t *testing.T) {
	testbackends.CUDA(t)
	file := sizedRun(t, "")[0]
	run(t, traced, "bench", "--time=0s", file).expect(0, "auto chose cpu").loadsDriver(false)
	run(t, "bench", "--time=0s", file, "--set=steps=1e9").expect(0, "auto chose cuda")
	tiny := strings.Fields("bench --time=0s --seeds=1 --set=env.n_envs=1 --set=ppo.n_steps=2 --set=ppo.n_epochs=1")
	if table := run(t, tiny...).expect(0, "auto chose cuda").stdout.String(); !strings.Contains(table, "many-agents") {
		t.Errorf("bench timed:\n%s", table)
	}
	run(t, traced, "env", "step", "CartPole-v1").expect(0, "auto chose cpu").loadsDriver(false)
}

func TestCUDASaysOnceThatTheDriverIsCompiling(t *testing.T) {
	needEmulator(t)
	study := write(t, filepath.Join(t.TempDir(), "study.toml"), sizedStudy)
	for capability, want := range map[string]int{"120": 0, "110": 1} {
		for _, args := range [][]string{sizedRun(t, newDir(t)), {"study", study, "--out", newDir(t)}, {"env", "step", "CartPole-v1"}} {
			p := run(t, with("RLTRAIN_EMULATOR_CAPABILITY="+capability, append(args, "--backend=cuda")...)...).expect(0)
			equal(t, args[0]+"'s notices on sm_"+capability, strings.Count(p.stderr.String(), "the driver is compiling"), want)
		}
	}
}
