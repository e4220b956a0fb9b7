package gym

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"math"
	"slices"
	"unsafe"

	"github.com/rltrain/rltrain/envs/host"
)

// A message is a kind and the length of its payload, each a uint32, and then the payload. Both ends are on one machine,
// so numbers are in its byte order. A reply has the kind of its request, kindFailure or kindRefusal. A worker whose pipes
// are closed closes its environments and exits. worker/channel.py is the other end.
type kind uint32

const (
	kindStart   kind = iota + 0x726c7400 // sources; nothing
	kindImport                           // encodeRecipe; nothing
	kindMake                             // a uint32 for the global generators, and a byte that is 1 if it will be drawn; decodeDescription
	kindReset                            // appendProgress, and appendRows of the seeds; layout.decodeReset
	kindStep                             // appendProgress, a byte each for Frame.Last and WantsLastMask, and appendRows of the controls; layout.decodeStep
	kindInfos                            // nothing; decodeInfos
	kindRender                           // nothing; decodePicture
	kindInspect                          // nothing; a JSON list of sentences
	kindSurvey                           // nothing; the rest of a host.Description in JSON, or nothing if it must be asked again
	kindClose                            // nothing; nothing, once one more environment is closed
	kindFork                             // nothing; the process ID, in digits, of a copy of the worker, which answers from here on
	kindLeave                            // nothing; nothing, from the worker itself once its copy has exited
	kindFailure                          // only a reply: text for the user
	kindRefusal                          // the same, for a host.Refusal
)

const (
	headerSize = 8
	// The buffer grows as bytes arrive, by at least readAhead, and never by what a header promises.
	readAhead = 1 << 16
	// maxText bounds a failure, or a reply in JSON, for each of a worker's environments.
	maxText = 2 * host.MaxText
	// maxInfoText bounds the numbers in info instead. A character takes up to 12 bytes of JSON.
	maxInfoText = host.MaxInfos * (12*host.MaxInfoName + 200)
)

var errDamaged = errors.New("its Python worker sent a damaged reply; does the environment write to a file descriptor that is not its own?")

// writeHeader writes the header of a message that begins with room for one.
func writeHeader(message []byte, k kind) {
	binary.NativeEndian.PutUint32(message, uint32(k))
	binary.NativeEndian.PutUint32(message[4:], uint32(len(message)-headerSize))
}

// failure is what a worker says went wrong.
type failure string

func (f failure) Error() string { return string(f) }

// replyReader reads replies into one buffer, each with a single read if it has all arrived.
type replyReader struct {
	from   io.Reader
	buffer []byte
}

// read returns a payload of at most limit bytes, which is valid until the next call.
func (r *replyReader) read(want kind, limit int) ([]byte, error) {
	r.buffer = r.buffer[:0]
	if err := r.fill(headerSize); err != nil {
		return nil, err
	}
	got, length := kind(binary.NativeEndian.Uint32(r.buffer)), int(binary.NativeEndian.Uint32(r.buffer[4:]))
	if got == kindFailure || got == kindRefusal {
		limit = maxText
	} else if got != want {
		return nil, errDamaged
	}
	if length > limit {
		return nil, errDamaged
	}
	if err := r.fill(headerSize + length); err != nil {
		return nil, err
	}
	switch payload := r.buffer[headerSize:]; {
	case len(payload) > length: // a worker sends nothing unasked
		return nil, errDamaged
	case got == kindFailure:
		return nil, failure(payload)
	case got == kindRefusal:
		return nil, host.Refusal(payload)
	default:
		return payload, nil
	}
}

func (r *replyReader) fill(size int) error {
	for len(r.buffer) < size {
		if len(r.buffer) == cap(r.buffer) {
			r.buffer = slices.Grow(r.buffer, readAhead)
		}
		n, err := io.ReadAtLeast(r.from, r.buffer[len(r.buffer):cap(r.buffer)], 1)
		if err != nil {
			return err
		}
		r.buffer = r.buffer[:len(r.buffer)+n]
	}
	return nil
}

func bytesOf[T bool | uint32 | float32 | float64](values []T) []byte {
	var value T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(value)))
}

func row[T any](table []T, i, width int) []T { return table[i*width : (i+1)*width] }

// share is the rows of a frame that one worker has.
type share struct{ first, count int }

func (s share) active(frame *host.Frame) []bool { return frame.Active[s.first : s.first+s.count] }

// appendRows appends the active rows of a table, and then a byte for each row, which is 1 if it is active.
func appendRows[T uint32 | float32](request []byte, s share, frame *host.Frame, table []T, width int) []byte {
	for i, active := range s.active(frame) {
		if active {
			request = append(request, bytesOf(row(table, s.first+i, width))...)
		}
	}
	return append(request, bytesOf(s.active(frame))...)
}

// layout is the widths of a frame's rows.
type layout struct {
	control, observation, mask int
	spaces                     *host.Spaces
}

func layoutOf(spaces host.Spaces) layout {
	return layout{control: spaces.Action.Columns(), observation: spaces.Observation.Width(), mask: spaces.MaskWidth(), spaces: &spaces}
}

// How a step ended.
const (
	continued = iota
	terminated
	truncated
	lostLife // terminated, in a game that goes on
)

const (
	outcomeSize = 5  // a float32 for the reward, and a byte for how the step ended
	figuresSize = 24 // a float64 each for Score, Length and Success
)

// longestRow is the most bytes that a reply has for one environment.
func (l layout) longestRow() int { return outcomeSize + figuresSize + 2*(4*l.observation+l.mask) }

// decodeReset reads, for each active row, an observation in float32 and a mask with a byte for each choice.
func (l layout) decodeReset(reply []byte, s share, frame *host.Frame) error {
	for i := s.first; i < s.first+s.count; i++ {
		if !frame.Active[i] {
			continue
		}
		if len(reply) < 4*l.observation+l.mask {
			return errDamaged
		}
		reply = l.takeView(reply, i, frame)
	}
	return expectEnd(reply)
}

// decodeStep reads, for each active row, an outcome, the figures and the final observation and mask if the episode
// ended, and then what decodeReset reads.
func (l layout) decodeStep(reply []byte, s share, frame *host.Frame) error {
	for i := s.first; i < s.first+s.count; i++ {
		if !frame.Active[i] {
			continue
		}
		if len(reply) < outcomeSize+4*l.observation+l.mask {
			return errDamaged
		}
		end := reply[4]
		if end > lostLife || end != continued && len(reply) < l.longestRow() {
			return errDamaged
		}
		frame.Reward[i] = math.Float32frombits(binary.NativeEndian.Uint32(reply))
		frame.Terminated[i], frame.Truncated[i] = flag(end == terminated || end == lostLife), flag(end == truncated)
		frame.Counted[i] = flag(end == terminated || end == truncated)
		if reply = reply[outcomeSize:]; end != continued {
			for _, figure := range [][]float64{frame.Score, frame.Length, frame.Success} {
				figure[i], reply = math.Float64frombits(binary.NativeEndian.Uint64(reply)), reply[8:]
			}
		}
		size := copy(bytesOf(row(frame.Next, i, l.observation)), reply)
		if len(frame.NextMask) > 0 {
			mask := row(frame.NextMask, i, l.mask)
			if decodeMask(mask, reply[size:]); end == truncated {
				l.spaces.MendMask(mask)
			}
		}
		if end != continued {
			reply = reply[size+l.mask:]
		}
		reply = l.takeView(reply, i, frame)
	}
	return expectEnd(reply)
}

func flag(set bool) int32 {
	if set {
		return 1
	}
	return 0
}

// takeView moves what the policy sees next into row i, and returns the rest of the reply.
func (l layout) takeView(reply []byte, i int, frame *host.Frame) []byte {
	reply = reply[copy(bytesOf(row(frame.Observation, i, l.observation)), reply):]
	decodeMask(row(frame.Mask, i, l.mask), reply)
	return reply[l.mask:]
}

func decodeMask(mask []float32, flags []byte) {
	for choice := range mask {
		mask[choice] = float32(min(flags[choice], 1))
	}
}

func expectEnd(reply []byte) error {
	if len(reply) > 0 {
		return errDamaged
	}
	return nil
}

// decodeDescription reads a host.Description in JSON.
func decodeDescription(reply []byte) (d host.Description, err error) {
	if json.Unmarshal(reply, &d) != nil || d.MaxEpisodeSteps < 0 {
		return host.Description{}, errDamaged
	}
	return d, d.Spaces.Validate()
}

// decodeInfos reads a JSON list of host.Info, in which a worker counts its environments from 0.
func decodeInfos(reply []byte, s share) ([]host.Info, error) {
	var infos []host.Info
	if json.Unmarshal(reply, &infos) != nil {
		return nil, errDamaged
	}
	for i, info := range infos {
		if info.Env < 0 || info.Env >= s.count {
			return nil, errDamaged
		}
		infos[i].Env += s.first
	}
	return infos, nil
}
