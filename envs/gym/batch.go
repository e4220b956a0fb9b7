package gym

import (
	"context"
	"slices"

	"github.com/rltrain/rltrain/envs/host"
)

// batch implements host.Batch. A worker with no active row is left alone.
type batch struct {
	*pool
	layout     layout
	curriculum bool
}

// appendProgress appends a float64 for each of a worker's rows, or nothing if there is no curriculum.
func (b *batch) appendProgress(request []byte, s share, frame *host.Frame) []byte {
	if !b.curriculum {
		return request
	}
	return append(request, bytesOf(frame.Progress[s.first:][:s.count])...)
}

func (b *batch) Reset(ctx context.Context, frame *host.Frame) error {
	return b.exchange(ctx, call{
		kind: kindReset, rowLimit: b.layout.longestRow(),
		send: func(w *worker, request []byte) ([]byte, bool) {
			request = b.appendProgress(request, w.share, frame)
			return appendRows(request, w.share, frame, frame.Seeds, 1), slices.Contains(w.active(frame), true)
		},
		receive: func(w *worker, reply []byte) error { return b.layout.decodeReset(reply, w.share, frame) },
	})
}

func (b *batch) Step(ctx context.Context, frame *host.Frame) error {
	return b.exchange(ctx, call{
		kind: kindStep, rowLimit: b.layout.longestRow(),
		send: func(w *worker, request []byte) ([]byte, bool) {
			request = append(b.appendProgress(request, w.share, frame), byte(flag(frame.Last)), byte(flag(frame.WantsLastMask())))
			return appendRows(request, w.share, frame, frame.Control, b.layout.control), slices.Contains(w.active(frame), true)
		},
		receive: func(w *worker, reply []byte) error { return b.layout.decodeStep(reply, w.share, frame) },
	})
}

func (b *batch) Infos(ctx context.Context) (infos []host.Info, err error) {
	err = b.exchange(ctx, call{kind: kindInfos, rowLimit: maxInfoText, receive: func(w *worker, reply []byte) error {
		more, err := decodeInfos(reply, w.share)
		infos = append(infos, more...)
		return err
	}})
	return infos, err
}
