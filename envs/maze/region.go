package maze

import "github.com/rltrain/rltrain/kernels/trace"

const wordBits = 32

// region is a set of cells, a bit each, row after row. A spare bit ends each row, and spare words lie before and after them
// all, so a move is a shift of the whole, and one that leaves the maze meets no cell.
type region struct {
	b     *trace.Builder
	all   trace.Array
	words trace.Array // all but the spare ones
	pitch int         // the bits of a row
}

func (m maze) emptyRegion() region {
	pitch := m.width + 1
	words, spare := (m.height*pitch+wordBits-1)/wordBits, pitch/wordBits+1
	all := m.b.Local(trace.Int32, spare+words+spare)
	return region{m.b, all, all.Slice(spare, words), pitch}
}

// locate gives a cell's word, and its bit within that.
func (r region) locate(p point) (word, bit trace.Value) {
	place := p.row.Times(float64(r.pitch)).Add(p.column)
	return place.ShiftRight(trace.Const(5)), trace.Integer(1).ShiftLeft(place)
}

func (r region) has(p point) trace.Value {
	word, bit := r.locate(p)
	return r.words.Load(word).And(bit).To(trace.Bool)
}

func (r region) set(p point, in trace.Value) {
	word, bit := r.locate(p)
	was := r.words.Load(word)
	r.words.Store(word, trace.Select(in, was.Or(bit), was.And(bit.Not())))
}

func (r region) add(p point)    { r.set(p, trace.Truth(true)) }
func (r region) remove(p point) { r.set(p, trace.Truth(false)) }

// shifted is the 32 bits that start so many bits after a word does.
func (r region) shifted(word trace.Value, by int) trace.Value {
	by += (r.all.Len() - r.words.Len()) / 2 * wordBits
	pair, bits := r.all.Window(word.Plus(float64(by/wordBits)), 2), by%wordBits
	if bits == 0 {
		return pair.At(0)
	}
	return pair.At(0).ShiftRight(trace.Integer(bits)).Or(pair.At(1).ShiftLeft(trace.Integer(wordBits - bits)))
}

// spread adds the free cells that are one move away, and says whether there were any.
func (r region) spread(free region) (grew trace.Value) {
	next, added := r.b.Local(trace.Int32, r.words.Len()), r.b.Var(trace.Integer(0))
	r.b.Each(next.Len(), func(i trace.Value) {
		here := r.words.Load(i)
		near := r.shifted(i, -r.pitch).Or(r.shifted(i, -1)).Or(r.shifted(i, 1)).Or(r.shifted(i, r.pitch))
		grown := here.Or(near.And(free.words.Load(i)))
		next.Store(i, grown)
		added.Set(added.Get().Or(grown.Xor(here)))
	})
	r.words.Copy(next)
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
