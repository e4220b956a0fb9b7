package cuda_test

import (
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"hash"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/backendtest"
	"github.com/rltrain/rltrain/backend/cuda"
	"github.com/rltrain/rltrain/backend/cuda/internal/driver"
)

var record = flag.Bool("record", false, "rewrite testdata/launches.txt, as make record-launches does")

// Most machines cannot run a kernel, and the compiler cannot tell one tensor from another. So the launches of the
// conformance suite are held to digests of those with which it last passed on the emulator.
func TestLaunchesAreThoseThatPassed(t *testing.T) {
	const file = "testdata/launches.txt"
	if _, err := os.Stat("check.sh"); errors.Is(err, fs.ErrNotExist) {
		t.Skip("this test needs the source tree")
	}
	digests := map[string]hash.Hash{}
	note := func(kernel string, grid driver.Grid, parameters []int64, staged []byte) {
		if digests[kernel] == nil {
			digests[kernel] = sha256.New()
		}
		fmt.Fprintln(digests[kernel], grid, parameters, string(staged))
	}
	for _, adjust := range []func(backend.Backend){
		func(backend.Backend) {}, cuda.Shrink, cuda.Unfuse, func(b backend.Backend) { cuda.Unfuse(b); cuda.Shrink(b) },
	} {
		b := onPaper(t, note)
		adjust(b)
		for _, plan := range backendtest.Plans() {
			m, err := b.Load(plan)
			must(t, err)
			must(t, m.Close())
		}
		plan := newCounting(9, 1)
		m := plan.load(t, b)
		must(t, errors.Join(m.Write(plan.totals, 2, make([]byte, 48)), m.Read(plan.totals, 5, make([]byte, 32))))
	}
	var text strings.Builder
	for _, kernel := range slices.Sorted(maps.Keys(digests)) {
		fmt.Fprintf(&text, "%x %s\n", digests[kernel].Sum(nil)[:8], kernel)
	}
	if *record {
		must(t, os.WriteFile(file, []byte(text.String()), 0o666))
	}
	recorded, err := os.ReadFile(file)
	must(t, err)
	if diff := cmp.Diff(strings.ReplaceAll(string(recorded), "\r\n", "\n"), text.String()); diff != "" {
		t.Errorf("these kernels get other arguments than when they last passed; if that is meant, run make record-launches:\n%s", diff)
	}
}

// The kernel is compiled for three blocks at once, which is of no use unless their shared memory fits too.
func TestThreeMinibatchesFitAMultiprocessor(t *testing.T) {
	const h100, reserved = 228 << 10, 1 << 10
	bytes := 0
	counting{Plan: critic(64, 64)}.load(t, onPaper(t, func(kernel string, grid driver.Grid, _ []int64, _ []byte) {
		if kernel == "minibatch" {
			bytes = grid.SharedBytes
		}
	}))
	if bytes == 0 || 3*(bytes+reserved) > h100 {
		t.Errorf("a block of minibatch takes %d bytes of shared memory", bytes)
	}
}
