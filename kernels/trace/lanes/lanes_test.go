package lanes

import (
	"testing"

	"github.com/rltrain/rltrain/kernels/trace"
)

// That programs give the right bytes is tested where they become machine code. These are the savings that no result shows.
func TestLoweringLeavesOutWhatIsNotNeeded(t *testing.T) {
	type arrays struct{ own, shared trace.Array }
	setInBranch := func(b *trace.Builder, a arrays, condition trace.Value) {
		v := b.Var(a.own.At(0))
		b.If(condition.Above(1), func() { v.Set(a.own.At(1)) })
		a.own.Set(0, v.Get())
	}
	blends := func(i Instruction) bool { return i.Op == Select }
	byLane := func(i Instruction) bool { return (i.Op == Load || i.Op == Store) && !i.Uniform }
	for name, c := range map[string]struct {
		describe func(b *trace.Builder, a arrays)
		counts   func(i Instruction) bool
		want     [3]int // by Rows
	}{
		"a branch of one's own": {func(b *trace.Builder, a arrays) { setInBranch(b, a, a.own.At(2)) }, blends, [3]int{0, 1, 1}},
		"a shared branch":       {func(b *trace.Builder, a arrays) { setInBranch(b, a, a.shared.At(0)) }, blends, [3]int{0, 0, 1}},
		"a variable of the branch": {func(b *trace.Builder, a arrays) {
			b.If(a.own.At(0).Above(1), func() {
				v := b.Var(a.own.At(1))
				b.Repeat(3, func(trace.Value) { v.Set(v.Get().Square()) })
				a.own.Set(0, v.Get())
			})
		}, blends, [3]int{}},
		"clipping": {
			func(_ *trace.Builder, a arrays) { a.own.Set(0, a.own.At(0).Clip(a.own.At(1), a.own.At(2))) },
			func(i Instruction) bool { return blends(i) || i.Op == LessFloat }, [3]int{},
		},
		"indices": {func(b *trace.Builder, a arrays) {
			b.Repeat(3, func(turn trace.Value) { a.own.Store(turn, a.shared.Load(b.Row()).Add(a.shared.Load(b.Parameter()))) })
		}, byLane, [3]int{0, 1, 2}},
		"tables": {func(b *trace.Builder, a arrays) {
			fixed, own := b.Local(trace.Int32, 3), b.Local(trace.Int32, 3)
			fixed.Set(1, trace.Integer(2))
			own.Set(1, b.Row())
			b.Repeat(3, func(turn trace.Value) { a.own.Store(fixed.Load(turn), a.shared.Load(own.Load(turn))) })
		}, byLane, [3]int{0, 1, 1}},
	} {
		b := trace.New(name)
		c.describe(b, arrays{b.Argument(trace.Float32, 3, trace.Layout{Row: 3, Element: 1}), b.Argument(trace.Float32, 3, trace.Layout{Element: 1})})
		f := b.Finish()
		var got [3]int
		for rows := range got {
			Lower(f, Rows(rows)).Allocate(8, func(i Instruction) {
				if c.counts(i) {
					got[rows]++
				}
			})
		}
		if got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestSlotsAreUsedAgain(t *testing.T) {
	slots := func(sums int) int {
		b := trace.New("sums")
		for range sums {
			numbers := b.Argument(trace.Float32, 10, trace.Layout{Row: 10, Element: 1})
			values := numbers.Values()
			numbers.Set(0, b.Sum(len(values), func(i trace.Value) trace.Value { k, _ := i.Constant(); return values[int(k)] }))
		}
		return Lower(b.Finish(), Mixed).Allocate(3, func(Instruction) {})
	}
	if one, many := slots(1), slots(20); one == 0 || many != one {
		t.Errorf("one sum takes %d slots, and twenty take %d", one, many)
	}
}
