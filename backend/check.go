package backend

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unsafe"
)

// ErrTooLong is in the one error of Check that a user's sizes can cause. The others are mistakes in a learner.
var ErrTooLong = errors.New("more than an Int32 index reaches")

// Check says what is wrong with the first operation that breaks the contract. A backend may rely on a plan that passes. It cannot
// see the indices that tensors hold. Its time does not depend on the turns of loops or the sizes of tensors.
func (p *Plan) Check() error {
	if p.Seeds < 1 {
		return fmt.Errorf("backend: a plan of %d seeds", p.Seeds)
	}
	for i, ops := range p.Programs {
		var d declaration
		if d.body(scope{plan: p, place: place{program: i}, turns: map[Counter]int{0: 1}, within: map[Counter]Counter{}}, ops); d.err != nil {
			return d.err
		}
	}
	return nil
}

// place names an operation for an error.
type place struct {
	program int
	path    []int // its index in the program, then in each body
	op      Op
}

func (p place) String() string {
	kind := strings.TrimPrefix(fmt.Sprintf("%T", p.op), "backend.")
	if op, ok := p.op.(Map); ok && op.Function != nil {
		kind += fmt.Sprintf(" %q", op.Function.Name)
	}
	return fmt.Sprintf("operation %s (%s)", strings.ReplaceAll(strings.Trim(fmt.Sprint(p.path), "[]"), " ", "."), kind)
}

// scope is what surrounds an operation.
type scope struct {
	plan      *Plan
	place     place
	turns     map[Counter]int     // of the enclosing loops; at least 1
	loop      Counter             // of the nearest of them
	within    map[Counter]Counter // of the program's loops so far
	gates     []Tensor
	inRollout bool
}

// use is an operand. One that is written may be read too, which is the only way to work in place.
type use struct {
	Tensor
	name    string
	place   place
	written bool
	// rowBytes is not 0 if the operation's rows take turns at owning so many bytes, and none reaches another's.
	rowBytes int
}

func (u *use) splitAmong(rows int) { u.rowBytes = u.Bytes() / max(rows, 1) }

// declaration takes down what one operation says of itself, and the first thing that is wrong with that.
type declaration struct {
	scope
	owner string // goes before the names of a part's operands
	uses  []*use
	err   error
}

// body checks operations, and returns their operands.
func (d *declaration) body(around scope, ops []Op) (uses []*use) {
	for i := 0; i < len(ops) && d.err == nil; i++ {
		inner := &declaration{scope: around}
		inner.place.path, inner.place.op = append(slices.Clip(around.place.path), i), ops[i]
		if inner.require(ops[i] != nil, "it is missing") {
			ops[i].declare(inner)
			inner.checkWrites()
		}
		uses, d.err = append(uses, inner.uses...), inner.err
	}
	return uses
}

// require notes a fault unless ok, and reports whether there has been none so far.
func (d *declaration) require(ok bool, format string, args ...any) bool {
	if !ok && d.err == nil {
		d.err = fmt.Errorf("backend: program %d, %v: %s%w", d.place.program, d.place, d.owner, fmt.Errorf(format, args...))
	}
	return d.err == nil
}

// reads declares an operand of n elements, which must be left out if that is 0.
func (d *declaration) reads(name string, t Tensor, elements Type, n int) *use {
	u := &use{Tensor: t, name: d.owner + name, place: d.place}
	if d.fits(name, t, elements, n) && n > 0 {
		d.uses = append(d.uses, u)
	}
	return u
}

func (d *declaration) writes(name string, t Tensor, elements Type, n int) *use {
	u := d.reads(name, t, elements, n)
	u.written = true
	return u
}

// optional is n, or 0 for an operand that is left out.
func optional(t Tensor, n int) int {
	if t.Present() {
		return n
	}
	return 0
}

func float64sIn[T any]() int {
	var layout T
	return int(unsafe.Sizeof(layout)) / Float64.Size()
}

// indexes requires that an Int32 can count n things.
func (d *declaration) indexes(name string, n int) {
	d.require(n <= math.MaxInt32, "%s is %d, %w", name, n, ErrTooLong)
}

func (d *declaration) counts(name string, counter Counter) {
	d.require(d.turns[counter] > 0, "%s goes by counter %d outside its loop", name, counter)
}

// fits requires that a tensor have the type and the length, and stay where it belongs at every turn.
func (d *declaration) fits(name string, t Tensor, elements Type, n int) bool {
	d.require(t.Len != 0 || n == 0, "%s is left out", name)
	if !d.require(t.Len == n && n >= 0, "%s has %d elements, and must have %d", name, t.Len, n) || n == 0 {
		return d.err == nil
	}
	d.require(t.Type == elements && elements <= Float64, "%s is %v, and must be %v", name, t.Type, elements)
	d.require(n%t.Width() == 0, "%s has %d elements in rows of %d", name, n, t.Width())
	d.counts(name, t.Counter)
	d.require(t.Counter == 0 || d.turns[t.Counter] <= t.Shape.Windows, "%s has %d windows, for a loop of %d turns", name, t.Shape.Windows, d.turns[t.Counter])
	d.require(t.Offset%t.Type.Size() == 0 && t.Step%t.Type.Size() == 0, "%s does not start on an element's boundary", name)
	return d.require(t.Offset >= 0 && t.Step >= 0 && d.end(t) <= d.plan.SeedBytes, "%s lies outside the slab of %d bytes", name, d.plan.SeedBytes)
}

// checkWrites requires that what is written overlap no other operand, and no flag unless the operation may write flags.
func (d *declaration) checkWrites() {
	op, isMap := d.place.op.(Map)
	writesFlags := isMap && op.Rows == 1 && !d.inRollout
	d.owner = ""
	for _, w := range d.uses {
		if !w.written {
			continue
		}
		meets := func(t Tensor) bool { return d.meet(w.Tensor, t) }
		for _, u := range d.uses {
			if u != w && meets(u.Tensor) {
				d.require(false, "%s is written, and overlaps %s", w.name, u.name)
			}
		}
		d.require(writesFlags || !meets(d.plan.Active) && !slices.ContainsFunc(d.gates, meets),
			"%s overlaps Active or the flag of an enclosing gate, which only a Map of one row outside a Rollout may write", w.name)
	}
}

// end is the offset just past a tensor's last window.
func (s scope) end(t Tensor) int { return t.Offset + t.Step*(s.turns[t.Counter]-1) + t.Bytes() }

// everMeet is whether the stretches that two tensors pass over overlap.
func (s scope) everMeet(a, b Tensor) bool { return a.Offset < s.end(b) && b.Offset < s.end(a) }

// meet is whether two tensors overlap at some turn. For two that move with different loops, it is everMeet.
func (s scope) meet(a, b Tensor) bool {
	if a.Step < b.Step {
		a, b = b, a
	}
	if !s.everMeet(a, b) || b.Step != 0 && a.Counter != b.Counter {
		return s.everMeet(a, b)
	}
	// a gains on b. If they ever overlap, they do at the first turn at which a ends after b starts.
	turn, gain := 0, a.Step-b.Step
	if behind := b.Offset - a.Offset - a.Bytes(); behind >= 0 {
		if gain == 0 {
			return false
		}
		turn = behind/gain + 1
	}
	return turn < s.turns[a.Counter] && a.Offset+turn*gain < b.Offset+b.Bytes()
}
