package rundir

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyARunWithNothingToLoseIsUntrained(t *testing.T) {
	const noSteps = `{"format_version": 1, "total_steps": 0, "train_seconds": 1}`
	origin, _, _ := begun(t, t.TempDir())
	check(t, errors.Join(origin.folder.WriteBytes(PolicyFile, nil), origin.Close()))
	startsFrom := func(path string) *Checkpoint { return &Checkpoint{Config: fmt.Sprintf("init_from = %q", path)} }
	type files map[string]string
	saved := files{SummaryFile: noSteps, PolicyFile: ""}
	for name, c := range map[string]struct {
		checkpoint *Checkpoint
		files      files
		want       bool
	}{
		"never saved":                   {nil, nil, true},
		"killed in its first save":      {&Checkpoint{}, nil, true},
		"failed in its first iteration": {&Checkpoint{TrainSeconds: 1}, saved, true},
		"its origin is still there":     {startsFrom(origin.path), saved, true},
		"its origin is gone":            {startsFrom(t.TempDir()), saved, false},
		"only the log is left":          {nil, files{MetricsFile: "{}\n"}, false},
		"only the policy is left":       {nil, files{PolicyFile: ""}, false},
		"only the best is left":         {nil, files{BestFile: ""}, false},
		"only the summary is left":      {nil, files{SummaryFile: `{"format_version": 1, "total_steps": 1}`}, false},
		"only a checkpoint is left":     {&Checkpoint{MetricsBytes: 1}, nil, false},
		"the best and an early save":    {&Checkpoint{}, files{BestFile: ""}, false},
		"a policy of an unknown save":   {nil, saved, false},
		"killed before an evaluation":   {&Checkpoint{TrainSeconds: 2}, saved, false},
		"a damaged checkpoint":          {&Checkpoint{}, files{"checkpoint/000002.ckpt": ""}, false},
		"a damaged summary":             {&Checkpoint{}, files{SummaryFile: ""}, false},
	} {
		d, _, _ := begun(t, t.TempDir())
		if c.checkpoint != nil {
			check(t, d.Save(c.checkpoint))
		}
		check(t, d.Close())
		for file, content := range c.files {
			check(t, os.WriteFile(filepath.Join(d.path, file), []byte(content), 0o666))
		}
		if got := Untrained(d.path); got != c.want {
			t.Errorf("%s: Untrained is %v", name, got)
		}
	}
}
