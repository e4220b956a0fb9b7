package cpu

import "github.com/rltrain/rltrain/backend"

func transitions(w *worker, op *backend.Transitions) {
	observation, next, action := w.floats(&op.Observation), w.floats(&op.Next), w.floats(&op.Action)
	low, high := w.floats(&op.Low), w.floats(&op.High)
	features, continues := w.floats(&op.Features), w.floats(&op.Continues)
	width := len(next) / len(continues)
	for i, terminated := range w.ints(&op.Terminated) {
		continues[i] = float32(1 - terminated)
		for c, x := range observation[i*width:][:width] {
			features[c], features[width+c] = x, next[i*width+c]-x
		}
		features = features[2*width:]

		column := 0
		for _, s := range op.Segments {
			if s.Distribution == backend.Categorical {
				for c := range s.Size {
					features[c] = 0
					if action[column] == float32(c) {
						features[c] = 1
					}
				}
				features, column = features[s.Size:], column+1
				continue
			}
			for c := range s.Size {
				x := clip(action[column+c], low[column+c], high[column+c])
				features[c], features[s.Size+c] = x, x*x
			}
			features, column = features[2*s.Size:], column+s.Size
		}
		action = action[column:]
	}
}

func gatherValues(w *worker, op *backend.Gather) {
	values, out := w.floats(&op.Values), w.floats(&op.Out)
	for i, row := range w.ints(&op.Rows) {
		out[i] = values[row]
	}
}

func replace(w *worker, op *backend.Replace) {
	with, only, out, wanted := w.floats(&op.With), w.floats(&op.Only), w.floats(&op.Out), *at[int32](w, &op.If) != 0
	for i, value := range w.floats(&op.Values) {
		if out[i] = value; wanted && only[i] != 0 {
			out[i] = with[i]
		}
	}
}
