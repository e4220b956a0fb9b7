package kernels

import (
	"math"
	"slices"
	"testing"
)

var normWidths = []int{1, 5, 64, 131}

func (r *rig) norm(width int) Norm {
	norm := Norm{r.floats(width, 1), r.floats(width, 1), 1e-5}
	r.inputs(norm.Gain, norm.Bias)
	return norm
}

// exactNorm is one sample's.
func exactNorm(x Panel, lane int) (normalized []float64, scale float64) {
	var mean, variance float64
	for f := range x {
		mean += float64(x[f][lane]) / float64(len(x))
	}
	for f := range x {
		variance += math.Pow(float64(x[f][lane])-mean, 2) / float64(len(x))
	}
	scale = 1 / math.Sqrt(variance+1e-5)
	for f := range x {
		normalized = append(normalized, (float64(x[f][lane])-mean)*scale)
	}
	return normalized, scale
}

// A variance that was found from the sum of squares would lose the samples that lie far from 0.
func TestNormalize(t *testing.T) {
	eachCount(t, func(r *rig) {
		for _, width := range normWidths {
			for _, c := range []struct{ mean, deviation, tolerance float64 }{{0, 1, 1e-5}, {0, 0.003, 1e-5}, {1000, 1, 3e-3}} {
				y, normalized, scale, norm := r.panel(width, c.deviation), r.blankPanel(width), &r.blankPanel(1)[0], r.norm(width)
				for f := range y {
					for l := range r.n {
						y[f][l] += float32(c.mean)
					}
				}
				x := slices.Clone(y)
				r.isa.Normalize(y, normalized, scale, norm, Identity, r.n)
				for l := range r.n {
					want, wantScale := exactNorm(x, l)
					r.near("the scale", scale[l], wantScale, c.tolerance*wantScale)
					for f := range y {
						r.near("the normalised number", normalized[f][l], want[f], c.tolerance)
						r.near("y", y[f][l], want[f]*float64(norm.Gain[f])+float64(norm.Bias[f]), 4*c.tolerance)
					}
				}
			}
		}
	})
}

func TestNormalizeRowsGivesTheBytesOfNormalize(t *testing.T) {
	eachCount(t, func(r *rig) {
		for _, width := range normWidths {
			for _, activation := range activations {
				rows, y, want, norm := r.floats(r.n*width, 3), r.blankPanel(width), r.blank(r.n*width), r.norm(width)
				r.isa.Load(y, rows, r.n)
				r.isa.Normalize(y, y, &r.blankPanel(1)[0], norm, activation, r.n)
				r.isa.Store(want, y, r.n)
				r.isa.NormalizeRows(rows, norm, activation)
				r.same("the rows", rows, want)
			}
		}
	})
}

func TestNormalizeKeepsNaNToItsSample(t *testing.T) {
	eachCount(t, func(r *rig) {
		for _, activation := range activations {
			got, norm := r.panel(5, 1), r.norm(5)
			want := slices.Clone(got)
			got[2][0] = nan
			r.isa.Normalize(want, want, new(Lanes), norm, activation, r.n)
			r.isa.Normalize(got, got, new(Lanes), norm, activation, r.n)
			for f := range got {
				r.notFinite("the sample's output", got[f][0])
				r.same("its neighbours", got[f][1:r.n], want[f][1:r.n])
			}
		}
	})
}

func TestNormalizeGrad(t *testing.T) {
	eachCount(t, func(r *rig) {
		for _, width := range normWidths {
			dy, normalized, scale := r.pad(r.panel(width, 1), 0), r.pad(r.panel(width, 1), 7), r.pad(r.panel(1, 1), 7)
			gain, dGain, dBias := r.floats(width, 1), r.floats(width, 1), r.floats(width, 1)
			r.inputs(normalized.floats(), scale.floats(), gain)
			given, alone, firstGain, firstBias := slices.Clone(dy), slices.Clone(dy), slices.Clone(dGain), slices.Clone(dBias)
			r.isa.NormalizeGrad(dy, normalized, &scale[0], gain, dGain, dBias, r.n)
			r.isa.NormalizeGrad(alone, normalized, &scale[0], gain, nil, nil, r.n)
			r.same("dy without the parameters' gradient", alone.floats(), dy.floats())
			r.zeroPads(dy...)
			for f := range dy {
				var byGain, byBias exactSum
				byGain.add(float64(firstGain[f]))
				byBias.add(float64(firstBias[f]))
				for l := range r.n {
					d, v := float64(given[f][l]), float64(normalized[f][l])
					byGain.add(d * v)
					byBias.add(d)
					var dx exactSum
					dx.add(d * float64(gain[f]*scale[0][l]))
					for k := range dy {
						share := float64(given[k][l]) * float64(gain[k]*scale[0][l]) / float64(width)
						dx.add(-share)
						dx.add(-share * v * float64(normalized[k][l]))
					}
					r.near("dy", dy[f][l], dx.value, dx.tolerance())
				}
				r.near("dGain", dGain[f], byGain.value, byGain.tolerance())
				r.near("dBias", dBias[f], byBias.value, byBias.tolerance())
			}
		}
	})
}
