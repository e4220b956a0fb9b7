package catalog

import (
	"fmt"

	"github.com/rltrain/rltrain/envs/script/table"
)

// reader gives one load its files, within the limits, and notes which it took.
type reader struct {
	script  *Script
	options map[string]any
	room    int64
	digests map[string]string
	tables  map[string]*table.Table // which end with the load, since they hold columns that nothing reads
}

type columnKey struct {
	file, header string
	offset       float64
}

func (r *reader) ReadFile(name string) ([]byte, error) { return r.script.files[name].Data, nil }

func (r *reader) Column(written, header string, offset float64) (numbers []float64, err error) {
	name, err := dataName(written)
	if err != nil {
		return nil, err
	}
	file, err := r.take(name)
	if err != nil {
		return nil, err
	}
	key := columnKey{name, header, offset}
	if numbers, known := r.script.columns[key]; known {
		return numbers, nil
	}
	if r.tables[name] == nil {
		if r.tables[name], err = table.Parse(name, file.Data); err != nil {
			return nil, err
		}
	}
	if numbers, err = r.tables[name].Column(header, offset); err == nil {
		r.script.columns[key] = numbers
	}
	return numbers, err
}

func (r *reader) take(name string) (File, error) {
	if r.digests[name] == "" && len(r.digests) > maxDataFiles {
		return File{}, fmt.Errorf("cannot read %s: a script may read at most %d files", name, maxDataFiles)
	}
	file, err := r.script.file(name, r.room, r.options)
	if err != nil || r.digests[name] != "" {
		return file, err
	}
	if r.room -= int64(len(file.Data)); r.room < 0 { // it was read before, under other options
		return File{}, fmt.Errorf("cannot read %s: %w", name, errTooLarge)
	}
	r.digests[name] = file.Digest
	return file, nil
}
