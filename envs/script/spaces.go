package script

import (
	"math"
	"slices"

	"go.starlark.net/starlark"

	"github.com/rltrain/rltrain/envs/host"
	"github.com/rltrain/rltrain/kernels/trace"
)

// space is a script's action_space.
type space struct {
	opaque
	of host.Space
}

func (*space) Type() string     { return "space" }
func (s *space) String() string { return s.of.String() }

func init() {
	provide("Discrete(n)", func(t *tracer, args []value) value {
		return t.newSpace(host.Space{Type: host.Discrete, Counts: []int{t.whole(args[0], "the number of choices")}})
	})
	provide("MultiDiscrete(counts)", func(t *tracer, args []value) value {
		counts := t.withAxes(args[0], "MultiDiscrete")
		s := host.Space{Type: host.MultiDiscrete, Shape: counts.shape}
		for _, count := range t.numbers(counts) {
			s.Counts = append(s.Counts, t.whole(boxed(count), "the number of choices"))
		}
		return t.newSpace(s)
	})
	provide("MultiBinary(n)", func(t *tracer, args []value) value {
		return t.newSpace(host.Space{Type: host.MultiBinary, Shape: t.shapeOf(args[0])})
	})
	provide("Box(low, high, n?)", (*tracer).box)
}

func (t *tracer) box(args []value) value {
	bounds := []*array{t.asArray(args[0]), t.asArray(args[1])}
	s := host.Space{Type: host.Box, Shape: t.together(slices.Clone(bounds))}
	if given(args[2]) {
		s.Shape = t.shapeOf(args[2])
	} else if len(s.Shape) == 0 {
		s.Shape = []int{1}
	}
	for side, to := range []*[]float32{&s.Low, &s.High} {
		view := bounds[side].broadcast(s.Shape)
		if view == nil {
			panic(t.errorf("this Box is %s, and a bound of it is %s", describeShape(s.Shape), describe(args[side])))
		}
		for _, x := range t.numbers(view) {
			*to = append(*to, float32(min(max(t.fixed(boxed(x), "a bound"), -math.MaxFloat32), math.MaxFloat32)))
		}
	}
	return t.newSpace(s)
}

func (t *tracer) newSpace(s host.Space) *space {
	if s.Type != host.Discrete && len(s.Shape) == 0 {
		panic(t.errorf("a %s needs a length", s.Type))
	}
	t.spend(s.Columns())
	t.check(host.Spaces{Observation: host.Space{Type: host.Box}, Action: s}.Validate())
	return &space{of: s}
}

func (t *tracer) spaceAttribute(s host.Space, name string) value {
	bounds := map[string][]float32{"low": s.Low, "high": s.High}[name]
	switch {
	case name == "shape":
		return shapeValue(s.Shape)
	case name == "n" && s.Type == host.Discrete:
		return starlark.MakeInt(s.Counts[0])
	case bounds != nil:
		return t.build(s.Shape, func(i int) trace.Value { return trace.Const(float64(bounds[i])) })
	}
	panic(t.errorf("a %s has no .%s", s.Type, name))
}
