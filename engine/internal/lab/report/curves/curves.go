// Package curves reads metrics.jsonl files into means over seeds, in memory that does not grow with a log's length.
// Every seed is summed alone and the seeds are then taken in order, so nothing depends on which logs they lie in.
package curves

import (
	"context"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/rltrain/rltrain/engine/internal/lab/results"
)

// MaxPoints bounds a curve. A longer log is averaged over bins of 2, 4, 8 or more iterations.
const MaxPoints = 128

// maxReaders bounds the logs whose seeds are in memory at once.
const maxReaders = 16

// Source is the seeds of one arm or run.
type Source struct {
	Logs []Log // in the order of their seeds
	// Traced picks the keys that get a Trace, and Drawn those that get a Curve. Either may be nil.
	Traced, Drawn func(key string) bool
}

// Log is a metrics.jsonl, and the seeds that count, in order. It may hold others, or lack some.
type Log struct {
	Path  string
	Seeds []int64
	// Held lists, in order, the seeds that stopped because they had done well. Each keeps its last values for as long as
	// another goes on, or a curve's end would be of the slow seeds alone.
	Held []int64
}

// Set is what a Source's logs hold. A key that was always null is absent.
type Set struct {
	Traces map[string]results.Trace
	Curves map[string]Curve
	// Fault is why a log could not be read. The set is then empty, since part of its seeds would mislead.
	Fault error
}

// Curve has a point for each bin in which a seed has a value.
type Curve []Point

// Point describes the seeds' means over one bin.
type Point struct {
	Iteration, Step float64 // the middle of the bin
	Seeds           int
	Mean, Std       float64 // Std is NaN for one seed
	// Low and High are the 95% Student's t interval of the mean, cut at the lowest and the highest seed.
	Low, High float64
}

// Read returns a Set for each source, unless it is cancelled.
func Read(ctx context.Context, sources []Source) ([]Set, error) {
	readers := min(runtime.GOMAXPROCS(0), maxReaders)
	each := max(1, readers/max(1, len(sources)))
	sets := make([]Set, len(sources))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(readers)
	for i, source := range sources {
		group.Go(func() error {
			set, fault := source.read(ctx, each)
			set.Fault = fault
			sets[i] = set
			return ctx.Err()
		})
	}
	return sets, group.Wait()
}

func (s Source) read(ctx context.Context, readers int) (Set, error) {
	var total pooled
	for left := s.Logs; len(left) > 0; {
		logs := left[:min(readers, len(left))]
		seeds, err := s.readLogs(ctx, logs)
		if err != nil {
			return Set{}, err
		}
		left = left[len(logs):]
		shift := total.shift
		for _, seed := range seeds {
			shift = max(shift, seed.shift)
		}
		// Bins cannot be widened once seeds are pooled in them. This takes whole logs of seeds that stopped early.
		if shift > total.shift && total.keys != nil {
			total, left = pooled{shift: shift}, s.Logs
			continue
		}
		total.shift = shift
		for _, seed := range seeds {
			total.add(seed)
		}
	}
	return total.set(), nil
}

func (s Source) readLogs(ctx context.Context, logs []Log) ([]*seed, error) {
	seeds := make([][]*seed, len(logs))
	group, ctx := errgroup.WithContext(ctx)
	for i, log := range logs {
		group.Go(func() (err error) {
			seeds[i], err = s.readLog(ctx, log)
			return err
		})
	}
	err := group.Wait()
	return slices.Concat(seeds...), err
}
