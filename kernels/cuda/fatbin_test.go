package cuda

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// `make fatbins` records, in sha256sum's format, what it has built, the compiler's flags, the sources and all that they include.
func TestCompiledKernelsAreCurrent(t *testing.T) {
	root := os.DirFS("../..")
	for hashes, pattern := range map[string]string{
		"kernels/cuda/kernels.fatbin.sha256": "kernels/cuda/kernels.*", "kernels/cuda/stitched/ptx.sha256": "kernels/cuda/stitched/*",
	} {
		listed := []string{hashes}
		for line := range strings.Lines(string(read(t, root, hashes))) {
			want, file, _ := strings.Cut(strings.TrimSpace(line), "  ")
			listed = append(listed, file)
			if fmt.Sprintf("%x", sha256.Sum256(read(t, root, file))) != want {
				t.Errorf("%s has changed since %s was written: run make fatbins", file, hashes)
			}
		}
		files, _ := fs.Glob(root, pattern) // which fails only for a bad pattern
		for _, file := range append(files, "kernels/cuda/nvcc.flags", "kernels/cuda/arguments.cuh") {
			if !slices.Contains(listed, file) {
				t.Errorf("%s does not list %s: delete it and run make fatbins", hashes, file)
			}
		}
	}
}

func TestArchitecturesAreThoseThatAreBuilt(t *testing.T) {
	built := regexp.MustCompile(`sm_\d+`).FindAllString(string(read(t, os.DirFS("."), "nvcc.flags")), -1)
	if !slices.EqualFunc(built, Architectures, func(name string, a int) bool { return name == fmt.Sprint("sm_", a) }) {
		t.Errorf("nvcc.flags builds %v, and Architectures is %v", built, Architectures)
	}
}

// read undoes the line ends that Git may give text on Windows.
func read(t *testing.T, root fs.FS, file string) []byte {
	t.Helper()
	data, err := fs.ReadFile(root, file)
	if err != nil {
		t.Fatalf("%v: run make fatbins", err)
	}
	if path.Ext(file) == ".fatbin" || path.Ext(file) == ".gz" {
		return data
	}
	return bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
}
