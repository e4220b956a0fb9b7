package rundir

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/store/tensorfile"
)

// The sample is the first format with a checksum. Users have such files, so never make it again.
const sample = "testdata/checksum-v1.safetensors"

func TestTheSamplePolicyOpens(t *testing.T) {
	policy, err := ReadPolicy(sample)
	check(t, err)
	want := []backend.Array{
		{Name: "observation.mean", Type: backend.Float64, Shape: []int{1}, Data: backend.Bytes([]float64{0.5})},
		{Name: "actor.0.weight", Type: backend.Float32, Shape: []int{2, 1}, Data: backend.Bytes([]float32{1, -2})},
	}
	if diff := cmp.Diff(want, policy.Arrays); diff != "" || !HasChecksum(policy) || policy.Metadata["activation"] != "tanh" {
		t.Errorf("the metadata is %v, and the arrays (-want +got):\n%s", policy.Metadata, diff)
	}
}

func TestNoFlippedBitChangesAPolicyUnnoticed(t *testing.T) {
	whole, err := os.ReadFile(sample)
	check(t, err)
	want, err := tensorfile.Decode(whole)
	check(t, err)
	for i := range 8 * len(whole) {
		flipped := slices.Clone(whole)
		flipped[i/8] ^= 1 << (i % 8)
		if got, err := tensorfile.Decode(flipped); err == nil && verify(got) == nil && !cmp.Equal(got, want) {
			t.Errorf("damage at bit %d passed:\n%s", i, cmp.Diff(want, got))
		}
	}
}

func TestDamageIsNotTakenForAnotherRelease(t *testing.T) {
	whole, err := os.ReadFile(sample)
	check(t, err)
	path := filepath.Join(t.TempDir(), PolicyFile)
	for _, data := range [][]byte{
		bytes.Replace(whole, []byte(`"checksum"`), []byte(`"chucksum"`), 1),
		bytes.Replace(whole, []byte(`"format_version":"1"`), []byte(`"format_version":"3"`), 1),
		whole[:len(whole)-1], nil,
	} {
		check(t, os.WriteFile(path, data, 0o666))
		if _, err := ReadPolicy(path); !errors.Is(err, ErrDamaged) {
			t.Errorf("%q gave %v", data, err)
		}
	}
}
