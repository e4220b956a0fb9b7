package tensorboard

import (
	"bytes"
	"context"
	"errors"
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/store/folder"
)

var origin = time.Unix(1_700_000_000, 0)

func newWriter(t *testing.T, seeds int) *Writer {
	t.Helper()
	w, err := Create(folder.At(t.TempDir()), origin, 1, seeds, []learn.Column{{Key: "entropy", Tag: "train/entropy_loss", Negated: true}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = w.Close() }) // one test has closed it
	return w
}

func TestARecordHasTFRecordsChecksum(t *testing.T) {
	// The CRC-32C of these digits is 0xe3069283.
	if got, want := checksum([]byte("123456789")), uint32(0xc78ab0e5); got != want {
		t.Errorf("got %#x, want %#x", got, want)
	}
}

func TestALineAllocatesNothing(t *testing.T) {
	w, m := newWriter(t, 1), &learn.Metrics{Seed: 1, Step: 9, Values: []learn.Value{{Name: "a/b", Value: math.NaN()}}}
	if n := testing.AllocsPerRun(10, func() { w.Add(m, 1, origin); _ = w.Flush() }); n != 0 {
		t.Errorf("a line takes %v allocations", n)
	}
}

func TestTheMeanStepNeverFalls(t *testing.T) {
	w := newWriter(t, 2)
	for _, m := range []learn.Metrics{{Seed: 1, Step: 10}, {Seed: 2, Step: 90}, {Seed: 1, Iteration: 1, Step: 20}} {
		w.Add(&m, 1, origin)
	}
	if w.EndRound(); w.round.lastStep != 51 {
		t.Errorf("the step after 50 is %d", w.round.lastStep)
	}
}

const line = `{"seed":1,"iteration":0,"step":8,"seconds":2,"entropy":0.5,"eval_return":null}` + "\n"

func TestAReplaySkipsDamagedLines(t *testing.T) {
	replayed := func(log string) []byte {
		w := newWriter(t, 1)
		err := w.Replay(t.Context(), strings.NewReader(log), origin)
		data, unread := os.ReadFile(w.files[1].Name())
		if err := errors.Join(err, unread); err != nil {
			t.Fatal(err)
		}
		return data
	}
	if want := replayed(line); len(want) == 0 || !bytes.Equal(replayed("\n{}\n\x00\x00\n"+line[:55]+"\n"+line), want) {
		t.Error("damaged lines changed the events")
	}
}

func TestAReplayCanBeCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := newWriter(t, 1).Replay(ctx, strings.NewReader(strings.Repeat(line, 5000)), origin); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestAFailedWriteNamesTheFile(t *testing.T) {
	w := newWriter(t, 1)
	w.Add(&learn.Metrics{Seed: 1, Step: 1}, 1, origin)
	if err := errors.Join(w.Close(), w.Flush()); err == nil || !strings.Contains(err.Error(), w.files[0].Name()) {
		t.Errorf("got %v", err)
	}
}
