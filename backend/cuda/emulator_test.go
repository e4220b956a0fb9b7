package cuda_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/backend/cuda"
	"github.com/rltrain/rltrain/backend/cuda/internal/abi"
	"github.com/rltrain/rltrain/backend/cuda/internal/driver"
	"github.com/rltrain/rltrain/kernels/trace/ptx"
)

// The emulator's interpreter of PTX is what vouches for the emitter, so it is tested here on text that the emitter did not write.

const invalidPTX, notFound driver.Code = 218, 500

// moduleWith offers the kernel map, whose hook runs the statements and then stores %r0 to the second word of the slab.
func moduleWith(statements string) string {
	return ptx.Header + `.visible .entry map()
// traced functions
.func rl_traced(.param .b32 which, .param .b64 slab, .param .b64 shared, .param .b64 table, .param .b64 operands, .param .b32 turn, .param .b32 row)
{
	.reg .pred %p;
	.reg .s32 %r<2>;
	.reg .f32 %f;
	.reg .u64 %slab, %a;
	.local .align 4 .b8 first[8];
	.local .align 4 .b8 second[8];
	ld.param.u64 %slab, [slab];
	` + statements + `
	st.global.s32 [%slab+4], %r0;
}
`
}

// bareContext binds the emulator's context to this thread, with no backend. Its release forgets a fault.
func bareContext(t *testing.T) (d driver.Driver, release func()) {
	t.Helper()
	must(t, emulator(t).Close())
	runtime.LockOSThread()
	d, err := driver.Load()
	must(t, err)
	must(t, d.Retain())
	must(t, d.Bind())
	return d, func() {
		defer runtime.UnlockOSThread()
		must(t, d.Release())
	}
}

// interpret runs a module's kernel in one thread, with a slab of 16 bytes and as much shared memory.
func interpret(t *testing.T, text, kernel string) (result uint32, failure driver.Code) {
	t.Helper()
	d, release := bareContext(t)
	defer release()
	slab, address, err := d.AllocHost(16)
	must(t, err)
	stream, err := d.NewStream()
	must(t, err)
	event, err := d.NewEvent()
	must(t, err)
	defer func() { _, _, _ = d.DestroyEvent(event), d.DestroyStream(stream), d.FreeHost(slab) }() // they repeat a fault

	err = func() error {
		module, err := d.LoadModule([]byte(text + "\x00"))
		if err != nil {
			return err
		}
		defer func() { _ = d.UnloadModule(module) }()
		function, err := d.Function(module, kernel)
		if err != nil {
			return err
		}
		// New memory is not 0, so the seed is active.
		parameters := abi.Append(abi.Append(nil, abi.Frame{Slabs: address, Seeds: 1, Share: 1}), abi.Call{})
		must(t, d.Launch(stream, function, driver.Grid{Blocks: 1, Threads: 1, SharedBytes: 16}, parameters))
		must(t, d.Record(stream, event))
		return d.Wait(event)
	}()
	if refusal, ok := errors.AsType[*driver.Error](err); ok {
		return 0, refusal.Code
	}
	must(t, err)
	return binary.LittleEndian.Uint32(slab[4:]), 0
}

func TestTheEmulatorFollowsThePTXManual(t *testing.T) {
	const poison = 0xFFFFFFFF
	for statements, want := range map[string]uint32{
		"": poison,
		"mov.u64 %a, second; ld.local.s32 %r0, [%a+4];":                           poison,
		"mov.u64 %a, 1024; st.shared.s32 [%a+12], 7; ld.shared.s32 %r0, [%a+12];": 7,
		"shl.b32 %r0, 1, 32;":                                              0,
		"shr.s32 %r0, -8, 33;":                                             0xFFFFFFFF,
		"shr.u32 %r0, -8, 28;":                                             15,
		"shf.l.wrap.b32 %r0, 0xA0000000, 1, 36;":                           0x1A,
		"min.u32 %r0, -1, 5;":                                              5,
		"div.s32 %r0, -7, 2;":                                              0xFFFFFFFD,
		"cvt.rzi.s32.f32 %r0, 0f7F800000;":                                 0x7FFFFFFF,
		"cvt.rzi.s32.f32 %r0, 0f7FC00000;":                                 0,
		"cvt.rzi.s32.f64 %r0, 0d7FF8000000000000;":                         0x80000000,
		"cvt.rni.f32.f32 %f, 0f40200000; mov.b32 %r0, %f;":                 0x40000000, // 2.5 becomes 2
		"add.rn.f32 %f, 0f00000001, 0f00000001; mov.b32 %r0, %f;":          2,
		"setp.ne.f32 %p, 0f7FC00000, 0f00000000; selp.s32 %r0, 1, 2, %p;":  2,
		"mul.wide.s32 %a, -1, 2; shr.u64 %a, %a, 60; cvt.u32.u64 %r0, %a;": 15,
		"mul.wide.u32 %a, -1, 2; shr.u64 %a, %a, 32; cvt.u32.u64 %r0, %a;": 1,
	} {
		if got, failure := interpret(t, moduleWith(statements), "map"); got != want || failure != 0 {
			t.Errorf("%s gives %#x and error %d, want %#x", statements, got, failure, want)
		}
	}
}

func TestTheEmulatorKeepsPTXOnRequest(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("RLTRAIN_EMULATOR_PTX", folder)
	interpret(t, moduleWith(""), "map")
	kept, err := filepath.Glob(filepath.Join(folder, "map-*.ptx"))
	if err != nil || len(kept) != 2 { // opening the card tries the compiler on one
		t.Fatalf("it kept %v: %v", kept, err)
	}
	if !slices.ContainsFunc(kept, func(file string) bool {
		text, err := os.ReadFile(file)
		return err == nil && string(text) == moduleWith("")
	}) {
		t.Errorf("none of %v is the module", kept)
	}
}

func TestARefusedModulesErrorHasTheCompilersLog(t *testing.T) {
	b := emulator(t)
	cuda.Wrap(b, func(d driver.Driver) driver.Driver { return garbling{d} })
	_, err := b.Load(critic(8))
	mentions(t, err, "could not compile a kernel", "nonsense")
}

type garbling struct{ driver.Driver }

func (g garbling) LoadModule([]byte) (driver.Module, error) {
	return g.Driver.LoadModule([]byte(moduleWith("nonsense %r0;")))
}

func TestTheEmulatorRefusesWrongPTX(t *testing.T) {
	expect := func(want driver.Code, what, text, kernel string) {
		t.Helper()
		if _, got := interpret(t, text, kernel); got != want {
			t.Errorf("%s: error %d, want %d", what, got, want)
		}
	}
	for want, cases := range map[driver.Code][]string{
		invalidPTX: {
			"add.f32 %f, %f, %f;", "add.rn.ftz.f32 %f, %f, %f;", "sqrt.approx.f32 %f, %f;", "cvt.rn.f64.f32 %a, %f;",
			"add.s32 %r0, %f, 1;", "add.s32 %r0, %a, 1;", "add.s32 %r0, %r0;", "add.s32 %r2, 1, 1;", "add.rn.f32 %f, %f, 1;",
			"mov.s32 %r0, %tid.x;", "mov.s32 %r0, row;", "@%r0 ret;", "bra nowhere;", "call rl_traced, ();", "ld.s32 %r0, [%a+0x80000000];",
		},
		driver.LaunchFailed: {
			"ld.global.s32 %r0, [%slab+16];", "st.global.s32 [%slab+-4], 0;", "ld.global.s32 %r0, [%slab+2];", "ld.s32 %r0, [%a+1];",
			"ld.shared.s32 %r0, [%slab];", "mov.u64 %a, 1024; ld.shared.s32 %r0, [%a+16];", "mov.u64 %a, 1024; ld.global.s32 %r0, [%a];",
			"mov.u64 %a, first; ld.local.s32 %r0, [%a+8];", "mov.u64 %a, second; ld.local.s32 %r0, [%a+-4];",
			"mov.u64 %a, first; ld.local.u64 %a, [%a];",
		},
	} {
		for _, statements := range cases {
			expect(want, statements, moduleWith(statements), "map")
		}
	}
	const bare = ".version %s\n.target %s\n.address_size 64\n.visible .entry map()\n// traced functions\n%s"
	expect(notFound, "a kernel that is no entry", moduleWith(""), "advance")
	expect(driver.UnsupportedPTXVersion, "a new version", fmt.Sprintf(bare, "8.1", "sm_70", ""), "map")
	expect(invalidPTX, "a new card", fmt.Sprintf(bare, "8.0", "sm_100", ""), "map")
	expect(driver.LaunchFailed, "no hook", fmt.Sprintf(bare, "8.0", "sm_70", ""), "map")
	expect(driver.LaunchFailed, "a hook of other parameters", fmt.Sprintf(bare, "8.0", "sm_70", ".func rl_traced(.param .b32 which) {}"), "map")
}
