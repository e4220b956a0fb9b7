package lanes

import "github.com/rltrain/rltrain/kernels/trace"

// divergence finds the values that may differ between lanes, and the loops that lanes may leave at different turns.
func divergence(f *trace.Function, rows Rows) (varies []bool, splits map[trace.Ref]bool) {
	varies, splits = make([]bool, len(f.Code)), map[trace.Ref]bool{}
	if rows == OneRow {
		return varies, splits
	}
	var heads []trace.Ref
	variables := writtenInBlocks(f)
	for ref, i := range f.Code {
		switch varies[ref] = varies[i.A] || varies[i.B] || varies[i.C]; i.Op {
		case trace.OpRow:
			varies[ref] = true
		case trace.OpInit, trace.OpSet:
			variables[i.N] = variables[i.N] || varies[ref]
		case trace.OpGet:
			varies[ref] = varies[ref] || variables[i.N]
		case trace.OpParameter:
			varies[ref] = rows == Mixed
		case trace.OpLoad:
			varies[ref] = varies[ref] || rows == Mixed || f.Arguments[i.N].Row != 0
		case trace.OpIf, trace.OpRepeat:
			heads = append(heads, trace.Ref(ref))
		case trace.OpEnd:
			heads = heads[:len(heads)-1]
		case trace.OpBreak:
			if varies[ref] {
				splits[heads[len(heads)-1]] = true
			}
		default:
		}
	}
	return varies, splits
}

// writtenInBlocks finds the variables that an If or a loop writes. Those are taken to vary, so that one pass is enough. The
// others, such as a table of constants, vary only once they have been given something that does.
func writtenInBlocks(f *trace.Function) []bool {
	written, depth := make([]bool, len(f.Variables)), 0
	for _, i := range f.Code {
		switch i.Op {
		case trace.OpIf, trace.OpRepeat:
			depth++
		case trace.OpEnd:
			depth--
		case trace.OpInit, trace.OpSet:
			written[i.N] = written[i.N] || depth > 0
		default:
		}
	}
	return written
}
