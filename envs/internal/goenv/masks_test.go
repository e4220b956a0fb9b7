package goenv

import (
	"slices"
	"testing"
)

func TestATruncatedEpisodesLastMaskGoesWithNext(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(allowed []bool)
		want  []float32
	}{
		"given":   {func([]bool) {}, []float32{0, 0, 1}},
		"empty":   {func(allowed []bool) { clear(allowed) }, []float32{1, 1, 1}},
		"a panic": {func([]bool) { panic("the episode is over") }, []float32{1, 1, 1}},
	} {
		asked := make([]int, 2)
		b, f := begun(t, counter(func(i int, env *Env) {
			mask := env.Mask
			env.Mask = func(allowed []bool) {
				if mask(allowed); allowed[2] {
					asked[i]++
					c.spoil(allowed)
				}
			}
		}), 2, 2, 1)
		if check(t, b.Step(t.Context(), f)); !slices.Equal(f.NextMask, []float32{0, 1, 0, 0, 1, 0}) {
			t.Errorf("%s: where episodes go on, got %v", name, f.NextMask)
		}
		f.Control[1] = terminate
		if check(t, b.Step(t.Context(), f)); !slices.Equal(f.NextMask[:3], c.want) || !slices.Equal(f.Mask[:3], []float32{1, 0, 0}) {
			t.Errorf("%s: got %v before the reset and %v after it", name, f.NextMask[:3], f.Mask[:3])
		}
		f.NextMask, f.Control[1] = nil, goOn
		check(t, b.Step(t.Context(), f))
		if check(t, b.Step(t.Context(), f)); !slices.Equal(asked, []int{1, 0}) {
			t.Errorf("%s: last masks were asked for %v times, want only that of the first truncation", name, asked)
		}
	}
}
