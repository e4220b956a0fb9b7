package envcheck_test

import (
	"testing"

	"github.com/rltrain/rltrain/envs/host"
)

func TestACurriculumIsPlayedAtItsStages(t *testing.T) {
	const plain = -1
	easier := func(w *walker, progress float64) { w.observation[1] = float32(1 - progress) }
	var least float64
	for want, onReset := range map[string]func(w *walker) error{
		"": always(func(w *walker) { easier(w, max(w.progress, -w.progress)) }),
		"note curriculum: …same…at a progress of 0, 0.5 and 1":                                       always(func(*walker) {}),
		"note curriculum: without env.curriculum it is not the task at a progress of 1: observation": always(func(w *walker) { easier(w, max(w.progress, 0)) }),
		"fault curriculum: at a progress of 0.5: observation…is NaN": always(func(w *walker) {
			if w.progress == 0.5 {
				w.observation[1] = nan
			}
		}),
		"fault curriculum: at a progress of 1 it differs after earlier stages": always(func(w *walker) {
			least = min(least, w.progress-1)
			easier(w, least)
		}),
		"note curriculum: it fails without env.curriculum…it threw": func(w *walker) error {
			if easier(w, w.progress); w.progress == plain {
				return errThrow
			}
			return nil
		},
	} {
		f := newFake()
		f.onReset, f.recipe = onReset, host.Recipe{Curriculum: true}
		checks, _ := run(t, f, f)
		wantOnly(t, checks, want)
	}
}
