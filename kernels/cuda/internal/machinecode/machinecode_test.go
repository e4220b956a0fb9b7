package main

import (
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
`

var measured = []row{
	{"product sm_90", figures{registers: 81, blocks: 2, stack: 8, spills: 2, generic: 2, genericInLoop: 1, ffma: 40}},
	{"product sm_75", figures{registers: 32, blocks: 4, ffma: 50}},
}

func TestMeasuring(t *testing.T) {
	var rows []row
	for _, f := range readDump(dump) {
		rows = append(rows, f.measure())
	}
	if diff := cmp.Diff(measured, parse(format(rows)), cmp.AllowUnexported(row{})); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyAWorseFigureFails(t *testing.T) {
	for column, worse := range (figures{registers: 1, blocks: -1, stack: 1, spills: 1, generic: 1, genericInLoop: 1, ffma: -1}) {
		changed := measured[0]
		changed.figures[column] += worse
		if err := compare(measured[:1], []row{changed}); err == nil || !strings.Contains(err.Error(), "worse: "+headings[column]) {
			t.Errorf("a worse %s gives %v", headings[column], err)
		}
		if err := compare([]row{changed}, measured); err != nil {
			t.Errorf("a better %s gives %v", headings[column], err)
		}
	}
	if compare(measured, measured[:1]) == nil {
		t.Error("an architecture was lost unnoticed")
	}
}
