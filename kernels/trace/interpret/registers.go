package interpret

import "math"

func (s *step) operands() [3]*uint32 { return [...]*uint32{&s.a, &s.b, &s.c} }

func (s *step) copies() bool { return s.code%operationsCount == code(opCopy) }

// lastUses is the last step at which each register matters. One that was first set before a loop that uses it matters until
// that loop's end.
func (c *compiler) lastUses() []int {
	type span struct{ head, end int }
	var loops []span // those that are open
	ends := map[uint32]int{}
	for i := range c.steps {
		if s := &c.steps[i]; s.endsLoop() {
			ends[s.a] = i
		}
	}
	first, last := make([]int, len(c.registers)), make([]int, len(c.registers))
	for i := range c.steps {
		s := &c.steps[i]
		if first[s.d] == 0 {
			first[s.d] = i + 1
		}
		for _, r := range [...]uint32{s.d, s.a, s.b, s.c} {
			last[r] = max(last[r], i)
			for _, l := range loops {
				if first[r] <= l.head+1 {
					last[r] = max(last[r], l.end)
					break
				}
			}
		}
		if s.code == onRepeat {
			loops = append(loops, span{i, ends[s.d]})
		} else if s.endsLoop() {
			loops = loops[:len(loops)-1]
		}
	}
	return last
}

// dropCopies lets steps use a variable's own register wherever that changes nothing.
func (c *compiler) dropCopies() {
	// A copy need not be made if its source stays as it is for as long as the copy is used.
	last, nextWrite, sources := c.lastUses(), make([]int, len(c.registers)), make([]uint32, len(c.registers))
	isResult := func(r uint32) bool { return int(r) < len(c.Code) }
	for r := range nextWrite {
		nextWrite[r], sources[r] = math.MaxInt, uint32(r)
	}
	for i := len(c.steps) - 1; i >= 0; i-- {
		s := &c.steps[i]
		if s.copies() && isResult(s.d) && !isResult(s.a) && nextWrite[s.a] >= last[s.d] {
			sources[s.d], *s = s.a, step{}
		}
		nextWrite[s.d] = i
	}

	// A result that is only copied can be put there at once, if nothing uses that register in between. A result's register
	// has the number of its step.
	lastAccess, straight := make([]int, len(c.registers)), 0
	for i := range c.steps {
		s := &c.steps[i]
		for _, r := range s.operands() {
			*r = sources[*r]
		}
		if made := int(s.a); s.copies() && isResult(s.a) && c.uses[made] == 1 && made > straight && made >= lastAccess[s.d] && c.steps[made].d == s.a {
			c.steps[made].d, lastAccess[s.d], *s = s.d, i, step{}
		}
		for _, r := range [...]uint32{s.d, s.a, s.b, s.c} {
			lastAccess[r] = i
		}
		if s.code >= onIf && s.code <= onEnd {
			straight = i
		}
	}
}

// allocate gives each register its place. The place last freed is the first to be taken again, so that few are in the cache.
func (c *compiler) allocate() {
	places, end := make([]uint32, len(c.registers)), 0
	fresh := func(size int) uint32 {
		end = roundUp(end, size) + size
		return uint32(end - size)
	}
	for _, size := range []int{8, 4} { // so that the constants have no gaps
		for number, r := range c.registers {
			if r.constant && r.size == size {
				places[number] = fresh(size)
				c.addConstant(r)
			}
		}
	}
	for number, r := range c.registers {
		if r.given {
			places[number] = fresh(r.size)
		}
	}
	c.row = places[c.row]
	for i, p := range c.parameters {
		c.parameters[i].register = places[p.register]
	}
	for i, a := range c.arrays {
		c.arrays[i].register = places[a.register]
	}

	var free [8 + 1][]uint32 // by size
	expiring := make([][]uint32, len(c.steps))
	last := c.lastUses()
	for i := range c.steps {
		s := &c.steps[i]
		for _, r := range s.operands() {
			*r = places[*r]
		}
		for _, number := range expiring[i] {
			size := c.registers[number].size
			free[size] = append(free[size], places[number])
		}
		if size := c.registers[s.d].size; s.d != 0 && places[s.d] == 0 {
			if n := len(free[size]); n > 0 {
				places[s.d], free[size] = free[size][n-1], free[size][:n-1]
			} else {
				places[s.d] = fresh(size)
			}
			expiring[last[s.d]] = append(expiring[last[s.d]], s.d)
		}
		s.d = places[s.d]
	}
	c.locals = roundUp(end, 8)
	c.lists = c.locals + c.localBytes
}
