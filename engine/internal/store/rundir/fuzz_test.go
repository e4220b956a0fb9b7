package rundir

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"slices"
	"testing"
)

// FuzzDecodeCheckpoint gives every file a true checksum and header length, which would otherwise keep it from the parser.
func FuzzDecodeCheckpoint(f *testing.F) {
	const state = `"a":{"dtype":"F64","shape":[1],"data_offsets":[0,8]}}`
	for _, run := range []string{
		`{\"config\":\"seed = 1\",\"device\":\"avx2\",\"metrics_bytes\":12,\"train_seconds\":1.5}`,
		`{\"segments\":[{\"number\":2,\"checksum\":7},{\"number\":-1}]}`,
		`{\"metrics_bytes\":-1}`, `{\"train_seconds\":-1}`, `{\"train_seconds\":1e300}`, `null`, ``,
	} {
		f.Add(uint64(checkpointVersion), `{"__metadata__":{"run":"`+run+`"},`+state, make([]byte, 8))
	}
	f.Add(uint64(1<<63), `{}`, []byte{})
	f.Fuzz(func(t *testing.T, version uint64, header string, body []byte) {
		le := binary.LittleEndian
		data := slices.Concat(le.AppendUint64(le.AppendUint64([]byte(checkpointMagic), version), uint64(len(header))), []byte(header), body)
		got, err := decodeCheckpoint("path", le.AppendUint32(data, crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli))))
		if newer, is := errors.AsType[*NewerError](err); is != (version > checkpointVersion) || is && newer.Version <= checkpointVersion {
			t.Fatalf("version %d gave %v", version, err)
		}
		if err != nil {
			return
		}
		if got.MetricsBytes < 0 || got.TrainSeconds < 0 || got.TrainSeconds*1e9 >= 1<<63 {
			t.Fatalf("accepted a log of %d bytes, and %v seconds", got.MetricsBytes, got.TrainSeconds)
		}
		var file bytes.Buffer
		check(t, got.encode(&file))
		again, err := decodeCheckpoint("path", file.Bytes())
		if err != nil || again.Config != got.Config || again.MetricsBytes != got.MetricsBytes || len(again.State) != len(got.State) ||
			len(again.Segments) != len(got.Segments) {
			t.Fatalf("%+v was written and read again as %+v, %v", got, again, err)
		}
	})
}
