package trace

import "slices"

// Finish returns the function. The builder and its values are of no further use.
func (b *Builder) Finish() *Function {
	if b.finished || b.current.parent != nil {
		b.fail("a function is finished once, and not in an If or a loop")
	}
	b.finished = true
	f := b.function
	for _, v := range b.variables {
		f.Variables = append(f.Variables, Variable{v.typ, v.whole})
	}
	f.Code = withoutAliases(f.Code)
	f.compact(f.needed(f.splitVariables()))
	return &f
}

// withoutAliases has every operand name the instruction that really makes it.
func withoutAliases(code []Instruction) []Instruction {
	source := func(ref Ref) Ref {
		if op := code[ref].Op; op == opSlope || op == opSum {
			return code[ref].A
		}
		return ref
	}
	for ref := range code {
		i := &code[ref]
		i.A, i.B, i.C = source(i.A), source(i.B), source(i.C)
	}
	return code
}

// splitVariables makes a variable of each element of those that no changing index reaches, so that they can live in
// registers. It returns how many variables each old one's OpInit must now make, from its own on.
func (f *Function) splitVariables() (pieces map[int]int) {
	indexed := make([]bool, len(f.Variables))
	for _, i := range f.Code {
		if (i.Op == OpGet || i.Op == OpSet) && i.A != 0 {
			indexed[i.N] = true
		}
	}
	var split []Variable
	firsts, pieces := make([]int, len(f.Variables)), map[int]int{}
	for n, v := range f.Variables {
		if firsts[n] = len(split); indexed[n] {
			split = append(split, v)
		} else {
			split = append(split, slices.Repeat([]Variable{{v.Type, 1}}, v.Len)...)
		}
		if len(split) > firsts[n] {
			pieces[firsts[n]] = len(split) - firsts[n]
		}
	}
	for ref := range f.Code {
		switch i := &f.Code[ref]; {
		case i.Op != OpInit && i.Op != OpGet && i.Op != OpSet:
		case f.Variables[i.N].Len == 0:
			*i = Instruction{}
		case indexed[i.N]:
			i.N = firsts[i.N]
		default:
			i.N, i.Index = firsts[i.N]+int(i.Index), 0
		}
	}
	f.Variables = split
	return pieces
}

// need is what the stores depend on.
type need struct {
	code, variables []bool
	pieces          map[int]int
}

func (f *Function) needed(pieces map[int]int) need {
	n := need{make([]bool, len(f.Code)), make([]bool, len(f.Variables)), pieces}
	// An instruction needs the head of its block, a head its end and its breaks, and a read all that write its variable.
	heads, served, writers := make([]Ref, len(f.Code)), map[Ref][]Ref{}, make([][]Ref, len(f.Variables))
	var head Ref
	var pending []Ref
	for k, i := range f.Code {
		ref := Ref(k)
		switch heads[ref] = head; i.Op {
		case OpIf, OpRepeat:
			head = ref
		case OpBreak:
			served[head] = append(served[head], ref)
		case OpEnd:
			served[head], head = append(served[head], ref), heads[head]
		case OpInit:
			for piece := range pieces[i.N] {
				writers[i.N+piece] = append(writers[i.N+piece], ref)
			}
		case OpSet:
			writers[i.N] = append(writers[i.N], ref)
		case OpStore:
			pending = append(pending, ref)
		default:
		}
	}
	for len(pending) > 0 {
		ref := pending[len(pending)-1]
		if pending = pending[:len(pending)-1]; ref == 0 || n.code[ref] {
			continue
		}
		i := f.Code[ref]
		if n.code[ref] = true; !i.Op.given() {
			pending = append(append(pending, i.A, i.B, i.C, heads[ref]), served[ref]...)
		}
		if i.Op == OpGet && !n.variables[i.N] {
			n.variables[i.N], pending = true, append(pending, writers[i.N]...)
		}
	}
	return n
}

// compact keeps what is needed, with all that is given at the start.
func (f *Function) compact(n need) {
	var variables []Variable
	numbers := make([]int, len(f.Variables))
	for number, v := range f.Variables {
		if n.variables[number] {
			numbers[number], variables = len(variables), append(variables, v)
		}
	}
	code, places := []Instruction{{}}, make([]Ref, len(f.Code))
	for _, given := range []bool{true, false} {
		for ref, i := range f.Code {
			if !n.code[ref] || i.Op.given() != given {
				continue
			}
			i.A, i.B, i.C, places[ref] = places[i.A], places[i.B], places[i.C], Ref(len(code))
			switch i.Op {
			case OpLoad:
				f.Arguments[i.N].Read = true
			case OpStore:
				f.Arguments[i.N].Written = true
			case OpGet, OpSet:
				i.N = numbers[i.N]
			case OpInit:
				for number := i.N; number < i.N+n.pieces[i.N]; number++ {
					if n.variables[number] {
						code = append(code, Instruction{Op: OpInit, N: numbers[number], B: i.B})
					}
				}
				continue
			default:
			}
			code = append(code, i)
		}
	}
	f.Code, f.Variables, f.Draws = code, variables, movedDraws(f.Draws, places)
}

// movedDraws keeps those whose instructions all have a place.
func movedDraws(draws []Draw, places []Ref) (moved []Draw) {
	for _, d := range draws {
		kept := places[d.Result] != 0
		for n, ref := range d.Operands {
			d.Operands[n], kept = places[ref], kept && (ref == 0 || places[ref] != 0)
		}
		if d.Result = places[d.Result]; kept {
			moved = append(moved, d)
		}
	}
	return moved
}
