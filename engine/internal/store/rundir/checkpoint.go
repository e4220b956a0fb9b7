package rundir

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/settings/hint"
	"github.com/rltrain/rltrain/engine/internal/store/folder"
	"github.com/rltrain/rltrain/engine/internal/store/tensorfile"
)

// A checkpoint file is the magic, the version as a uint64, a safetensors file, and the CRC-32C of all that, in
// little-endian order. Later versions may change only the middle, so that a newer file is never taken for a damaged one.
const (
	checkpointMagic   = "rltrain\x00"
	checkpointVersion = 2 // only of one that lists segments, so that earlier releases go on reading the others
	checkpointSuffix  = ".ckpt"
	checkpointHeader  = len(checkpointMagic) + 8
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Checkpoint is all that resuming needs.
type Checkpoint struct {
	Config       string  `json:"config"` // as TOML, to notice an edited config.toml
	Device       string  `json:"device"`
	MetricsBytes int64   `json:"metrics_bytes"`
	TrainSeconds float64 `json:"train_seconds"`
	// Provenance is a provenance.Record.
	Provenance json.RawMessage `json:"provenance,omitempty"`
	// Segments hold the replay buffer, if there is one, oldest first.
	Segments []Segment `json:"segments,omitempty"`
	// State is empty before the first iteration, when the seeds alone give it.
	State []backend.Array `json:"-"`
}

func (c *Checkpoint) encode(w io.Writer) error {
	run, err := json.Marshal(c)
	if err != nil {
		return err
	}
	version := uint64(1)
	if len(c.Segments) > 0 {
		version = checkpointVersion
	}
	sum := crc32.New(castagnoli)
	summed := io.MultiWriter(w, sum)
	if _, err := summed.Write(binary.LittleEndian.AppendUint64([]byte(checkpointMagic), version)); err != nil {
		return err
	}
	if err := (tensorfile.File{Metadata: map[string]string{"run": string(run)}, Arrays: c.State}).Encode(summed); err != nil {
		return err
	}
	return binary.Write(w, binary.LittleEndian, sum.Sum32())
}

func decodeCheckpoint(path string, data []byte) (*Checkpoint, error) {
	end := len(data) - crc32.Size
	if end < checkpointHeader || !bytes.HasPrefix(data, []byte(checkpointMagic)) {
		return nil, errors.New("it has no header")
	}
	if crc32.Checksum(data[:end], castagnoli) != binary.LittleEndian.Uint32(data[end:]) {
		return nil, errors.New("its checksum is wrong")
	}
	if version := binary.LittleEndian.Uint64(data[len(checkpointMagic):]); version > checkpointVersion {
		return nil, &NewerError{path, int(min(version, math.MaxInt)), checkpointVersion}
	}
	file, err := tensorfile.Decode(data[checkpointHeader:end])
	if err != nil {
		return nil, err
	}
	checkpoint := &Checkpoint{State: file.Arrays}
	if err := json.Unmarshal([]byte(file.Metadata["run"]), checkpoint); err != nil {
		return nil, err
	}
	if seconds := checkpoint.TrainSeconds; checkpoint.MetricsBytes < 0 || seconds < 0 || seconds > float64(math.MaxInt64/time.Second) {
		return nil, fmt.Errorf("it claims a log of %d bytes and %v seconds of training", checkpoint.MetricsBytes, seconds)
	}
	return checkpoint, nil
}

// Load returns the newest checkpoint that is intact with all its segments, or nil if the run has not been saved yet. It
// changes no file.
func (d *Dir) Load(warn func(string)) (*Checkpoint, error) {
	lostBuffer := false
	checkpoint, err := d.findIntact(d.private(), warn, func(checkpoint *Checkpoint) error {
		err := d.verifySegments(checkpoint.Segments)
		lostBuffer = lostBuffer || err != nil
		return err
	})
	if checkpoint != nil || err != nil {
		return checkpoint, err
	}
	// Starting again would overwrite what is left of the run.
	if d.newest > 0 || d.hasResults() {
		err = fmt.Errorf("%s has no intact checkpoint to continue from; training from %s into a new folder repeats the run",
			d.path, filepath.Join(d.path, ConfigFile))
		if lostBuffer {
			err = fmt.Errorf("%w. Only its replay buffer is lost: eval and export still read its policy, and --init-from %s starts a new run from that",
				err, hint.Path(d.path))
		}
		for _, name := range []string{PolicyFile, BestFile} {
			if _, damage := ReadPolicy(filepath.Join(d.path, name)); errors.Is(damage, ErrDamaged) {
				err = fmt.Errorf("%w, and %w", damage, err)
			}
		}
	}
	return nil, err
}

// hasResults is whether there is a file that is written only after a checkpoint. The log is not one.
func (d *Dir) hasResults() bool {
	var summary struct {
		Steps int64 `json:"total_steps"`
	}
	return present(d.path, PolicyFile) || present(d.path, BestFile) || ReadSummary(d.path, &summary) == nil && summary.Steps > 0
}

// LastCheckpoint returns the newest intact checkpoint of the run at path, or nil if it has none. It needs no lock, and
// reads no segment.
func LastCheckpoint(path string, warn func(string)) (*Checkpoint, error) {
	parent, name := folder.Follow(filepath.Join(path, checkpointFolder))
	for tries := 3; ; tries-- {
		checkpoint, err := (&Dir{path: path}).findIntact(parent.In(name), warn, func(*Checkpoint) error { return nil })
		if !errors.Is(err, fs.ErrNotExist) {
			return checkpoint, err
		}
		if tries == 0 { // otherwise a live run may just have removed the one that was listed
			return nil, nil
		}
	}
}

// findIntact also passes over a checkpoint in which verify finds damage.
func (d *Dir) findIntact(private folder.Folder, warn func(string), verify func(*Checkpoint) error) (*Checkpoint, error) {
	numbers, err := checkpointsIn(private)
	if err != nil {
		return nil, err
	}
	for _, number := range slices.Backward(numbers) {
		d.newest = max(d.newest, number)
		path := filepath.Join(d.path, checkpointFolder, checkpointName(number))
		// A file that cannot be read now may be intact, and falling back would cut the log from under it.
		data, err := readLinked(path)
		if err != nil {
			return nil, err
		}
		checkpoint, err := decodeCheckpoint(path, data)
		if err == nil {
			if err = verify(checkpoint); err == nil {
				d.good, d.segments = number, checkpoint.Segments
				return checkpoint, nil
			}
			if _, damaged := errors.AsType[damage](err); !damaged {
				return nil, err
			}
		}
		if _, newer := errors.AsType[*NewerError](err); newer {
			return nil, err
		}
		warn(fmt.Sprintf("the checkpoint %s is damaged (%v); looking for the previous one", path, err))
	}
	return nil, nil
}

// Save syncs the log and any new segment, and writes a checkpoint. Only then does it remove all others but the last good
// one, and the segments that neither of the two lists. It follows Load and Begin.
func (d *Dir) Save(checkpoint *Checkpoint) error {
	err := cmp.Or(d.metrics.Sync(), d.syncNewSegment(checkpoint.Segments))
	if err == nil {
		err = d.private().Write(checkpointName(d.newest+1), checkpoint.encode)
	}
	if err != nil {
		d.abandonNewSegment()
		return err
	}
	previous, needed := d.good, slices.Concat(d.segments, checkpoint.Segments)
	d.newest++
	d.good, d.segments = d.newest, checkpoint.Segments
	numbers, err := checkpointsIn(d.private())
	for _, number := range numbers {
		if number != d.good && number != previous {
			err = errors.Join(err, d.discard(checkpointName(number)))
		}
	}
	return errors.Join(err, d.keepSegments(needed))
}

// discard removes a private file. One that a reader holds goes with a later save.
func (d *Dir) discard(name string) error {
	if err := d.private().Remove(name); !errors.Is(err, folder.ErrHeld) {
		return err
	}
	return nil
}

func checkpointsIn(private folder.Folder) ([]int, error) { return numbersIn(private, checkpointSuffix) }

// numbersIn lists the numbers of the checkpoints or the segments on disk, oldest first.
func numbersIn(private folder.Folder, suffix string) ([]int, error) {
	entries, err := private.List()
	var numbers []int
	for _, entry := range entries {
		if number, ok := numberOf(entry.Name(), suffix); ok {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers, err
}

func checkpointName(number int) string { return numberedName(number, checkpointSuffix) }

func numberedName(number int, suffix string) string { return fmt.Sprintf("%06d%s", number, suffix) }

func numberOf(name, suffix string) (int, bool) {
	number, err := strconv.Atoi(strings.TrimSuffix(name, suffix))
	return number, err == nil && name == numberedName(number, suffix)
}
