package amd64

import "github.com/rltrain/rltrain/kernels/trace/lanes"

// k1 is the only mask register in use. Truth values live in vectors at every size, and pass through it with 16 lanes.
const k1 register = 1

// The immediate bytes of vcmpps and vroundps, none of which signals.
const (
	equal, less, lessEqual = 0x00, 0x11, 0x12
	toNearest, down        = 0x08, 0x09
)

// plain gives the operations that are one instruction with no immediate.
var plain = [...]vectorOp{
	lanes.AddFloat: vaddps, lanes.SubFloat: vsubps, lanes.MulFloat: vmulps, lanes.DivFloat: vdivps, lanes.Sqrt: vsqrtps,
	lanes.MinFloat: vminps, lanes.MaxFloat: vmaxps, lanes.ToFloat: vcvtdq2ps, lanes.ToInt: vcvttps2dq,
	lanes.AddInt: vpaddd, lanes.SubInt: vpsubd, lanes.MulInt: vpmulld, lanes.ShiftLeft: vpsllvd, lanes.ShiftRight: vpsrlvd,
	lanes.MinInt: vpminsd, lanes.MaxInt: vpmaxsd, lanes.MinUnsigned: vpminud,
	lanes.And: vandps, lanes.AndNot: vandnps, lanes.Or: vorps, lanes.Xor: vxorps, lanes.Move: vmovups,
}

func (r *routine) instruction(i lanes.Instruction) {
	to, a, b := register(i.To.Number), register(i.A.Number), r.operand(i.B)
	if i.Op == lanes.Select && r.size == zmm {
		r.toK1(i.C)
	}
	if i.To == r.inK1 {
		r.inK1 = lanes.Operand{}
	}
	switch i.Op {
	case lanes.EqualFloat:
		r.compare(vcmpps, to, a, b, equal)
	case lanes.LessFloat:
		r.compare(vcmpps, to, a, b, less)
	case lanes.LessEqualFloat:
		r.compare(vcmpps, to, a, b, lessEqual)
	case lanes.EqualInt:
		r.compare(vpcmpeqd, to, a, b)
	case lanes.GreaterInt:
		r.compare(vpcmpgtd, to, a, b)
	case lanes.Floor:
		r.vector(vroundps, r.size, to, 0, b, down)
	case lanes.Round:
		r.vector(vroundps, r.size, to, 0, b, toNearest)
	case lanes.ShiftLeftBy:
		r.vector(vpslld, r.size, 0, to, direct(a), byte(i.N))
	case lanes.ShiftRightBy:
		r.vector(vpsrld, r.size, 0, to, direct(a), byte(i.N))
	case lanes.RotateLeftBy:
		r.rotate(to, a, byte(i.N))
	case lanes.DivInt:
		r.divide(to, a, b)
	case lanes.Select:
		if r.size == zmm {
			r.masked(vblendmps, zmm, to, a, b, k1)
		} else {
			r.vector(vblendvps, r.size, to, a, b, byte(i.C.Number<<4))
		}
	case lanes.Load:
		r.load(i)
	case lanes.Store:
		r.store(i)
	case lanes.Save:
		r.vector(vmovupsStore, r.size, a, 0, r.slot(i.N))
	case lanes.Fill:
		r.fill(a, i.N, int(i.Index))
	case lanes.Label, lanes.JumpIfNone, lanes.Loop, lanes.Turn, lanes.Again:
		r.control(i)
	default:
		r.vector(plain[i.Op], r.size, to, a, b)
	}
}

func (r *routine) control(i lanes.Instruction) {
	switch i.Op {
	case lanes.JumpIfNone:
		if r.size == zmm {
			r.toK1(i.A)
			r.vector(kortestw, xmm, k1, 0, direct(k1))
		} else {
			r.vector(vtestps, r.size, register(i.A.Number), 0, r.operand(i.A))
		}
		r.jumps[i.N] = append(r.jumps[i.N], r.jump(ifZero, 0))
	case lanes.Label:
		for _, end := range r.jumps[i.N] {
			r.land(end)
		}
		r.bases, r.inK1 = bases{}, lanes.Operand{}
	case lanes.Loop:
		r.scalarWith(setTo, 0, r.slot(i.N), 0)
		r.loops = append(r.loops, len(r.code))
		r.bases, r.inK1 = bases{}, lanes.Operand{}
	case lanes.Turn:
		r.vector(vbroadcastss, r.size, register(i.To.Number), 0, r.slot(i.N))
	default:
		r.scalar(increment, 0, r.slot(i.N))
		r.scalarWith(compareWith, 0, r.slot(i.N), int(i.Index))
		r.jump(ifBelow, r.loops[len(r.loops)-1])
		r.loops = r.loops[:len(r.loops)-1]
	}
}

func (r *routine) toK1(truth lanes.Operand) {
	if r.inK1 != truth {
		r.vector(vpmovd2m, zmm, k1, 0, r.operand(truth))
		r.inK1 = truth
	}
}

func (r *routine) compare(op vectorOp, to, a register, b operand, predicate ...byte) {
	if r.size != zmm {
		r.vector(op, r.size, to, a, b, predicate...)
		return
	}
	r.vector(op, zmm, k1, a, b, predicate...)
	r.vector(vpmovm2d, zmm, to, 0, direct(k1))
	r.inK1 = lanes.Operand{Kind: lanes.Register, Number: int32(to)}
}

func (r *routine) rotate(to, a register, by byte) {
	if r.avx512 {
		r.vector(vprold, r.size, 0, to, direct(a), by)
		return
	}
	r.vector(vpsrld, r.size, 0, r.spare, direct(a), 32-by)
	r.vector(vpslld, r.size, 0, to, direct(a), by)
	r.vector(vorps, r.size, to, to, direct(r.spare))
}

// divide works in float64, where the quotient of two int32s never rounds to a whole number that it is not.
func (r *routine) divide(to, a register, b operand) {
	size := max(r.size, ymm)
	part := func(a, b operand) {
		r.vector(vcvtdq2pd, size, r.spare, 0, a)
		r.vector(vcvtdq2pd, size, to, 0, b)
		r.vector(vdivpd, size, to, r.spare, direct(to))
		r.vector(vcvttpd2dq, size, to, 0, direct(to))
	}
	if r.size == xmm {
		part(direct(a), b)
		return
	}
	half, insert := r.size/2, vinsertf128
	if r.size == zmm {
		insert = vinsertf32x8
	}
	dividends, divisors := r.inMemory(direct(a), firstSpare), r.inMemory(b, secondSpare)
	part(dividends.plus(half), divisors.plus(half))
	r.vector(vmovupsStore, half, to, 0, dividends.plus(half))
	part(dividends, divisors)
	r.vector(insert, r.size, to, to, dividends.plus(half), 1)
}

// inMemory stores a vector at a spare place, unless it is in memory already.
func (r *routine) inMemory(vector operand, spare int) operand {
	if vector.memory {
		return vector
	}
	r.vector(vmovupsStore, r.size, vector.base, 0, at(scratchBase, spare))
	return at(scratchBase, spare)
}

func (r *routine) fill(value register, first int32, slots int) {
	const unrolled = 8
	looped := slots - slots%unrolled
	if looped > 0 {
		r.scalarWith(setTo, 0, direct(rax), 0)
		next := len(r.code)
		for n := range int32(unrolled) {
			r.vector(vmovupsStore, r.size, value, 0, r.slot(first+n).indexed(rax, 1))
		}
		r.scalar(lea, rax, at(rax, unrolled*r.size))
		r.scalarWith(compareWith, 0, direct(rax), looped*r.size)
		r.jump(ifBelow, next)
	}
	for n := looped; n < slots; n++ {
		r.vector(vmovupsStore, r.size, value, 0, r.slot(first+int32(n)))
	}
}
