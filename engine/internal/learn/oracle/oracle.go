// Package oracle is how tests hold a learner's numbers to another implementation's.
package oracle

import (
	"io/fs"
	"math"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/rltrain/rltrain/backend"
)

// Tolerance is relative.
const Tolerance = 1e-4

// Arrays holds numbers by name. Networks are named and laid out as in policy files.
type Arrays map[string][]float64

// Recordings is the committed folder of those of Stable-Baselines3, unless RLTRAIN_SB3_RECORDINGS names one of fresh ones.
func Recordings(t *testing.T, committed fs.FS, folder string) fs.FS {
	t.Helper()
	if fresh := os.Getenv("RLTRAIN_SB3_RECORDINGS"); fresh != "" {
		return os.DirFS(fresh)
	}
	recordings, err := fs.Sub(committed, folder)
	if err != nil {
		t.Fatal(err)
	}
	return recordings
}

// Groups sorts a recording's arrays, which are named GROUP/NAME. It also returns the group "before" as it is: the first weights.
func Groups(arrays []backend.Array) (groups map[string]Arrays, before []backend.Array) {
	groups = map[string]Arrays{}
	for _, array := range arrays {
		group, name, _ := strings.Cut(array.Name, "/")
		if groups[group] == nil {
			groups[group] = Arrays{}
		}
		groups[group][name] = Floats(array)
		if group == "before" {
			array.Name = name
			before = append(before, array)
		}
	}
	return groups, before
}

// Floats is an array's numbers, whatever their type.
func Floats(array backend.Array) []float64 {
	var values []float64
	for i := range len(array.Data) / array.Type.Size() {
		switch array.Type {
		case backend.Float32:
			values = append(values, float64(backend.Values[float32](array.Data)[i]))
		case backend.Int32:
			values = append(values, float64(backend.Values[int32](array.Data)[i]))
		case backend.Float64:
			values = append(values, backend.Values[float64](array.Data)[i])
		}
	}
	return values
}

// Minus is the change in each array since before.
func (after Arrays) Minus(before Arrays) Arrays {
	change := Arrays{}
	for name, values := range after {
		change[name] = floats.SubTo(make([]float64, len(values)), values, before[name])
	}
	return change
}

// Error is the largest difference between two sets of arrays, relative to the largest wanted value of the same
// layer. So a layer that moves little cannot hide behind the others, and a lone bias whose steps happen to cancel is
// not held to more than float32 can give. It is NaN if a value is, or if there is nothing to compare with.
func Error(got, want Arrays) (worst float64, where string) {
	if len(got) != len(want) || len(want) == 0 {
		return math.NaN(), "the number of arrays"
	}
	for name, wanted := range want {
		if len(got[name]) != len(wanted) {
			return math.NaN(), name
		}
		layer := strings.TrimSuffix(name, path.Ext(name))
		size := floats.Norm(slices.Concat(wanted, want[layer+".weight"], want[layer+".bias"]), math.Inf(1))
		for i := range wanted {
			if relative := math.Abs(got[name][i]-wanted[i]) / size; relative > worst || math.IsNaN(relative) {
				worst, where = relative, name
			}
		}
	}
	return worst, where
}

// Agree fails the test if the Error is over the Tolerance, and otherwise logs it.
func Agree(t *testing.T, what string, got, want Arrays) {
	t.Helper()
	worst, where := Error(got, want)
	if !(worst <= Tolerance) {
		t.Errorf("%s: %s is off by %.2g relative, and the limit is %g", what, where, worst, Tolerance)
		return
	}
	t.Logf("%s: within %.2g, at %s", what, worst, where)
}

// Near compares logged figures. Some are means of terms near 1 that nearly cancel, so float32 leaves an absolute error too.
func Near(got, want float64) bool { return math.Abs(got-want) <= Tolerance*math.Abs(want)+1e-6 }
