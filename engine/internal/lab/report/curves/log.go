package curves

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/buger/jsonparser"
)

const (
	usualLine     = 256 << 10
	longestLine   = 64 << 20 // has room for all the names that an environment may report
	linesPerCheck = 1024     // of the context
)

// The keys that place a line on the time axis.
const (
	iterationKey = "iteration"
	stepKey      = "step"
)

var buffers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, usualLine) }}

// column is a key of the log, and what is wanted of it.
type column struct {
	key           string
	traced, drawn bool
	slot          int // among a seed's series
}

// parser takes the lines of one log.
type parser struct {
	source  Source
	counted []int64
	seeds   map[int64]*seed
	columns map[string]*column
	slots   int
	// previous is the columns of the last line, in order. Lines repeat their keys, which saves a look-up for each.
	previous []*column
}

// readLog returns the log's seeds that count, in order.
func (s Source) readLog(ctx context.Context, log Log) ([]*seed, error) {
	file, err := os.Open(log.Path)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // it is only read
	lines := buffers.Get().(*bufio.Reader)
	defer buffers.Put(lines)
	lines.Reset(file)

	p := parser{source: s, counted: log.Seeds, seeds: map[int64]*seed{}, columns: map[string]*column{}}
	for number := 1; ; number++ {
		if number%linesPerCheck == 1 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		line, err := readLine(lines)
		if errors.Is(err, io.EOF) { // what is left is a line that a live run has yet to finish
			break
		}
		if err == nil {
			err = p.parse(line)
		}
		if err != nil {
			return nil, fmt.Errorf("%s, line %d, cannot be read: %w", log.Path, number, err)
		}
	}
	seeds := make([]*seed, 0, len(p.seeds))
	for _, number := range slices.Sorted(maps.Keys(p.seeds)) {
		_, p.seeds[number].held = slices.BinarySearch(log.Held, number)
		seeds = append(seeds, p.seeds[number])
	}
	return seeds, nil
}

// readLine allocates only for a line that is longer than usual.
func readLine(lines *bufio.Reader) ([]byte, error) {
	var start []byte
	for {
		part, err := lines.ReadSlice('\n')
		more := errors.Is(err, bufio.ErrBufferFull) && len(start) < longestLine
		if start == nil && !more {
			return part, err
		}
		if start = append(start, part...); !more {
			return start, err
		}
	}
}

func (p *parser) parse(line []byte) error {
	number, err := jsonparser.GetInt(line, "seed")
	if err != nil {
		return errors.New("it has no seed")
	}
	if _, counts := slices.BinarySearch(p.counted, number); !counts {
		return nil
	}
	iteration, err := jsonparser.GetInt(line, iterationKey)
	if err != nil || iteration < 0 {
		return errors.New("it has no iteration")
	}
	s := p.seeds[number]
	if s == nil {
		s = &seed{series: make([]series, 0, p.slots)}
		p.seeds[number] = s
	}
	bin, position := s.bin(iteration), 0
	return jsonparser.ObjectEach(line, func(key, text []byte, kind jsonparser.ValueType, _ int) error {
		c := p.column(position, key)
		position++
		if kind != jsonparser.Number || !c.traced && !c.drawn {
			return nil
		}
		value, err := jsonparser.ParseFloat(text)
		if err != nil {
			return fmt.Errorf("%q is not a finite number", c.key)
		}
		s.add(c, bin, value)
		return nil
	})
}

func (p *parser) column(position int, key []byte) *column {
	if position < len(p.previous) && p.previous[position].key == string(key) {
		return p.previous[position]
	}
	c := p.columns[string(key)]
	if c == nil {
		c = &column{key: string(key), slot: p.slots}
		c.traced = p.source.Traced != nil && p.source.Traced(c.key)
		c.drawn = p.source.Drawn != nil && (c.key == iterationKey || c.key == stepKey || p.source.Drawn(c.key))
		if c.traced || c.drawn {
			p.slots++
		}
		p.columns[c.key] = c
	}
	p.previous = append(p.previous[:position], c)
	return c
}
