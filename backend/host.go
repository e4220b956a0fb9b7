package backend

import (
	"reflect"
	"unsafe"
)

// Bytes views values, which must hold no pointers, as bytes.
func Bytes[T any](values []T) []byte {
	var value T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(value)))
}

// Values views bytes as numbers.
func Values[T float32 | float64 | int32](data []byte) []T {
	var value T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/int(unsafe.Sizeof(value)))
}

// Array is a named tensor on the host, as files hold it: row-major and little-endian.
type Array struct {
	Name  string
	Type  Type
	Shape []int
	Data  []byte
}

// Record mirrors a struct of float32, int32 and float64 fields in a tensor, so that all of a learner's small per-seed
// numbers cross to or from the device in one transfer.
type Record[T any] struct {
	// Layout is never read or written: pass the address of one of its fields to Field.
	Layout T
	// Seeds is the host's copy.
	Seeds []T
	// Tensor is the whole struct on the device.
	Tensor Tensor
}

// NewRecord adds a record to the plan.
func NewRecord[T any](plan *Plan) *Record[T] {
	r := &Record[T]{Seeds: make([]T, plan.Seeds)}
	r.Tensor = plan.Tensor(Int32, int(unsafe.Sizeof(r.Layout))/Int32.Size())
	return r
}

// Field is the tensor that mirrors a field of r.Layout. A field that is an array or a struct must hold one type only.
func (r *Record[T]) Field(pointer any) Tensor {
	field := reflect.ValueOf(pointer)
	element := field.Type().Elem()
	size := int(element.Size())
	for element.Kind() == reflect.Array || element.Kind() == reflect.Struct {
		if element.Kind() == reflect.Array {
			element = element.Elem()
		} else {
			element = element.Field(0).Type
		}
	}
	start := int(field.Pointer() - reflect.ValueOf(&r.Layout).Pointer())
	t := r.Tensor.Slice(start/Int32.Size(), size/Int32.Size())
	t.Type = map[reflect.Kind]Type{reflect.Float32: Float32, reflect.Int32: Int32, reflect.Float64: Float64}[element.Kind()]
	t.Len = size / t.Type.Size()
	return t
}

// Upload writes the host's copy to the device.
func (r *Record[T]) Upload(m Machine) error { return m.Write(r.Tensor, 0, Bytes(r.Seeds)) }

// Download reads the device's copy.
func (r *Record[T]) Download(m Machine) error { return m.Read(r.Tensor, 0, Bytes(r.Seeds)) }
