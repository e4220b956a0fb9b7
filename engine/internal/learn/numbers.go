package learn

import (
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/nn"
)

// Visitor is shown a seed's state on the host, piece by piece under its names in files, to read or to replace it.
type Visitor func(name string, values []float64, shape ...int)

// Number shows it a single number.
func (v Visitor) Number(name string, value *float64) { v(name, unsafe.Slice(value, 1)) }

// Gather copies what each seed shows into arrays, with the seed axis first.
func Gather[Seed any](seeds []Seed, show func(Seed, Visitor)) (arrays []backend.Array) {
	all := map[string][]float64{}
	for i, seed := range seeds {
		show(seed, func(name string, values []float64, shape ...int) {
			if all[name] == nil {
				all[name] = make([]float64, len(seeds)*len(values))
				arrays = append(arrays, backend.Array{
					Name: name, Type: backend.Float64, Shape: slices.Concat([]int{len(seeds)}, shape), Data: backend.Bytes(all[name]),
				})
			}
			copy(all[name][i*len(values):], values)
		})
	}
	return arrays
}

// Scatter is the reverse of Gather.
func Scatter[Seed any](arrays []backend.Array, seeds []Seed, show func(Seed, Visitor)) (err error) {
	all := map[string][]byte{}
	for i, seed := range seeds {
		show(seed, func(name string, values []float64, shape ...int) {
			if err == nil && all[name] == nil {
				all[name], err = nn.Find(arrays, name, backend.Float64, slices.Concat([]int{len(seeds)}, shape))
			}
			if data := backend.Bytes(values); err == nil {
				copy(data, all[name][i*len(data):])
			}
		})
	}
	return err
}

// MaxCount is the largest count that a float64 holds exactly.
const MaxCount = 1 << 53

// CheckCount refuses a snapshot in which a seed's share of the named array does not begin with a whole number from 0 to
// limit. Such numbers index memory and end loops. An array that is missing or misshapen is for its reader to refuse.
func CheckCount(arrays []backend.Array, name string, seeds int, limit float64) error {
	i := slices.IndexFunc(arrays, func(a backend.Array) bool { return a.Name == name && a.Type == backend.Float64 })
	if i < 0 {
		return nil
	}
	values := backend.Values[float64](arrays[i].Data)
	for share := range slices.Chunk(values, max(len(values)/seeds, 1)) {
		if n := share[0]; !(n >= 0 && n <= limit && n == math.Trunc(n)) {
			return fmt.Errorf("tensor %s holds the impossible count %v", name, n)
		}
	}
	return nil
}
