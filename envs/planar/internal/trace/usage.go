package trace

import "slices"

// usage is how a node's result is used. A node that nothing uses has none, and is left out.
type usage struct {
	count int
	// inLoop is whether a use lies in a loop that the node does not, and outside whether one lies outside its block.
	inLoop, outside bool
	// afterBreak is whether a use lies outside a loop that holds the node and has a Break.
	afterBreak bool
}

// usages follows the operands back from everything that has an effect.
func (p *Program) usages() map[*node]*usage {
	all := map[*node]*usage{}
	var use func(v Value, from *block)
	use = func(v Value, from *block) {
		n := v.node
		if n == nil {
			return
		}
		if all[n] == nil {
			all[n] = &usage{}
			for _, operand := range n.operands {
				use(operand, n.block)
			}
		}
		u := all[n]
		u.count++
		u.inLoop = u.inLoop || from.loop() != n.block.loop()
		u.outside = u.outside || !from.within(n.block)
		for b := n.block; !from.within(b); b = b.parent {
			u.afterBreak = u.afterBreak || b.breaks()
		}
	}

	var walk func(b *block)
	walk = func(b *block) {
		for _, statement := range b.statements {
			switch s := statement.(type) {
			case assignment:
				use(s.value, b)
			case exit:
				use(s.when.value(), b)
			case *block:
				use(s.condition.value(), b)
				walk(s)
			}
		}
	}
	walk(p.body)
	use(p.result, p.body)
	return all
}

// assigns is whether running the statement can change the variable.
func assigns(statement any, v *variable) bool {
	switch s := statement.(type) {
	case assignment:
		return s.to == v
	case *block:
		return slices.ContainsFunc(s.statements, func(inner any) bool { return assigns(inner, v) })
	}
	return false
}
