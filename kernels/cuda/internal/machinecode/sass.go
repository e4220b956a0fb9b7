package main

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// function is one kernel's machine code for one architecture.
type function struct {
	name                string
	architecture        int
	registers, stackUse int
	code                []instruction
}

type instruction struct {
	address int
	opcode  string // without its modifiers
	target  int    // of a branch
}

var (
	architectureLine = regexp.MustCompile(`^arch = sm_(\d+)`)
	functionLine     = regexp.MustCompile(`^\s*Function (?:: )?(\w+)`)
	usageLine        = regexp.MustCompile(`^\s*REG:(\d+) STACK:(\d+)`)
	instructionLine  = regexp.MustCompile(`^\s*/\*([0-9a-f]+)\*/\s+(?:@!?\w+ +)?([A-Z0-9_]+)[^;]*?(?: 0x([0-9a-f]+))? ?;`)
)

// readDump reads cuobjdump's output, which names each function twice: for its resources, and for its code.
func readDump(text string) (functions []*function) {
	var architecture int
	var f *function
	for line := range strings.Lines(text) {
		if m := instructionLine.FindStringSubmatch(line); m != nil {
			if m[2] != "NOP" { // padding
				f.code = append(f.code, instruction{number(m[1], 16), m[2], number(m[3], 16)})
			}
		} else if m := architectureLine.FindStringSubmatch(line); m != nil {
			architecture = number(m[1], 10)
		} else if m := usageLine.FindStringSubmatch(line); m != nil {
			f.registers, f.stackUse = number(m[1], 10), number(m[2], 10)
		} else if m := functionLine.FindStringSubmatch(line); m != nil {
			i := slices.IndexFunc(functions, func(f *function) bool { return f.name == m[1] && f.architecture == architecture })
			if i < 0 {
				i, functions = len(functions), append(functions, &function{name: m[1], architecture: architecture})
			}
			f = functions[i]
		}
	}
	return functions
}

// number is 0 for no digits.
func number(digits string, base int) int {
	n, _ := strconv.ParseInt(digits, base, 0)
	return int(n)
}

func count(code []instruction, opcodes ...string) (n int) {
	for _, in := range code {
		if slices.Contains(opcodes, in.opcode) {
			n++
		}
	}
	return n
}

// innermostLoops are the stretches from a backward branch's target to that branch, which hold no other such branch.
func (f *function) innermostLoops() (loops [][]instruction) {
	lastBranch := -1
	for end, in := range f.code {
		if in.opcode != "BRA" || in.target >= in.address {
			continue
		}
		start := slices.IndexFunc(f.code, func(first instruction) bool { return first.address >= in.target })
		// Rare paths lie after the exit, and branch back without being loops.
		if body := f.code[start : end+1]; start > lastBranch && count(body, "EXIT", "RET") == 0 {
			loops = append(loops, body)
		}
		lastBranch = end
	}
	return loops
}

// innerLoop is where a kernel multiplies: its innermost loops with at least 3/4 as many FFMA as the richest, since a
// fused kernel has one for each product. On tensor cores it goes by HMMA. Where no loop has any, it is the whole kernel.
func (f *function) innerLoop() (code []instruction) {
	loops, most, product := f.innermostLoops(), 0, "FFMA"
	if count(f.code, "HMMA") > 0 {
		product = "HMMA"
	}
	for _, loop := range loops {
		most = max(most, count(loop, product))
	}
	if most == 0 {
		return f.code
	}
	for _, loop := range loops {
		if 4*count(loop, product) >= 3*most {
			code = append(code, loop...)
		}
	}
	return code
}

// residentWarps is how many warps the registers leave room for on a multiprocessor. The figures are
// those of the toolkit's cuda_occupancy.h, and of the programming guide's table of compute capabilities.
func (f *function) residentWarps() int {
	const partitions, partitionRegisters, warpUnit = 4, 16384, 256
	most := map[int]int{70: 64, 75: 32, 80: 64, 86: 48, 90: 64, 100: 64, 120: 48}[f.architecture]
	warpRegisters := (32*f.registers + warpUnit - 1) / warpUnit * warpUnit
	return min(most, partitionRegisters/warpRegisters*partitions)
}

func (f *function) measure() row {
	loop := f.innerLoop()
	return row{name: f.name + " sm_" + strconv.Itoa(f.architecture), figures: figures{
		registers: f.registers, warps: f.residentWarps(), stack: f.stackUse, spills: count(f.code, "LDL", "STL"),
		generic: count(f.code, "LD"), genericInLoop: count(loop, "LD"),
		ffma: 100 * count(loop, "FFMA") / len(loop), hmma: 100 * count(loop, "HMMA") / len(loop),
	}}
}
