package main

import (
	"fmt"
	"math"
	"strings"
	"testing"
)

// assemble makes a launch of one block. Its parameter is the address of 1,024 words.
func assemble(t *testing.T, threads int, lines ...string) *launch {
	t.Helper()
	dump := "REG:32 STACK:0 SHARED:0\n"
	for i, line := range lines {
		// A load holds scoreboard 0, and a line that ends in "wait" waits for it.
		line, waits := strings.CutSuffix(line, " wait")
		control := 1 | pick[uint64](strings.HasPrefix(line, "LD"), 0, noScoreboard)<<5 | noScoreboard<<8 | bit(waits)<<11
		dump += fmt.Sprintf("/*%04x*/ %s ; /* 0x%016x */\n /* 0x%016x */\n", instructionBytes*i, line, 0, control<<41)
	}
	k, err := readKernel(dump)
	if err != nil || len(k.code) != len(lines) {
		t.Fatalf("cannot read %s: %v", dump, err)
	}
	l := &launch{kernel: k, blocks: 1, threads: threads, launchShared: 8 << 10, memory: memory{{1<<40 - 128, make([]uint32, 1024)}}}
	l.setConstants([]uint32{math.MaxUint32 - 127, 255})
	return l
}

func mustEstimate(t *testing.T, l *launch) cost {
	t.Helper()
	c, err := l.estimate()
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestLanesThatLoopUnequallyMeetAgain(t *testing.T) {
	l := assemble(t, 64,
		"S2R R0, SR_TID.X", "MOV R1, RZ", "MOV R2, RZ", "BSSY B0, 0x90",
		"IADD3 R2, R2, R1, RZ", "VIADD R1, R1, 0x1", "ISETP.GT.AND P0, PT, R1, R0, PT", "@!P0 BRA 0x40", "BSYNC B0",
		"ULDC.64 UR4, c[0x0][0x210]", "LEA R4, P0, R0, UR4, 0x2", "LEA.HI.X R5, R0, UR5, RZ, 0x2, P0",
		"STG.E desc[UR6][R4.64], R2", "EXIT")
	c := mustEstimate(t, l)
	for thread, sum := range l.memory[0].words[:64] {
		if int(sum) != thread*(thread+1)/2 {
			t.Errorf("thread %d added up %d", thread, sum)
		}
	}
	if want := 2*10 + 4*(32+64); int(c.instructions) != want || c.l2Bytes != 256 {
		t.Errorf("%v instructions moved %v bytes, want %d and 256", c.instructions, c.l2Bytes, want)
	}
}

func TestSharedMemorysCycles(t *testing.T) {
	for _, c := range []struct {
		load           string
		sharing, pitch int // 2^sharing lanes have each address
		want           float64
	}{
		{"LDS", 0, 4, 1}, {"LDS", 5, 4, 1}, {"LDS", 0, 8, 2}, {"LDS", 0, 128, 32}, {"LDS", 1, 128, 16},
		{"LDS.128", 0, 16, 4}, {"LDS.128", 1, 16, 2}, {"LDS.128", 0, 32, 8},
	} {
		l := assemble(t, 32, "S2R R0, SR_TID.X", fmt.Sprintf("SHF.R.U32.HI R0, RZ, %#x, R0", c.sharing),
			fmt.Sprintf("IMAD R0, R0, %#x, RZ", c.pitch), c.load+" R4, [R0+0x400]", "EXIT")
		if got := mustEstimate(t, l).near; got != c.want {
			t.Errorf("%+v takes %v", c, got)
		}
	}
}

func TestWarpsHideEachOthersWaitsUntilTheSchedulersAreFull(t *testing.T) {
	const turns, products = 100, 60
	cyclesOfATurn := func(blocks int) float64 {
		l := assemble(t, 128, strings.Split("MOV R1, RZ;LDS R2, [RZ];"+strings.Repeat("FFMA R3, R2, R2, R3 wait;", products)+
			fmt.Sprintf("VIADD R1, R1, 0x1;ISETP.LT.AND P0, PT, R1, %#x, PT;@P0 BRA 0x10;EXIT", turns), ";")...)
		l.blocks = blocks * multiprocessors
		return (mustEstimate(t, l).seconds - launchSeconds) * hertz / turns
	}
	const issued = products + 4
	for blocks, want := range map[int]float64{1: issued + nearCycles + branchCycles, 8: 8 * issued, 32: 32 * issued} {
		if got := cyclesOfATurn(blocks); math.Abs(got/want-1) > 0.06 { // the last warps finish alone
			t.Errorf("%d blocks on each multiprocessor take %.0f cycles a turn, want %.0f", blocks, got, want)
		}
	}
}

func TestWhatCannotBeFollowedIsAnError(t *testing.T) {
	for line, want := range map[string]string{"TEX R0, R1": "does not know", "LDG.E R0, desc[UR4][R2.64]": "outside every allocation"} {
		if _, err := assemble(t, 32, line, "EXIT").estimate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v", line, err)
		}
	}
}
