package script

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

var programs = flag.Int("programs", 100, "how many random programs to try")

func someInputs(count int) (inputs [][]float32) {
	dice := rand.New(rand.NewPCG(1, 2))
	for range count {
		x := make([]float32, 8)
		for i := range 4 {
			x[i], x[4+i] = float32(dice.IntN(4)), 4*dice.Float32()-2
		}
		inputs = append(inputs, x)
	}
	return inputs
}

// suite is functions of one argument that mean the same in Python.
type suite struct {
	source    string
	functions []string
	inputs    [][]float32
	alone     map[string]string // the source of each, where they share none
}

func writtenCases(t *testing.T) suite {
	source, err := os.ReadFile("testdata/cases.star")
	if err != nil {
		t.Fatal(err)
	}
	s := suite{source: string(source), inputs: someInputs(40), alone: map[string]string{}}
	for _, match := range regexp.MustCompile(`(?m)^def (\w+)\(x\):`).FindAllStringSubmatch(s.source, -1) {
		s.functions, s.alone[match[1]] = append(s.functions, match[1]), s.source
	}
	return s
}

func randomCases(*testing.T) suite {
	s := suite{inputs: someInputs(16), alone: map[string]string{}}
	var all strings.Builder
	for seed := range *programs {
		name := fmt.Sprint("program", seed)
		s.functions, s.alone[name] = append(s.functions, name), randomProgram(name, uint64(seed))
		all.WriteString(s.alone[name])
	}
	s.source = all.String()
	return s
}

func (s suite) hold(t *testing.T, expected func(function string, input int) []float32) {
	for _, name := range s.functions {
		r, outputs := evaluate(t, s.alone[name], name+"(x)", s.inputs)
		for i, got := range outputs {
			if want := expected(name, i); !near(got, want, 2e-5) || r.failure(i) != "" {
				t.Errorf("%s(%v):\n got %v %s\nwant %v", name, s.inputs[i], got, r.failure(i), want)
				if s.alone[name] != s.source {
					t.Log(s.alone[name])
				}
				break
			}
		}
	}
}

var suites = map[string]func(*testing.T) suite{"written": writtenCases, "random": randomCases}

// With constants the evaluator takes one side of each branch, as any interpreter does.
func TestChangingNumbersGiveWhatConstantsDo(t *testing.T) {
	for name, cases := range suites {
		t.Run(name, func(t *testing.T) {
			s := cases(t)
			s.inputs = s.inputs[:8]
			s.hold(t, func(function string, input int) []float32 {
				var numbers []string
				for _, x := range s.inputs[input] {
					numbers = append(numbers, fmt.Sprint(float64(x)))
				}
				_, outputs := evaluate(t, s.alone[function], function+"(array(["+strings.Join(numbers, ",")+"]))", s.inputs[:1])
				return outputs[0]
			})
		})
	}
}

func TestRealNumPyAgrees(t *testing.T) {
	python := os.Getenv("RLTRAIN_TEST_PYTHON")
	if python == "" {
		t.Skip("set RLTRAIN_TEST_PYTHON to an interpreter with numpy")
	}
	for name, cases := range suites {
		t.Run(name, func(t *testing.T) {
			s := cases(t)
			request, err := json.Marshal(map[string]any{"source": s.source, "functions": s.functions, "inputs": s.inputs})
			if err != nil {
				t.Fatal(err)
			}
			command := exec.CommandContext(t.Context(), python, "testdata/evaluate.py")
			command.Stdin, command.Stderr = bytes.NewReader(request), os.Stderr
			reply, err := command.Output()
			var expected map[string][][]float32
			if err != nil || json.Unmarshal(reply, &expected) != nil {
				t.Fatalf("%v: %.200s", err, reply)
			}
			s.hold(t, func(function string, input int) []float32 { return expected[function][input] })
		})
	}
}

// author writes programs of branches, loops, exits, and arrays and lists under several names. All numbers stay whole and small.
type author struct {
	*rand.Rand
	strings.Builder
}

func (a *author) any(options ...string) string { return options[a.IntN(len(options))] }
func (a *author) scalar() string               { return a.any("u", "v", "w") }
func (a *author) index() string {
	return a.any("0", "2", "-1", "int(x[0])", "int(x[3])", "int("+a.scalar()+" % 4)")
}

func (a *author) array() string {
	return a.any("a", "b", "c", "a", "b", "a[::-1]", "m["+a.index()+"]", "m.T["+a.index()+"]", "big[3:7]", "big[int(x[1]):int(x[1]) + 4]")
}

func (a *author) item() string {
	return a.any(a.array()+"["+a.index()+"]", a.any("p", "q")+"["+a.index()+"]", a.any("d", "f")+`["k"]`, "big[int("+a.scalar()+" % 20)]",
		"m["+a.index()+", "+a.index()+"]", "n["+a.index()+", "+a.index()+"]")
}

func (a *author) number() string {
	simple := func() string {
		return a.any(a.scalar(), a.item(), fmt.Sprintf("x[%d]", a.IntN(4)), fmt.Sprint(a.IntN(5)))
	}
	return a.any(simple(), simple(), "("+simple()+" + "+simple()+") % 7", "sum("+a.array()+") % 5")
}

func (a *author) condition() string {
	simple := func() string { return fmt.Sprintf("%s %% 3 %s x[%d]", a.number(), a.any("<", "==", ">="), a.IntN(4)) }
	return a.any(simple(), simple(), simple()+a.any(" and ", " or not ")+simple())
}

func (a *author) block(depth int, inLoop, inHelper bool) {
	line := func(format string, args ...any) { fmt.Fprintf(a, strings.Repeat("  ", depth)+format+"\n", args...) }
	for range 1 + a.IntN(max(6-depth, 2)) {
		switch kind := a.IntN(15); {
		case kind < 3 && depth < 5:
			line("if %s:", a.condition())
			a.block(depth+1, inLoop, inHelper)
			if a.IntN(2) == 0 {
				line("%s:", a.any("else", "elif "+a.condition()))
				a.block(depth+1, inLoop, inHelper)
			}
		case kind == 3 && depth < 3:
			line("for %s in %s:", a.scalar(), a.any("range(2)", "range(3)", a.array(), "p"))
			a.block(depth+1, true, inHelper)
		case kind == 4 && inLoop:
			line("%s%s", a.any("", "if "+a.condition()+": "), a.any("break", "continue"))
		case kind == 5 && depth > 1:
			line("return %s", everything)
		case kind == 6:
			line("%s = %s", a.any("a", "b", "c"), a.any(a.array(), a.array()+".copy()", "("+a.array()+" + 1) % 7", a.array()+" if "+a.condition()+" else "+a.array()))
		case kind == 7:
			line(a.any("p = q", "q = list(p)", "p, q = q, p", "p = list(p); p.append(u); p.pop(0)", "q = q[1:] + [v]", "d = f", "f = dict(d)", "m = m.T", "m, n = n, m"))
		case kind == 8:
			line("%s[:] = %s", a.array(), a.any(a.array()+".copy()", a.number())) // NumPy misses some overlaps of a row and a column
		case kind == 9 && !inHelper:
			line("%s = helper(x, %s)[%d]", a.scalar(), everything, a.IntN(3))
		case kind < 13:
			line("%s %s %s", a.item(), a.any("=", "+=", "-="), a.number())
		default:
			line("%s = %s", a.scalar(), a.number())
		}
	}
	line("pass")
}

const everything = `[u, v, w, a, b, c, m, n, big, p, q, d["k"], f["k"]]`

func randomProgram(name string, seed uint64) string {
	a := &author{Rand: rand.New(rand.NewPCG(seed, 0))}
	fmt.Fprintf(a, "def helper(x, all):\n  u, v, w, a, b, c, m, n, big, p, q, d, f = all\n  d, f = {'k': d}, {'k': f}\n")
	a.block(1, false, true)
	fmt.Fprintf(a, "  return %s\ndef %s(x):\n", everything, name)
	a.WriteString("  u, v, w, a, b, c, m, n = x[0], 1, x[1], x[:4].copy(), zeros(4), ones(4), outer(x[:4], x[:4]), eye(4)\n")
	a.WriteString("  big, p, q, d, f = arange(20.0), [0, 1, 2, 3], list(x[:4]), {'k': 0}, {'k': x[2]}\n")
	a.block(1, false, false)
	a.block(1, false, false)
	fmt.Fprintf(a, "  return %s\n", everything)
	return strings.ReplaceAll(a.String(), "helper", name+"_helper")
}
