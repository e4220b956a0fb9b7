package main

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"unsafe"

	"github.com/rltrain/rltrain/backend/cuda/internal/abi"
)

const (
	sectorBytes, lineBytes, banks = 32, 128, 32
	sharedWindow                  = 1 // the high word of a generic address in shared memory
)

// memory is the card's allocations. The system gives them pages only where they are used.
type memory []allocation

type allocation struct {
	address uint64
	words   []uint32
}

// at refuses an address outside every allocation, which is also what shows an instruction that is misread.
func (m memory) at(address uint64) []uint32 {
	for _, a := range m {
		if word := (address - a.address) / 4; word < uint64(len(a.words)) {
			return a.words[word:]
		}
	}
	panic(fmt.Sprintf("%#x is outside every allocation", address))
}

// upload does what that kernel would. Running all of its blocks would take too long.
func (m memory) upload(parameters, staged []uint32) {
	frame := (*abi.Frame)(unsafe.Pointer(&parameters[0]))
	a := (*abi.TransferArgs)(unsafe.Pointer(&parameters[len(parameters)-int(unsafe.Sizeof(abi.TransferArgs{}))/4]))
	for i, word := range staged[:a.Count] {
		seed, within := (a.First+i)/a.WordsPerSeed, (a.First+i)%a.WordsPerSeed
		m.at(uint64(frame.Slabs) + uint64(seed*frame.SlabBytes+a.Offset))[within] = word
	}
}

// activate brings back any seed that has failed on a sum of which only sample blocks made their parts.
func (m memory) activate(parameters []uint32) {
	frame := (*abi.Frame)(unsafe.Pointer(&parameters[0]))
	for seed := range frame.Seeds {
		m.at(uint64(frame.Slabs) + uint64(seed*frame.SlabBytes+frame.ActiveOffset))[0] = 1
	}
}

// span is the addresses from the least to the greatest that an instruction has reached.
type span struct{ first, end uint64 }

func (w *warp) addresses(o *operand) (addresses [lanes]uint64) {
	for l := range addresses {
		a := uint64(w.registers[o.register][l]) + uint64(w.registers[o.second][l]) + uint64(int32(o.number))
		if o.wide || o.widerSecond {
			addresses[l] = a + uint64(w.registers[pick(o.wide, o.register, o.second)+1][l])<<32
		} else {
			addresses[l] = a & (1<<24 - 1)
		}
	}
	return addresses
}

// atomic is the addition with which blocks count themselves.
func (in *instruction) atomic(w *warp, mask uint32) {
	addresses := w.addresses(&in.values[1])
	w.throughL1(&addresses, mask, 4, true, true)
	for l, address := range addresses {
		if mask>>l&1 != 0 {
			count, by := &w.memory.at(address)[0], w.registers[in.values[2].register][l]
			w.registers[in.values[0].register][l], *count = *count, pick(in.has("INC"), pick(*count >= by, 0, *count+1), *count+by)
		}
	}
}

// access makes a load or a store.
func (in *instruction) access() func(*warp, uint32) {
	size := pick(in.has("128"), 16, pick(in.has("64"), 8, pick(in.has("U16", "S16"), 2, pick(in.has("U8", "S8"), 1, 4))))
	store, space := strings.HasPrefix(in.opcode, "ST"), in.opcode[2:]
	place, data := &in.values[pick(store, 0, 1)], &in.values[pick(store, 1, 0)]
	return func(w *warp, mask uint32) {
		addresses, space := w.addresses(place), space
		if space == "" {
			space = pick(addresses[bits.TrailingZeros32(mask)]>>32 == sharedWindow, "S", "G")
		}
		switch space {
		case "SM": // each matrix has eight rows of 16 bytes
			matrices := pick(in.has("4"), 4, pick(in.has("2"), 2, 1))
			for m := range matrices {
				w.step.cycles += conflicts(&addresses, 0xff<<(8*m), 16)
			}
			return
		case "GSTS":
			to, present := w.addresses(data), mask&w.all(in.sources)
			w.throughL1(&addresses, present, size, false, in.has("BYPASS"))
			w.step.cycles = max(w.step.cycles, wavefronts(&to, mask, size, true))
			for l := range lanes {
				if present>>l&1 != 0 {
					copy(w.shared[to[l]/4:][:size/4], w.memory.at(addresses[l]&^uint64(size-1)))
				}
			}
			return
		case "S":
			w.step.cycles = wavefronts(&addresses, mask, size, store)
		case "L":
			w.step.cycles = uint8(max(1, size/4))
		default:
			w.throughL1(&addresses, mask, size, store, false)
		}
		for l, address := range addresses {
			if mask>>l&1 == 0 {
				continue
			}
			var words []uint32
			switch space {
			case "S":
				words = w.shared[uint32(address)/4:]
			case "L":
				words = w.stack[(l*w.stackBytes+int(address))/4:]
			default:
				words = w.memory.at(address)
			}
			shift, field := address%4*8, uint32(1<<(8*min(size, 4))-1)
			for i := range max(1, size/4) {
				if register := &w.registers[pick(data.register == zeroRegister, zeroRegister, data.register+i)][l]; store {
					words[i] = words[i]&^(field<<shift) | *register&field<<shift
				} else if data.register != zeroRegister {
					*register = words[i] >> shift & field
				}
			}
		}
	}
}

// wavefronts is the cycles that shared memory takes. It serves 128 bytes' worth of lanes at once, or twice as many if they
// load in pairs from the same address.
func wavefronts(addresses *[lanes]uint64, mask uint32, size int, store bool) (cycles uint8) {
	paired := func(distance int) bool {
		for l := range lanes {
			if mask>>l&(mask>>(l^distance))&1 != 0 && addresses[l] != addresses[l^distance] {
				return false
			}
		}
		return true
	}
	together := min(lanes, lineBytes/size)
	if together < lanes && !store && (paired(1) || paired(2)) {
		together *= 2
	}
	for first := 0; first < lanes; first += together {
		cycles += conflicts(addresses, mask&((1<<together-1)<<first), size)
	}
	return cycles
}

// conflicts is the most different words that the lanes want of one bank.
func conflicts(addresses *[lanes]uint64, mask uint32, size int) (most uint8) {
	var wanted [banks]uint8
	var latest [banks]uint64
	size = max(size, 4)
	for l := range lanes {
		word := addresses[l] / 4
		bank := word % banks / uint64(size/4)
		if mask>>l&1 == 0 || wanted[bank] > 0 && latest[bank] == word {
			continue
		}
		repeated := false
		for earlier := 0; earlier < l && wanted[bank] > 1; earlier++ {
			repeated = repeated || mask>>earlier&1 != 0 && addresses[earlier]/4 == word
		}
		if !repeated {
			wanted[bank], latest[bank] = wanted[bank]+1, word
			most = max(most, wanted[bank])
		}
	}
	return most
}

// throughL1 takes a cycle for each line. All stores go on to L2, and so do the loads that miss.
func (w *warp) throughL1(addresses *[lanes]uint64, mask uint32, size int, store, bypass bool) {
	sectors, reached := make([]uint64, 0, lanes), &w.spans[w.step.at]
	for l, address := range addresses {
		if mask>>l&1 != 0 {
			sectors = append(sectors, address/sectorBytes)
			*reached = span{pick(reached.end == 0, address, min(reached.first, address)), max(reached.end, address+uint64(size))}
		}
	}
	slices.Sort(sectors)
	var line uint64
	for _, sector := range slices.Compact(sectors) {
		if sector*sectorBytes/lineBytes != line {
			line, w.step.cycles = sector*sectorBytes/lineBytes, w.step.cycles+1
		}
		if slot := &w.cache[sector%uint64(len(w.cache))]; store || bypass || *slot != sector {
			w.step.fresh = w.step.fresh || !store && !w.met[2*sector] && !w.met[2*sector+1]
			*slot, w.met[2*sector+bit(store)] = sector, true
			w.step.sectors++
		}
	}
}
