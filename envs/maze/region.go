package maze

import "github.com/rltrain/rltrain/kernels/trace"

const wordBits = 32

// region is a set of cells, a bit each, row after row. A spare bit ends each row, and spare words lie before and after them
// all, so a move is a shift of the whole, and one that leaves the maze meets no cell.
type region struct {
	b     *trace.Builder
	all   trace.Array
	words trace.Array // all but the spare ones
	spare int         // at each end
	pitch int         // the bits of a row
}

func (m maze) emptyRegion() region {
	pitch := m.width + 1
	words, spare := (m.height*pitch+wordBits-1)/wordBits, pitch/wordBits+1
	all := m.b.Local(trace.Int32, spare+words+spare)
	return region{m.b, all, all.Slice(spare, words), spare, pitch}
}

// freeCells reads them from the state, as much of a row at a time as a word holds.
func (m maze) freeCells() region {
	r := m.emptyRegion()
	m.b.Repeat(m.height, func(row trace.Value) {
		cells := m.state.Window(m.number(point{row, trace.Integer(0)}), m.width)
		for first := 0; first < m.width; first += wordBits {
			bits := trace.Integer(0)
			for i := range min(wordBits, m.width-first) {
				bits = bits.Or(trace.Select(cells.At(first+i).To(trace.Bool), trace.Integer(0), trace.Integer(1<<i)))
			}
			place := r.place(point{row, trace.Integer(first)})
			pair := r.words.Window(wordOf(place), 2)
			pair.SetValues(pair.At(0).Or(bits.ShiftLeft(place)), pair.At(1).Or(bits.ShiftRight(trace.Const(1)).ShiftRight(place.Not())))
		}
	})
	return r
}

// place is the number of a cell's bit. A shift heeds only its place within the word.
func (r region) place(p point) trace.Value { return p.row.Times(float64(r.pitch)).Add(p.column) }

func wordOf(place trace.Value) trace.Value { return place.ShiftRight(trace.Const(5)) }

func (r region) has(p point) trace.Value {
	place := r.place(p)
	return r.words.Load(wordOf(place)).And(trace.Integer(1).ShiftLeft(place)).To(trace.Bool)
}

func (r region) set(p point, in trace.Value) {
	place := r.place(p)
	was, bit := r.words.Load(wordOf(place)), trace.Integer(1).ShiftLeft(place)
	r.words.Store(wordOf(place), trace.Select(in, was.Or(bit), was.And(bit.Not())))
}

func (r region) add(p point)    { r.set(p, trace.Truth(true)) }
func (r region) remove(p point) { r.set(p, trace.Truth(false)) }

// near gives word i, and that word of the cells that are one move from the region.
func (r region) near(i trace.Value) (here, near trace.Value) {
	around := r.all.Window(i, 2*r.spare+1).Values()
	shifted := func(by int) trace.Value {
		word, bits := (r.spare*wordBits+by)/wordBits, (r.spare*wordBits+by)%wordBits
		if bits == 0 {
			return around[word]
		}
		return around[word].ShiftRight(trace.Integer(bits)).Or(around[word+1].ShiftLeft(trace.Integer(wordBits - bits)))
	}
	return shifted(0), shifted(-r.pitch).Or(shifted(-1)).Or(shifted(1)).Or(shifted(r.pitch))
}

// spread adds the free cells that are one move away, and says whether there were any.
func (r region) spread(free region) (grew trace.Value) {
	next, added := r.b.Local(trace.Int32, r.words.Len()), r.b.Var(trace.Integer(0))
	r.b.Each(next.Len(), func(i trace.Value) {
		here, near := r.near(i)
		grown := here.Or(near.And(free.words.Load(i)))
		next.Store(i, grown)
		added.Set(added.Get().Or(grown.Xor(here)))
	})
	r.words.Copy(next)
	return added.Get().To(trace.Bool)
}

// flood is spread for those who do not count the moves, and gets further. A word sees what the one before it has just gained,
// and the carry of a sum runs to the right until it meets a wall.
func (r region) flood(free region) (grew trace.Value) {
	added := r.b.Var(trace.Integer(0))
	r.b.Each(r.words.Len(), func(i trace.Value) {
		here, near := r.near(i)
		open := free.words.Load(i)
		near = near.And(open)
		grown := here.Or(near).Or(open.Add(near).Xor(open).And(open))
		r.words.Store(i, grown)
		added.Set(added.Get().Or(grown.Xor(here)))
	})
	return added.Get().To(trace.Bool)
}

func (r region) count() trace.Value {
	return r.b.Sum(r.words.Len(), func(i trace.Value) trace.Value { return onesCount(r.words.Load(i)) })
}

// nth is the cell that has n others before it. There must be one.
func (r region) nth(n trace.Value) point {
	skipped, word := r.b.Var(n), r.b.Var(trace.Integer(0))
	r.b.Repeat(r.words.Len(), func(i trace.Value) {
		ones := onesCount(r.words.Load(i))
		word.Set(i)
		r.b.Break(skipped.Get().Less(ones))
		skipped.Add(ones.Neg())
	})
	bits := r.b.Var(r.words.Load(word.Get()))
	r.b.Repeat(wordBits, func(i trace.Value) {
		r.b.Break(i.Equal(skipped.Get()))
		bits.Set(bits.Get().And(bits.Get().Plus(-1))) // drops the lowest
	})
	trailingZeros := onesCount(bits.Get().Plus(-1).And(bits.Get().Not()))
	place, pitch := word.Get().Times(wordBits).Add(trailingZeros), trace.Integer(r.pitch)
	return point{place.Div(pitch), place.Rem(pitch)}
}

// onesCount adds up neighbouring bits, then pairs of bits, and so on.
func onesCount(x trace.Value) trace.Value {
	for i, lower := range []int{0x55555555, 0x33333333, 0x0f0f0f0f, 0x00ff00ff, 0x0000ffff} {
		x = x.And(trace.Integer(lower)).Add(x.ShiftRight(trace.Integer(1 << i)).And(trace.Integer(lower)))
	}
	return x
}
