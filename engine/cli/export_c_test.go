package cli_test

import (
	"bytes"
	"path/filepath"
	"testing"
)

func TestACHeaderDependsOnlyOnItsPolicyAndPrefix(t *testing.T) {
	header := func(dir string, flags ...string) []byte {
		path := filepath.Join(t.TempDir(), "out.h")
		succeed(t, append([]string{"export", dir, "--c", path}, flags...)...)
		return read(t, path)
	}
	dir, alone := trained(t), trained(t, "--seed", "2", "--seeds", "1")
	model := filepath.Join(t.TempDir(), "out.onnx")
	equal(t, "seed 2 among others", header(dir, "--policy-seed", "2", "--onnx", model), header(alone))
	equal(t, "the model beside the header", read(t, model), exportONNX(t, alone))
	if !bytes.Contains(header(dir, "--c-prefix", "tank"), []byte("int tank_act(")) {
		t.Error("--c-prefix changed nothing")
	}
}

func TestARefusedCExportWritesNothing(t *testing.T) {
	dir := trained(t)
	before := files(t, dir)
	for _, c := range []struct {
		args    []string
		code    int
		mention string
	}{
		{[]string{"--onnx", "a", "--c", "config.toml"}, 2, "the run's own files"},
		{[]string{"--onnx", "a", "--safetensors", "b", "--c", filepath.Join(dir, "A")}, 2, "the same file"},
		{[]string{"--safetensors", "b", "--c", "b"}, 2, "the same file"},
		{[]string{"--onnx", "a", "--c", filepath.Join("no", "folder")}, 1, filepath.Join("no", "folder")},
		{[]string{"--onnx", "a", "--c", "a.h", "--c-prefix", "two-tanks"}, 2, `"two-tanks"`},
		{[]string{"--onnx", "a", "--c-prefix", "tank"}, 2, "without --c"},
		{[]string{"--onnx", "a", "--c", ""}, 2, "--c needs"},
		{[]string{"--c", "a.h", "--c-prefix", ""}, 2, "--c-prefix needs"},
	} {
		p := command(t, append([]string{"export", dir}, c.args...)...)
		p.Dir = dir
		p.start().expect(c.code, c.mention)
	}
	equal(t, "files", files(t, dir), before)
}
