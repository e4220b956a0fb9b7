package trace

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/envs/planar/internal/lanes"
)

func TestSource(t *testing.T) {
	for name, c := range map[string]struct {
		describe func(p *Program, a, b Var)
		want     string
	}{
		"constants fold, and unused work is left out": {func(p *Program, a, b Var) {
			a.Get().Sqrt()
			p.Return(a.Get().Times(0).Add(b.Get().Times(-1)).Add(Const(2).Times(3)))
		}, "return (6.0 - x[1])"},
		"a repeated operation is done once": {func(p *Program, a, _ Var) {
			x := a.Get()
			p.Return(x.Square().Div(x.Square()))
		}, "t0 := float32(x[0]*x[0]) return (t0 / t0)"},
		"a value is saved before its variable changes": {func(_ *Program, a, b Var) {
			first, second := a.Get(), b.Get()
			a.Set(second)
			b.Set(first)
		}, "t0 := x[0] x[0] = x[1] x[1] = t0 return 0.0"},
		"and before a loop that changes it": {func(p *Program, a, _ Var) {
			first := a.Get()
			p.Repeat(3, func(Value) { a.Add(first) })
		}, "var m [1]float32 m[0] = 0.0 t0 := x[0] for range 3 { x[0] = (x[0] + t0) m[0] = (m[0] + 1.0) } return 0.0"},
		"a value outlives its branch": {func(p *Program, a, b Var) {
			var inner Value
			positive := a.Get().Above(0)
			p.If(positive, func() { inner = b.Get().Plus(1) })
			p.If(positive, func() { a.Set(inner) })
		}, "var m [1]float32 t0 := (0.0 < x[0]) if t0 { m[0] = (x[1] + 1.0) } if t0 { x[0] = m[0] } return 0.0"},
	} {
		p := New(Single)
		x := p.Argument("x", 2)
		c.describe(p, x[0], x[1])
		got := strings.Join(strings.Fields(p.Source(Go, "f")), " ")
		if want := "func f(x *[2]float32) float32 { " + c.want + " }"; got != want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, want)
		}
	}
}

func TestAssemblyRefusesWhatLanesCannotDo(t *testing.T) {
	const room = len(lanes.Vectors{}) / lanes.Most
	for name, c := range map[string]struct {
		size              int
		breaks, usedAfter bool
		want              string
	}{
		"a full argument":                    {size: room, want: "<nil>"},
		"a longer one":                       {size: room + 1, want: "the lanes hold"},
		"a value after a whole loop":         {size: 1, usedAfter: true, want: "<nil>"},
		"a value inside a loop with a Break": {size: 1, breaks: true, want: "<nil>"},
		"a value after a loop with a Break":  {size: 1, breaks: true, usedAfter: true, want: "only a Var"},
	} {
		t.Run(name, func(t *testing.T) {
			p := New(Single)
			x := p.Argument("x", c.size)[0]
			var inner Value
			p.Repeat(3, func(Value) {
				p.Repeat(2, func(Value) { inner = x.Get().Plus(1) })
				x.Set(inner)
				if c.breaks {
					p.Break(inner.Above(2))
				}
			})
			if c.usedAfter {
				x.Set(inner.Times(2))
			}
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, c.want) {
					t.Errorf("the panic is %s, want %s", got, c.want)
				}
			}()
			p.Assembly()
		})
	}
}

// evaluate takes sums and products of one variable, in float32.
func evaluate(v Value, known map[*node]float32) float32 {
	if v.node == nil {
		return float32(v.k)
	}
	if _, done := known[v.node]; !done {
		a, b := evaluate(v.node.operands[0], known), evaluate(v.node.operands[1], known)
		known[v.node] = map[operation]float32{opAdd: a + b, opSub: a - b, opMul: a * b}[v.node.op]
	}
	return float32(v.k) * known[v.node]
}

func TestSinCos(t *testing.T) {
	angle := New(Single).Argument("angle", 1)[0].Get()
	sin, cos := angle.SinCos()
	rng, worst := rand.New(rand.NewPCG(1, 2)), 0.0
	for range 10_000 {
		x := float32((2*rng.Float64() - 1) * math.Pow(1e4, rng.Float64()))
		known := map[*node]float32{angle.node: x}
		wantSin, wantCos := math.Sincos(float64(x))
		worst = max(worst, math.Abs(float64(evaluate(sin, known))-wantSin), math.Abs(float64(evaluate(cos, known))-wantCos))
	}
	if !(worst < 4e-7) {
		t.Errorf("the largest error is %.1e", worst)
	}
}
