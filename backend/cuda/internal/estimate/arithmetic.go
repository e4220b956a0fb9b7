package main

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"strings"
)

// NVIDIA does not document these instructions. Only control flow and addresses have to come out right, so floats are
// rounded to nearest whatever the modifiers say, and the tensor cores add nothing.

// A lane is what an instruction sees of one thread.
type lane struct {
	a, b, c, d uint64 // the values after the destination
	p, q       bool   // the source predicates
}

// A formula gives a lane's result, and its result predicates as bits.
type formula func(x *lane) (uint64, uint64)

// A format says how a value is read: as 32 or 64 bits, and what a minus sign does to it.
type format struct{ wide, float bool }

var word, pair, single, double = format{}, format{wide: true}, format{float: true}, format{true, true}

func f32(x uint64) float64 { return float64(math.Float32frombits(uint32(x))) }
func b32(x float64) uint64 { return uint64(math.Float32bits(float32(x))) }

func pick[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

func bit(b bool) uint64 { return pick[uint64](b, 1, 0) }

// formula returns nil for an instruction that it does not know. The formats are those of the values, the destination first.
func (in *instruction) formula() (formula, []format) {
	has := in.has
	unsigned, high, extended := has("U32", "U64"), has("HI"), has("X", "EX")
	number := func(x uint64) int64 { return pick(unsigned, int64(uint32(x)), int64(int32(x))) }
	kind, from, to := single, f32, b32
	if in.opcode[0] == 'D' || has("F64") {
		kind, from, to = double, math.Float64frombits, math.Float64bits
	}
	floats := []format{kind, kind, kind, kind}
	plain := func(f func(x *lane) uint64) formula { return func(x *lane) (uint64, uint64) { return f(x), 0 } }
	round := pick(has("TRUNC"), math.Trunc, pick(has("FLOOR"), math.Floor, pick(has("CEIL"), math.Ceil, math.RoundToEven)))

	switch in.opcode {
	case "MOV", "R2UR", "CS2R":
		return plain(func(x *lane) uint64 { return x.a }), []format{{wide: in.opcode == "CS2R" && !has("32")}}
	case "HFMA2": // which only loads a number
		return plain(func(x *lane) uint64 { return x.c }), nil
	case "SEL":
		return plain(func(x *lane) uint64 { return pick(x.p, x.a, x.b) }), nil
	case "FSEL":
		return plain(func(x *lane) uint64 { return pick(x.p, x.a, x.b) }), floats
	case "IADD3", "VIADD":
		return func(x *lane) (uint64, uint64) {
			sum := x.a + x.b + x.c + bit(x.p) + bit(x.q)
			return sum, 1<<(sum>>32) - 1
		}, nil
	case "IMAD":
		wide := high || has("WIDE")
		return func(x *lane) (uint64, uint64) {
			sum, carry := bits.Add64(uint64(number(x.a)*number(x.b)), x.c, bit(x.p))
			return pick(high, sum>>32, sum), carry
		}, []format{{wide: wide && !high}, word, word, {wide: wide}}
	case "LEA": // whose sign applies after the shift
		signed, negated, inverted := has("SX32"), in.values[1].negated, in.values[1].inverted
		in.values[1].negated, in.values[1].inverted = false, false
		return func(x *lane) (uint64, uint64) {
			shifted := uint32(pick(signed, uint64(int32(x.a))<<x.c>>32, pick(high, (x.c<<32|x.a)<<x.d>>32, x.a<<x.c)))
			sum := uint64(pick(negated || inverted, ^shifted, shifted)) + bit(negated) + x.b + bit(x.p)
			return sum, sum >> 32
		}, nil
	case "SHF":
		left, wraps, signed, most := has("L"), has("W"), has("S32", "S64"), pick[uint64](has("U64", "S64"), 64, 32)
		return plain(func(x *lane) uint64 {
			both, by := x.c<<32|x.a, pick(wraps, x.b%most, min(x.b, most))
			both = pick(left, both<<by, pick(signed, uint64(int64(both)>>by), both>>by))
			return pick(high, both>>32, both)
		}), nil
	case "LOP3":
		return func(x *lane) (uint64, uint64) {
			result := logic(uint32(x.a), uint32(x.b), uint32(x.c), uint32(x.d))
			return uint64(result), bit(result != 0 || x.p)
		}, nil
	case "PRMT":
		return plain(func(x *lane) (result uint64) {
			for i := range 4 {
				selector := x.b >> (4 * i)
				b := int8((x.c<<32 | x.a) >> (selector & 7 * 8))
				result |= uint64(uint8(b>>(selector&8))) << (8 * i)
			}
			return result
		}), nil
	case "SGXT":
		return plain(func(x *lane) uint64 { return uint64(number(x.a<<(32-x.b)) >> (32 - x.b)) }), nil
	case "IABS":
		return plain(func(x *lane) uint64 { return uint64(max(number(x.a), -number(x.a))) }), nil
	case "FLO":
		return plain(func(x *lane) uint64 { return uint64(bits.Len32(uint32(x.a)) - 1) }), nil
	case "POPC":
		return plain(func(x *lane) uint64 { return uint64(bits.OnesCount32(uint32(x.a))) }), nil
	case "VIMNMX":
		return plain(func(x *lane) uint64 { return pick(number(x.a) < number(x.b) == x.p, x.a, x.b) }), nil
	case "VIADDMNMX":
		return plain(func(x *lane) uint64 { return pick(number(x.a+x.b) < number(x.c) == x.p, x.a+x.b, x.c) }), nil
	case "VIMNMX3":
		return plain(func(x *lane) uint64 {
			return uint64(pick(x.p, min(number(x.a), number(x.b), number(x.c)), max(number(x.a), number(x.b), number(x.c))))
		}), nil
	case "ISETP":
		test := in.comparison()
		return func(x *lane) (uint64, uint64) {
			order := cmp.Compare(number(x.a), number(x.b))
			return 0, test(order, x.p, pick(extended && order == 0, 1+bit(x.q), 0))
		}, nil
	case "FSETP", "DSETP", "FSET":
		test, extreme := in.comparison(), has("MIN", "MAX")
		return func(x *lane) (uint64, uint64) {
			a, b := from(x.a), from(x.b)
			result := test(pick(math.IsNaN(a) || math.IsNaN(b), 2, cmp.Compare(a, b)), x.p, 0)
			return b32(float64(result & 1)), pick(extreme, result&1, result)
		}, floats
	case "FCHK": // no division takes the slow path
		return plain(func(*lane) uint64 { return 0 }), nil
	case "FADD", "DADD":
		return plain(func(x *lane) uint64 { return to(from(x.a) + from(x.b)) }), floats
	case "FMUL", "DMUL":
		scale := pick(has("D2"), 0.5, pick(has("M2"), 2, pick(has("M4"), 4, 1.0)))
		return plain(func(x *lane) uint64 { return to(from(x.a) * from(x.b) * scale) }), floats
	case "FFMA", "DFMA":
		least, most := pick(has("SAT"), 0, math.Inf(-1)), pick(has("SAT"), 1, math.Inf(1))
		return plain(func(x *lane) uint64 { return to(max(least, min(most, math.FMA(from(x.a), from(x.b), from(x.c))))) }), floats
	case "FMNMX":
		return plain(func(x *lane) uint64 { return pick(f32(x.a) < f32(x.b) == x.p, x.a, x.b) }), floats
	case "FRND":
		return plain(func(x *lane) uint64 { return to(round(from(x.a))) }), floats
	case "MUFU":
		name, onHighWord := strings.CutSuffix(in.modifiers[0], "64H")
		f := map[string]func(float64) float64{
			"RCP": func(x float64) float64 { return 1 / x }, "RSQ": func(x float64) float64 { return 1 / math.Sqrt(x) },
			"SQRT": math.Sqrt, "EX2": math.Exp2, "LG2": math.Log2, "TANH": math.Tanh,
		}[name]
		return pick(f == nil, nil, plain(func(x *lane) uint64 {
			if onHighWord {
				return math.Float64bits(f(math.Float64frombits(x.a<<32))) >> 32
			}
			return b32(f(f32(x.a)))
		})), floats
	case "F2F":
		if in.modifiers[0] == "F64" {
			return plain(func(x *lane) uint64 { return to(f32(x.a)) }), []format{double, single}
		} else if has("BF16") {
			return plain(func(x *lane) uint64 { return x.a >> 16 }), nil
		}
		return plain(func(x *lane) uint64 { return b32(from(x.a)) }), []format{single, double}
	case "F2FP":
		return plain(func(x *lane) uint64 { return x.a&^0xffff | x.b>>16 }), nil
	case "F2I":
		return plain(func(x *lane) uint64 {
			value := round(from(x.a))
			return pick(value >= 1<<63, uint64(value), uint64(int64(value)))
		}), []format{{wide: has("U64", "S64")}, kind}
	case "I2F", "I2FP":
		wide := has("U64", "S64")
		return plain(func(x *lane) uint64 {
			return to(pick(!wide, float64(number(x.a)), pick(unsigned, float64(x.a), float64(int64(x.a)))))
		}), []format{kind, {wide: wide}}
	}
	return nil, nil
}

// logic applies a truth table of three inputs to each bit.
func logic(a, b, c, table uint32) (result uint32) {
	for ; table != 0; table &= table - 1 {
		row := uint32(bits.TrailingZeros32(table))
		result |= (a ^ (row>>2&1 - 1)) & (b ^ (row>>1&1 - 1)) & (c ^ (row&1 - 1))
	}
	return result
}

// comparison gives both result predicates for an order of -1, 0, 1, or 2 with a NaN. A verdict of 1 or 2 overrules the
// order with false or true, as the low words do when the high ones are equal.
func (in *instruction) comparison() func(order int, p bool, verdict uint64) uint64 {
	name := strings.NewReplacer("MIN", "LT", "MAX", "GT").Replace(in.modifiers[pick(in.opcode == "FSET", 1, 0)])
	// A name's place has a bit for each order that satisfies it.
	orders := slices.Index(strings.Fields("F LT EQ LE GT NE GE NUM NAN LTU EQU LEU GTU NEU GEU"), name)
	or, xor := in.has("OR"), in.has("XOR")
	return func(order int, p bool, verdict uint64) uint64 {
		holds := pick(verdict > 0, verdict == 2, orders>>(order+1)&1 == 1)
		both, with := bit(holds)|bit(!holds)<<1, 3*bit(p)
		return pick(or, both|with, pick(xor, both^with, both&with))
	}
}

// lanewise runs a formula for each lane.
func (in *instruction) lanewise(f formula, formats []format) func(*warp, uint32) {
	formats, values := append(formats, make([]format, 5)...), in.values
	if strings.HasSuffix(in.opcode, "SETP") || in.opcode == "FCHK" {
		values = append([]operand{{register: zeroRegister}}, values...)
	}
	var x lane
	var read [4][lanes]uint64
	return func(w *warp, mask uint32) {
		var sources, results [2]uint32
		for i := range values[1:] {
			w.read(&values[1+i], formats[1+i], &read[i])
		}
		for i, p := range in.sources {
			sources[i] = w.holds(p)
		}
		var result [lanes]uint64
		for l := range lanes {
			if mask>>l&1 != 0 {
				x = lane{read[0][l], read[1][l], read[2][l], read[3][l], sources[0]>>l&1 != 0, sources[1]>>l&1 != 0}
				value, flags := f(&x)
				result[l], results[0], results[1] = value, results[0]|uint32(flags&1)<<l, results[1]|uint32(flags>>1&1)<<l
			}
		}
		w.write(values[0].register, formats[0].wide, mask, &result)
		for i, p := range in.results {
			w.set(p, mask, results[i])
		}
	}
}
