package lanes

import "math"

const never = math.MaxInt32

// lifetime says when a node's vector and operands are needed. Times are places among the nodes.
type lifetime struct {
	first     vector    // use
	last      vector    // use, or the end of a loop that uses it on every turn; 0 if it has none
	after     [3]vector // the next use of each operand
	overwrite vector    // the next Save to the slot that it reads or writes
}

// lifetimes also gives the place of each label. What has no effect uses nothing.
func (p *Program) lifetimes() (lives []lifetime, labels []vector) {
	type loop struct{ head, end vector }
	var loops []loop // around the node, outermost first
	lives, labels = make([]lifetime, len(p.nodes)), make([]vector, p.Labels)
	heads, saves := map[int32]vector{}, map[int32]vector{}
	for now, n := range p.nodes {
		if lives[now].first = never; n.op == Loop {
			heads[n.N] = vector(now)
		}
	}
	for now := vector(len(p.nodes) - 1); now > 0; now-- {
		n, life := &p.nodes[now], &lives[now]
		switch n.op {
		case Label:
			labels[n.N] = now
		case Again:
			loops = append(loops, loop{heads[n.N], now})
		case Loop:
			loops = loops[:len(loops)-1]
		case Save, saved:
			if life.overwrite = saves[n.N]; life.overwrite == 0 {
				life.overwrite = never
			}
			if n.op == Save {
				saves[n.N] = now
			}
		default:
		}
		if life.last == 0 && !n.op.hasEffect() {
			continue
		}
		for k, v := range n.operands {
			life.after[k] = lives[v].first
		}
		for _, v := range n.operands {
			until := now
			for k := len(loops) - 1; v != 0 && k >= 0 && loops[k].head > v; k-- {
				until = loops[k].end
			}
			lives[v].first, lives[v].last = now, max(lives[v].last, until)
		}
	}
	return lives, labels
}
