package cli_test

import (
	"bytes"
	"path/filepath"
	"testing"
)

func exportONNX(t *testing.T, dir string, flags ...string) []byte {
	t.Helper()
	path := filepath.Join(t.TempDir(), "out.onnx")
	succeed(t, append([]string{"export", dir, "--onnx", path}, flags...)...)
	return read(t, path)
}

func TestAnONNXFileDependsOnlyOnItsPolicy(t *testing.T) {
	const rate = "ppo.learning_rate=0.02"
	dir, alone := trained(t, "--set", rate), trained(t, "--set", rate, "--seed", "2", "--seeds", "1")
	equal(t, "seed 2 among others", exportONNX(t, dir, "--policy-seed", "2"), exportONNX(t, alone))
	bestIsNotLast := false
	for _, seed := range []string{"1", "2", "3"} {
		bestIsNotLast = bestIsNotLast || !bytes.Equal(exportONNX(t, dir, "--policy-seed", seed), exportONNX(t, dir, "--policy-seed", seed, "--best"))
	}
	if !bestIsNotLast {
		t.Error("--best changed nothing")
	}

	beside := filepath.Join(t.TempDir(), "out.safetensors")
	equal(t, "the model beside safetensors", exportONNX(t, dir, "--safetensors", beside), exportONNX(t, dir))
	equal(t, "safetensors beside the model", read(t, beside), export(t, dir))
}

func TestARefusedONNXExportWritesNothing(t *testing.T) {
	dir, table := trained(t), newDir(t)
	succeed(t, "--env", "Maze-Dynamic-v0", "--set", "algorithm=q-learning", "--set", "q.episodes=2", "--out", table)
	before := files(t, dir)
	for _, c := range []struct {
		args    []string
		code    int
		mention string
	}{
		{[]string{dir, "--onnx", "policy.safetensors"}, 2, "the run's own files"},
		{[]string{dir, "--onnx", "checkpoint/a.onnx", "--safetensors", "a"}, 2, "the run's own files"},
		{[]string{dir, "--onnx", "a.onnx", "--safetensors", "config.toml"}, 2, "the run's own files"},
		{[]string{dir, "--onnx", "a", "--safetensors", filepath.Join(dir, "a")}, 2, "the same file"},
		{[]string{dir, "--onnx", filepath.Join("no", "folder")}, 1, filepath.Join("no", "folder")},
		{[]string{table, "--onnx", "a.onnx", "--safetensors", "a"}, 2, "q-learning"},
		{[]string{dir}, 2, "--onnx"},
	} {
		p := command(t, append([]string{"export"}, c.args...)...)
		p.Dir = dir
		p.start().expect(c.code, c.mention)
	}
	equal(t, "files", files(t, dir), before)
}
