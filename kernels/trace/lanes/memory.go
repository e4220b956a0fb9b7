package lanes

import "github.com/rltrain/rltrain/kernels/trace"

// variable is one of the function's, or a mask.
type variable struct {
	slot int32
	// made is the mask at its first value. Under that mask, the other lanes' values are never needed.
	made *variable
	// What it held at its latest use, which was at that place, and its latest Save.
	value, at, save vector
}

func (l *lowering) get(v *variable) vector {
	if v.at <= l.joined {
		v.value = l.add(saved, 0, 0, 0, Immediate{N: v.slot})
		v.at = v.value
	}
	return v.value
}

func (l *lowering) set(v *variable, value vector) {
	if v.save > l.branched {
		l.nodes[v.save] = node{}
	}
	v.save = l.add(Save, value, 0, 0, Immediate{N: v.slot})
	v.value, v.at = value, v.save
}

// element clamps the index of an access to an array of n.
func (l *lowering) element(i *trace.Instruction, n int) (index vector, at Immediate) {
	switch {
	case n == 1:
		return 0, Immediate{Uniform: true}
	case i.A == 0:
		return 0, Immediate{Index: i.Index, Uniform: true}
	}
	if index = l.vectors[i.A]; i.Index != 0 {
		index = l.compute(AddInt, index, l.constant(uint32(i.Index)))
	}
	return l.compute(MinUnsigned, index, l.constant(uint32(min(n-1, allOnes)))), Immediate{Uniform: !l.varies[i.A]}
}

func (l *lowering) accessArgument(i *trace.Instruction) vector {
	n := l.Function.Arguments[i.N].Len
	if n == 0 {
		return l.constant(0)
	}
	index, at := l.element(i, n)
	if at.N = int32(i.N); i.Op == trace.OpLoad {
		return l.add(Load, 0, index, 0, at)
	}
	var mask vector
	if l.mask != nil {
		mask = l.get(l.mask)
	}
	return l.add(Store, l.vectors[i.B], index, mask, at)
}

func (l *lowering) accessVariable(i *trace.Instruction) vector {
	v, n, value := &l.variables[i.N], l.Function.Variables[i.N].Len, l.vectors[i.B]
	if i.Op == trace.OpInit {
		v.made = l.mask
	}
	masked := l.mask != nil && l.mask != v.made
	switch {
	case n == 1 && i.Op == trace.OpGet:
		return l.get(v)
	case n == 1:
		if masked {
			value = l.blend(l.get(l.mask), value, l.get(v))
		}
		l.set(v, value)
		return 0
	case i.Op == trace.OpInit:
		return l.add(Fill, value, 0, 0, Immediate{N: v.slot, Index: int32(n)})
	}
	index, at := l.element(i, n)
	at.N, at.Local = v.slot, true
	switch {
	case i.Op == trace.OpGet:
		return l.add(Load, 0, index, 0, at)
	case !masked:
		return l.add(Store, value, index, 0, at)
	case at.Uniform: // a masked store is slow on some processors, and no other thread sees this memory
		return l.add(Store, l.blend(l.get(l.mask), value, l.add(Load, 0, index, 0, at)), index, 0, at)
	}
	return l.add(Store, value, index, l.get(l.mask), at)
}
