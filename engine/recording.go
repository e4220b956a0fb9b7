package engine

import (
	"cmp"
	"context"
	"fmt"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/film"
	"github.com/rltrain/rltrain/engine/internal/learning"
	"github.com/rltrain/rltrain/engine/internal/plot"
	"github.com/rltrain/rltrain/engine/internal/rundir"
	"github.com/rltrain/rltrain/envs/catalog"
)

// recording is an evaluation's GIF in the making. The zero value makes none.
type recording struct {
	path  string
	film  *film.Film
	watch learning.Watch
}

// newRecording refuses what it can before any episode is played.
func (p *Policy) newRecording(cfg *config.Config, options EvalOptions) (recording, error) {
	path := options.GIF
	if path == "" {
		return recording{}, nil
	}
	if err := rundir.CheckExport(p.run.Dir, path); err != nil {
		return recording{}, invalid{err}
	}
	played := cfg.EvalEnv()
	env, err := catalog.Task(played.ID, played.Options, played.Spaces)
	if err != nil || env.Draw == nil {
		return recording{}, invalidf("%s has no picture: only a built-in environment can be drawn as a GIF", cfg.Env.ID)
	}
	f := film.New(env, played.Options)
	return recording{path, f, learning.Watch{State: f.Add}}, nil
}

func (r recording) write(ctx context.Context, monitor Monitor) error {
	if r.film == nil {
		return nil
	}
	data, err := r.film.GIF(ctx)
	if err != nil {
		return err
	}
	err = rundir.WriteBytes(r.path, data)
	if shown, played := r.film.Steps(); err == nil && shown < played {
		monitor.Info(fmt.Sprintf("%s shows the first %d of the episode's %d steps: a GIF has at most %d frames", r.path, shown, played, film.MaxFrames))
	}
	return err
}

// finish follows every play, and returns its failure or its own.
func (r recording) finish(ctx context.Context, failure error, monitor Monitor) error {
	if failure != nil {
		return failure
	}
	return r.write(ctx, monitor)
}

// checkPlotFile refuses a file that a plot from the run in dir cannot go to.
func checkPlotFile(dir, file string) error { return checkOutput(dir, file, plot.CheckName(file)) }

// checkOutput takes what is wrong with the file's name, if anything.
func checkOutput(dir, file string, misnamed error) error {
	if err := cmp.Or(rundir.CheckExport(dir, file), misnamed); err != nil {
		return invalid{err}
	}
	return rundir.CheckWritable(file)
}
