package amd64

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// form is an instruction as objdump writes it. In an operand, R, S and M are the fields reg, source and rm, and the letter
// before says what kind of register: v of the vector's size, h of half that, x of 16 bytes, k a mask, d and q general ones of
// 32 and 64 bits, and m none. In place of M, N is never in memory. A name after a slash is for EVEX.
type form[Op any] struct {
	op    Op
	text  string
	sizes int // those of vectors that it is emitted for, added up
}

const narrow, everySize = xmm | ymm, xmm | ymm | zmm

var vectorForms = []form[vectorOp]{
	{vmovups, "vmovups vM,vR", everySize}, {vmovupsStore, "vmovups vR,mM", everySize}, {vmovupsStore, "vmovups vR,mM{%k1}", zmm},
	{vmovss, "vmovss mM,xR", xmm}, {vmovssStore, "vmovss xR,mM", xmm}, {vmovd, "vmovd dN,xR", xmm}, {vmovdStore, "vmovd xR,dN", xmm},
	{vbroadcastss, "vbroadcastss xM,vR", everySize}, {vinsertps, "vinsertps $0x1,mM,xS,xR", xmm}, {vextractps, "vextractps $0x1,xR,mM", xmm},
	{vinsertf128, "vinsertf128/vinsertf32x4 $0x1,xM,vS,vR", ymm | zmm}, {vextractf128, "vextractf128/vextractf32x4 $0x1,vR,xN", ymm | zmm},
	{vandps, "vandps vM,vS,vR", everySize}, {vandnps, "vandnps vM,vS,vR", everySize}, {vorps, "vorps vM,vS,vR", everySize},
	{vxorps, "vxorps vM,vS,vR", everySize}, {vaddps, "vaddps vM,vS,vR", everySize}, {vmulps, "vmulps vM,vS,vR", everySize},
	{vsubps, "vsubps vM,vS,vR", everySize}, {vminps, "vminps vM,vS,vR", everySize}, {vdivps, "vdivps vM,vS,vR", everySize},
	{vmaxps, "vmaxps vM,vS,vR", everySize}, {vsqrtps, "vsqrtps vM,vR", everySize}, {vroundps, "vroundps/vrndscaleps $0x1,vM,vR", everySize},
	{vdivpd, "vdivpd vN,vS,vR", ymm | zmm}, {vcvtdq2pd, "vcvtdq2pd hM,vR", ymm | zmm}, {vcvttpd2dq, "vcvttpd2dq vN,hR", ymm | zmm},
	{vcvtdq2ps, "vcvtdq2ps vM,vR", everySize}, {vcvttps2dq, "vcvttps2dq vM,vR", everySize},
	{vpaddd, "vpaddd vM,vS,vR", everySize}, {vpsubd, "vpsubd vM,vS,vR", everySize}, {vpmulld, "vpmulld vM,vS,vR", everySize},
	{vpminsd, "vpminsd vM,vS,vR", everySize}, {vpminud, "vpminud vM,vS,vR", everySize}, {vpmaxsd, "vpmaxsd vM,vS,vR", everySize},
	{vpsrlvd, "vpsrlvd vM,vS,vR", everySize}, {vpsllvd, "vpsllvd vM,vS,vR", everySize},
	{vpsrld, "vpsrld $0x1,vN,vS", everySize}, {vpslld, "vpslld $0x1,vN,vS", everySize}, {vprold, "vprold $0x1,vN,vS", everySize},
	{vcmpps, "vcmpltps vM,vS,vR", narrow}, {vpcmpeqd, "vpcmpeqd vM,vS,vR", narrow}, {vpcmpgtd, "vpcmpgtd vM,vS,vR", narrow},
	{vcmpps, "vcmpltps vM,vS,kR", zmm}, {vpcmpeqd, "vpcmpeqd vM,vS,kR", zmm}, {vpcmpgtd, "vpcmpgtd vM,vS,kR", zmm},
	{vblendvps, "vblendvps vI,vM,vS,vR", narrow}, {vmaskmovps, "vmaskmovps vR,vS,mM", narrow},
	{vmovmskps, "vmovmskps vN,dR", narrow}, {vtestps, "vtestps vN,vR", narrow},
	{vinsertf32x8, "vinsertf32x8 $0x1,mM,vS,vR", zmm}, {vblendmps, "vblendmps vM,vS,vR{%k1}", zmm},
	{vpmovm2d, "vpmovm2d kN,vR", zmm}, {vpmovd2m, "vpmovd2m vN,kR", zmm}, {kmovw, "kmovw kN,dR", xmm}, {kortestw, "kortestw kN,kR", xmm},
}

var scalarForms = []form[scalarOp]{
	{op: load32, text: "movl dM,dR"}, {op: load64, text: "movq qM,qR"}, {op: store32, text: "movl dR,dM"}, {op: store64, text: "movq qR,qM"},
	{op: add32, text: "addl dM,dR"}, {op: add64, text: "addq qM,qR"}, {op: lea, text: "leaq mM,qR"}, {op: cmovz, text: "cmoveq qM,qR"},
	{op: increment, text: "incl dM"}, {op: decrement, text: "decl dM"}, {op: setTo, text: "movl $0x1,dM"},
	{op: multiplyBy, text: "imulq $0x1,qM,qR"}, {op: compareWith, text: "cmpl $0x1,dM"}, {op: testWith, text: "testl $0x1,dM"},
}

var field = regexp.MustCompile(`\b[vhxkdqm][RSMNI]\b`)

func registerName(kind byte, r register, size int) string {
	switch general := [...]string{"ax", "cx", "dx", "bx", "sp", "bp", "si", "di"}; {
	case kind == 'k':
		return fmt.Sprint("%k", r)
	case kind == 'q' && r < r8:
		return "%r" + general[r]
	case kind == 'q':
		return fmt.Sprint("%r", r)
	case kind == 'd' && r < r8:
		return "%e" + general[r]
	case kind == 'd':
		return fmt.Sprint("%r", r, "d")
	case kind == 'x':
		size = xmm
	case kind == 'h':
		size /= 2
	}
	return fmt.Sprintf("%%%cmm%d", 'x'+size/ymm, r)
}

func addressName(o operand) string {
	name := registerName('q', o.base, 0)
	if o.scale != 0 {
		name += fmt.Sprintf(",%s,%d", registerName('q', o.index, 0), o.scale)
	}
	if o.offset == 0 && o.base&7 != rbp {
		return "(" + name + ")"
	}
	return fmt.Sprintf("%#x(%s)", o.offset, name)
}

// offsets lie at the edges of what one byte holds, in each of EVEX's units.
var offsets = []int{0, 1, 4, -4, 16, 32, 64, -64, 127, 128, -128, -129, 508, 512, -512, -516, 2032, 2048, 4064, 4096, 8128, 8192, -8192, -8256, reach}

// sample is the operands of a form's nth instance. In 64, each field takes every register, and rm every base, index and offset.
type sample struct {
	reg, source, fourth register
	rm                  operand
	text                string
}

func newSample(text string, n, size, vectors int) (s sample) {
	s.text = field.ReplaceAllStringFunc(text, func(token string) string {
		kind, registers := token[0], vectors
		switch kind {
		case 'k':
			registers = 8
		case 'd', 'q':
			registers = 16
		}
		to, r := &s.rm.base, register((n/2*7+3)%registers)
		switch {
		case token[1] == 'R':
			to, r = &s.reg, register(n%registers)
		case token[1] == 'S':
			to, r = &s.source, register((n*5+n/32)%registers)
		case token[1] == 'I':
			to, r = &s.fourth, register(n*3%registers)
		case kind == 'm' || token[1] == 'M' && n%2 == 0:
			s.rm = at(register(n/2%16), offsets[n/2%len(offsets)])
			if index := register(n / 4 * 3 % 16); (n/2+n/32)%2 == 0 && index != rsp {
				s.rm = s.rm.indexed(index, 1<<(n/4%4))
			}
			return addressName(s.rm)
		}
		*to = r
		return registerName(kind, r, size)
	})
	return s
}

// listing is code, and what it is meant to be.
type listing struct {
	assembler
	want []string
}

func (l *listing) addVector(f form[vectorOp], size, n int) {
	// The routines for 16 lanes use all 32 registers, also in the narrower instructions that move elements.
	vectors, mask := 16, register(0)
	if size == zmm || f.sizes == xmm || f.op == vmovupsStore {
		vectors = 32
	}
	if strings.HasSuffix(f.text, "{%k1}") {
		mask = k1
	}
	s := newSample(f.text, n, size, vectors)
	switch l.masked(f.op, size, s.reg, s.source, s.rm, mask); {
	case f.op == vblendvps:
		l.bytes(byte(s.fourth << 4))
	case f.op == vcmpps || strings.Contains(f.text, "$"):
		l.bytes(1)
	}
	if inVEX, inEVEX, differ := strings.Cut(s.text, "/"); differ && size == zmm {
		s.text = inEVEX
	} else if differ {
		_, operands, _ := strings.Cut(inEVEX, " ")
		s.text = inVEX + " " + operands
	}
	l.want = append(l.want, s.text)
}

func (l *listing) addScalar(f form[scalarOp], n int) {
	s := newSample(f.text, n, 0, 16)
	if l.scalar(f.op, s.reg, s.rm); strings.Contains(f.text, "$") {
		l.word(1)
	}
	l.want = append(l.want, s.text)
}

func (l *listing) check(t *testing.T, options ...string) {
	if _, err := exec.LookPath("objdump"); err != nil {
		t.Skip(err)
	}
	file := filepath.Join(t.TempDir(), "code")
	if err := os.WriteFile(file, l.code, 0o600); err != nil {
		t.Fatal(err)
	}
	options = append(options, "-D", "--no-show-raw-insn", "-b", "binary", "-m", "i386:x86-64", file)
	output, err := exec.CommandContext(t.Context(), "objdump", options...).Output()
	if err != nil {
		t.Fatal(err)
	}
	_, text, _ := strings.Cut(string(output), "<.data>:\n")
	text = strings.ReplaceAll(text, ".s ", " ") // marks the second of two encodings
	lines := strings.Split(strings.TrimSpace(text), "\n")
	for n, line := range lines[:min(len(lines), len(l.want))] {
		if got := strings.Join(strings.Fields(line)[1:], " "); got != l.want[n] {
			t.Fatalf("objdump reads %q, want %q", got, l.want[n])
		}
	}
	if len(lines) != len(l.want) {
		t.Fatalf("objdump reads %d instructions, want %d", len(lines), len(l.want))
	}
}

const samples = 64

func TestObjdumpReadsVectorInstructionsAsMeant(t *testing.T) {
	var l listing
	for _, f := range vectorForms {
		for size := xmm; size <= zmm; size *= 2 {
			for n := 0; n < samples && f.sizes&size != 0; n++ {
				l.addVector(f, size, n)
			}
		}
	}
	l.check(t)
}

func TestObjdumpReadsScalarInstructionsAsMeant(t *testing.T) {
	var l listing
	l.locate(constantBase, 0x20)
	forward := l.jump(ifZero, 0)
	l.jump(ifBelow, 7)
	l.land(forward)
	l.jump(ifNotZero, 0)
	l.leave()
	l.want = []string{"leaq 0x19(%rip),%rcx # 0x20", "je 0x13", "jb 0x7", "jne 0x0", "vzeroupper", "retq"}
	for _, f := range scalarForms {
		for n := range samples {
			l.addScalar(f, n)
		}
	}
	l.check(t, "-M", "suffix")
}
