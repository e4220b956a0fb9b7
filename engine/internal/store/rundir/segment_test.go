package rundir

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"slices"
	"testing"
)

func encodedSegment(t testing.TB) (Segment, []byte) {
	t.Helper()
	var file bytes.Buffer
	s := Segment{width: 2, spans: []span{{1, 4}, {2, 2}, {0, 1}}}
	if err := s.encode(&file, newRing(3, 2, 3).add(4, 2, 1)); err != nil {
		t.Fatal(err)
	}
	return Segment{Checksum: s.Checksum}, file.Bytes()
}

func TestAnyFlippedBitOrLostTailOfASegmentIsDamage(t *testing.T) {
	s, whole := encodedSegment(t)
	check(t, s.verify("", bytes.NewReader(whole), int64(len(whole))))
	for i := range 8 * len(whole) {
		flipped := slices.Clone(whole)
		flipped[i/8] ^= 1 << (i % 8)
		for _, data := range [][]byte{flipped, whole[:i/8]} {
			if _, damaged := errors.AsType[damage](s.verify("", bytes.NewReader(data), int64(len(data)))); !damaged {
				t.Fatalf("damage at bit %d was not taken for such", i)
			}
		}
	}
}

// copied is a buffer of whatever records it is given, which come and go in the order of a file.
type copied struct {
	ring
	bytes.Buffer
}

func (c *copied) WriteRecords(_ int, _ int64, data []byte) error { _, err := c.Write(data); return err }
func (c *copied) ReadRecords(_ int, _ int64, data []byte) error  { _, err := c.Read(data); return err }

// FuzzVerifySegment gives every file a true checksum, which would otherwise keep it from the parser.
func FuzzVerifySegment(f *testing.F) {
	le := binary.LittleEndian
	_, whole := encodedSegment(f)
	body := whole[len(segmentMagic)+8 : len(whole)-crc32.Size]
	f.Add(uint64(segmentVersion), body)
	f.Add(uint64(segmentVersion+1), body)
	f.Add(uint64(segmentVersion), slices.Concat(body, []byte{0}))
	for at := 0; at < 2*8+3*spanBytes; at += 8 {
		for _, value := range []uint64{0, 1 << 61, 1<<63 - 1, 1 << 63} {
			f.Add(uint64(segmentVersion), slices.Concat(body[:at], le.AppendUint64(nil, value), body[at+8:]))
		}
	}
	f.Fuzz(func(t *testing.T, version uint64, body []byte) {
		data := slices.Concat(le.AppendUint64([]byte(segmentMagic), version), body)
		s := Segment{Checksum: crc32.Checksum(data, castagnoli)}
		file := bytes.NewReader(le.AppendUint32(data, s.Checksum))
		err := s.verify("path", file, file.Size())
		if _, newer := errors.AsType[*NewerError](err); newer != (version > segmentVersion) {
			t.Fatalf("version %d gave %v", version, err)
		}
		if err != nil {
			if _, damaged := errors.AsType[damage](err); !damaged && version <= segmentVersion {
				t.Fatalf("%v is not taken for damage", err)
			}
			return
		}
		var records copied
		var again bytes.Buffer
		check(t, s.fill(file, &records, slices.Clone(s.spans)))
		check(t, s.encode(&again, &records))
		if got := again.Bytes()[len(segmentMagic)+8 : again.Len()-crc32.Size]; !bytes.Equal(got, body) {
			t.Fatalf("%x was read and written again as %x", body, got)
		}
	})
}
