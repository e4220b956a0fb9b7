package main

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strings"
)

const lanes, allLanes = 32, math.MaxUint32

// A step is an instruction that a warp issued, and what it asked of memory.
type step struct {
	at      int32
	cycles  uint8 // of the path to shared memory and L1
	sectors uint8 // to or from L2
	fresh   bool  // whether it reads a sector that its block has not met
}

// A path is lanes that are at the same instruction.
type path struct {
	at   int
	mask uint32
}

type warp struct {
	*block
	first      int // thread
	registers  [registerCount][lanes]uint32
	predicates [2 * firstUniformPredicate]uint32
	meetings   [16]uint32 // the lanes that each BSYNC waits for
	paths      []path     // the last one runs
	stack      []uint32
	steps      []step
	step       step // the one being made
}

// block is one block of a launch, as it runs.
type block struct {
	*launch
	number        int
	shared        []uint32
	vote, verdict bool
	cache         []uint64 // its share of L1, mapped directly
	met           map[uint64]bool
}

// run interprets a block, a warp at a time from barrier to barrier, and returns each warp's steps and the distinct sectors
// that it read and wrote.
func (l *launch) run(number int) (steps [][]step, sectors int, err error) {
	b := &block{launch: l, number: number, shared: make([]uint32, (l.blockShared()+3)/4), met: map[uint64]bool{}}
	b.cache = make([]uint64, (l1Bytes/l.resident()-l.blockShared())/sectorBytes)
	var warps []*warp
	for first := 0; first < l.threads; first += lanes {
		w := &warp{block: b, first: first, paths: []path{{0, allLanes >> max(0, first+lanes-l.threads)}}}
		w.predicates[truePredicate], w.stack = allLanes, make([]uint32, l.stackBytes/4*lanes)
		warps = append(warps, w)
	}
	var w *warp
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("%s, block %d, at %#x, %s: %v", l.name, number, instructionBytes*w.step.at, l.code[w.step.at].text, fault)
		}
	}()
	for slices.ContainsFunc(warps, func(w *warp) bool { return len(w.paths) > 0 }) {
		b.vote, b.verdict = false, b.vote
		for _, w = range warps {
			w.toBarrier()
		}
	}
	for _, w := range warps {
		steps = append(steps, w.steps)
	}
	return steps, len(b.met), nil
}

func (w *warp) toBarrier() {
	for waits := 0; len(w.paths) > 0; {
		p := &w.paths[len(w.paths)-1]
		in := &w.code[p.at]
		w.step = step{at: int32(p.at)}
		if in.unit == controlUnit && w.waitsForOthers(in) {
			if waits++; waits > 2*lanes {
				panic("the lanes never meet")
			}
			continue
		}
		p, waits = &w.paths[len(w.paths)-1], 0
		mask := p.mask & w.holds(in.guard)
		if p.at++; mask != 0 {
			if in.run == nil {
				in.run = in.compile()
			}
			in.run(w, pick(in.uniform, allLanes, mask))
		}
		if in.opcode == "BAR" && mask == 0 {
			continue
		}
		if w.steps = append(w.steps, w.step); in.opcode == "BAR" {
			return
		}
	}
}

// waitsForOthers joins the paths that have come to a meeting, and gives way to another if some lanes have not.
func (w *warp) waitsForOthers(in *instruction) bool {
	var wanted, elsewhere uint32
	switch in.opcode {
	case "BSYNC":
		wanted = w.meetings[integer(in.values[0].name[1:])]
	case "BAR", "WARPSYNC":
		wanted = allLanes
	default:
		return false
	}
	own := w.paths[len(w.paths)-1]
	w.paths = slices.DeleteFunc(w.paths, func(p path) bool {
		own.mask, elsewhere = own.mask|pick(p.at == own.at, p.mask, 0), elsewhere|pick(p.at == own.at, 0, p.mask)
		return p.at == own.at
	})
	w.paths = slices.Insert(w.paths, pick(wanted&elsewhere != 0, 0, len(w.paths)), own)
	return wanted&elsewhere != 0
}

// leave takes lanes off the running path, and jump puts them on a new one.
func (w *warp) leave(mask uint32) {
	last := len(w.paths) - 1
	if w.paths[last].mask &^= mask; w.paths[last].mask == 0 {
		w.paths = w.paths[:last]
	}
}

func (w *warp) jump(mask, address uint32) {
	if mask != 0 {
		w.leave(mask)
		w.paths = append(w.paths, path{int(address / instructionBytes), mask})
	}
}

func (in *instruction) compile() func(*warp, uint32) {
	v := in.values
	switch in.opcode {
	case "NOP", "YIELD", "BSYNC", "WARPSYNC", "DEPBAR", "LDGDEPBAR", "MEMBAR", "ERRBAR", "CGAERRBAR", "CCTL", "HMMA":
		return func(*warp, uint32) {}
	case "EXIT":
		return func(w *warp, mask uint32) { w.leave(mask & w.all(in.sources)) }
	case "BRA", "CALL":
		diverged := in.has("DIV")
		return func(w *warp, mask uint32) {
			w.jump(pick(diverged && len(w.paths) == 1, 0, mask&w.all(in.results)), v[len(v)-1].number)
		}
	case "RET":
		return func(w *warp, mask uint32) {
			addresses := &w.registers[v[0].register]
			address := addresses[bits.TrailingZeros32(mask)]
			for l := range lanes {
				if addresses[l] != address && mask>>l&1 != 0 {
					panic("lanes return to different places")
				}
			}
			w.jump(mask, address)
		}
	case "BSSY":
		return func(w *warp, mask uint32) { w.meetings[integer(v[0].name[1:])] = mask }
	case "BREAK":
		return func(w *warp, mask uint32) { w.meetings[integer(v[0].name[1:])] &^= mask & w.all(in.results) }
	case "BAR":
		return func(w *warp, mask uint32) { w.vote = w.vote || mask&w.all(in.sources) != 0 }
	case "B2R":
		return func(w *warp, mask uint32) { w.set(in.sources[0], mask, -uint32(bit(w.verdict))) }
	case "VOTE", "VOTEU":
		return func(w *warp, mask uint32) {
			ballot := mask & w.holds(in.sources[1])
			mask, passed := pick(in.opcode == "VOTEU", allLanes, mask), pick(in.has("ALL"), ballot == mask, ballot != 0)
			if w.set(in.sources[0], mask, -uint32(bit(passed))); len(v) > 0 {
				w.each(v[0], mask, func(int) uint32 { return ballot })
			}
		}
	case "PLOP3":
		return func(w *warp, mask uint32) {
			p := in.results
			w.set(p[0], mask, logic(w.holds(p[2]), w.holds(p[3]), w.holds(p[4]), v[0].number))
		}
	case "P2R":
		return func(w *warp, mask uint32) {
			w.each(v[0], mask, func(l int) (packed uint32) {
				for i, p := range w.predicates[:truePredicate] {
					packed |= p >> l & 1 << i
				}
				return packed&v[3].number | w.registers[v[2].register][l]&^v[3].number
			})
		}
	case "R2P":
		_, part, _ := strings.Cut(v[1].name, ".B")
		return func(w *warp, mask uint32) {
			for l, packed := range w.registers[v[1].register] {
				for i := range truePredicate {
					w.set(predicate{number: i}, mask&(v[2].number>>i&1<<l), packed>>(8*integer(part)+i)&1<<l)
				}
			}
		}
	case "S2R", "S2UR":
		return func(w *warp, mask uint32) {
			first := map[string]int{"SR_TID.X": w.first, "SR_CTAID.X": w.number, "SR_SWINHI": sharedWindow}[v[1].name]
			counts := v[1].name == "SR_TID.X" || v[1].name == "SR_LANEID"
			w.each(v[0], mask, func(l int) uint32 { return uint32(first + pick(counts, l, 0)) })
		}
	case "SHFL":
		return func(w *warp, mask uint32) {
			var by [lanes]uint64
			w.read(&v[2], word, &by)
			offered, mode := w.registers[v[1].register], slices.Index([]string{"IDX", "BFLY", "DOWN", "UP"}, in.modifiers[0])
			w.each(v[0], mask, func(l int) uint32 {
				n := int(by[l] % lanes)
				source := [...]int{n, l ^ n, l + n, l - n}[mode]
				return offered[pick(uint(source) < lanes, source, l)]
			})
			w.step.cycles = 1
		}
	case "ATOMG":
		return in.atomic
	case "LDC":
		return in.lanewise(func(x *lane) (uint64, uint64) {
			return x.a & pick[uint64](in.has("U8"), 0xff, pick[uint64](in.has("U16"), 0xffff, math.MaxUint64)), 0
		},
			[]format{{wide: in.has("64")}, {wide: in.has("64")}})
	case "LD", "ST", "LDG", "STG", "LDS", "STS", "LDL", "STL", "LDSM", "LDGSTS":
		return in.access()
	}
	if in.opcode == "FFMA" && len(in.modifiers) == 0 && !strings.ContainsAny(in.text, "-|[") && v[2].isRegister && v[3].isRegister {
		return func(w *warp, mask uint32) { // most of all that is run
			d, a, b, c := &w.registers[v[0].register], &w.registers[v[1].register], &w.registers[v[2].register], &w.registers[v[3].register]
			for l := range lanes {
				if mask>>l&1 != 0 {
					d[l] = math.Float32bits(math.Float32frombits(a[l])*math.Float32frombits(b[l]) + math.Float32frombits(c[l]))
				}
			}
		}
	}
	f, formats := in.formula()
	if f == nil {
		panic("the estimate does not know this instruction")
	}
	return in.lanewise(f, formats)
}

func (w *warp) holds(p predicate) uint32 { return w.predicates[p.number] ^ p.flip }

func (w *warp) all(predicates []predicate) uint32 {
	mask := uint32(allLanes)
	for _, p := range predicates {
		mask &= w.holds(p)
	}
	return mask
}

func (w *warp) set(p predicate, mask, to uint32) {
	if p.number != truePredicate {
		w.predicates[p.number] = w.predicates[p.number]&^mask | to&mask
	}
}

// read gives a negated word a 33rd bit, which is the carry of a subtraction of 0.
func (w *warp) read(o *operand, f format, to *[lanes]uint64) {
	low, high := &w.registers[o.register], &w.registers[pick(f.wide && o.register != zeroRegister, o.register+1, zeroRegister)]
	switch {
	case o.isRegister:
		for l := range to {
			to[l] = uint64(high[l])<<32 | uint64(low[l])
		}
	case o.isConstant:
		for l := range to {
			at := min(int(low[l]+o.number)/4, len(w.constants)-2) // a lane that is off may hold anything
			to[l] = uint64(w.constants[at]>>((low[l]+o.number)%4*8)) | pick(f.wide, uint64(w.constants[at+1])<<32, 0)
		}
	default:
		number := pick(f == double, uint64(o.number)<<32, pick(f == pair, uint64(int32(o.number)), uint64(o.number)))
		for l := range to {
			to[l] = pick(o.name == "SRZ", 0, number)
		}
	}
	if sign := pick[uint64](f.wide, 1<<63, 1<<31); o.negated || o.inverted || o.absolute {
		for l, x := range to {
			to[l] = pick(f.float, x&^(sign*bit(o.absolute))^sign*bit(o.negated), x^(2*sign-1)+bit(o.negated))
		}
	}
}

// write gives a uniform register the first running lane's value in every lane.
func (w *warp) write(register int, wide bool, mask uint32, values *[lanes]uint64) {
	if register == zeroRegister {
		return
	}
	for half := range 1 + int(bit(wide)) {
		to, first := &w.registers[register+half], values[bits.TrailingZeros32(mask)]
		for l := range lanes {
			if register >= firstUniform {
				to[l] = uint32(first >> (32 * half))
			} else if mask>>l&1 != 0 {
				to[l] = uint32(values[l] >> (32 * half))
			}
		}
	}
}

func (w *warp) each(to operand, mask uint32, value func(lane int) uint32) {
	var values [lanes]uint64
	for l := range values {
		values[l] = uint64(value(l))
	}
	w.write(to.register, false, mask, &values)
}
