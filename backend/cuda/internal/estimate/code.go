package main

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// kernel is a kernel's machine code for sm_90, with the functions that it calls.
type kernel struct {
	registers, stackBytes, sharedBytes int
	code                               []instruction
}

const instructionBytes = 16

type instruction struct {
	text, opcode string // the latter without its modifiers, or the U of the uniform datapath
	modifiers    []string
	uniform      bool
	guard        predicate
	values       []operand
	// Predicates that stand before some value are results, and those after the last are sources.
	results, sources []predicate

	// The compiler's schedule: the cycles before the warp's next instruction, the scoreboards that it holds until it has
	// written its result and read its operands, and a mask of those that it waits for.
	stall, writes, reads, waits int
	unit                        unit
	run                         func(*warp, uint32) // for a mask of lanes. It is made at the first use
}

// Registers and predicates are numbered with the uniform ones after the others.
const (
	zeroRegister, firstUniform, registerCount = 255, 256, 324
	truePredicate, firstUniformPredicate      = 7, 8
	noScoreboard                              = 7
)

type predicate struct {
	number int
	flip   uint32
}

// An operand is a register, a number, a constant, or an address. The last two add up registers and the number.
type operand struct {
	register, second                          int
	number                                    uint32
	isRegister, isConstant, wide, widerSecond bool
	negated, inverted, absolute               bool
	name                                      string
}

var (
	usageLine       = regexp.MustCompile(`REG:(\d+) STACK:(\d+) SHARED:(\d+)`)
	instructionLine = regexp.MustCompile(`\*/\s+((?:@(\S+) +)?([A-Z][\w.]*) *([^;]*?)) *;\s+/\* 0x(\w{8})\w{8} \*/\s+/\* 0x(\w{16}) \*/`)
	predicateName   = regexp.MustCompile(`^(!?)(U?)P([0-6T])$`)
	registerName    = regexp.MustCompile(`^(U?)R(\d+|Z)(\.\w+)*$`)
)

// readKernel reads what cuobjdump prints of one function.
func readKernel(dump string) (*kernel, error) {
	usage := usageLine.FindStringSubmatch(dump)
	if usage == nil {
		return nil, fmt.Errorf("no kernel in %.200q", dump)
	}
	k := &kernel{registers: integer(usage[1]), stackBytes: integer(usage[2]), sharedBytes: integer(usage[3])}
	for _, m := range instructionLine.FindAllStringSubmatch(dump, -1) {
		high, _ := strconv.ParseUint(m[6], 16, 64)
		in := readInstruction(m[2], m[3], m[4], uint32(integer("0x"+m[5])))
		control := int(high >> 41)
		in.text, in.stall, in.writes, in.reads, in.waits = m[1], control&15, control>>5&7, control>>8&7, control>>11&63
		k.code = append(k.code, in)
	}
	return k, nil
}

// readInstruction takes a float's bits from the encoding, since the text has no NaN's payload.
func readInstruction(guard, name, operands string, immediate uint32) instruction {
	words := strings.Split(name, ".")
	in := instruction{opcode: words[0], modifiers: words[1:], guard: predicate{number: truePredicate}}
	in.opcode, in.uniform = strings.CutPrefix(in.opcode, "U")
	if in.unit = units[in.opcode]; in.uniform || in.has("MMA") {
		in.unit = anyUnit
	}
	if p, ok := readPredicate(guard); ok {
		in.guard = p
	}
	for _, word := range strings.FieldsFunc(strings.ReplaceAll(operands, ".reuse", ""), func(r rune) bool { return r == ',' || r == ' ' }) {
		if p, ok := readPredicate(word); ok {
			in.sources = append(in.sources, p)
		} else {
			in.values, in.results, in.sources = append(in.values, readOperand(word, immediate)), append(in.results, in.sources...), nil
		}
	}
	return in
}

func readPredicate(word string) (p predicate, ok bool) {
	m := predicateName.FindStringSubmatch(word)
	if m == nil {
		return p, false
	}
	if p.number = truePredicate; m[3] != "T" {
		p.number = integer(m[3]) + len(m[2])*firstUniformPredicate
	}
	p.flip = -uint32(len(m[1]))
	return p, true
}

func readOperand(word string, immediate uint32) operand {
	o := operand{register: zeroRegister, second: zeroRegister, name: word}
	bare := strings.Trim(word, "-~|")
	terms := []string{bare}
	switch at := strings.LastIndex(bare, "["); {
	case at >= 0:
		terms, o.isConstant = strings.Split(bare[at+1:len(bare)-1], "+"), bare[0] == 'c'
	case registerName.MatchString(bare):
		o.isRegister = true
	case strings.HasPrefix(bare, "0x"):
		o.number = uint32(integer(word))
		return o
	default:
		o.number = immediate
		return o
	}
	o.negated, o.inverted, o.absolute = word[0] == '-', word[0] == '~', strings.HasSuffix(word, "|")
	for i, term := range terms {
		m, number := registerName.FindStringSubmatch(term), zeroRegister
		if m != nil && m[2] != "Z" {
			number = integer(m[2]) + len(m[1])*firstUniform
		}
		switch {
		case m == nil:
			o.number = uint32(integer(term))
		case i == 0:
			o.register, o.wide = number, m[3] == ".64"
		default:
			o.second, o.widerSecond = number, m[3] == ".64"
		}
	}
	return o
}

func (in *instruction) has(modifiers ...string) bool {
	return slices.ContainsFunc(in.modifiers, func(m string) bool { return slices.Contains(modifiers, m) })
}

// integer is 0 for what is none.
func integer(text string) int {
	n, _ := strconv.ParseInt(text, 0, 64)
	return int(n)
}
