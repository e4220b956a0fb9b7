package tensorfile_test

import (
	"encoding/binary"
	"math/big"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/store/tensorfile"
)

// FuzzDecode keeps the header's length true, so that changes to its text reach the parser.
func FuzzDecode(f *testing.F) {
	f.Add(fromPython[8:8+0xd0], []byte(fromPython[8+0xd0:]))
	for header, size := range map[string]int{
		`{}`:   0,
		`null`: 0,
		`{"a":{"dtype":"F32","shape":[],"data_offsets":[0,4]}}`:                                                        4,
		`{"a":{"dtype":"U8","shape":[3],"data_offsets":[0,3]}}`:                                                        3,
		`{"a":{"dtype":"F32","shape":[0,18446744073709551615],"data_offsets":[0,0]}}`:                                  0,
		`{"a":{"dtype":"F32","shape":[4611686018427387903],"data_offsets":[0,18446744073709551612]}}`:                  0,
		`{"a":{"dtype":"I32","shape":[1],"data_offsets":[0,4]},"b":{"dtype":"F64","shape":[1],"data_offsets":[4,12]}}`: 12,
	} {
		f.Add(header, make([]byte, size))
	}
	f.Fuzz(func(t *testing.T, header string, body []byte) {
		file, err := tensorfile.Decode(slices.Concat(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), []byte(header), body))
		if err != nil {
			return
		}
		for _, array := range file.Arrays {
			size := big.NewInt(int64(array.Type.Size()))
			for _, n := range array.Shape {
				size.Mul(size, big.NewInt(int64(n)))
			}
			if size.Cmp(big.NewInt(int64(len(array.Data)))) != 0 || slices.ContainsFunc(array.Shape, func(n int) bool { return n < 0 }) {
				t.Fatalf("%q has %d bytes for the shape %v", array.Name, len(array.Data), array.Shape)
			}
			// Callers view the bytes as numbers.
			if len(array.Data) > 0 && uintptr(unsafe.Pointer(&array.Data[0]))%uintptr(array.Type.Size()) != 0 {
				t.Fatalf("%q is not aligned", array.Name)
			}
		}
		again, err := tensorfile.Decode(encode(t, file))
		byName := cmpopts.SortSlices(func(a, b backend.Array) int { return strings.Compare(a.Name, b.Name) })
		if diff := cmp.Diff(file, again, byName, cmpopts.EquateEmpty()); err != nil || diff != "" {
			t.Fatalf("written and read again: error %v (-before +after):\n%s", err, diff)
		}
	})
}
