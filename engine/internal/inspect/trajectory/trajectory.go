// Package trajectory writes every step of an evaluation as CSV.
package trajectory

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/store/folder"
	"github.com/rltrain/rltrain/engine/internal/store/rundir"
	"github.com/rltrain/rltrain/envs/host"
)

// heldBytes is how much of an episode waits in memory before it goes to the spool.
const heldBytes = 16 << 10

// Writer is a trajectory in the making. Episodes are played side by side, and the last step may add a column, so the
// rows wait in a spool beside the file. There a row has, after a tab for each number of info, its name's place and its
// value.
type Writer struct {
	file     string
	observed []Part
	acted    Part
	infos    map[string]int // the place of each name, by when it first came
	episodes []episode
	steps    int

	spool   *os.File
	spooled int64
}

type episode struct {
	stretches []stretch // of the spool
	held      []byte    // the rows after those
}

type stretch struct{ offset, length int64 }

// CheckName refuses a file whose name promises another format.
func CheckName(file string) error {
	if !strings.EqualFold(filepath.Ext(file), ".csv") {
		return fmt.Errorf("%s: a trajectory's name must end in .csv", file)
	}
	return nil
}

// New makes an empty trajectory, which needs closing once it has been given a step.
func New(file string, spaces host.Spaces) *Writer {
	return &Writer{file: file, observed: Observed(spaces.Observation), acted: Acted(spaces.Action), infos: map[string]int{}}
}

// Steps is how many rows the trajectory has.
func (s *Writer) Steps() int { return s.steps }

// Add takes a step. Those of one episode must come in order.
func (s *Writer) Add(step learn.Step) error {
	for len(s.episodes) <= step.Episode {
		s.episodes = append(s.episodes, episode{})
	}
	e := &s.episodes[step.Episode]
	e.held = s.appendRow(e.held, step)
	if s.steps++; len(e.held) < heldBytes && !step.Last {
		return nil
	}
	if err := s.spill(e); err != nil {
		return fmt.Errorf("keeping the steps for %s: %w", s.file, err)
	}
	return nil
}

func (s *Writer) spill(e *episode) (err error) {
	if s.spool == nil {
		beside, _ := folder.Of(s.file) // the folder for temporary files is often small, or in memory
		if s.spool, err = beside.Scratch(); err != nil {
			return err
		}
	}
	if _, err := s.spool.Write(e.held); err != nil {
		return err
	}
	length := int64(len(e.held))
	e.stretches, e.held, s.spooled = append(e.stretches, stretch{s.spooled, length}), nil, s.spooled+length
	return nil
}

func (s *Writer) appendRow(row []byte, step learn.Step) []byte {
	row = fmt.Appendf(row, "%d,%d,", step.Episode, step.Number)
	for i := range s.observed {
		row = s.observed[i].appendCells(row, step.Observation)
	}
	row = appendNumber(s.acted.appendCells(row, step.Control), step.Reward, 32)
	for _, info := range step.Info {
		place, known := s.infos[info.Name]
		if !known {
			place, s.infos[info.Name] = len(s.infos), len(s.infos)
		}
		row = strconv.AppendInt(append(row, '\t'), int64(place), 10)
		row = appendNumber(append(row, ' '), info.Value, 64)
	}
	return append(row, '\n')
}

func (p *Part) appendCells(row []byte, vector []float32) []byte {
	for number := range p.Size {
		if value := p.fromStart(vector, number); len(p.starts) > 0 && value-value == 0 {
			row = strconv.AppendInt(row, p.starts[number]+int64(value), 10)
		} else {
			row = appendNumber(row, float64(value), 32)
		}
		row = append(row, ',')
	}
	return row
}

// appendNumber writes the fewest digits that give a float of so many bits again, and a whole number as an integer.
func appendNumber(row []byte, value float64, bits int) []byte {
	switch {
	case value == math.Trunc(value) && math.Abs(value) < 1<<53:
		return strconv.AppendInt(row, int64(value), 10)
	case value-value != 0: // as Python spells them
		return append(row, strings.ToLower(strings.TrimPrefix(fmt.Sprint(value), "+"))...)
	case math.Abs(value) >= 1 && math.Abs(value) < 1<<53: // 'g' would write a million with an exponent
		return strconv.AppendFloat(row, value, 'f', -1, bits)
	}
	return strconv.AppendFloat(row, value, 'g', -1, bits)
}

// Write replaces the file with the steps so far.
func (s *Writer) Write(ctx context.Context) error {
	infos := slices.Sorted(maps.Keys(s.infos))
	columns := make([]int, len(infos)) // of each place
	for column, name := range infos {
		columns[s.infos[name]] = column
	}
	return rundir.WriteStream(s.file, func(w io.Writer) error {
		if err := csv.NewWriter(w).WriteAll([][]string{s.header(infos)}); err != nil {
			return err
		}
		rows, cells := bufio.NewScanner(s.rows()), make([][]byte, len(infos))
		rows.Buffer(nil, math.MaxInt)
		var line []byte
		for rows.Scan() && ctx.Err() == nil {
			clear(cells)
			fixed, rest, _ := bytes.Cut(rows.Bytes(), []byte{'\t'})
			for info := range bytes.SplitSeq(rest, []byte{'\t'}) {
				if digits, value, found := bytes.Cut(info, []byte{' '}); found {
					place, _ := strconv.Atoi(string(digits)) // appendRow wrote it
					cells[columns[place]] = value
				}
			}
			line = append(line[:0], fixed...)
			for _, cell := range cells {
				line = append(append(line, ','), cell...)
			}
			line = append(line, '\n')
			if _, err := w.Write(line); err != nil {
				return err
			}
		}
		return cmp.Or(rows.Err(), ctx.Err())
	})
}

// rows reads the spooled rows by episode and step.
func (s *Writer) rows() io.Reader {
	var readers []io.Reader
	for _, e := range s.episodes {
		for _, part := range e.stretches {
			readers = append(readers, io.NewSectionReader(s.spool, part.offset, part.length))
		}
		if e.held != nil { // it did not end
			readers = append(readers, bytes.NewReader(e.held))
		}
	}
	return io.MultiReader(readers...)
}

// header puts each of the user's names after a word of ours, so that no spreadsheet takes one for a formula.
func (s *Writer) header(infos []string) []string {
	names := []string{"episode", "step"}
	for _, part := range append(slices.Clone(s.observed), s.acted) {
		for number := range part.Size {
			names = append(names, part.NameOf(number))
		}
	}
	names = append(names, "reward")
	for _, name := range infos {
		names = append(names, InfoName(name))
	}
	taken := map[string]bool{}
	for i, name := range names {
		// pandas ends a name at a NUL, and refuses a file that is not UTF-8.
		name = strings.ToValidUTF8(strings.ReplaceAll(name, "\x00", "\ufffd"), "\ufffd")
		names[i] = name
		for repeat := 2; taken[names[i]]; repeat++ {
			names[i] = fmt.Sprintf("%s (%d)", name, repeat)
		}
		taken[names[i]] = true
	}
	return names
}

// Close frees the spool.
func (s *Writer) Close() {
	if s.spool != nil {
		_ = s.spool.Close() // nobody will read it again
	}
}
