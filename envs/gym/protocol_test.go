package gym

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/rltrain/rltrain/envs/host"
)

func message(k kind, payload string) []byte {
	m := append(make([]byte, headerSize), payload...)
	writeHeader(m, k)
	return m
}

// promise is a header with no payload after it.
func promise(k kind, length uint32) []byte {
	return binary.NativeEndian.AppendUint32(message(k, "")[:4], length)
}

func floats(values ...float32) string { return string(bytesOf(values)) }

func TestReaderTakesOneWholeReply(t *testing.T) {
	for name, c := range map[string]struct {
		stream []byte
		want   error
	}{
		"at the limit":          {message(kindStep, "four"), nil},
		"over the limit":        {message(kindStep, "fives"), errDamaged},
		"of another kind":       {message(kindReset, "four"), errDamaged},
		"with more behind it":   {append(message(kindStep, "four"), 0), errDamaged},
		"stray text":            {[]byte("hello, world\n"), errDamaged},
		"a failure":             {message(kindFailure, "it broke"), failure("it broke")},
		"an endless failure":    {promise(kindFailure, math.MaxUint32), errDamaged},
		"cut within the header": {message(kindStep, "four")[:5], io.EOF},
		"cut after the header":  {message(kindStep, "four")[:10], io.EOF},
	} {
		r := replyReader{from: bytes.NewReader(c.stream)}
		if reply, err := r.read(kindStep, 4); !errors.Is(err, c.want) || err == nil && string(reply) != "four" {
			t.Errorf("%s: got %q and %v, want %v", name, reply, err, c.want)
		}
	}
}

func FuzzReader(f *testing.F) {
	f.Add(message(kindStep, ""), uint32(0))
	f.Add(message(kindStep, "payload"), uint32(7))
	f.Add(message(kindFailure, "it broke"), uint32(0))
	f.Add(append(message(kindStep, "one"), message(kindStep, "two")...), uint32(100))
	f.Add(promise(kindStep, 1<<28), uint32(math.MaxUint32))
	f.Add(promise(kindFailure, maxText), uint32(0))
	f.Fuzz(func(t *testing.T, stream []byte, limit uint32) {
		for _, from := range []io.Reader{bytes.NewReader(stream), iotest.OneByteReader(bytes.NewReader(stream))} {
			r := replyReader{from: from}
			reply, err := r.read(kindStep, int(limit))
			if cap(r.buffer) > 2*(len(stream)+readAhead) {
				t.Fatalf("%d bytes were allocated for a stream of %d", cap(r.buffer), len(stream))
			}
			if err == nil && (len(reply) > int(limit) || !bytes.HasPrefix(stream, message(kindStep, string(reply)))) {
				t.Fatalf("got %q under a limit of %d", reply, limit)
			}
		}
	})
}

var (
	smallSpaces = host.Spaces{
		Observation: host.Space{Type: host.Box, Shape: []int{2}},
		Action:      host.Space{Type: host.Discrete, Counts: []int{3}},
		Masked:      true,
	}
	middle  = share{first: 1, count: 3}
	view    = floats(1, 2) + "\x01\x00\x01"
	figures = string(make([]byte, figuresSize))
	goesOn  = floats(0.5) + "\x00" + view
	isCut   = floats(-1) + "\x02" + figures + floats(3, 4) + "\x00\x01\x00" + view
)

// markedFrame has five rows, in which every number is 9. Bit i of active says whether row i is active.
func markedFrame(spaces host.Spaces, active uint8) *host.Frame {
	frame := host.NewFrame(spaces, 5)
	for i := range frame.Active {
		frame.Active[i], frame.Terminated[i], frame.Truncated[i] = active>>i&1 == 1, 9, 9
	}
	for _, table := range [][]float32{frame.Reward, frame.Next, frame.Observation, frame.Mask, frame.NextMask} {
		for i := range table {
			table[i] = 9
		}
	}
	return frame
}

func TestStepsAreDecodedIntoTheActiveRows(t *testing.T) {
	l, frame, reply := layoutOf(smallSpaces), markedFrame(smallSpaces, 0b11011), []byte(goesOn+isCut)
	check(t, l.decodeStep(reply, middle, frame))
	equal(t, "rewards", frame.Reward, []float32{9, 0.5, 9, -1, 9})
	equal(t, "flags", [][]int32{frame.Terminated, frame.Truncated}, [][]int32{{9, 0, 9, 0, 9}, {9, 0, 9, 1, 9}})
	equal(t, "next", frame.Next, []float32{9, 9, 1, 2, 9, 9, 3, 4, 9, 9})
	equal(t, "observations", frame.Observation, []float32{9, 9, 1, 2, 9, 9, 1, 2, 9, 9})
	equal(t, "masks", frame.Mask, []float32{9, 9, 9, 1, 0, 1, 9, 9, 9, 1, 0, 1, 9, 9, 9})
	equal(t, "next masks", frame.NextMask, []float32{9, 9, 9, 1, 0, 1, 9, 9, 9, 0, 1, 0, 9, 9, 9})

	damaged := [][]byte{[]byte(goesOn + isCut + "\x00"), []byte(goesOn + floats(-1) + "\x04" + figures + view + view)}
	for size := range reply {
		damaged = append(damaged, reply[:size:size])
	}
	for _, reply := range damaged {
		if err := l.decodeStep(reply, middle, frame); !errors.Is(err, errDamaged) {
			t.Errorf("%q: got %v", reply, err)
		}
	}
}

func FuzzRows(f *testing.F) {
	f.Add([]byte(view+view), uint8(0b11011), true)
	f.Add([]byte(goesOn+isCut+goesOn), uint8(0b11111), true)
	f.Add([]byte(floats(1)+"\x01"+figures+floats(1, 2, 3, 4)), uint8(0b00100), false)
	f.Fuzz(func(t *testing.T, reply []byte, active uint8, masked bool) {
		spaces := smallSpaces
		spaces.Masked = masked
		l := layoutOf(spaces)
		rowOf := func(f *host.Frame, i int) []float32 {
			outcome := []float32{f.Reward[i], float32(f.Terminated[i]), float32(f.Truncated[i])}
			return slices.Concat(outcome, row(f.Next, i, l.observation), row(f.Observation, i, l.observation), row(f.Mask, i, l.mask), row(f.NextMask, i, l.mask))
		}
		for _, decode := range []func([]byte, share, *host.Frame) error{l.decodeReset, l.decodeStep} {
			frame := markedFrame(spaces, active)
			err := decode(slices.Clip(reply), middle, frame)
			for i, active := range frame.Active {
				switch {
				case !active || i < middle.first || i >= middle.first+middle.count:
					equal(t, "a row that was not asked for", rowOf(frame, i), rowOf(markedFrame(spaces, 0), i))
				case err == nil:
					if frame.Terminated[i] == 1 && frame.Truncated[i] == 1 || masked && slices.Max(row(frame.Mask, i, l.mask)) > 1 {
						t.Errorf("row %d is %v", i, rowOf(frame, i))
					}
				}
			}
		}
	})
}

func FuzzJSON(f *testing.F) {
	f.Add([]byte(`{"Spaces":` + smallSpaces.Text() + `,"MaxEpisodeSteps":5}`))
	f.Add([]byte(`{"Spaces":` + smallSpaces.Text() + `,"MaxEpisodeSteps":-5}`))
	f.Add([]byte(`{"Spaces":{"observation":{"type":"Dict","keys":["a"],"parts":[{"type":"MultiDiscrete","shape":[2],"counts":[2,3],"starts":[0,-1]}]},` +
		`"action":{"type":"Box","shape":[1],"low":[-1],"high":[1]}}}`))
	f.Add([]byte(`{"Spaces":{"observation":{"type":"Box","shape":[4294967296,4294967297]},"action":{"type":"MultiBinary","shape":[2]}}}`))
	f.Add([]byte(`[{"Env":2,"Name":"cost/fuel","Sum":1.5,"Count":2}]`))
	f.Add([]byte(`[{"Env":3}]`))
	f.Add([]byte(`null`))
	f.Fuzz(func(t *testing.T, reply []byte) {
		if d, err := decodeDescription(reply); err == nil {
			// These size the frame.
			l := layoutOf(d.Spaces)
			if l.observation < 1 || l.observation > host.MaxWidth || l.control < 1 || l.control > host.MaxColumns || l.mask > host.MaxChoices || d.MaxEpisodeSteps < 0 {
				t.Errorf("accepted %+v, with the layout %+v", d, l)
			}
			if again, err := host.ParseSpaces(d.Spaces.Text()); err != nil || layoutOf(again).longestRow() != l.longestRow() || layoutOf(again).control != l.control || again.String() != d.Spaces.String() {
				t.Errorf("%v are stored as %v: %v", d.Spaces, again, err)
			}
		}
		infos, _ := decodeInfos(reply, middle)
		for _, info := range infos {
			if info.Env < middle.first || info.Env >= middle.first+middle.count {
				t.Errorf("accepted %+v from the rows %+v", info, middle)
			}
		}
	})
}
