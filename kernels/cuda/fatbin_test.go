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

// TestFatbinsAreCurrent checks every family's too. `make fatbins` records, in sha256sum's format, the fatbin itself,
// the compiler's flags, the source and all that it includes.
func TestFatbinsAreCurrent(t *testing.T) {
	root := os.DirFS("../..")
	families, err := fs.Glob(root, "envs/*/*.cu")
	if err != nil || len(families) == 0 {
		t.Fatalf("found no family of environments (%v)", err)
	}
	for _, source := range append(families, "kernels/cuda/kernels.cu") {
		t.Run(path.Base(source), func(t *testing.T) {
			fatbin := strings.TrimSuffix(source, ".cu") + ".fatbin"
			var listed []string
			for line := range strings.Lines(string(read(t, root, fatbin+".sha256"))) {
				want, file, _ := strings.Cut(strings.TrimSpace(line), "  ")
				listed = append(listed, file)
				if fmt.Sprintf("%x", sha256.Sum256(read(t, root, file))) != want {
					t.Errorf("%s has changed since %s was built: run make fatbins", file, fatbin)
				}
			}
			for _, file := range []string{fatbin, source, "kernels/cuda/nvcc.flags", "kernels/cuda/arguments.cuh"} {
				if !slices.Contains(listed, file) {
					t.Errorf("%s.sha256 does not list %s: delete it and run make fatbins", fatbin, file)
				}
			}
		})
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
	if path.Ext(file) == ".fatbin" {
		return data
	}
	return bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
}
