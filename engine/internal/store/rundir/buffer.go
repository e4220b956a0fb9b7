package rundir

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/rltrain/rltrain/engine/internal/learn"
)

// bufferOf gives a run's replay buffer and the records that each seed needs, or nil if it has none.
func bufferOf(run learn.Seeds, seeds int) (learn.Replayer, []span) {
	buffer, is := run.(learn.Replayer)
	if !is || buffer.RecordWidth() == 0 {
		return nil, nil
	}
	needed := make([]span, seeds)
	for seed := range needed {
		needed[seed].First, needed[seed].End = buffer.Remembered(seed)
	}
	return buffer, needed
}

// WriteBuffer writes what the last checkpoint lacks of a run's replay buffer, if it has one, and returns the Segments for
// the next Save. It must not be called during one. The file needs no draft, because nothing lists it until it is synced.
func (d *Dir) WriteBuffer(run learn.Seeds, seeds int) ([]Segment, error) {
	buffer, needed := bufferOf(run, seeds)
	if buffer == nil {
		return nil, nil
	}
	onDisk, err := numbersIn(d.private(), segmentSuffix)
	if err != nil {
		return nil, err
	}
	// The learner still has what a segment held that someone has deleted.
	stored := d.segments
	if lost := slices.IndexFunc(stored, func(s Segment) bool { return !slices.Contains(onDisk, s.Number) }); lost >= 0 {
		stored = stored[:lost]
	}
	kept, fresh := planSegment(stored, needed)
	if countOf(fresh) == 0 {
		return kept, nil
	}
	segment := Segment{Number: d.newest + 1, width: buffer.RecordWidth(), spans: fresh}
	d.abandonNewSegment()
	file, err := d.private().OpenFile(segmentName(segment.Number), os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(segment.encode(file, buffer), file.Close()); err != nil {
		d.abandonNewSegment()
		return nil, err
	}
	return append(kept, segment), nil
}

// syncNewSegment opens the file again, since a batch of hundreds of runs cannot keep one open for each.
func (d *Dir) syncNewSegment(listed []Segment) error {
	if !lists(listed, d.newest+1) {
		return nil
	}
	return d.private().Sync(segmentName(d.newest + 1))
}

// abandonNewSegment gives back the room of a save that came to nothing. If it cannot, the next Begin does.
func (d *Dir) abandonNewSegment() { _ = d.private().Remove(segmentName(d.newest + 1)) }

// verifySegments returns a damage if one of them is missing or not intact.
func (d *Dir) verifySegments(listed []Segment) error {
	for i := range listed {
		name := segmentName(listed[i].Number)
		err := d.readSegment(listed[i], func(file *os.File) error {
			info, err := file.Stat()
			if err != nil {
				return err
			}
			return listed[i].verify(d.private().Path(name), file, info.Size())
		})
		if errors.Is(err, fs.ErrNotExist) {
			err = damage("is missing")
		}
		if _, damaged := errors.AsType[damage](err); damaged {
			return fmt.Errorf("its segment %s %w", name, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *Dir) readSegment(s Segment, read func(*os.File) error) error {
	file, err := d.private().Open(segmentName(s.Number))
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // it is only read
	return read(file)
}

// ReadBuffer fills a run's replay buffer, if it has one. It follows Load, and the run's Restore from that checkpoint.
func (d *Dir) ReadBuffer(run learn.Seeds, seeds int) error {
	buffer, wanted := bufferOf(run, seeds)
	if buffer == nil {
		return nil
	}
	for _, s := range d.segments {
		if s.width != buffer.RecordWidth() || len(s.spans) != seeds {
			return fmt.Errorf("%s has %d seeds with records of %d numbers, and the run has %d with %d",
				segmentName(s.Number), len(s.spans), s.width, seeds, buffer.RecordWidth())
		}
		if err := d.readSegment(s, func(file *os.File) error { return s.fill(file, buffer, wanted) }); err != nil {
			return err
		}
	}
	if seed := slices.IndexFunc(wanted, func(records span) bool { return records.count() > 0 }); seed >= 0 {
		return fmt.Errorf("no segment has record %d of seed number %d", wanted[seed].First, seed+1)
	}
	return nil
}

func lists(listed []Segment, number int) bool {
	return slices.ContainsFunc(listed, func(s Segment) bool { return s.Number == number })
}

// keepSegments removes all others.
func (d *Dir) keepSegments(needed []Segment) error {
	numbers, err := numbersIn(d.private(), segmentSuffix)
	for _, number := range numbers {
		if !lists(needed, number) {
			err = errors.Join(err, d.discard(segmentName(number)))
		}
	}
	return err
}

// sweepSegments removes those that a killed save left, and no checkpoint lists. They only take space, so any doubt leaves
// them to the next Save.
func (d *Dir) sweepSegments() {
	if onDisk, _ := numbersIn(d.private(), segmentSuffix); len(onDisk) == len(d.segments) {
		return
	}
	numbers, err := checkpointsIn(d.private())
	if err != nil {
		return
	}
	needed := slices.Clone(d.segments)
	for _, number := range slices.DeleteFunc(numbers, func(number int) bool { return number == d.good }) {
		data, err := d.private().Read(checkpointName(number))
		if err != nil {
			return
		}
		if other, err := decodeCheckpoint("", data); err == nil {
			needed = append(needed, other.Segments...)
		}
	}
	_ = d.keepSegments(needed)
}
