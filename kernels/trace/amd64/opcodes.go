package amd64

// scalarOp is an instruction on general registers.
type scalarOp struct {
	code  uint16
	wide  bool     // works on 64 bits
	digit register // continues the opcode, in place of a register
}

var (
	load32    = scalarOp{code: 0x8B}
	load64    = scalarOp{code: 0x8B, wide: true}
	store32   = scalarOp{code: 0x89}
	store64   = scalarOp{code: 0x89, wide: true}
	add32     = scalarOp{code: 0x03}
	add64     = scalarOp{code: 0x03, wide: true}
	lea       = scalarOp{code: 0x8D, wide: true}
	cmovz     = scalarOp{code: 0x0F44, wide: true}
	increment = scalarOp{code: 0xFF}
	decrement = scalarOp{code: 0xFF, digit: 1}

	// These take a constant.
	setTo       = scalarOp{code: 0xC7}
	multiplyBy  = scalarOp{code: 0x69, wide: true}
	compareWith = scalarOp{code: 0x81, digit: 7}
	testWith    = scalarOp{code: 0xF7}
)

// vectorOp is an instruction that VEX or EVEX encodes.
type vectorOp struct {
	prefix, table, code byte
	digit               register // continues the opcode, in place of a register
	evex                bool     // has no VEX form
	double              bool     // sets EVEX's bit W
	reads               int8     // so many bytes of memory; 0 for a whole vector
}

const (
	prefix66, prefixF3            = 1, 2
	table0F, table0F38, table0F3A = 1, 2, 3
	halfVector                    = -1
)

// memoryBytes is the size of an operand in memory.
func (op vectorOp) memoryBytes(size int) int32 {
	switch op.reads {
	case 0:
		return int32(size)
	case halfVector:
		return int32(size / 2)
	}
	return int32(op.reads)
}

var (
	vmovups      = vectorOp{table: table0F, code: 0x10}
	vmovupsStore = vectorOp{table: table0F, code: 0x11}
	vmovss       = vectorOp{prefix: prefixF3, table: table0F, code: 0x10, reads: 4}
	vmovssStore  = vectorOp{prefix: prefixF3, table: table0F, code: 0x11, reads: 4}
	vmovd        = vectorOp{prefix: prefix66, table: table0F, code: 0x6E, reads: 4}
	vmovdStore   = vectorOp{prefix: prefix66, table: table0F, code: 0x7E, reads: 4}
	vbroadcastss = vectorOp{prefix: prefix66, table: table0F38, code: 0x18, reads: 4}
	vinsertps    = vectorOp{prefix: prefix66, table: table0F3A, code: 0x21, reads: 4}
	vextractps   = vectorOp{prefix: prefix66, table: table0F3A, code: 0x17, reads: 4}
	vinsertf128  = vectorOp{prefix: prefix66, table: table0F3A, code: 0x18, reads: xmm} // vinsertf32x4 in EVEX
	vextractf128 = vectorOp{prefix: prefix66, table: table0F3A, code: 0x19, reads: xmm} // vextractf32x4 in EVEX

	vsqrtps  = vectorOp{table: table0F, code: 0x51}
	vandps   = vectorOp{table: table0F, code: 0x54}
	vandnps  = vectorOp{table: table0F, code: 0x55}
	vorps    = vectorOp{table: table0F, code: 0x56}
	vxorps   = vectorOp{table: table0F, code: 0x57}
	vaddps   = vectorOp{table: table0F, code: 0x58}
	vmulps   = vectorOp{table: table0F, code: 0x59}
	vsubps   = vectorOp{table: table0F, code: 0x5C}
	vminps   = vectorOp{table: table0F, code: 0x5D}
	vdivps   = vectorOp{table: table0F, code: 0x5E}
	vmaxps   = vectorOp{table: table0F, code: 0x5F}
	vroundps = vectorOp{prefix: prefix66, table: table0F3A, code: 0x08} // vrndscaleps in EVEX
	vdivpd   = vectorOp{prefix: prefix66, table: table0F, code: 0x5E, double: true}

	vcvtdq2ps  = vectorOp{table: table0F, code: 0x5B}
	vcvttps2dq = vectorOp{prefix: prefixF3, table: table0F, code: 0x5B}
	vcvtdq2pd  = vectorOp{prefix: prefixF3, table: table0F, code: 0xE6, reads: halfVector}
	vcvttpd2dq = vectorOp{prefix: prefix66, table: table0F, code: 0xE6, double: true}

	vpaddd  = vectorOp{prefix: prefix66, table: table0F, code: 0xFE}
	vpsubd  = vectorOp{prefix: prefix66, table: table0F, code: 0xFA}
	vpmulld = vectorOp{prefix: prefix66, table: table0F38, code: 0x40}
	vpminsd = vectorOp{prefix: prefix66, table: table0F38, code: 0x39}
	vpminud = vectorOp{prefix: prefix66, table: table0F38, code: 0x3B}
	vpmaxsd = vectorOp{prefix: prefix66, table: table0F38, code: 0x3D}
	vpsrlvd = vectorOp{prefix: prefix66, table: table0F38, code: 0x45}
	vpsllvd = vectorOp{prefix: prefix66, table: table0F38, code: 0x47}
	// These three have their result where others have their second source.
	vpsrld = vectorOp{prefix: prefix66, table: table0F, code: 0x72, digit: 2}
	vpslld = vectorOp{prefix: prefix66, table: table0F, code: 0x72, digit: 6}
	vprold = vectorOp{prefix: prefix66, table: table0F, code: 0x72, digit: 1, evex: true}

	// In EVEX, a comparison gives a mask register.
	vcmpps   = vectorOp{table: table0F, code: 0xC2}
	vpcmpeqd = vectorOp{prefix: prefix66, table: table0F, code: 0x76}
	vpcmpgtd = vectorOp{prefix: prefix66, table: table0F, code: 0x66}

	// Only VEX has these.
	vblendvps  = vectorOp{prefix: prefix66, table: table0F3A, code: 0x4A}
	vmaskmovps = vectorOp{prefix: prefix66, table: table0F38, code: 0x2E}
	vmovmskps  = vectorOp{table: table0F, code: 0x50}
	vtestps    = vectorOp{prefix: prefix66, table: table0F38, code: 0x0E}

	// These are for vectors of 16 lanes.
	vinsertf32x8 = vectorOp{prefix: prefix66, table: table0F3A, code: 0x1A, evex: true, reads: ymm}
	vblendmps    = vectorOp{prefix: prefix66, table: table0F38, code: 0x65, evex: true}
	vpmovm2d     = vectorOp{prefix: prefixF3, table: table0F38, code: 0x38, evex: true}
	vpmovd2m     = vectorOp{prefix: prefixF3, table: table0F38, code: 0x39, evex: true}
	kmovw        = vectorOp{table: table0F, code: 0x93}
	kortestw     = vectorOp{table: table0F, code: 0x98}
)
