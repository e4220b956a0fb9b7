package main

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

func TestGeneratedFilesAreCurrent(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("where Go fuses products with sums, the last digits of the constants differ")
	}
	files, err := generate()
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range files {
		if got, err := os.ReadFile(filepath.Join("..", "..", name)); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s is stale (%v): run make generate fatbins", name, err)
		}
	}
}
