package engine

import (
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"time"

	"github.com/rltrain/rltrain/engine/internal/hardware"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/engine/internal/store/provenance"
	"github.com/rltrain/rltrain/engine/internal/store/rundir"
)

// checkStored settles the config under which the run goes on. It refuses a trained run that has other settings, and notes
// one that has nothing left to do.
func (t *trainer) checkStored() error {
	stored, err := rundir.StoredConfig(t.path)
	if err != nil {
		return err
	}
	// A run that has lost its config.toml may have trained, and its checkpoint then says under what.
	if t.untrained = rundir.Untrained(t.path); t.untrained || stored == nil {
		err = settings.CheckNew(*t.config, t.ask)
	} else if *t.config, err = settings.Continue(settings.JudgedAs(*stored, *t.config), *t.config); err != nil {
		err = fmt.Errorf("%s: %w", t.path, err)
	}
	if err != nil {
		return err
	}
	record, err := provenance.OfSoftware(t.config, t.ask)
	if t.provenance.Versions, t.provenance.EnvDigest = record.Versions, record.EnvDigest; err != nil || t.untrained {
		return err
	}
	return t.checkEnded()
}

func (t *trainer) checkEnded() error {
	// A summary that does not open is rebuilt from the checkpoint, and so is a lost policy file. A damaged copy of a
	// script is written again from the script.
	run, err := Open(t.path)
	if ended := err == nil && run.Summary.covers(t.config) && run.hasPolicies() && rundir.HasScript(t.path, &t.config.Env); !ended {
		return nil
	}
	checkpoint, err := rundir.LastCheckpoint(t.path, t.monitor.Warn)
	if checkpoint != nil {
		err = t.checkUnedited(checkpoint)
	}
	if err != nil {
		return err
	}
	// Another metric has yet to be stored, and perhaps to choose the best policies.
	if !settings.JudgedAlike(*run.Config, *t.config) || t.rejudged && t.config.Eval.Every > 0 {
		return nil
	}
	if was, now := run.Summary.EnvDigest, t.provenance.EnvDigest; was != "" && now != "" && was != now {
		return invalidf("the run in %s has ended, and %w since; to train on %s as it is now, choose another folder",
			t.path, provenance.ErrEdited, t.config.Env.ID)
	}
	t.monitor.Info("the run in " + t.path + " has ended; there is nothing to do")
	t.ended = run
	return nil
}

// restore takes the learner and the log back to the last checkpoint, if there is one.
func (t *trainer) restore() error {
	if err := t.releaseUntrained(); err != nil {
		return err
	}
	checkpoint, err := t.dir.Load(t.monitor.Warn)
	if checkpoint != nil {
		err = t.adopt(checkpoint)
	}
	if err != nil {
		return err
	}
	t.unsaved = checkpoint == nil || t.rejudged && !t.learner.Done()
	t.saver = saver{dir: t.dir, saved: t.summary(StatusRunning)}
	if env := &t.config.Env; env.Script != nil { // before the config, which names the copy
		if err := rundir.KeepScript(t.dir.Folder().In(settings.ScriptFolder), env); err != nil {
			return err
		}
	}
	return t.dir.Begin(settings.FormatStored(*t.config), checkpoint, t.monitor.Warn)
}

// releaseUntrained lets a run that has kept no step begin again, if its settings have changed or its seeds failed at once.
// Otherwise its checkpoint stays, which may be the only copy of the policy that it starts from.
func (t *trainer) releaseUntrained() error {
	if !t.untrained {
		return nil
	}
	checkpoint, err := rundir.LastCheckpoint(t.path, t.monitor.Warn)
	if err != nil {
		return err
	}
	run, unopened := Open(t.path)
	if failed := unopened == nil && run.Summary.failures() != nil; !failed && checkpoint != nil && t.checkUnedited(checkpoint) == nil {
		return nil
	}
	if err := t.readOrigin(); err != nil {
		return err
	}
	return t.dir.Restart()
}

// checkUnedited refuses settings that agree with config.toml only because that file was edited, and notes
// whether the run is to be judged otherwise.
func (t *trainer) checkUnedited(checkpoint *rundir.Checkpoint) error {
	saved, err := checkpoint.Settings()
	if err != nil {
		return err
	}
	if err := settings.CheckContinue(settings.JudgedAs(saved, *t.config), *t.config); err != nil {
		return fmt.Errorf("%s no longer matches the checkpoint: %w", filepath.Join(t.path, rundir.ConfigFile), err)
	}
	var then provenance.Record
	_ = json.Unmarshal(checkpoint.Provenance, &then) // every checkpoint of a script has one
	if t.config.Env.Script != nil && then.EnvDigest != t.provenance.EnvDigest {
		return invalidf("the checkpoint in %s was trained on another version of %s or its files, and a run never mixes two; choose another folder",
			t.path, t.config.Env.ID)
	}
	t.rejudged = !settings.JudgedAlike(saved, *t.config)
	return t.checkRejudging(saved, checkpoint)
}

func (t *trainer) adopt(checkpoint *rundir.Checkpoint) error {
	if err := t.checkUnedited(checkpoint); err != nil {
		return err
	}
	if t.begun = len(checkpoint.State) > 0; !t.begun {
		t.monitor.Info("continuing " + t.path + " from its start")
		return nil
	}
	if err := t.learner.Restore(checkpoint.State); err != nil {
		return fmt.Errorf("the checkpoint in %s does not fit the run: %w", t.path, err)
	}
	if err := t.dir.ReadBuffer(t.learner, t.config.Seeds); err != nil {
		return fmt.Errorf("restoring the replay buffer of %s: %w", t.path, err)
	}
	t.trained = time.Duration(math.Round(checkpoint.TrainSeconds * float64(time.Second)))
	progress := progressOf(t)
	t.monitor.Info(fmt.Sprintf("continuing %s from step %d", t.path, progress.Steps))
	if settings.IsHosted(&t.config.Env) && progress.Steps < progress.TotalSteps {
		t.monitor.Warn("no checkpoint can hold the state of " + t.config.Env.ID + ", so it restarts its episodes: " +
			"the run will not have the same bytes as an unbroken one")
	}
	if t.rejudged {
		t.rejudge()
	}
	var saved provenance.Record
	_ = json.Unmarshal(checkpoint.Provenance, &saved) // a checkpoint without one leaves it unknown
	if was, now := saved.EnvDigest, t.provenance.EnvDigest; was != "" && was != now && !t.learner.Done() {
		t.monitor.Info("the source of " + t.config.Env.ID + " has changed since the run was saved, and it goes on with the new one")
	}
	t.provenance.InitDigest = saved.InitDigest
	if t.learner.Done() { // only lost files are written again, and the summary must still say what trained the run
		t.device.Name, t.device.Device = hardware.NameOf(checkpoint.Device), checkpoint.Device
		t.provenance = saved
	}
	if device := t.device.Device; device != checkpoint.Device && learn.Of(t.config).Training.UsesBackend() {
		t.monitor.Warn(fmt.Sprintf("the run was saved on %s and continues on %s, which rounds differently: "+
			"it will not have the same bytes as an unbroken run", checkpoint.Device, device))
	}
	return nil
}
