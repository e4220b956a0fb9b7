package main

import (
	"cmp"
	"math"
	"slices"
)

// An H100 SXM5, as NVIDIA specifies it.
const (
	multiprocessors, schedulers = 132, 4
	hertz                       = 1.98e9
	l1Bytes, sharedBytes        = 256 << 10, 228 << 10
	reservedShared              = 1 << 10 // for each block
	schedulerRegisters          = 16384
	mostWarps, mostBlocks       = 64, 32
)

// What NVIDIA does not specify is assumed, in round figures. None is fitted to a workload.
const (
	hbmRate, l2Rate, hostRate    = 0.9 * 3.35e12, 5.5e12, 25e9 // bytes a second
	keptInL2                     = 25 << 20                    // one of its two halves
	launchSeconds, waitSeconds   = 1.5e-6, 10e-6               // within a graph, and for the host
	nearCycles, l2Cycles         = 30, 260                     // shared memory and L1, and L2
	hbmCycles                    = 560
	otherCycles                  = 20 // of any other result that has a scoreboard, and of a barrier
	branchCycles, mostQueuedNear = 8, 32
)

// A unit is a part of a scheduler's datapath.
type unit int

const (
	anyUnit unit = iota
	integerUnit
	multiplyUnit
	doubleUnit
	specialUnit
	tensorUnit
	memoryUnit
	controlUnit
	unitCount
)

// busyCycles is how long a warp's instruction holds its unit, after the programming guide's table of throughputs. An HMMA
// would take 4 at the specified peak, which needs wgmma.
var busyCycles = [unitCount]int{integerUnit: 2, multiplyUnit: 2, doubleUnit: 2, specialUnit: 8, tensorUnit: 6}

var units = func() map[string]unit {
	units := map[string]unit{}
	for u, opcodes := range map[unit][]string{
		integerUnit:  {"IADD3", "LEA", "LOP3", "SHF", "SEL", "FSEL", "ISETP", "FSETP", "FMNMX", "VIMNMX", "VIADDMNMX", "PRMT", "IABS", "MOV", "I2FP", "F2FP", "PLOP3"},
		multiplyUnit: {"IMAD"},
		doubleUnit:   {"DADD", "DMUL", "DFMA", "DSETP"},
		specialUnit:  {"MUFU", "F2F", "F2I", "I2F", "FRND", "FLO", "POPC", "FCHK"},
		tensorUnit:   {"HMMA"},
		memoryUnit:   {"LD", "ST", "LDG", "STG", "LDS", "STS", "LDL", "STL", "LDSM", "LDGSTS", "SHFL", "ATOMG"},
		controlUnit:  {"BAR", "BSYNC", "WARPSYNC", "DEPBAR", "LDGDEPBAR"},
	} {
		for _, opcode := range opcodes {
			units[opcode] = u
		}
	}
	return units
}()

func (l *launch) blockShared() int { return max(l.sharedBytes, reservedShared) + l.launchShared }

// resident is how many blocks a multiprocessor has room for.
func (l *launch) resident() int {
	warps := min(mostWarps, schedulerRegisters/((l.registers+7)/8*8*lanes)*schedulers)
	return min(mostBlocks, warps/((l.threads+lanes-1)/lanes), sharedBytes/l.blockShared())
}

// A player replays a warp's steps.
type player struct {
	steps       []step
	block       []*player
	ready       int
	unit        unit // of its next step
	scoreboards [noScoreboard + 1]int
	copied      int   // when its asynchronous copies will have landed
	groups      []int // and the same for each group of them
	waiting     bool
}

const never = math.MaxInt / 2

// replay is the cycles that a multiprocessor takes for blocks that start together. Each scheduler issues an instruction a
// cycle, from the first of its warps that the compiler's schedule and the units allow. Phases gets the first block's cycles
// by the barrier that ends them.
func (l *launch) replay(blocks [][][]step, farCycles int, phases map[int32]int) (end int) {
	var each [schedulers]struct {
		players []*player
		now     int
		free    [unitCount]int
	}
	count, nearFree, portFree, released := 0, 0, 0, 0
	for _, warps := range blocks {
		block := make([]*player, len(warps))
		for i, steps := range warps {
			block[i] = &player{steps: steps, block: block}
			each[count%schedulers].players, count = append(each[count%schedulers].players, block[i]), count+1
		}
	}
	for {
		s := &each[0]
		for i := range each {
			s = pick(each[i].now < s.now, &each[i], s)
		}
		if s.now >= never {
			return end
		}
		var p *player
		soonest := never
		s.free[memoryUnit] = nearFree - mostQueuedNear
		for _, candidate := range s.players {
			if at := max(candidate.ready, s.free[candidate.unit]); at < soonest {
				if p, soonest = candidate, at; at <= s.now {
					break
				}
			}
		}
		if soonest > s.now {
			s.now = soonest
			continue
		}

		now, step := s.now, p.steps[0]
		in, read, done := &l.code[step.at], now+otherCycles/2, now+otherCycles
		s.now, s.free[in.unit], p.steps, p.ready = now+1, now+busyCycles[in.unit], p.steps[1:], now+max(in.stall, 1)
		if step.cycles > 0 {
			nearFree = max(nearFree, now) + int(step.cycles)
			read, done = max(read, nearFree), nearFree+nearCycles
		}
		if step.sectors > 0 { // a multiprocessor moves a sector a cycle
			portFree = max(portFree, nearFree) + int(step.sectors)
			done = portFree + pick(step.fresh, farCycles, l2Cycles)
		}
		switch in.opcode {
		case "LDGSTS":
			p.copied = max(p.copied, done)
		case "LDGDEPBAR":
			p.groups, done = append(p.groups, p.copied), p.copied
		case "MEMBAR":
			p.ready += l2Cycles
		case "DEPBAR":
			if landed := len(p.groups) - int(in.values[1].number); landed > 0 {
				p.ready, p.groups = max(p.ready, p.groups[landed-1]), p.groups[landed:]
			}
		}
		p.scoreboards[in.reads] = max(p.scoreboards[in.reads], read)
		p.scoreboards[in.writes] = max(p.scoreboards[in.writes], done)
		end = max(end, done)

		if len(p.steps) > 0 {
			next := &l.code[p.steps[0].at]
			p.unit, p.ready = next.unit, p.ready+pick(p.steps[0].at != step.at+1, branchCycles, 0)
			for i, at := range p.scoreboards[:6] {
				p.ready = max(p.ready, pick(next.waits>>i&1 != 0, at, 0))
			}
		}
		if len(p.steps) > 0 && in.opcode != "BAR" {
			continue
		}
		p.waiting, p.scoreboards[noScoreboard], p.ready = true, p.ready, never
		if slices.ContainsFunc(p.block, func(p *player) bool { return !p.waiting }) {
			continue
		}
		for _, other := range p.block {
			if len(other.steps) > 0 {
				other.waiting, other.ready = false, max(other.scoreboards[noScoreboard], now+otherCycles)
			}
		}
		for i := range each {
			each[i].now = min(each[i].now, now+1)
		}
		if p.block[0] == each[0].players[0] {
			phases[step.at], released = phases[step.at]+now-released, now
		}
	}
}

// cost is what one launch takes. The counts are of warps' instructions.
type cost struct {
	seconds, l2Bytes, hbmBytes     float64
	instructions, ffma, hmma, near float64 // the last is the cycles of shared memory and L1
	bound                          string
	long                           bool // whether too few blocks were run to see how far it reaches
	phases                         map[int32]int
}

// mostSteps is what there is time to run of a launch, beyond its first block.
const mostSteps, fewBlocks, manyBlocks = 3_000_000, 4, 512

// sample runs the blocks that the first multiprocessor is dealt if they are few, and otherwise the first and the middle one.
// Those stand for all, and c gets their totals. Others run only for what they leave, and for how far their addresses reach.
func (l *launch) sample(own int, c *cost) (samples [][][]step, err error) {
	timed, others := []int{0, l.blocks / 2}, []int{l.blocks - 1}
	if own <= fewBlocks {
		timed = timed[:1]
		for turn := 1; turn < own; turn++ {
			timed = append(timed, turn*multiprocessors)
		}
	}
	first := func(n int) (numbers []int) {
		for number := range min(n, l.blocks) {
			numbers = append(numbers, number)
		}
		return numbers
	}
	runOthers := func() error {
		for _, number := range others {
			if !slices.Contains(timed, number) {
				if _, _, err := l.run(number); err != nil {
					return err
				}
			}
		}
		others = nil
		return nil
	}
	// Where blocks count themselves, the last has more to do, and only after all the others.
	counted := l.blocks <= manyBlocks && slices.ContainsFunc(l.code, func(in instruction) bool { return in.opcode == "ATOMG" })
	if counted {
		timed, others = others, first(l.blocks)
		if err := runOthers(); err != nil {
			return nil, err
		}
	}
	for _, number := range timed {
		warps, sectors, err := l.run(number)
		if err != nil {
			return nil, err
		}
		samples, c.hbmBytes = append(samples, warps), c.hbmBytes+float64(sectors*sectorBytes)
		for _, steps := range warps {
			for _, s := range steps {
				in := &l.code[s.at]
				c.ffma, c.hmma = c.ffma+float64(bit(in.opcode == "FFMA")), c.hmma+float64(bit(in.unit == tensorUnit))
				c.instructions, c.near, c.l2Bytes = c.instructions+1, c.near+float64(s.cycles), c.l2Bytes+float64(s.sectors)*sectorBytes
			}
		}
		if c.long = c.instructions > mostSteps; c.long {
			return samples, nil
		}
	}
	switch {
	case counted:
	case c.instructions*float64(l.blocks) <= mostSteps*float64(len(samples)): // later launches may rely on its bookkeeping
		others = first(l.blocks)
	case l.name == "shuffle": // so that the first minibatch's rows are as scattered as they will be
		others = append(first(manyBlocks), others...)
	}
	return samples, runOthers()
}

func (l *launch) estimate() (c cost, err error) {
	l.spans = make([]span, len(l.code))
	own := (l.blocks + multiprocessors - 1) / multiprocessors
	samples, err := l.sample(own, &c)
	if err != nil {
		return c, err
	}
	for _, figure := range []*float64{&c.l2Bytes, &c.hbmBytes, &c.instructions, &c.ffma, &c.hmma, &c.near} {
		*figure *= float64(l.blocks) / float64(len(samples))
	}
	// Blocks that read the same bytes fetch them once, and a launch that stays within what L2 keeps fetches nothing.
	read, written := l.readAndWritten()
	if pick(c.long, c.hbmBytes, covered(l.spans)) <= keptInL2 {
		c.hbmBytes = 0
	} else if !c.long {
		c.hbmBytes = min(c.hbmBytes, read+written)
	}

	// The busiest multiprocessor takes its blocks in waves.
	c.phases = map[int32]int{}
	cycles := 0
	for size, waves := range map[int]int{l.resident(): own / l.resident(), own % l.resident(): 1} {
		if size > 0 && waves > 0 {
			phases := pick(size == min(own, l.resident()), c.phases, map[int32]int{})
			cycles += waves * l.replay(slices.Repeat(samples, size)[:size], pick(c.hbmBytes > 0, hbmCycles, l2Cycles), phases)
		}
	}
	for bound, seconds := range map[string]float64{"SM": float64(cycles) / hertz, "L2": c.l2Bytes / l2Rate, "HBM": c.hbmBytes / hbmRate} {
		if seconds > c.seconds {
			c.seconds, c.bound = seconds, bound
		}
	}
	c.seconds += launchSeconds
	if written == 0 {
		c.bound = "idle"
	}
	return c, nil
}

func (l *launch) readAndWritten() (read, written float64) {
	var spans [2][]span
	for at, s := range l.spans {
		store := bit(l.code[at].opcode[0] == 'S')
		spans[store] = append(spans[store], s)
	}
	return covered(spans[0]), covered(spans[1])
}

// covered is the bytes that lie in any span.
func covered(spans []span) (bytes float64) {
	var end uint64
	for _, s := range slices.SortedFunc(slices.Values(spans), func(a, b span) int { return cmp.Compare(a.first, b.first) }) {
		if s.end > end {
			bytes, end = bytes+float64(s.end-max(s.first, end)), s.end
		}
	}
	return bytes
}
