package tensorboard

import (
	"encoding/binary"
	"hash/crc32"
	"math"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

// Field numbers, from TensorBoard's event.proto and summary.proto.
const (
	eventWallTime    = 1
	eventStep        = 2
	eventFileVersion = 3
	eventSummary     = 5
	eventSessionLog  = 7
	sessionStatus    = 1
	summaryValue     = 1
	valueTag         = 1
	valueSimple      = 2
)

const (
	fileVersion  = "brain.Event:2"
	sessionStart = 1 // of the enum SessionStatus
)

// appendOpening begins a file. A session that starts at step 0 tells TensorBoard to forget what it has read before.
func appendOpening(b []byte, when time.Time) []byte {
	b = appendEvent(b, when, 0, eventFileVersion, []byte(fileVersion))
	session := protowire.AppendVarint(protowire.AppendTag(nil, sessionStatus, protowire.VarintType), sessionStart)
	return appendEvent(b, when, 0, eventSessionLog, session)
}

// scalarPrefix is one value of a Summary, all but its last four bytes, which are the number.
func scalarPrefix(tag string) []byte {
	value := protowire.AppendString(protowire.AppendTag(nil, valueTag, protowire.BytesType), tag)
	value = protowire.AppendFixed32(protowire.AppendTag(value, valueSimple, protowire.Fixed32Type), 0)
	field := protowire.AppendBytes(protowire.AppendTag(nil, summaryValue, protowire.BytesType), value)
	return field[:len(field)-protowire.SizeFixed32()]
}

func appendScalar(summary, prefix []byte, value float32) []byte {
	return protowire.AppendFixed32(append(summary, prefix...), math.Float32bits(value))
}

// appendEvent adds an Event as a TFRecord: its length as a uint64 and then itself, each followed by its checksum.
func appendEvent(b []byte, when time.Time, step int64, field protowire.Number, content []byte) []byte {
	const lengthSize, headerSize = 8, 8 + crc32.Size
	start := len(b)
	b = append(b, make([]byte, headerSize)...)
	b = protowire.AppendFixed64(protowire.AppendTag(b, eventWallTime, protowire.Fixed64Type), math.Float64bits(float64(when.UnixMicro())/1e6))
	b = protowire.AppendVarint(protowire.AppendTag(b, eventStep, protowire.VarintType), uint64(step))
	b = protowire.AppendBytes(protowire.AppendTag(b, field, protowire.BytesType), content)

	header, event := b[start:start+headerSize], b[start+headerSize:]
	binary.LittleEndian.PutUint64(header, uint64(len(event)))
	binary.LittleEndian.PutUint32(header[lengthSize:], checksum(header[:lengthSize]))
	return binary.LittleEndian.AppendUint32(b, checksum(event))
}

// checksum is TFRecord's masked CRC-32C.
func checksum(data []byte) uint32 {
	sum := crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli))
	return (sum>>15 | sum<<17) + 0xa282ead8
}
