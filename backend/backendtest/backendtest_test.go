package backendtest

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/backend"
)

func TestEveryOperationHasACase(t *testing.T) {
	covered, names := map[string]bool{}, map[string]bool{}
	for _, c := range allCases() {
		if names[c.name] {
			t.Errorf("two cases are named %s, and would share a fixture", c.name)
		}
		names[c.name] = true
		r := newRig()
		r.plan.Program(c.build(r)...)
		r.plan.Walk(func(op backend.Op) { covered[fmt.Sprintf("%T", op)] = true })
	}

	paths, err := filepath.Glob("../*.go")
	must(t, err)
	declared := 0
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		must(t, err)
		for _, declaration := range file.Decls {
			if method, ok := declaration.(*ast.FuncDecl); ok && method.Name.Name == "declare" && method.Recv.List[0].Names != nil && method.Recv.List[0].Names[0].Name == "op" {
				declared++
				if name := fmt.Sprint("backend.", method.Recv.List[0].Type); !covered[name] {
					t.Errorf("no case runs %s", name)
				}
			}
		}
	}
	if declared != len(covered) {
		t.Errorf("found %d operations in the contract, and %d in the cases", declared, len(covered))
	}
}

func TestEveryCaseKeepsToTheContractFusedOrNot(t *testing.T) {
	for _, plan := range Plans() {
		must(t, plan.Check())
		general := plan.Unfused()
		must(t, general.Check())
		general.Walk(func(op backend.Op) {
			switch op.(type) {
			case backend.Rollout, backend.Minibatch:
				t.Errorf("an unfused plan has a %T", op)
			}
		})
	}
}

func TestFaultsAreFoundAndNamed(t *testing.T) {
	r := newRig()
	in, out := r.floats("In", 7, normal(0, 1)), r.output("Out", 7)
	program := r.plan.Program(r.normalize(in, out, 7))
	_, want := r.prepare(t, t.Name(), 0, program)
	if differences := r.differences(want.clone(), want); differences != "" {
		t.Fatalf("the reference differs from itself: %s", differences)
	}

	around := backend.Tensor{Len: out.Len + 2, Offset: out.Offset - wordBytes}
	for place, spoil := range map[string]func(s *seed){
		"Out[0]":    func(s *seed) { s.floats(out)[0] += 1e-4 },
		"Out[1]":    func(s *seed) { s.floats(out)[1] = float32(math.NaN()) },
		"Out[2]":    func(s *seed) { s.floats(out)[2] = float32(math.Inf(1)) },
		"Out[-1]":   func(s *seed) { s.floats(around)[0] = 0 },
		"Out[7]":    func(s *seed) { s.floats(around)[8] = float32(math.NaN()) },
		"In[6]":     func(s *seed) { s.bytes(in)[6*wordBytes]++ },
		"Active[0]": func(s *seed) { clear(s.bytes(r.plan.Active)) },
	} {
		got := want.clone()
		spoil(got)
		if differences := r.differences(got, want); !strings.HasPrefix(differences, place) {
			t.Errorf("a fault at %s was reported as %q", place, differences)
		}
	}
}

func TestFloat32FailsEveryCaseOfBFloat16(t *testing.T) {
	for _, c := range bfloat16Cases() {
		f, unrounded := c.fixture(t), newRig()
		unrounded.plan.Program(withoutRounding(c.build(unrounded))...)
		got := unrounded.reference(f.before[0], f.program)
		if f.rig.differences(got, f.want[0]) == "" {
			t.Errorf("%s passes without rounding", c.name)
		}
	}
}

func withoutRounding(ops []backend.Op) []backend.Op {
	for i, op := range ops {
		switch op := op.(type) {
		case backend.Repeat:
			withoutRounding(op.Body)
		case backend.Rollout:
			withoutRounding(op.Body)
		case backend.Forward:
			op.Network.Precision = backend.Single
			ops[i] = op
		case backend.Backward:
			op.Of.Network.Precision = backend.Single
			ops[i] = op
		case backend.Minibatch:
			for j := range op.Passes {
				op.Passes[j].Network.Precision = backend.Single
			}
		}
	}
	return ops
}
