package main

import (
	"fmt"
	"math"
	"strings"

	"github.com/rltrain/rltrain/envs/planar/internal/physics"
	"github.com/rltrain/rltrain/envs/planar/internal/trace"
)

const lanesFolder = "internal/lanes/"

// vectorISAs each have a file of macros, and a file of assembly that includes every robot's body.
var vectorISAs = []struct{ name, suffix, register string }{{"avx2", "8", "Y"}, {"avx512", "16", "Z"}}

const (
	assemblyHeader = `#include "textflag.h"
#include "%s.h"

#define STATE(i) (i*WIDTH)(SI)
#define CONTROL(i) (i*WIDTH)(DI)
#define M(i) (i*WIDTH)(BX)
#define K(i) (i*4)(CX)
`
	// The slots lie in the frame, from its first boundary of a cache line.
	assemblyFunction = `
TEXT ·%[1]s%[2]s(SB), 0, $%[3]d-16
	MOVQ state+0(FP), SI
	MOVQ control+8(FP), DI
	LEAQ 63(SP), BX
	ANDQ $-64, BX
	LEAQ ·%[1]sConstants(SB), CX
#include "%[1]s.h"
	VZEROUPPER
	RET
`
	goFunctions = `
// %[1]s is a Step.
func %[1]s(lanes int, state, control *Vectors) {
	if lanes == 16 {
		%[2]s16(state, control)
	} else {
		%[2]s8(state, control)
	}
}

//go:noescape
func %[2]s8(state, control *Vectors)

//go:noescape
func %[2]s16(state, control *Vectors)

var %[2]sConstants = [...]uint32{%[3]s
}
`
	goPlaceholder = `
// %[1]s is a Step.
func %[1]s(int, *Vectors, *Vectors) { panic("lanes: this processor has none") }
`
)

// lanesFiles is the generated part of package lanes.
func lanesFiles() map[string]string {
	files := map[string]string{"steps_amd64.go": "package lanes\n", "steps_other.go": "//go:build !amd64\n\npackage lanes\n"}
	for _, isa := range vectorISAs {
		text := fmt.Sprintf(assemblyHeader, isa.name)
		for r := range 15 {
			text += fmt.Sprintf("#define V%d %s%[1]d\n", r, isa.register)
		}
		files[isa.name+"_amd64.s"] = text
	}
	for _, robot := range physics.Robots() {
		assembly, exported := robot.Step(trace.Single).Assembly(), strings.ToUpper(robot.Name[:1])+robot.Name[1:]
		var constants string
		for i, k := range assembly.Constants {
			if i%10 == 0 {
				constants += "\n"
			}
			constants += fmt.Sprintf("%#08x, ", math.Float32bits(k))
		}
		files[robot.Name+".h"] = assembly.Body
		files["steps_amd64.go"] += fmt.Sprintf(goFunctions, exported, robot.Name, constants)
		files["steps_other.go"] += fmt.Sprintf(goPlaceholder, exported)
		for i, isa := range vectorISAs {
			files[isa.name+"_amd64.s"] += fmt.Sprintf(assemblyFunction, robot.Name, isa.suffix, 64+(32<<i)*assembly.Slots)
		}
	}
	return files
}
