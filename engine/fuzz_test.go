package engine_test

import (
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine"
	"github.com/rltrain/rltrain/engine/internal/store/tensorfile"
)

var fuzzedSamples = []string{"testdata/run-v1", "testdata/tabular-v1", "testdata/guard-v1"}

const sampleCheckpoint = "checkpoint/000002.ckpt"

// stateOf shares a checkpoint's memory.
func stateOf(checkpoint []byte) []backend.Array {
	return must(tensorfile.Decode(checkpoint[16 : len(checkpoint)-crc32.Size])).Arrays
}

// FuzzResume continues a sample run from a checkpoint that is intact but for two of its numbers. It may be refused, or a
// seed may fail, but it must end without a panic.
func FuzzResume(f *testing.F) {
	type change struct {
		name  string
		at    uint16
		value float64
	}
	add := func(sample uint8, changes ...change) {
		state := stateOf(must(os.ReadFile(filepath.Join(fuzzedSamples[sample], sampleCheckpoint))))
		place := func(c change) uint8 {
			i := slices.IndexFunc(state, func(a backend.Array) bool { return a.Name == c.name })
			if i < 0 {
				f.Fatalf("%s has no %s", fuzzedSamples[sample], c.name)
			}
			return uint8(i)
		}
		a, b := changes[0], changes[len(changes)-1]
		f.Add(sample, place(a), a.at, a.value, place(b), b.at, b.value)
	}
	add(0, change{"parameters", 0, math.NaN()})
	add(0, change{"iterations", 0, -1e15})
	add(0, change{"fault.quantity", 0, 10}, change{"fault.index", 0, 3})
	add(0, change{"fault.quantity", 0, 10}, change{"fault.index", 0, -1})
	add(0, change{"episodes.recent", 0, -7})
	add(1, change{"episodes", 0, -1})
	add(1, change{"memory", 2, math.NaN()})
	add(1, change{"open.steps", 0, math.NaN()})

	f.Fuzz(func(t *testing.T, sample, first uint8, firstAt uint16, firstValue float64, second uint8, secondAt uint16, secondValue float64) {
		dir := t.TempDir()
		if err := os.CopyFS(dir, os.DirFS(fuzzedSamples[int(sample)%len(fuzzedSamples)])); err != nil {
			t.Fatal(err)
		}
		checkpoint := must(os.ReadFile(filepath.Join(dir, sampleCheckpoint)))
		state := stateOf(checkpoint)
		setNumber(t, state[int(first)%len(state)], int(firstAt), firstValue)
		setNumber(t, state[int(second)%len(state)], int(secondAt), secondValue)
		end := len(checkpoint) - crc32.Size
		binary.LittleEndian.PutUint32(checkpoint[end:], crc32.Checksum(checkpoint[:end], crc32.MakeTable(crc32.Castagnoli)))
		if err := os.WriteFile(filepath.Join(dir, sampleCheckpoint), checkpoint, 0o666); err != nil {
			t.Fatal(err)
		}

		cfg := must(engine.Open(dir)).Config
		cfg.Steps, cfg.Q.Episodes, cfg.Threads = cfg.Steps+int64(cfg.Env.NEnvs*cfg.PPO.NSteps), cfg.Q.Episodes+1, 1
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		defer cancel()
		if _, err := engine.TrainBatch(ctx, []engine.Job{{Config: cfg, Dir: dir}}, engine.Monitor{}); errors.Is(err, context.DeadlineExceeded) {
			t.Fatal("the run does not end")
		}
	})
}

func setNumber(t *testing.T, array backend.Array, at int, value float64) {
	at %= len(array.Data) / array.Type.Size()
	t.Logf("%s[%d] = %v", array.Name, at, value)
	switch array.Type {
	case backend.Float32:
		backend.Values[float32](array.Data)[at] = float32(value)
	case backend.Int32:
		backend.Values[int32](array.Data)[at] = int32(value)
	case backend.Float64:
		backend.Values[float64](array.Data)[at] = value
	}
}
