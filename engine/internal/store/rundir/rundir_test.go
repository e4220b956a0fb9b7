package rundir

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/store/tensorfile"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// begun locks a run and takes it to its last checkpoint. The caller closes it.
func begun(t *testing.T, path string) (d *Dir, from *Checkpoint, warnings []string) {
	t.Helper()
	warn := func(message string) { warnings = append(warnings, message) }
	d, err := Lock(t.Context(), path)
	check(t, err)
	from, err = d.Load(warn)
	check(t, err)
	check(t, d.Begin([]byte("steps = 1\n"), from, warn))
	return d, from, warnings
}

// logAndSave logs a line, and saves a checkpoint that carries it as its config.
func logAndSave(t *testing.T, d *Dir, line string) {
	t.Helper()
	check(t, d.Log([]byte(line+"\n")))
	check(t, d.Save(&Checkpoint{Config: line, MetricsBytes: d.Logged()}))
}

func wantLog(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(filepath.Join(path, MetricsFile)); string(got) != want {
		t.Errorf("the log is %q (%v), want %q", got, err, want)
	}
}

func TestADamagedCheckpointDoesNotCountAsTheOneBefore(t *testing.T) {
	path := t.TempDir()
	d, _, _ := begun(t, path)
	for _, line := range []string{"a", "b", "c"} {
		logAndSave(t, d, line)
	}
	check(t, errors.Join(os.Truncate(d.private().Path(checkpointName(3)), 40), d.Close()))

	d, from, warnings := begun(t, path)
	if from.Config != "b" || len(warnings) != 1 {
		t.Errorf("resumed from %q with the warnings %q", from.Config, warnings)
	}
	logAndSave(t, d, "d")
	wantLog(t, path, "a\nb\nd\n")
	if numbers, err := checkpointsIn(d.private()); !slices.Equal(numbers, []int{2, 4}) {
		t.Errorf("the checkpoints are %v (%v), want 2 and 4", numbers, err)
	}
	check(t, d.Close())
}

func TestAShortenedLogKeepsItsWholeLines(t *testing.T) {
	path := t.TempDir()
	d, _, _ := begun(t, path)
	logAndSave(t, d, "first\nsecond")
	check(t, errors.Join(d.Close(), os.Truncate(filepath.Join(path, MetricsFile), 9)))

	d, _, warnings := begun(t, path)
	logAndSave(t, d, "third")
	wantLog(t, path, "first\nthird\n")
	if check(t, d.Close()); len(warnings) != 1 {
		t.Errorf("the warnings are %q", warnings)
	}
}

func encoded(t *testing.T) []byte {
	t.Helper()
	var out bytes.Buffer
	state := []backend.Array{{Name: "x", Shape: []int{2}, Data: backend.Bytes([]float32{1, 2})}}
	check(t, (&Checkpoint{Config: "a", State: state}).encode(&out))
	return out.Bytes()
}

func TestAnyFlippedBitOrLostTailIsDamage(t *testing.T) {
	whole := encoded(t)
	_, err := decodeCheckpoint("", whole)
	check(t, err)
	for i := range 8 * len(whole) {
		flipped := slices.Clone(whole)
		flipped[i/8] ^= 1 << (i % 8)
		for _, data := range [][]byte{flipped, whole[:i/8]} {
			_, err := decodeCheckpoint("", data)
			if _, newer := errors.AsType[*NewerError](err); err == nil || newer {
				t.Fatalf("damage at bit %d gave %v", i, err)
			}
		}
	}
}

func TestNewerFormatsAreRefusedAsSuch(t *testing.T) {
	path := t.TempDir()
	d, _, _ := begun(t, path)
	logAndSave(t, d, "a")
	checkpoint := encoded(t)
	checkpoint = checkpoint[:len(checkpoint)-crc32.Size]
	checkpoint[len(checkpointMagic)] = checkpointVersion + 1
	checkpoint = binary.LittleEndian.AppendUint32(checkpoint, crc32.Checksum(checkpoint, crc32.MakeTable(crc32.Castagnoli)))
	check(t, errors.Join(
		d.private().WriteBytes(checkpointName(2), checkpoint),
		d.WriteSummary(map[string]int{"format_version": SummaryVersion + 1}),
		d.WritePolicies(PolicyFile, tensorfile.File{Metadata: map[string]string{"format_version": "3"}})))

	_, loadErr := d.Load(func(message string) { t.Error(message) })
	_, configErr := StoredConfig(path)
	_, policyErr := ReadPolicy(filepath.Join(path, PolicyFile))
	for i, err := range []error{loadErr, configErr, policyErr} {
		if _, newer := errors.AsType[*NewerError](err); !newer {
			t.Errorf("reader %d gave %v", i, err)
		}
	}
	check(t, d.Close())
}

func TestTheLockHoldsWithinOneProcess(t *testing.T) {
	path := t.TempDir()
	owner, _, _ := begun(t, path)
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Lock(impatient, path); !errors.Is(err, context.Canceled) {
		t.Fatalf("a second Lock gave %v", err)
	}
	check(t, owner.Close())
	next, err := Lock(impatient, path)
	check(t, err)
	check(t, next.Close())
}

func TestARestartKeepsOnlyTheLockTheConfigAndUsersFiles(t *testing.T) {
	path := t.TempDir()
	d, _, _ := begun(t, path)
	logAndSave(t, d, "a")
	check(t, errors.Join(d.WritePolicies(PolicyFile, tensorfile.File{}), d.WriteSummary(map[string]int{"format_version": 1, "total_steps": 1}),
		d.private().WriteBytes("mine.ckpt", nil), d.Restart(), d.Close()))
	left, err := fs.Glob(os.DirFS(path), "*/*")
	check(t, err)
	d, from, warnings := begun(t, path)
	if from != nil || warnings != nil || !slices.Equal(left, []string{"checkpoint/mine.ckpt", "checkpoint/" + lockFile}) {
		t.Errorf("it goes on from %v with the warnings %q, and has kept %q", from, warnings, left)
	}
	check(t, d.Close())
}
