package lanes

// allocator keeps in registers the vectors that are needed soonest.
type allocator struct {
	nodes  []node
	lives  []lifetime // whose first moves on to each next use
	labels []vector
	emit   func(Instruction)
	now    vector

	registers []register
	places    []place
	jumped    []vector // the first jump to each label
	slots     int
	spare     []int32 // slots that are free again
}

type register struct{ holds, since, needed vector }

// place is where a vector lies: in a register, in memory, or in both.
type place struct {
	register, home Operand
	// The vectors whose slots are free after a node form a list, which starts at that node's place.
	expiring, next vector
}

// Allocate emits the program for so many registers, which are at least three, and returns how many slots it takes.
func (p *Program) Allocate(registers int, emit func(Instruction)) (slots int) {
	a := &allocator{
		nodes: p.nodes, emit: emit, slots: p.slots,
		registers: make([]register, registers), places: make([]place, len(p.nodes)), jumped: make([]vector, p.Labels),
	}
	a.lives, a.labels = p.lifetimes()
	for r := range a.registers {
		a.release(r)
	}
	for a.now = 1; int(a.now) < len(p.nodes); a.now++ {
		if n := &p.nodes[a.now]; a.lives[a.now].last != 0 || n.op.hasEffect() {
			a.node(n)
		}
		for v := a.places[a.now].expiring; v != 0; v = a.places[v].next {
			a.spare = append(a.spare, a.places[v].home.Number)
		}
	}
	return a.slots
}

func (a *allocator) node(n *node) {
	life := &a.lives[a.now]
	switch n.op {
	case constant:
		a.places[a.now].home = Operand{Constant, n.N}
		return
	case saved:
		if slot := (Operand{Slot, n.N}); life.last <= life.overwrite {
			a.places[a.now].home = slot
		} else {
			a.emit(Instruction{Op: Move, To: a.claim(a.now), B: slot})
		}
		return
	case JumpIfNone:
		if a.preserve(a.labels[n.N]); a.jumped[n.N] == 0 {
			a.jumped[n.N] = a.now
		}
	case Label:
		if a.jumped[n.N] != 0 {
			a.join(a.jumped[n.N])
		}
	case Loop:
		a.join(0)
	default:
	}
	i := a.operands(n)
	if n.op == Save {
		a.borrow(n.operands[0], n.N)
	} else if !n.op.hasEffect() {
		i.To = a.claim(a.now)
	}
	a.emit(i)
}

// operands leaves B in memory, if it is there.
func (a *allocator) operands(n *node) Instruction {
	first, second := n.operands[0], n.operands[1]
	if n.op.commutes() && a.places[first].register.Kind == Absent {
		first, second = second, first
	}
	i := Instruction{Op: n.op, A: a.inRegister(first), C: a.inRegister(n.operands[2]), Immediate: n.Immediate}
	if i.B = a.places[second].register; i.B.Kind == Absent {
		i.B = a.places[second].home
	}
	for k, v := range n.operands {
		a.lives[v].first = a.lives[a.now].after[k]
		if r := a.places[v].register; r.Kind != Absent {
			a.registers[r.Number].needed = a.lives[v].first
		}
	}
	return i
}

func (a *allocator) inRegister(v vector) Operand {
	if v != 0 && a.places[v].register.Kind == Absent {
		a.emit(Instruction{Op: Move, To: a.claim(v), B: a.places[v].home})
	}
	return a.places[v].register
}

// claim gives a vector the register whose own is needed last.
func (a *allocator) claim(v vector) Operand {
	r, latest := 0, vector(0)
	for other := range a.registers {
		if needed := a.registers[other].needed; needed > latest {
			if r, latest = other, needed; latest == never {
				break
			}
		}
	}
	if latest != never {
		a.spill(a.registers[r].holds)
	}
	a.release(r)
	a.registers[r], a.places[v].register = register{v, a.now, a.lives[v].first}, Operand{Register, int32(r)}
	return a.places[v].register
}

func (a *allocator) release(r int) {
	a.places[a.registers[r].holds].register, a.registers[r] = Operand{}, register{needed: never}
}

// spill makes sure that a vector in a register is in memory too.
func (a *allocator) spill(v vector) {
	p := &a.places[v]
	if p.home.Kind != Absent {
		return
	}
	if len(a.spare) == 0 {
		a.spare, a.slots = append(a.spare, int32(a.slots)), a.slots+1
	}
	p.home, a.spare = Operand{Slot, a.spare[len(a.spare)-1]}, a.spare[:len(a.spare)-1]
	end := &a.places[a.lives[v].last]
	p.next, end.expiring = end.expiring, v
	a.emit(Instruction{Op: Save, A: p.register, Immediate: Immediate{N: p.home.Number}})
}

// borrow lets a variable's slot be the home of a vector that was just saved there, if it stays for long enough.
func (a *allocator) borrow(v vector, slot int32) {
	if a.places[v].home.Kind == Absent && a.lives[v].last <= a.lives[a.now].overwrite {
		a.places[v].home = Operand{Slot, slot}
	}
}

// preserve spills all that is needed after a place.
func (a *allocator) preserve(after vector) {
	for _, r := range a.registers {
		if r.holds != 0 && a.lives[r.holds].last > after {
			a.spill(r.holds)
		}
	}
}

// join prepares for a place that a jump reaches too. Only the registers that have not changed since the jump can be trusted.
func (a *allocator) join(jump vector) {
	a.preserve(a.now)
	for r := range a.registers {
		if a.registers[r].since > jump {
			a.release(r)
		}
	}
}
