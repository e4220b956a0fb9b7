package main

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// The fatbins' hashes cover the header, so a struct cannot change in Go without the kernels being built again.
func TestTheHeaderIsCurrent(t *testing.T) {
	stored, err := os.ReadFile("../../../../../kernels/cuda/arguments.cuh")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(strings.ReplaceAll(string(stored), "\r\n", "\n"), header()); diff != "" {
		t.Errorf("arguments.cuh is stale: run make generate fatbins (-stored +generated):\n%s", diff)
	}
}
