package amd64_test

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/rltrain/rltrain/kernels"
	"github.com/rltrain/rltrain/kernels/trace"
	"github.com/rltrain/rltrain/kernels/trace/tracetest"
)

// reserve maps memory that can be neither read nor written.
func reserve(t *testing.T, size int) []byte {
	memory, err := unix.Mmap(-1, 0, size, unix.PROT_NONE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(memory) })
	return memory
}

func allow(t *testing.T, memory []byte) []byte {
	if err := unix.Mprotect(memory, unix.PROT_READ|unix.PROT_WRITE); err != nil {
		t.Fatal(err)
	}
	return memory
}

// fenced runs a kernel on copies of its memory that each start, or each end, at a page that cannot be touched.
type fenced struct {
	trace.Kernel
	t        *testing.T
	function *trace.Function
	atEnd    bool
}

func (f fenced) copyOf(original []byte) []byte {
	page := os.Getpagesize()
	size := (len(original) + page - 1) / page * page
	memory := allow(f.t, reserve(f.t, size+2*page)[page:][:size])
	if f.atEnd {
		memory = memory[size-len(original):]
	}
	return memory[:copy(memory, original)]
}

func (f fenced) Run(scratch []byte, spans []trace.Span) {
	var originals, copies [][]byte
	for _, span := range spans {
		for n, argument := range f.function.Arguments {
			if first := span.Arguments[n]; first != nil {
				original := unsafe.Slice((*byte)(first), 4*((span.Count-1)*argument.Row+(argument.Len-1)*argument.Element+1))
				originals, copies = append(originals, original), append(copies, f.copyOf(original))
				span.Arguments[n] = unsafe.Pointer(&copies[len(copies)-1][0])
			}
		}
	}
	f.Kernel.Run(f.copyOf(scratch), spans)
	for n, original := range originals {
		copy(original, copies[n])
	}
}

func TestRandomProgramsStayInsideTheirRowsAndScratch(t *testing.T) {
	onEachISA(t, func(t *testing.T, compile compiler) {
		for seed := range *programs / 3 {
			// A process may have only so many mappings, so each program's are gone before the next.
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				p := tracetest.Random(seed+1<<32, tracetest.Options{})
				if err := p.Check(fenced{compile(p.Function), t, p.Function, seed%2 == 0}); err != nil {
					t.Fatal(err)
				}
			})
		}
	})
}

func TestElementsBeyondFourGigabytesAreReached(t *testing.T) {
	const length, stride, rows = 9, 1 << 27, 21
	onEachISA(t, func(t *testing.T, compile compiler) {
		memory, page := reserve(t, 4*length*stride), os.Getpagesize()
		last := unsafe.Slice((*int32)(unsafe.Pointer(&allow(t, memory[4*(length-1)*stride:][:page])[0])), rows)
		b := trace.New("far")
		far, wild := b.Argument(trace.Int32, length, trace.Layout{Row: 1, Element: stride}), b.Parameter()
		far.Set(length-1, b.Row())
		far.Store(wild, far.Load(wild).Add(far.Load(b.Row().Not())))
		kernel := compile(b.Finish())
		span := trace.Span{Count: rows, Arguments: []unsafe.Pointer{unsafe.Pointer(&memory[0])}, Parameters: []int32{-1}}
		kernel.Run(tracetest.Scratch(kernel), []trace.Span{span})
		for row, got := range last {
			if int(got) != 2*row {
				t.Fatalf("row %d has %d", row, got)
			}
		}
	})
}

// anonymousCode is the bytes of executable memory that belong to no file.
func anonymousCode(t *testing.T) (bytes uint64) {
	maps, err := os.ReadFile("/proc/self/maps")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(maps)) {
		var start, end uint64
		var rights string
		if _, err := fmt.Sscanf(line, "%x-%x %s", &start, &end, &rights); err != nil || strings.Contains(rights, "wx") {
			t.Fatalf("%s: %v", line, err)
		}
		if len(strings.Fields(line)) == 5 && rights == "r-xp" {
			bytes += end - start
		}
	}
	return bytes
}

func TestCodeCannotBeWrittenAndIsFreedWithItsKernel(t *testing.T) {
	onEachISA(t, func(t *testing.T, compile compiler) {
		kernel := compile(chain(1, 1))
		if runtime.GC(); anonymousCode(t) == 0 {
			t.Fatal("no code is mapped")
		}
		checkChain(t, kernel, 3, 1)
		for tries := 0; anonymousCode(t) > 0; tries++ {
			if tries == 1000 {
				t.Fatal("code is still mapped")
			}
			runtime.GC()
			time.Sleep(10 * time.Millisecond) // cleanups run on a goroutine of their own
		}
	})
}

// This is what systemd's MemoryDenyWriteExecute asks of Linux 6.3 and later. It cannot be undone, so a child does it.
func TestRefusedExecutableMemoryGivesTheInterpreter(t *testing.T) {
	const child = "RLTRAIN_TEST_CHILD"
	if os.Getenv(child) == "" {
		command := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
		command.Env = append(os.Environ(), child+"=1")
		switch output, err := command.CombinedOutput(); {
		case strings.Contains(string(output), "--- SKIP"):
			t.Skipf("%s", output)
		case err != nil || !strings.Contains(string(output), "--- PASS"):
			t.Fatalf("%v: %s", err, output)
		}
		return
	}
	if err := unix.Prctl(unix.PR_SET_MDWE, unix.PR_MDWE_REFUSE_EXEC_GAIN, 0, 0, 0); err != nil {
		t.Skip(err)
	}
	for _, isa := range kernels.Supported() {
		kernel := isa.Compile(chain(2, 3))
		if kernels.IsMachineCode(kernel) {
			t.Errorf("%v gives machine code", isa)
		}
		checkChain(t, kernel, 19, 6)
	}
}
