package engine_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/engine"
)

func copyOf(t *testing.T, sample string) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(sample)); err != nil {
		t.Fatal(err)
	}
	return dir
}

// damage flips a bit of the last weight, which leaves the file well formed.
func damage(t *testing.T, path ...string) {
	t.Helper()
	data := must(os.ReadFile(filepath.Join(path...)))
	data[len(data)-2] ^= 1
	if err := os.WriteFile(filepath.Join(path...), data, 0o666); err != nil {
		t.Fatal(err)
	}
}

// exportOf exports the last seed's policy, from one of a run's two files.
func exportOf(t *testing.T, dir, name string) ([]byte, error) {
	t.Helper()
	run := must(engine.Open(dir))
	open := run.Policy
	if name == "best.safetensors" {
		open = run.BestPolicy
	}
	policy, err := open(run.Config.Seed + int64(run.Config.Seeds) - 1)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(t.TempDir(), "export")
	if err := policy.WriteSafetensors(path); err != nil {
		t.Fatal(err)
	}
	return os.ReadFile(path)
}

// continued is a sample after one more iteration, so with this release's files.
func continued(t *testing.T, sample string) string {
	t.Helper()
	dir := copyOf(t, sample)
	cfg := must(engine.Open(dir)).Config
	cfg.Steps += int64(cfg.Env.NEnvs * cfg.PPO.NSteps)
	if cfg.Algorithm == "q-learning" {
		cfg.Steps = must(engine.Open(dir)).Config.Steps
		cfg.Q.Episodes++
	}
	must(engine.Train(t.Context(), cfg, dir, engine.Monitor{}))
	return dir
}

func TestADamagedPolicyComesFromTheCheckpoint(t *testing.T) {
	for _, sample := range []string{"testdata/run-v1", "testdata/tabular-v1", continued(t, "testdata/run-v1"), continued(t, "testdata/tabular-v1")} {
		for _, name := range []string{"policy.safetensors", "best.safetensors"} {
			dir, want := copyOf(t, sample), must(exportOf(t, sample, name))
			damage(t, dir, name)
			damaged := must(os.ReadFile(filepath.Join(dir, name)))
			if !bytes.Equal(must(exportOf(t, dir, name)), want) || !bytes.Equal(must(os.ReadFile(filepath.Join(dir, name))), damaged) {
				t.Errorf("%s of %s was exported with its damage, or a reader changed it", name, sample)
			}
			must(engine.Train(t.Context(), must(engine.Open(dir)).Config, dir, engine.Monitor{}))
			if err := os.RemoveAll(filepath.Join(dir, "checkpoint")); err != nil {
				t.Fatal(err)
			}
			if !bytes.Equal(must(exportOf(t, dir, name)), want) {
				t.Errorf("resuming %s did not mend %s", sample, name)
			}
		}
	}
}

func TestAnOlderCheckpointDoesNotStandInForADamagedPolicy(t *testing.T) {
	const name = "policy.safetensors"
	dir := continued(t, "testdata/run-v1")
	damage(t, dir, name)
	checkpoints := must(filepath.Glob(filepath.Join(dir, "checkpoint", "*.ckpt")))
	for _, c := range []struct{ checkpoint, advice string }{{checkpoints[1], "rltrain resume"}, {checkpoints[0], "new folder"}} {
		damage(t, c.checkpoint)
		if _, err := exportOf(t, dir, name); err == nil || !strings.Contains(err.Error(), name+" is damaged") || !strings.Contains(err.Error(), c.advice) {
			t.Errorf("without %s: %v", c.checkpoint, err)
		}
	}
	if _, err := engine.Train(t.Context(), must(engine.Open(dir)).Config, dir, engine.Monitor{}); err == nil || !strings.Contains(err.Error(), name) {
		t.Errorf("resuming gave %v", err)
	}
}

func TestAReleasedPolicyIsTrustedWithoutItsCheckpoint(t *testing.T) {
	dir := copyOf(t, "testdata/run-v1")
	damage(t, dir, "checkpoint", "000002.ckpt")
	if !bytes.Equal(must(exportOf(t, dir, "policy.safetensors")), must(exportOf(t, "testdata/run-v1", "policy.safetensors"))) {
		t.Error("the policy has changed")
	}
}

func TestFineTuningStartsFromTheRestoredPolicy(t *testing.T) {
	origin := continued(t, "testdata/run-v1")
	tuned := func() []byte {
		cfg, dir := must(engine.Open(origin)).Config, t.TempDir()
		cfg.InitFrom, cfg.Steps = origin, int64(cfg.Env.NEnvs*cfg.PPO.NSteps)
		digest := must(engine.Train(t.Context(), cfg, dir, engine.Monitor{})).Summary.InitDigest
		return append(must(os.ReadFile(filepath.Join(dir, "policy.safetensors"))), digest...)
	}
	want := tuned()
	if damage(t, origin, "policy.safetensors"); !bytes.Equal(tuned(), want) {
		t.Error("the damage reached the new run")
	}
}

func TestAReleasedBestPolicyMayBeCopiedOverTheLatest(t *testing.T) {
	const sample, latest, best = "testdata/run-v1", "policy.safetensors", "best.safetensors"
	dir, want := copyOf(t, sample), must(exportOf(t, sample, best))
	if err := os.Rename(filepath.Join(dir, best), filepath.Join(dir, latest)); err != nil {
		t.Fatal(err)
	}
	if got := must(exportOf(t, dir, latest)); !bytes.Equal(got, want) || bytes.Equal(got, must(exportOf(t, sample, latest))) {
		t.Error("the checkpoint's latest policy took its place")
	}
}

func TestADamagedPolicyComesBackInTheEnvironmentsUnits(t *testing.T) {
	const sample, name = "testdata/rescaled-v1", "policy.safetensors"
	dir := copyOf(t, sample)
	damage(t, dir, name)
	if !bytes.Equal(must(exportOf(t, dir, name)), must(exportOf(t, sample, name))) {
		t.Error("the checkpoint's policy is not the one that was saved")
	}
}
