package film

import (
	"cmp"
	"image"
	"image/color"
	"slices"
)

// quantise makes the patch that turns one picture, if there is one, into the next. It has a palette of its own, and is
// transparent where nothing changed, so that what stands still does not flicker.
//
// The standard library has only fixed palettes, which tint a flat colour or dither it. The median cut of
// github.com/soniakeys/quant, last released in 2018, has 1.5 times this error on a photograph and twice on a chart.
func quantise(before, after *image.RGBA) *image.Paletted {
	box := after.Rect
	if before != nil {
		box = changedBox(before.Pix, after.Pix, after.Stride, 4)
	}
	eachChanged := func(visit func(x, y int, c color.RGBA)) {
		for y := box.Min.Y; y < box.Max.Y; y++ {
			for x := box.Min.X; x < box.Max.X; x++ {
				if c := after.RGBAAt(x, y); before == nil || c != before.RGBAAt(x, y) {
					visit(x, y, c)
				}
			}
		}
	}
	counts := map[color.RGBA]int{}
	eachChanged(func(_, _ int, c color.RGBA) { counts[c]++ })
	patch, indices := image.NewPaletted(box, color.Palette{color.Transparent}), make(map[color.RGBA]uint8, len(counts))
	for _, g := range split(counts, 255) {
		for _, t := range g.tallies {
			indices[t.colour] = uint8(len(patch.Palette))
		}
		patch.Palette = append(patch.Palette, color.RGBA{uint8(g.mean[0] + 0.5), uint8(g.mean[1] + 0.5), uint8(g.mean[2] + 0.5), 0xff})
	}
	eachChanged(func(x, y int, c color.RGBA) { patch.SetColorIndex(x, y, indices[c]) })
	return patch
}

type tally struct {
	colour color.RGBA
	pixels int
}

func (t tally) channel(i int) int { return int([...]uint8{t.colour.R, t.colour.G, t.colour.B}[i]) }

// group is the colours that one entry of a palette stands for.
type group struct {
	tallies []tally
	mean    [3]float64
	widest  int     // the channel with the greatest error
	loss    float64 // squared, over all their pixels
}

// split halves the group with the greatest error at its mean, until there are enough. Colours that fit are kept exactly.
func split(counts map[color.RGBA]int, most int) []group {
	var all []tally
	for colour, pixels := range counts {
		all = append(all, tally{colour, pixels})
	}
	if all == nil {
		return nil
	}
	groups := []group{groupOf(all)}
	for len(groups) < min(most, len(all)) {
		slices.SortStableFunc(groups, func(a, b group) int { return cmp.Compare(b.loss, a.loss) })
		var low, high []tally
		g := groups[0]
		for _, t := range g.tallies {
			if float64(t.channel(g.widest)) < g.mean[g.widest] {
				low = append(low, t)
			} else {
				high = append(high, t)
			}
		}
		groups = append(groups[1:], groupOf(low), groupOf(high))
	}
	return groups
}

// groupOf adds up whole numbers, so that the order of the tallies does not matter.
func groupOf(tallies []tally) group {
	g := group{tallies: tallies}
	for i := range g.mean {
		var pixels, sum, squares int64
		for _, t := range tallies {
			n, value := int64(t.pixels), int64(t.channel(i))
			pixels, sum, squares = pixels+n, sum+n*value, squares+n*value*value
		}
		g.mean[i] = float64(sum) / float64(pixels)
		if e := float64(squares*pixels-sum*sum) / float64(pixels); e > g.loss {
			g.widest, g.loss = i, e
		}
	}
	return g
}
