package tensorfile_test

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/store/tensorfile"
)

var sample = tensorfile.File{
	Metadata: map[string]string{"env": "é"},
	Arrays: []backend.Array{
		{Name: "mean", Type: backend.Float64, Shape: []int{1}, Data: backend.Bytes([]float64{-0.1})},
		{Name: "weight", Type: backend.Float32, Shape: []int{2, 3}, Data: backend.Bytes([]float32{1, 2, 3, 4, 5, 6.5})},
		{Name: "steps", Type: backend.Int32, Shape: []int{2}, Data: backend.Bytes([]int32{7, -8})},
	},
}

// fromPython is what safetensors.numpy.save makes of sample.
const fromPython = "\xd0\x00\x00\x00\x00\x00\x00\x00" +
	`{"__metadata__":{"env":"é"},"mean":{"dtype":"F64","shape":[1],"data_offsets":[0,8]},` +
	`"weight":{"dtype":"F32","shape":[2,3],"data_offsets":[8,32]},"steps":{"dtype":"I32","shape":[2],"data_offsets":[32,40]}}   ` +
	"\x9a\x99\x99\x99\x99\x99\xb9\xbf\x00\x00\x80\x3f\x00\x00\x00\x40\x00\x00\x40\x40" +
	"\x00\x00\x80\x40\x00\x00\xa0\x40\x00\x00\xd0\x40\x07\x00\x00\x00\xf8\xff\xff\xff"

func encode(t *testing.T, file tensorfile.File) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := file.Encode(&out); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestOurFileAndPythonsHoldTheSame(t *testing.T) {
	for _, data := range [][]byte{[]byte(fromPython), encode(t, sample)} {
		got, err := tensorfile.Decode(data)
		if diff := cmp.Diff(sample, got); err != nil || diff != "" {
			t.Errorf("error %v (-want +got):\n%s", err, diff)
		}
		if header := binary.LittleEndian.Uint64(data); header%8 != 0 {
			t.Errorf("a header of %d bytes leaves the tensors unaligned", header)
		}
	}
}

func TestTheArraysOrderChangesNoByte(t *testing.T) {
	reversed := tensorfile.File{Metadata: sample.Metadata, Arrays: slices.Clone(sample.Arrays)}
	slices.Reverse(reversed.Arrays)
	if !bytes.Equal(encode(t, reversed), encode(t, sample)) {
		t.Error("the bytes differ")
	}
}

func TestDamageGivesAnErrorOrConsistentArrays(t *testing.T) {
	whole := encode(t, sample)
	for i := range whole {
		if _, err := tensorfile.Decode(whole[:i]); err == nil {
			t.Errorf("the first %d of %d bytes were accepted", i, len(whole))
		}
		for bit := range 8 {
			damaged := slices.Clone(whole)
			damaged[i] ^= 1 << bit
			file, _ := tensorfile.Decode(damaged) // an error leaves no arrays
			for _, array := range file.Arrays {
				size := array.Type.Size()
				for _, n := range array.Shape {
					size *= n
				}
				if size != len(array.Data) {
					t.Errorf("bit %d of byte %d gave %d bytes for the shape %v", bit, i, len(array.Data), array.Shape)
				}
			}
		}
	}
}
