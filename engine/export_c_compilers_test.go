package engine

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/envs/host"
	"github.com/rltrain/rltrain/kernels"
)

const (
	cWarnings = " -Wall -Wextra -pedantic -Werror -Wconversion -Wshadow -Wdouble-promotion -Wfloat-equal -Wcast-qual -Wundef -Wvla "
	cortexM4  = "arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16 -std=c99" + cWarnings
)

// cProject is a folder with a header for each case, and the driver that calls them all.
type cProject struct {
	dir   string
	calls []cCall
}

func newCProject(t *testing.T) cProject {
	t.Helper()
	if os.Getenv("RLTRAIN_TEST_C") == "" {
		t.Skip("set RLTRAIN_TEST_C=1 where gcc, g++ and arm-none-eabi-gcc with newlib are installed")
	}
	p := cProject{dir: t.TempDir()}
	stopOn(t, os.CopyFS(p.dir, os.DirFS("testdata/c")))
	includes, list, requests := "", "#define POLICIES", []byte(nil)
	trained := []cCase{sampleCase(t, "run-v1"), sampleCase(t, "gym-v1"), sampleCase(t, "rescaled-v1"), sampleCase(t, "squashed-v2"), sampleCase(t, "tabular-v1")}
	for i, c := range append(madeUpCases(), trained...) {
		prefix := fmt.Sprint("Policy_", i)
		stopOn(t, c.policy.WriteC(filepath.Join(p.dir, prefix+".h"), prefix))
		includes += strings.Repeat(fmt.Sprintf("#include \"%s.h\"\n", prefix), 2)
		list += fmt.Sprintf(" POLICY(%s, %s)", prefix, strings.ToUpper(prefix))
		p.calls = append(p.calls, c.calls(t, i)...)
	}
	for _, call := range p.calls {
		requests = append(requests, slices.Concat(backend.Bytes([]int32{call.policy, call.flags}), backend.Bytes(call.observation), call.allowed)...)
	}
	p.write(t, "policies.h", includes+list+"\n")
	p.write(t, "requests", string(requests))
	// A second file has every header too, and calls only one.
	p.write(t, "second.c", includes+"int second(const float *x, float *y) { return Policy_0_act(x, 0, y); }\n")
	return p
}

func (p cProject) write(t *testing.T, name, text string) {
	t.Helper()
	stopOn(t, os.WriteFile(filepath.Join(p.dir, name), []byte(text), 0o666))
}

func (p cProject) try(t *testing.T, line string) (string, error) {
	words := strings.Fields(line)
	command := exec.CommandContext(t.Context(), words[0], words[1:]...)
	// Some containers forbid the tracing that the search for leaks needs, and a header allocates nothing.
	command.Dir, command.Env = p.dir, append(os.Environ(), "ASAN_OPTIONS=detect_leaks=0")
	output, err := command.CombinedOutput()
	return string(output), err
}

func (p cProject) run(t *testing.T, line string) string {
	t.Helper()
	output, err := p.try(t, line)
	if err != nil {
		t.Fatalf("%s: %v\n%s", line, err, output)
	}
	return output
}

// compare holds the driver's answers to the Actor's, within a tolerance that is relative to an action above 1. Where the two
// round differently before an action is mapped onto its bounds, it may also be off by a share of its range.
func (p cProject) compare(t *testing.T, tolerance float64) {
	t.Helper()
	answers, err := os.ReadFile(filepath.Join(p.dir, "answers"))
	stopOn(t, err)
	isa, err := kernels.Detect()
	stopOn(t, err)
	worst, codes := 0.0, map[int32]bool{}
	for _, call := range p.calls {
		tolerance, ofRange, cfg := tolerance, 0.0, call.of.policy.run.Config
		// The portable exp takes one product in float64, which a header has not.
		if activation := cfg.Network.Activation; isa == kernels.Portable && (activation == "elu" || activation == "silu") {
			tolerance, ofRange = 1e-5, 1e-6
		}
		// A rounding of the tanh is as large near a bound of 0 as near one of 1,000.
		if tolerance > 0 && (cfg.Algorithm == "sac" || cfg.Algorithm == "td3") {
			ofRange = 1e-6
		}
		space := taskOf(cfg).Spaces().Action
		size := 4 + 4*len(call.action)
		code, action := backend.Values[int32](answers[:4])[0], backend.Values[float32](answers[4:size])
		answers, codes[code] = answers[size:], true
		agrees := code == call.code
		for i, want := range call.action {
			difference := math.Abs(float64(action[i]) - float64(want))
			limit := tolerance * max(1, math.Abs(float64(want)))
			if ofRange > 0 && space.Type == host.Box && max(-space.Low[i], space.High[i]) < math.MaxFloat32 {
				limit = max(limit, ofRange*float64(space.High[i]-space.Low[i]))
			}
			agrees, worst = agrees && difference <= limit, max(worst, difference)
		}
		if !agrees {
			t.Fatalf("%s gives %d and %v, want %d and %v, for %v under %v", call.of.name, code, action, call.code, call.action, call.observation, call.allowed)
		}
	}
	if len(codes) != 7 {
		t.Errorf("the calls returned only %v", codes)
	}
	t.Logf("the largest difference in %d calls is %.2g", len(p.calls), worst)
}

// unfused makes a header round each product, as the portable kernels do.
const unfused = " -ffp-contract=off -D__builtin_fmaf(a,b,c)=((a)*(b)+(c))"

func (p cProject) actAsActorsDo(t *testing.T, compiler string, tolerance float64) {
	t.Helper()
	p.run(t, compiler+cWarnings+"driver.c second.c -lm -o driver")
	p.run(t, "./driver")
	p.compare(t, tolerance)
}

func TestCompiledHeadersActAsActorsDo(t *testing.T) {
	// The processor is named, so that the compiler makes the same code on every machine.
	fused, rounding := " -march=x86-64-v3", ""
	isa, err := kernels.Detect()
	if stopOn(t, err); isa == kernels.Portable {
		fused, rounding = "", unfused
	}
	for name, c := range map[string]struct {
		compiler  string
		tolerance float64
	}{
		"sanitised": {"gcc -std=c99 -O0 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all", 0},
		"optimised": {"gcc -std=c99 -O2 -ffp-contract=fast" + fused, 0},
		"fast math": {"gcc -std=c99 -O2 -ffast-math" + fused, 1e-5},
		"C++":       {"g++ -std=c++11 -x c++", 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			newCProject(t).actAsActorsDo(t, c.compiler+rounding, c.tolerance)
		})
	}
}

func TestCompiledHeadersDifferFromPortableActorsOnlyInFusing(t *testing.T) {
	t.Setenv("RLTRAIN_ISA", "portable")
	newCProject(t).actAsActorsDo(t, "gcc -std=c99"+unfused, 0)
}

func TestCompiledHeadersSuitACortexM4(t *testing.T) {
	for _, level := range []string{"-O0", "-Os"} {
		t.Run(level, func(t *testing.T) {
			t.Parallel()
			p := newCProject(t)
			// The driver's stdio would bring in routines of its own.
			p.write(t, "firmware.c", "#include \"policies.h\"\nstatic float x[99], y[99];\n"+
				"#define POLICY(lower, upper) + lower##_act(x, 0, y)\nint main(void) { x[0] = *(volatile float *)y; return 0 POLICIES; }\n")
			p.run(t, cortexM4+level+" -fno-builtin firmware.c second.c --specs=nosys.specs -lm -o firmware")
			if found := regexp.MustCompile(`__aeabi_(d\w+|\w+2d)|malloc`).FindAllString(p.run(t, "arm-none-eabi-nm firmware"), -1); found != nil {
				t.Errorf("the firmware holds %v", found)
			}
		})
	}
}

func TestCompiledHeadersTakeTheMemoryThatTheySay(t *testing.T) {
	p := newCProject(t)
	for _, name := range []string{"wide bounds", "sac"} {
		p.takesTheMemoryThatItSays(t, madeUpCase(name))
	}
}

func (p cProject) takesTheMemoryThatItSays(t *testing.T, c cCase) {
	t.Helper()
	header := []byte(headerOf(t, c, ""))
	p.write(t, "second.c", string(header)+"int second(const float *x, float *y) { return rltrain_act(x, 0, y); }\n")
	p.run(t, cortexM4+"-Os -fstack-usage -c second.c")
	usage, err := os.ReadFile(filepath.Join(p.dir, "second.su"))
	stopOn(t, err)
	sum := func(pattern string, text []byte) (total int) {
		for _, match := range regexp.MustCompile(pattern).FindAllSubmatch(text, -1) {
			n, err := strconv.Atoi(string(match[1]))
			stopOn(t, err)
			total += n
		}
		return total
	}
	sections := []byte(p.run(t, "arm-none-eabi-size -A second.o"))
	flash, stack := sum(`flash +(\d+)`, header), sum(`stack +(\d+)`, header)
	constants, code := sum(`\.rodata +(\d+)`, sections), sum(`\.text +(\d+)`, sections)
	ram, frames := sum(`\.(?:data|bss) +(\d+)`, sections), sum(`\t(\d+)\tstatic`, usage)
	if constants < flash || constants > flash+32 || code > 2048 || ram > 0 || frames < stack || frames > stack+256 {
		t.Errorf("%s says %d bytes of constants and %d of stack, and takes %d and %d, with %d of code and %d of RAM", c.name, flash, stack, constants, frames, code, ram)
	}
}

func TestCompiledHeadersOfOnePrefixDoNotHideEachOther(t *testing.T) {
	p := newCProject(t)
	stopOn(t, madeUpCases()[1].policy.WriteC(filepath.Join(p.dir, "other.h"), "Policy_0"))
	p.write(t, "both.c", "#include \"Policy_0.h\"\n#include \"other.h\"\n")
	if output, err := p.try(t, "gcc -fsyntax-only both.c"); err == nil || !strings.Contains(output, "another --c-prefix") {
		t.Errorf("%v: %s", err, output)
	}
}

func TestCompiledHeadersStackByTheManualsFunction(t *testing.T) {
	p := newCProject(t)
	manual, err := os.ReadFile("../docs/export.md")
	stopOn(t, err)
	p.write(t, "stack.c", headerOf(t, madeUpCase("a stack"), "")+regexp.MustCompile(`(?s)void remember.*?\n}`).FindString(string(manual))+`
		#include <stdio.h>
		int main(void) {
			float stack[RLTRAIN_OBSERVATION_SIZE] = {0};
			for (int step = 1; step <= 5; step++) {
				const float frame[RLTRAIN_FRAME_SIZE] = {0, 0, 0, (float)step};
				remember(stack, frame, step % 4 == 1);
				printf("%d%d%d ", (int)stack[3], (int)stack[7], (int)stack[11]);
			}
			return 0;
		}
	`)
	p.run(t, "gcc -std=c99"+cWarnings+"stack.c -lm -o stack")
	if got, want := p.run(t, "./stack"), "111 112 123 234 555 "; got != want {
		t.Errorf("the stacks are %q, want %q", got, want)
	}
}
