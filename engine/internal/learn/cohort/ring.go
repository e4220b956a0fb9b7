package cohort

import (
	"github.com/rltrain/rltrain/backend"
)

// Ring is a replay buffer's memory. Record n, the nth step of the run, lies in row n mod Records.Rows().
//
// It is no part of a cohort's State, and so is never copied. It has room for an iteration beyond the records that count,
// unless it holds the whole run. So an iteration overwrites only what is forgotten, and going back in the count undoes it.
type Ring struct {
	Records backend.Tensor
	Size    int // how many of the latest count
}

// These make a part a learn.Replayer.

func (p *part) RecordWidth() int { return min(p.whole.Ring.Records.Len, p.whole.Ring.Records.Width()) }

func (p *part) Remembered(seed int) (first, end int64) {
	end = p.Seeds[seed].Steps()
	return max(end-int64(p.whole.Ring.Size), 0), end
}

func (p *part) ReadRecords(seed int, first int64, data []byte) error {
	return p.whole.Ring.transfer(p.Machine.Read, seed, first, data)
}

func (p *part) WriteRecords(seed int, first int64, data []byte) error {
	return p.whole.Ring.transfer(p.Machine.Write, seed, first, data)
}

func (r Ring) transfer(move func(backend.Tensor, int, []byte) error, seed int, first int64, data []byte) error {
	rows := r.Records.Rows()
	for row := int(first % int64(rows)); len(data) > 0; row = 0 {
		piece := r.Records.Slice(row, min(len(data)/r.Records.Slice(0, 1).Bytes(), rows-row))
		if err := move(piece, seed, data[:piece.Bytes()]); err != nil {
			return err
		}
		data = data[piece.Bytes():]
	}
	return nil
}
