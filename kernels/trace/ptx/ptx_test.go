package ptx_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/kernels/trace"
	"github.com/rltrain/rltrain/kernels/trace/ptx"
	"github.com/rltrain/rltrain/kernels/trace/tracetest"
)

// What the functions compute is tested in backend/cuda, on a card or the emulator, with these same programs.
const programs = 40

// accesses lists a function's loads and stores, as in "ld0+4" for byte 4 of argument 0, and "st?" for a changing index.
func accesses(describe func(b *trace.Builder, x, y trace.Array)) string {
	b, own := trace.New("test"), trace.Layout{Row: 2, Element: 1}
	describe(b, b.Argument(trace.Float32, 2, own), b.Argument(trace.Float32, 2, own))
	var list []string
	for _, match := range regexp.MustCompile(`(ld|st)\.global.*\[%(?:argument(\d\+\d)|rd\d+)\]`).FindAllStringSubmatch(ptx.Func("f", b.Finish()), -1) {
		if match[2] == "" {
			match[2] = "?"
		}
		list = append(list, match[1]+match[2])
	}
	return strings.Join(list, " ")
}

func TestLoadsGoBeforeStoresThatCannotTouchThem(t *testing.T) {
	for want, describe := range map[string]func(b *trace.Builder, x, y trace.Array){
		"ld0+0 ld0+4 st1+0 st1+4": func(_ *trace.Builder, x, y trace.Array) { y.Copy(x) },
		"ld0+0 st0+4 st1+0":       func(_ *trace.Builder, x, y trace.Array) { x.Set(1, x.At(0).Square()); y.Set(0, x.At(1)) },
		"st? ld0+4 st1+0":         func(b *trace.Builder, x, y trace.Array) { x.Store(b.Row(), trace.Const(1)); y.Set(0, x.At(1)) },
		"st0+4 ld? st1+0":         func(b *trace.Builder, x, y trace.Array) { x.Set(1, trace.Const(1)); y.Set(0, x.Load(b.Row())) },
	} {
		if got := accesses(describe); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// farApart has elements that no 32-bit offset reaches.
func farApart() *trace.Function {
	b := trace.New("far")
	x := b.Argument(trace.Float64, 3, trace.Layout{Row: 1, Element: 1 << 30})
	x.Set(2, x.Load(b.Row()))
	return b.Finish()
}

// module has a kernel for each function, which calls it with values that the compiler cannot know.
func module(functions []*trace.Function) []byte {
	text := []byte(ptx.Header)
	for n, f := range functions {
		spaces := make([]ptx.Space, len(f.Arguments))
		var parameters, loads, arguments []string
		for k, bits := range slices.Concat(slices.Repeat([]int{64}, len(f.Arguments)), slices.Repeat([]int{32}, f.Parameters+1)) {
			if bits == 64 && (n+k)%3 == 2 {
				spaces[k] = ptx.Shared
			}
			parameters, arguments = append(parameters, fmt.Sprintf(".param .b%d given%d", bits, k)), append(arguments, fmt.Sprintf("%%given%d", k))
			loads = append(loads, fmt.Sprintf(".reg .b%d %%given%d;\nld.param.b%[1]d %%given%[2]d, [given%[2]d];\n", bits, k))
		}
		text = fmt.Appendf(text, "%s.visible .entry run_%s(%s)\n{\n%scall %[2]s, (%[5]s);\n}\n",
			ptx.Func(f.Name, f, spaces...), f.Name, strings.Join(parameters, ", "), strings.Join(loads, ""), strings.Join(arguments, ", "))
	}
	return text
}

func TestNVIDIAsAssemblerAcceptsRandomPrograms(t *testing.T) {
	ptxas := os.Getenv("RLTRAIN_TEST_PTXAS")
	if ptxas == "" {
		t.Skip("set RLTRAIN_TEST_PTXAS to the absolute path of NVIDIA's ptxas")
	}
	functions := []*trace.Function{farApart()}
	for seed := range uint64(programs) {
		functions = append(functions, tracetest.Random(seed, tracetest.Options{Float64: seed%2 == 1}).Function)
	}
	source := filepath.Join(t.TempDir(), "random.ptx")
	if err := os.WriteFile(source, module(functions), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, architecture := range []string{"sm_70", "sm_75", "sm_80", "sm_86", "sm_89", "sm_90", "sm_100", "sm_120"} {
		t.Run(architecture, func(t *testing.T) {
			t.Parallel()
			report, err := exec.CommandContext(t.Context(), ptxas, "--verbose", "--warning-as-error", "--gpu-name", architecture,
				"--output-file", source+"."+architecture, source).CombinedOutput()
			if compiled := strings.Count(string(report), "Compiling entry function"); err != nil || compiled != len(functions) {
				t.Errorf("%d of %d kernels were compiled: %v\n%s", compiled, len(functions), err, report)
			}
		})
	}
}
