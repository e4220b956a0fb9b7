package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"strings"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/inspect/film"
	"github.com/rltrain/rltrain/engine/internal/inspect/plot"
	"github.com/rltrain/rltrain/engine/internal/inspect/trajectory"
	"github.com/rltrain/rltrain/engine/internal/lab/report/words"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/engine/internal/store/rundir"
	"github.com/rltrain/rltrain/envs/gym"
)

// recording is the files that show what a policy did, in the making. The zero value makes none.
type recording struct {
	files EvalOptions
	watch learn.Watch
	// Each of these is nil unless its file is wanted.
	csvFile *trajectory.Writer
	chart   *plot.Episode
	film    interface {
		GIF(context.Context) ([]byte, error)
		Steps() (shown, given int)
	}
}

// newRecording refuses what it can before any episode is played.
func (p *Policy) newRecording(cfg *config.Config, options EvalOptions) (recording, error) {
	if err := checkRecordingFiles(p.run.Dir, options); err != nil {
		return recording{}, err
	}
	r, played := recording{files: options}, cfg.EvalEnv()
	env, err := settings.Task(&played)
	if err != nil {
		return recording{}, invalid{err}
	}
	if script := settings.ScriptOf(&played); script != nil { // of all exports, only a trajectory is named as data is
		for _, file := range script.Originals() {
			if rundir.SamePath(file, options.Trajectory) {
				return recording{}, invalidf("%s reads %s; choose another name for the trajectory", env.ID, options.Trajectory)
			}
		}
	}
	switch {
	case options.GIF == "":
	case env.Draw != nil:
		f := film.NewDrawn(env, played.Options)
		r.film, r.watch.State = f, f.Add
	case strings.HasPrefix(env.ID, gym.Prefix):
		f := new(film.Rendered)
		r.film, r.watch.Picture = f, func(picture *image.RGBA, rate float64) (bool, error) { return f.Add(picture, rate), nil }
	case env.Script != nil:
		return recording{}, invalidf("%s is a script, which has no picture to draw as a GIF; a plot charts its first episode, and a trajectory lists every step", env.ID)
	default:
		return recording{}, invalidf("%s has no picture: only a built-in or a gym: environment can be drawn as a GIF", env.ID)
	}
	if options.Trajectory != "" {
		r.csvFile = trajectory.New(options.Trajectory, env.Spaces())
	}
	if options.Plot != "" {
		r.chart = plot.NewEpisode(env.ID, env.Spaces())
	}
	if r.csvFile != nil || r.chart != nil {
		r.watch.Step = r.step
	}
	return r, nil
}

func (r recording) step(step learn.Step) error {
	if r.chart != nil {
		r.chart.Add(step)
	}
	if r.csvFile != nil {
		return r.csvFile.Add(step)
	}
	return nil
}

// finish follows every play, and returns its failure and its own. The steps that led to a failure are those that a user
// most wants to see, so only an interruption discards them.
func (r recording) finish(ctx context.Context, failure error, monitor Monitor) error {
	faults := []error{failure}
	keep := func(file, remark string, steps int, write func() error) {
		if steps == 0 || failure != nil && ctx.Err() != nil {
			return
		}
		if err := write(); err != nil {
			faults = append(faults, err)
		} else if failure != nil {
			monitor.Warn(fmt.Sprintf("the evaluation failed, and %s has the %s played until then%s", file, words.Count(steps, "step"), remark))
		}
	}
	if r.csvFile != nil {
		defer r.csvFile.Close()
		keep(r.files.Trajectory, "; the first episode is 0 there", r.csvFile.Steps(), func() error { return r.csvFile.Write(ctx) })
	}
	if r.chart != nil {
		keep(r.files.Plot, "", r.chart.Steps(), func() error { return r.chart.Write(r.files.Plot) })
	}
	if r.film != nil && failure == nil {
		faults = append(faults, r.writeGIF(ctx, monitor))
	}
	return errors.Join(faults...)
}

func (r recording) writeGIF(ctx context.Context, monitor Monitor) error {
	data, err := r.film.GIF(ctx)
	if err != nil {
		return err
	}
	err = rundir.WriteBytes(r.files.GIF, data)
	if shown, given := r.film.Steps(); err == nil && shown < given {
		all := fmt.Sprint(given, " steps")
		if r.watch.Picture != nil { // it was not drawn to its end
			all = "steps"
		}
		monitor.Info(fmt.Sprintf("%s shows the first %d of the episode's %s: a GIF has at most %d frames", r.files.GIF, shown, all, film.MaxFrames))
	}
	return err
}

func checkRecordingFiles(dir string, options EvalOptions) error {
	// Only a GIF may have any name, and so that of another file.
	if gif := options.GIF; gif != "" && (rundir.SamePath(gif, options.Trajectory) || rundir.SamePath(gif, options.Plot)) {
		return invalidf("%s is named for two files; choose another name for the GIF", options.GIF)
	}
	return cmp.Or(
		checkOutput(dir, options.GIF, nil),
		checkOutput(dir, options.Trajectory, trajectory.CheckName(options.Trajectory)),
		checkPlotFile(dir, options.Plot))
}

// checkPlotFile refuses a file that a plot from the run in dir cannot go to.
func checkPlotFile(dir, file string) error { return checkOutput(dir, file, plot.CheckName(file)) }

// checkOutput takes what is wrong with the file's name, if anything. It passes the empty name, which asks for no file.
func checkOutput(dir, file string, misnamed error) error {
	if file == "" {
		return nil
	}
	if err := cmp.Or(rundir.CheckExport(dir, file), misnamed); err != nil {
		return invalid{err}
	}
	return rundir.CheckWritable(file)
}
