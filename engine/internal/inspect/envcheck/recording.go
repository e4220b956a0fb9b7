package envcheck

import (
	"context"
	"fmt"
	"slices"

	"github.com/rltrain/rltrain/envs/host"
)

// maxRecorded bounds a recording's memory, in numbers, where observations are images.
const maxRecorded = 1 << 24

// recording is the reset of a new environment from firstSeed, and the steps that followed.
type recording struct {
	rows    []envRow
	numbers int
}

func (r *recording) add(m envRow) {
	if r.numbers >= maxRecorded {
		return
	}
	for _, row := range []*[]float32{&m.control, &m.next, &m.observation, &m.mask} {
		*row = slices.Clone(*row)
		r.numbers += len(*row)
	}
	r.rows = append(r.rows, m)
}

// replay gives a player the recorded seed and actions, and words the outcome: the same, or different and why.
func (r *recording) replay(ctx context.Context, p *player, alike, unlike, cause string) (verdict, error) {
	what, err := r.differenceIn(ctx, p)
	switch {
	case err != nil:
		return verdict{}, err
	case what != "":
		return Fault.because("%s: %s; %s", unlike, what, cause), nil
	}
	return verdict{OK, alike}, nil
}

// differenceIn plays the recorded seed and actions up to the first difference, and names it if there is one.
func (r *recording) differenceIn(ctx context.Context, p *player) (string, error) {
	for _, want := range r.rows {
		var err error
		if want.stepped() {
			err = p.step(ctx, want.control)
		} else {
			err = p.reset(ctx, firstSeed)
		}
		if err != nil {
			return "", err
		}
		if what := difference(p.spaces.Observation, p.envRow(), want); what != "" {
			return what, nil
		}
	}
	return "", nil
}

// difference names the first thing in which two rows differ, in the order in which an environment gives them.
func difference(space host.Space, got, want envRow) string {
	differs := func(field string, got, want any, at place) string {
		return fmt.Sprintf("%s is %v, not %v, at %v", field, got, want, at)
	}
	next, seen, mask := mismatch(got.next, want.next), mismatch(got.observation, want.observation), mismatch(got.mask, want.mask)
	switch {
	case next >= 0:
		return differs("observation"+space.Path(next), got.next[next], want.next[next], want.at)
	case !same(got.reward, want.reward):
		return differs("the reward", got.reward, want.reward, want.at)
	case got.terminated != want.terminated:
		return differs("terminated", got.terminated, want.terminated, want.at)
	case got.truncated != want.truncated:
		return differs("truncated", got.truncated, want.truncated, want.at)
	case seen >= 0:
		return differs("observation"+space.Path(seen), got.observation[seen], want.observation[seen], want.seenAt())
	case mask >= 0:
		return differs(fmt.Sprintf("action_mask[%d]", mask), got.mask[mask], want.mask[mask], want.seenAt())
	}
	return ""
}

// mismatch is the first index at which two rows differ, or -1.
func mismatch(a, b []float32) int {
	for i := range min(len(a), len(b)) { // a termination has no observation
		if !same(a[i], b[i]) {
			return i
		}
	}
	return -1
}

// same takes two NaNs for equal, since those are another check's fault.
func same(a, b float32) bool { return a == b || a != a && b != b }
