package backend

// Rollout is a Repeat in which a policy plays. Body is Maps and one Forward, all of the same number of rows, and no row
// touches what another writes at any turn. So each row may run ahead of the others, to the same bytes. It writes no gate, and
// the policy's parameters stay as they are. A backend falls back on Unfused where its tuned form does not fit.
type Rollout Repeat

// Unfused is the loop.
func (op Rollout) Unfused() []Op { return []Op{Repeat(op)} }

func (op Rollout) declare(d *declaration) {
	inner := Repeat(op).enter(d)
	inner.inRollout = true
	uses := d.body(inner, op.Body)
	if d.err != nil {
		return
	}
	policy, rows := op.policy(d)
	d.require(policy.Parameters.Counter != op.Counter, "the policy's parameters move with the loop")
	for _, w := range uses {
		if !w.written {
			continue
		}
		d.require(!inner.everMeet(w.Tensor, policy.Parameters), "%s of %v overlaps the policy's parameters", w.name, w.place)
		for _, u := range uses {
			if rows > 1 && inner.everMeet(w.Tensor, u.Tensor) && !sameRows(w, u, rows) {
				d.require(false, "rows are not independent: one writes %s of %v where another may reach %s of %v", w.name, w.place, u.name, u.place)
			}
		}
	}
}

// policy finds the body's one network, and how many rows each of its operations has.
func (op Rollout) policy(d *declaration) (policy Network, rows int) {
	forwards := 0
	for i, step := range op.Body {
		n := rows
		switch step := step.(type) {
		case Map:
			n = step.Rows
		case Forward:
			policy, forwards, n = step.Network, forwards+1, step.Output.Len/step.Network.Outputs()
		default:
			d.require(false, "Body[%d] is neither a Map nor a Forward", i)
		}
		d.require(i == 0 || n == rows, "Body[%d] has %d rows, and those before it %d", i, n, rows)
		rows = n
	}
	d.require(forwards == 1, "Body has %d Forwards, and must have one", forwards)
	return policy, rows
}

// sameRows is whether each byte belongs to one row, and to the same one in both uses, at all turns.
func sameRows(a, b *use, rows int) bool {
	if a.rowBytes == 0 || a.rowBytes != b.rowBytes {
		return false
	}
	period := rows * a.rowBytes
	return a.Tensor == b.Tensor && a.Step >= a.Bytes() || (a.Offset-b.Offset)%period == 0 && a.Step%period == 0 && b.Step%period == 0
}
