package rundir

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"io"
	"math"

	"github.com/rltrain/rltrain/engine/internal/learn"
)

// A segment file is the magic; as uint64s the version, a record's width, the number of seeds and each seed's span; the
// records, seed by seed; and the CRC-32C of all that, in little-endian order. As in a checkpoint, later versions may change
// only what lies between the version and the checksum.
const (
	segmentMagic   = "rlreplay"
	segmentVersion = 1
	segmentSuffix  = ".segment"
	segmentHeader  = int64(len(segmentMagic)) + 3*8
	spanBytes      = 2 * 8
	numberBytes    = 4

	// chunkBytes is the most of a segment that is in memory at once, unless one record is larger.
	chunkBytes = 1 << 18
)

// Segment is a file with part of a run's replay buffer. It never changes once a checkpoint lists it.
type Segment struct {
	// Number is that of the checkpoint that first listed it.
	Number int `json:"number"`
	// Checksum tells it from another whole file of the same name, such as one from a copy of the run.
	Checksum uint32 `json:"checksum"`

	// These come from the file itself, since thousands of seeds would swell every checkpoint.
	width int
	spans []span
}

// span is a seed's records from First up to End.
type span struct{ First, End int64 }

func (s span) count() int64 { return max(s.End-s.First, 0) }

func (s span) within(other span) span { return span{max(s.First, other.First), min(s.End, other.End)} }

func countOf(spans []span) (records int64) {
	for _, s := range spans {
		records += s.count()
	}
	return records
}

// damage is a fault in a file's content, as opposed to a failure to read it.
type damage string

func (d damage) Error() string { return string(d) }

func segmentName(number int) string { return numberedName(number, segmentSuffix) }

func (s *Segment) recordBytes() int64 { return int64(s.width) * numberBytes }

// newChunk has room for whole records, and no more than the segment has.
func (s *Segment) newChunk() []byte {
	return make([]byte, max(min(chunkBytes/s.recordBytes(), countOf(s.spans)), 1)*s.recordBytes())
}

// inChunks takes the records of a span a chunk at a time.
func (s *Segment) inChunks(records span, chunk []byte, do func(first int64, data []byte) error) error {
	for records.count() > 0 {
		count := min(records.count(), int64(len(chunk))/s.recordBytes())
		if err := do(records.First, chunk[:count*s.recordBytes()]); err != nil {
			return err
		}
		records.First += count
	}
	return nil
}

// encode streams the segment's spans out of the buffer, and notes the checksum.
func (s *Segment) encode(w io.Writer, buffer learn.Replayer) error {
	sum, buffered := crc32.New(castagnoli), bufio.NewWriter(w)
	summed := io.MultiWriter(buffered, sum)
	for _, part := range []any{[]byte(segmentMagic), []int64{segmentVersion, int64(s.width), int64(len(s.spans))}, s.spans} {
		if err := binary.Write(summed, binary.LittleEndian, part); err != nil {
			return err
		}
	}
	chunk := s.newChunk()
	for seed, records := range s.spans {
		err := s.inChunks(records, chunk, func(first int64, data []byte) error {
			if err := buffer.ReadRecords(seed, first, data); err != nil {
				return err
			}
			_, err := summed.Write(data)
			return err
		})
		if err != nil {
			return err
		}
	}
	s.Checksum = sum.Sum32()
	if err := binary.Write(buffered, binary.LittleEndian, s.Checksum); err != nil {
		return err
	}
	return buffered.Flush()
}

// verify reads the whole file, to see that it is the listed one and intact, and notes its width and spans.
func (s *Segment) verify(path string, file io.ReaderAt, size int64) error {
	end := size - crc32.Size
	var header struct {
		Magic   [len(segmentMagic)]byte
		Version uint64
	}
	if end < int64(binary.Size(header)) {
		return damage("has no header")
	}
	sum, stored := crc32.New(castagnoli), uint32(0)
	_, err := io.Copy(sum, io.NewSectionReader(file, 0, end))
	switch err := cmp.Or(err, readAt(file, 0, &header), readAt(file, end, &stored)); {
	case err != nil:
		return err
	case sum.Sum32() != stored:
		return damage("has a wrong checksum")
	case stored != s.Checksum || string(header.Magic[:]) != segmentMagic:
		return damage("is not the file that was saved")
	case header.Version > segmentVersion:
		return &NewerError{path, int(min(header.Version, math.MaxInt)), segmentVersion}
	}
	return s.readLayout(file, end-segmentHeader)
}

// readLayout checks that the width and the spans account for exactly the bytes left between the header and the checksum.
func (s *Segment) readLayout(file io.ReaderAt, left int64) error {
	const misfit = damage("does not hold what its header says")
	if left < 0 {
		return misfit
	}
	var shape struct{ Width, Seeds int64 }
	if err := readAt(file, segmentHeader-int64(binary.Size(shape)), &shape); err != nil {
		return err
	}
	if shape.Width <= 0 || shape.Width > left/numberBytes || shape.Seeds < 0 || shape.Seeds > left/spanBytes {
		return misfit
	}
	s.width, s.spans = int(shape.Width), make([]span, shape.Seeds)
	if err := readAt(file, segmentHeader, s.spans); err != nil {
		return err
	}
	left -= int64(len(s.spans)) * spanBytes
	for _, records := range s.spans {
		if records.First < 0 || records.End < records.First || records.count() > left/s.recordBytes() {
			return misfit
		}
		left -= records.count() * s.recordBytes()
	}
	if left != 0 {
		return misfit
	}
	return nil
}

func readAt(file io.ReaderAt, offset int64, into any) error {
	return binary.Read(io.NewSectionReader(file, offset, int64(binary.Size(into))), binary.LittleEndian, into)
}

// fill streams into the buffer those records of a verified file with which each seed's wanted span begins, and takes them
// off that span.
func (s *Segment) fill(file io.ReaderAt, buffer learn.Replayer, wanted []span) error {
	chunk, offset := s.newChunk(), segmentHeader+int64(len(s.spans))*spanBytes
	for seed, stored := range s.spans {
		if records := stored.within(wanted[seed]); records.count() > 0 && records.First == wanted[seed].First {
			err := s.inChunks(records, chunk, func(first int64, data []byte) error {
				if _, err := file.ReadAt(data, offset+(first-stored.First)*s.recordBytes()); err != nil {
					return err
				}
				return buffer.WriteRecords(seed, first, data)
			})
			if err != nil {
				return err
			}
			wanted[seed].First = records.End
		}
		offset += stored.count() * s.recordBytes()
	}
	return nil
}
