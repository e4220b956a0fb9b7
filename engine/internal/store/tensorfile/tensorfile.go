// Package tensorfile reads and writes named arrays in the safetensors format.
package tensorfile

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"unsafe"

	"github.com/nlpodyssey/safetensors"

	"github.com/rltrain/rltrain/backend"
)

// File is the content of a safetensors file.
type File struct {
	Metadata map[string]string
	Arrays   []backend.Array
}

// dtypes is indexed by backend.Type.
var dtypes = []safetensors.DType{
	backend.Float32: safetensors.F32,
	backend.Int32:   safetensors.I32,
	backend.Float64: safetensors.F64,
}

// Encode writes the file without copying its arrays. The bytes do not depend on the arrays' order.
func (f File) Encode(w io.Writer) error {
	views := make(map[string]view, len(f.Arrays))
	for _, array := range f.Arrays {
		views[array.Name] = view{array}
	}
	return safetensors.SerializeToWriter(views, f.Metadata, w)
}

// Decode parses a file. The arrays share data's memory, except where a file leaves one unaligned.
func Decode(data []byte) (File, error) {
	_, header, err := safetensors.ReadMetadata(data)
	if err != nil {
		return File{}, err
	}
	tensors, err := safetensors.Deserialize(data)
	if err != nil {
		return File{}, err
	}
	file := File{Metadata: header.Metadata()}
	for _, named := range tensors.Tensors() {
		tensor := named.TensorView
		elements := slices.Index(dtypes, tensor.DType())
		if elements < 0 {
			return File{}, fmt.Errorf("tensor %q has the unsupported type %v", named.Name, tensor.DType())
		}
		if slices.ContainsFunc(tensor.Shape(), func(n uint64) bool { return n > math.MaxInt }) {
			return File{}, fmt.Errorf("tensor %q has the impossible shape %v", named.Name, tensor.Shape())
		}
		file.Arrays = append(file.Arrays, backend.Array{
			Name: named.Name, Type: backend.Type(elements), Shape: convert[int](tensor.Shape()), Data: aligned(tensor.Data(), backend.Type(elements)),
		})
	}
	return file, nil
}

// TypeName is the format's name for a type, such as F32.
func TypeName(elements backend.Type) string { return dtypes[elements].String() }

// MetadataOf reads only a file's header. It is nil for anything but a safetensors file.
func MetadataOf(file io.Reader) map[string]string {
	const longestHeader = 100_000_000 // as the format has it
	var length uint64
	var header struct {
		Metadata map[string]string `json:"__metadata__"`
	}
	if binary.Read(file, binary.LittleEndian, &length) != nil || length > longestHeader ||
		json.NewDecoder(io.LimitReader(file, int64(length))).Decode(&header) != nil {
		return nil
	}
	return header.Metadata
}

// aligned makes data safe to view as numbers. The format does not make a writer pad its header or order its tensors.
func aligned(data []byte, elements backend.Type) []byte {
	if uintptr(unsafe.Pointer(unsafe.SliceData(data)))%uintptr(elements.Size()) == 0 {
		return data
	}
	moved := backend.Bytes(make([]float64, (len(data)+7)/8))[:len(data)]
	copy(moved, data)
	return moved
}

// view is an array as a safetensors.View.
type view struct{ array backend.Array }

func (v view) DType() safetensors.DType { return dtypes[v.array.Type] }
func (v view) Shape() []uint64          { return convert[uint64](v.array.Shape) }
func (v view) Data() []byte             { return v.array.Data }
func (v view) DataLen() uint64          { return uint64(len(v.array.Data)) }

func convert[To, From int | uint64](shape []From) []To {
	converted := make([]To, len(shape))
	for i, n := range shape {
		converted[i] = To(n)
	}
	return converted
}
