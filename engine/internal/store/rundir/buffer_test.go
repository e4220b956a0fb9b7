package rundir

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/learn"
)

// ring is a replay buffer whose records follow from their places, so it holds none, and checks those that it is given.
type ring struct {
	learn.Seeds
	width    int
	capacity int64
	ends     []int64
	read     int64 // how many records have been read
	written  int64 // and written
	broken   error // what reading gives
}

func newRing(seeds, width int, capacity int64) *ring {
	return &ring{width: width, capacity: capacity, ends: make([]int64, seeds)}
}

func (r *ring) RecordWidth() int { return r.width }

func (r *ring) Remembered(seed int) (first, end int64) {
	return max(r.ends[seed]-r.capacity, 0), r.ends[seed]
}

func (r *ring) held() int64 {
	_, needed := bufferOf(r, len(r.ends))
	return countOf(needed)
}

func (r *ring) each(seed int, first int64, data []byte, count *int64, agrees func(at []byte, number uint32) bool) error {
	records := int64(len(data) / 4 / r.width)
	if oldest, end := r.Remembered(seed); first < oldest || first+records > end || len(data)%(4*r.width) != 0 {
		return fmt.Errorf("seed %d has no %d bytes from record %d on", seed, len(data), first)
	}
	for i := range len(data) / 4 {
		if !agrees(data[4*i:], uint32(seed<<24+int(first)*r.width+i)) {
			return fmt.Errorf("record %d of seed %d is wrong", int(first)+i/r.width, seed)
		}
	}
	*count += records
	return r.broken
}

func (r *ring) ReadRecords(seed int, first int64, data []byte) error {
	return r.each(seed, first, data, &r.read, func(at []byte, number uint32) bool { binary.LittleEndian.PutUint32(at, number); return true })
}

func (r *ring) WriteRecords(seed int, first int64, data []byte) error {
	return r.each(seed, first, data, &r.written, func(at []byte, number uint32) bool { return binary.LittleEndian.Uint32(at) == number })
}

// add gives the first seeds so many more records each.
func (r *ring) add(records ...int64) *ring {
	for seed, count := range records {
		r.ends[seed] += count
	}
	return r
}

func (r *ring) checkpoint(t *testing.T, d *Dir) *Checkpoint {
	t.Helper()
	segments, err := d.WriteBuffer(r, len(r.ends))
	check(t, err)
	ends, err := binary.Append(nil, binary.LittleEndian, r.ends)
	check(t, err)
	return &Checkpoint{Segments: segments, State: []backend.Array{{Name: "ends", Shape: []int{len(ends) / 4}, Data: ends}}}
}

func (r *ring) save(t *testing.T, d *Dir) {
	t.Helper()
	check(t, d.Save(r.checkpoint(t, d)))
}

// resume takes the ring to the last checkpoint, and checks that it gets each of its records once. The caller closes the run.
func (r *ring) resume(t *testing.T, path string) (*Dir, []string) {
	t.Helper()
	d, from, warnings := begun(t, path)
	_, err := binary.Decode(from.State[0].Data, binary.LittleEndian, r.ends)
	r.written = 0
	if check(t, errors.Join(err, d.ReadBuffer(r, len(r.ends)))); r.written != r.held() {
		t.Fatalf("it got %d records, want %d", r.written, r.held())
	}
	return d, warnings
}

func wantSegments(t *testing.T, d *Dir, want ...int) {
	t.Helper()
	if got, err := numbersIn(d.private(), segmentSuffix); !slices.Equal(got, want) {
		t.Fatalf("the segments are %v (%v), want %v", got, err, want)
	}
}

func segmentPath(path string, number int) string {
	return filepath.Join(path, checkpointFolder, segmentName(number))
}

func contents(t *testing.T, path string) map[string]string {
	t.Helper()
	files := map[string]string{}
	check(t, fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(path, name))
		files[name] = string(data)
		return err
	}))
	return files
}

// savedThrice leaves a run whose checkpoints list the segments 1 and 2, and 2 and 3.
func savedThrice(t *testing.T, path string) *ring {
	t.Helper()
	d, _, _ := begun(t, path)
	r := newRing(2, 3, 5)
	r.add(4, 4).save(t, d)
	r.add(3, 3).save(t, d)
	r.add(3, 2).save(t, d)
	wantSegments(t, d, 1, 2, 3)
	check(t, d.Close())
	return r
}

func TestASaveWritesOnlyNewRecordsAndKeepsWhatEitherCheckpointNeeds(t *testing.T) {
	path := t.TempDir()
	d, _, _ := begun(t, path)
	r := newRing(2, 3, 10)
	for i, c := range []struct {
		added, written int64
		segments       []int
	}{{0, 0, nil}, {6, 6, []int{2}}, {0, 0, []int{2}}, {6, 6, []int{2, 4}}, {4, 4, []int{2, 4, 5}}, {1, 1, []int{4, 5, 6}},
		{99, 10, []int{4, 5, 6, 7}}, {0, 0, []int{7}}} {
		r.read = 0
		if r.add(c.added, c.added).save(t, d); r.read != 2*c.written {
			t.Errorf("save %d wrote %d records, want %d", i+1, r.read, 2*c.written)
		}
		wantSegments(t, d, c.segments...)
		file, err := d.private().Read(checkpointName(d.good))
		if want := byte(1 + min(len(c.segments), 1)); err != nil || file[len(checkpointMagic)] != want || want == 1 && bytes.Contains(file, []byte("segments")) {
			t.Errorf("checkpoint %d is %q (%v), want version %d", i+1, file, err, want)
		}
		check(t, d.Close())
		d, _ = r.resume(t, path)
	}
	check(t, d.Restart())
	wantSegments(t, d)
	check(t, d.Close())
}

func TestARunWithoutABufferHasNoSegments(t *testing.T) {
	d, _, _ := begun(t, t.TempDir())
	for _, run := range []learn.Seeds{struct{ learn.Seeds }{}, newRing(1, 0, 5).add(3)} {
		if segments, err := d.WriteBuffer(run, 1); segments != nil || errors.Join(err, d.ReadBuffer(run, 1)) != nil {
			t.Errorf("%T gave %v, %v", run, segments, err)
		}
	}
	check(t, d.Close())
}

func TestSeedsThatStandApartAreRestored(t *testing.T) {
	path, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	d, _, _ := begun(t, path)
	r := newRing(5, 2, 400)
	for save := range 150 {
		for seed := range len(r.ends) - save/35 { // one after another stops
			r.ends[seed] += int64(random.IntN(1<<random.IntN(10)/(1+save/10%2*100) + 1)) // in turns of large and small saves
		}
		if r.save(t, d); save%3 == 0 {
			check(t, d.Close())
			d, _ = r.resume(t, path)
		}
	}
	check(t, d.Close())
}

func TestFilesDiskAndRewritingStayBounded(t *testing.T) {
	for name, c := range map[string]struct {
		capacity, step, stopEvery int64
		seeds, files              int
		rewriting                 float64
	}{
		"a record a save":            {100_000, 1, 0, 1, 60, 5},
		"a hundredth a save":         {100_000, 1000, 0, 2, 40, 2},
		"a twentieth a save":         {100_000, 5000, 0, 2, 21, 1},
		"a third a save":             {100_000, 33_333, 0, 2, 4, 1},
		"seeds that stop one by one": {1000, 100, 20, 100, 65, 2},
	} {
		var stored []Segment
		var added, written int64
		r := newRing(c.seeds, 1, c.capacity)
		for save := range max(3*c.capacity/c.step, 2000) {
			for seed := range r.ends {
				if c.stopEvery == 0 || int64(seed) >= save/c.stopEvery {
					r.ends[seed] += c.step
					added += c.step
				}
			}
			_, needed := bufferOf(r, c.seeds)
			kept, fresh := planSegment(stored, needed)
			stored, written = slices.Concat(kept, []Segment{{spans: fresh}}), written+countOf(fresh)
			var records int64
			for _, s := range stored {
				records += countOf(s.spans)
			}
			if len(stored) > c.files || records > 2*r.held() {
				t.Fatalf("%s: save %d lists %d files with %d records, for a buffer of %d", name, save, len(stored), records, r.held())
			}
		}
		if times := float64(written) / float64(added); times > c.rewriting {
			t.Errorf("%s: each record was written %.2f times", name, times)
		}
	}
}

func TestABufferIsStreamedBothWays(t *testing.T) {
	for _, r := range []*ring{newRing(2, 25, 80_000), newRing(2, chunkBytes/4+1, 30)} { // of 16 MB
		path := t.TempDir()
		d, _, _ := begun(t, path)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		r.add(100_001, 90_000).save(t, d)
		check(t, d.Close())
		d, _ = r.resume(t, path)
		if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 1<<20 {
			t.Errorf("a save and a resume allocated %d bytes", after.TotalAlloc-before.TotalAlloc)
		}
		check(t, d.Close())
	}
}

var segmentDamage = map[string]func(file string) error{
	"is missing":           os.Remove,
	"has no header":        func(file string) error { return os.Truncate(file, 0) },
	"has a wrong checksum": func(file string) error { return os.Truncate(file, 100) },
	"is not the file": func(file string) error {
		other, err := os.ReadFile(filepath.Join(filepath.Dir(file), segmentName(1)))
		return errors.Join(err, os.WriteFile(file, other, 0o666))
	},
}

func TestADamagedSegmentGivesWayToTheCheckpointBefore(t *testing.T) {
	for mention, spoil := range segmentDamage {
		path := t.TempDir()
		r := savedThrice(t, path)
		check(t, spoil(segmentPath(path, 3)))
		d, warnings := r.resume(t, path)
		if r.ends[0] != 7 || len(warnings) != 1 || !strings.Contains(warnings[0], segmentName(3)+" "+mention) {
			t.Errorf("it went on from record %d with the warnings %q", r.ends[0], warnings)
		}
		r.add(3, 2).save(t, d)
		wantSegments(t, d, 1, 2, 4)
		check(t, d.Close())
	}
}

func TestASegmentOfBothCheckpointsCostsOnlyTheBuffer(t *testing.T) {
	for _, spoil := range segmentDamage {
		path := t.TempDir()
		savedThrice(t, path)
		check(t, spoil(segmentPath(path, 2)))
		before := contents(t, path)
		d, err := Lock(t.Context(), path)
		check(t, err)
		from, err := d.Load(func(string) {})
		if check(t, d.Close()); from != nil || err == nil || !strings.Contains(err.Error(), "--init-from") || !maps.Equal(contents(t, path), before) {
			t.Errorf("it gave %v, %v, or changed a file", from, err)
		}
		if last, err := LastCheckpoint(path, func(message string) { t.Error(message) }); err != nil || !lists(last.Segments, 3) {
			t.Errorf("a reader got %v, %v", last, err)
		}
	}
}

func TestASaveMakesUpForADeletedSegment(t *testing.T) {
	path := t.TempDir()
	r := savedThrice(t, path)
	d, _ := r.resume(t, path)
	check(t, os.Remove(segmentPath(path, 2)))
	r.add(1, 1).save(t, d)
	check(t, d.Close())
	d, warnings := r.resume(t, path)
	if check(t, d.Close()); warnings != nil {
		t.Error(warnings)
	}
}

func TestASaveThatFailsOrIsKilledLeavesNothing(t *testing.T) {
	path := t.TempDir()
	r := savedThrice(t, path)
	check(t, os.WriteFile(filepath.Join(path, checkpointFolder, "mine.segment"), nil, 0o666))
	before := contents(t, path)
	for name, fail := range map[string]func(d *Dir) error{
		"in the segment": func(d *Dir) error {
			r.broken = errors.New("no room")
			_, err := d.WriteBuffer(r, 2)
			r.broken = nil
			return errors.Join(err, d.Close())
		},
		"in the checkpoint": func(d *Dir) error {
			checkpoint := r.checkpoint(t, d)
			checkpoint.Provenance = []byte("not JSON")
			return errors.Join(d.Save(checkpoint), d.Close())
		},
		"by a kill": func(d *Dir) error {
			r.checkpoint(t, d)
			wantSegments(t, d, 1, 2, 3, 4)
			check(t, d.Close())
			d, _ = r.resume(t, path)
			return errors.Join(errors.New("killed"), d.Close())
		},
	} {
		d, _ := r.resume(t, path)
		r.add(2, 2)
		if err := fail(d); err == nil || !maps.Equal(contents(t, path), before) {
			t.Errorf("a failure %s gave %v, and left %q", name, err, slices.Sorted(maps.Keys(contents(t, path))))
		}
	}
}

func TestSegmentsThatDoNotFitTheRunAreRefused(t *testing.T) {
	path := t.TempDir()
	d, _ := savedThrice(t, path).resume(t, path)
	for mention, r := range map[string]*ring{
		"has 3 with 3":              newRing(3, 3, 5),
		"has 2 with 4":              newRing(2, 4, 5),
		"record 9 of seed number 2": newRing(2, 3, 5).add(10, 10),
		"record 3 of seed number 1": newRing(2, 3, 7).add(10, 9),
	} {
		if err := d.ReadBuffer(r, len(r.ends)); err == nil || !strings.Contains(err.Error(), mention) {
			t.Errorf("got %v, want %q", err, mention)
		}
	}
	check(t, d.Close())
}

// The sample is what savedThrice left in checkpoint version 2 and segment version 1. Users have such files, so never make
// it again: when a format changes, add a sample.
func TestTheSampleOfABuffer(t *testing.T) {
	path, r := t.TempDir(), newRing(2, 3, 5)
	check(t, os.CopyFS(filepath.Join(path, checkpointFolder), os.DirFS("testdata/buffer-v2")))
	check(t, os.WriteFile(filepath.Join(path, checkpointFolder, lockFile), nil, 0o666))
	d, warnings := r.resume(t, path)
	if warnings != nil || !slices.Equal(r.ends, []int64{10, 9}) {
		t.Errorf("it went on from %v with the warnings %q", r.ends, warnings)
	}
	if r.add(1, 1).save(t, d); r.read != 2 {
		t.Errorf("the next save wrote %d records", r.read)
	}
	check(t, d.Close())
}
