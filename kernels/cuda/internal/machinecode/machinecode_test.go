package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// In the layout of cuobjdump: a loop that loads, and then a loop around one that multiplies.
const dump = `
arch = sm_90
 Function product:
  REG:81 STACK:8 SHARED:1024 LOCAL:0
		Function : product
        /*0000*/                   STL [R1], R2 ;          /* 0x00000a00ff017b82 */
                                                           /* 0x000e240000000800 */
        /*0010*/                   LD.E R2, desc[UR4][R2.64] ;
        /*0020*/              @!P0 BRA 0x10 ;
        /*0030*/                   LDL R2, [R1] ;
        /*0040*/                   LDG.E R3, desc[UR4][R2.64+0x10] ;
        /*0050*/                   FFMA R4, R2, R3, R4 ;
        /*0060*/               @P1 LD.E R2, desc[UR4][R2.64] ;
        /*0070*/                   FFMA R4, R2, R3, R4 ;
        /*0080*/               @P0 BRA.U !UP0, 0x40 ;
        /*0090*/                   FFMA R4, R2, R3, R4 ;
        /*00a0*/               @P2 BRA 0x30 ;
        /*00b0*/                   EXIT ;
        /*00c0*/                   BRA 0xc0;
        /*00d0*/                   NOP;
arch = sm_75
 Function product:
  REG:32 STACK:0 SHARED:0 LOCAL:0
		Function : product
        /*0000*/                   FFMA R4, R2, R3, R4 ;
        /*0010*/                   EXIT ;
arch = sm_80
 Function product:
  REG:128 STACK:0 SHARED:0 LOCAL:0
		Function : product
        /*0000*/                   HMMA.16816.F32.BF16 R8, R4, R14, R8 ;
        /*0010*/               @P0 BRA 0x0 ;
        /*0020*/                   FFMA R4, R2, R3, R4 ;
        /*0030*/               @P0 BRA 0x20 ;
        /*0040*/                   EXIT ;
`

var measured = []row{
	{name: "product sm_90", source: "ab", figures: figures{registers: 81, warps: 20, stack: 8, spills: 2, generic: 2, genericInLoop: 1, ffma: 40}},
	{name: "product sm_75", source: "ab", figures: figures{registers: 32, warps: 32, ffma: 50}},
	{name: "product sm_80", source: "ab", figures: figures{registers: 128, warps: 16, hmma: 50}},
}

func TestMeasuring(t *testing.T) {
	var rows []row
	for _, f := range readDump(dump) {
		r := f.measure()
		r.source = "ab"
		rows = append(rows, r)
	}
	if diff := cmp.Diff(measured, parse(format(rows)), cmp.AllowUnexported(row{})); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyAWorseFigureFails(t *testing.T) {
	for column, worse := range (figures{registers: 1, warps: -1, stack: 1, spills: 1, generic: 1, genericInLoop: 1, ffma: -1, hmma: -1}) {
		changed := measured[0]
		changed.figures[column] += worse
		if err := compare(measured[:1], []row{changed}); err == nil || !strings.Contains(err.Error(), "worse: "+headings[column]) {
			t.Errorf("a worse %s gives %v", headings[column], err)
		}
		if err := compare([]row{changed}, measured); err != nil {
			t.Errorf("a better %s gives %v", headings[column], err)
		}
		changed.stitched = true
		for times, fails := range map[int]bool{leeway[column]: false, leeway[column] + 1: true} {
			changed.figures[column] = measured[0].figures[column] + times*worse
			if err := compare(measured[:1], []row{changed}); (err != nil) != fails {
				t.Errorf("a stitched kernel's %s, worse by %d, gives %v", headings[column], times, err)
			}
		}
	}
	if compare(measured, measured[:1]) == nil {
		t.Error("an architecture was lost unnoticed")
	}
}

func TestOnlyWhatHasChangedIsMeasuredAgain(t *testing.T) {
	file := filepath.Join(t.TempDir(), "code")
	add := func(known []row, code, compiler, part string) (rows []row, fresh bool) {
		m := measurer{compiler: compiler, known: known}
		if err := os.WriteFile(file, []byte(code), 0o666); err != nil {
			t.Fatal(err)
		}
		if err := m.add(file, part, func() ([]row, error) { fresh = true; return measured, nil }); err != nil || len(m.rows) != len(measured) {
			t.Fatalf("got %d rows and %v", len(m.rows), err)
		}
		return m.rows, fresh
	}
	known, _ := add(nil, "a", "b", "c")
	for inputs, want := range map[[3]string]bool{{"a", "b", "c"}: false, {"x", "b", "c"}: true, {"a", "x", "c"}: true, {"a", "b", "x"}: true} {
		if _, fresh := add(known, inputs[0], inputs[1], inputs[2]); fresh != want {
			t.Errorf("%v was measured again: %t", inputs, fresh)
		}
	}
}
