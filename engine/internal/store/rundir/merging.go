package rundir

import "slices"

const (
	// A segment is small while it has under a 32nd of the buffer's records.
	smallShare = 32
	// A small segment is merged with all after it once they have 8 times its records together. So frequent saves write a
	// record again once for each eightfold growth of its segment, and leave about 7 files of each such size.
	mergeGrowth = 8
	// mostStored is how many times the buffer's records a checkpoint's segments may have. Seeds that keep in step never
	// pass it, but one that has stopped holds on to segments of which the others need nothing.
	mostStored = 2
)

// planSegment chooses the stored segments that the next checkpoint keeps, and the records of the one that completes them.
// Merging is no more than keeping fewer, since the learner has every record that is still needed.
func planSegment(stored []Segment, needed []span) (kept []Segment, fresh []span) {
	kept = slices.DeleteFunc(slices.Clone(stored), func(s Segment) bool { return !s.hasAny(needed) })
	fresh = beyond(kept, needed)
	records, held, keep := countOf(fresh), countOf(needed), len(kept)
	if records == 0 {
		return kept, fresh
	}
	for i, s := range slices.Backward(kept) {
		own := countOf(s.spans)
		if records += own; own*smallShare < held && own*mergeGrowth <= records {
			keep = i
		}
	}
	if records > mostStored*held {
		keep = 0
	}
	return kept[:keep], beyond(kept[:keep], needed)
}

func (s *Segment) hasAny(needed []span) bool {
	for seed, records := range s.spans {
		if records.within(needed[seed]).count() > 0 {
			return true
		}
	}
	return false
}

// beyond is the needed records that come after the segments. Even an empty span ends where its seed stood.
func beyond(segments []Segment, needed []span) []span {
	rest := slices.Clone(needed)
	if len(segments) > 0 {
		for seed, last := range segments[len(segments)-1].spans {
			rest[seed].First = min(max(rest[seed].First, last.End), rest[seed].End)
		}
	}
	return rest
}
