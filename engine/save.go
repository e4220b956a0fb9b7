package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/engine/internal/store/folder"
	"github.com/rltrain/rltrain/engine/internal/store/rundir"
	"github.com/rltrain/rltrain/engine/internal/store/tensorfile"
)

// snapshot is a copy of all that a save writes, so that training can go on meanwhile.
type snapshot struct {
	checkpoint   *rundir.Checkpoint // nil if the last one still holds
	latest, best tensorfile.File
	summary      Summary
}

// largeSnapshot is the size from which one is worth a collection of its own, in bytes.
const largeSnapshot = 1 << 20

func (s *snapshot) bytes() (size int) {
	arrays := s.latest.Arrays
	if s.checkpoint != nil && s.checkpoint.State != nil {
		arrays = s.checkpoint.State
	}
	for _, array := range arrays {
		size += len(array.Data)
	}
	return size
}

// save waits for the save before, copies the learner and starts to write it. The status is for a run with work left.
func (t *trainer) save(status Status) error {
	if err := errors.Join(t.saver.wait(), t.lines.flush(t.dir, t.begun && t.learner.Done())); err != nil {
		return err
	}
	if t.unsaved && t.begun && t.learner.Done() && t.provenance.NoteEdit(t.config, t.ask) {
		t.monitor.Warn("the source of " + t.config.Env.ID + " changed during training: the last evaluation played the new one")
	}
	s := snapshot{summary: t.summary(status)}
	s.latest.Metadata = policyMetadata(t.config, "first_seed", t.config.Seed)
	s.best.Metadata = s.latest.Metadata
	var err error
	if s.latest.Arrays, err = t.learner.Policies(false); err != nil {
		return err
	}
	if s.best.Arrays, err = t.learner.Policies(true); err != nil {
		return err
	}
	// Writing the same state twice would push out the checkpoint before it.
	if t.unsaved {
		provenance, _ := json.Marshal(t.provenance) // it is all strings
		s.checkpoint = &rundir.Checkpoint{
			Config: string(settings.FormatStored(*t.config)), Device: t.device.Device,
			MetricsBytes: t.dir.Logged(), TrainSeconds: t.trained.Seconds(), Provenance: provenance,
		}
	}
	if t.unsaved && t.begun {
		if s.checkpoint.State, err = t.learner.Snapshot(); err != nil {
			return err
		}
		// A replay buffer is too large to copy, so training waits while its new records are written, though not for their sync.
		if s.checkpoint.Segments, err = t.dir.WriteBuffer(t.learner, t.config.Seeds); err != nil {
			return err
		}
	}
	t.unsaved, t.lastSave = false, time.Now()
	t.saver.begin(s)
	return nil
}

// saveIfDue never waits for the save before.
func (t *trainer) saveIfDue() error {
	busy, err := t.saver.poll()
	if err != nil || busy || !t.unsaved || time.Since(t.lastSave) < t.config.Checkpoint.Every {
		return err
	}
	return t.save(StatusRunning)
}

// saver writes one snapshot at a time in the background.
type saver struct {
	backgroundJob
	dir   *rundir.Dir
	saved Summary // of the last whole save; read it only after wait
}

func (s *saver) begin(state snapshot) {
	s.start(func() error {
		err := s.write(state)
		// Left alone, the collector would let old snapshots grow as large as the learner, past the planned memory.
		if size := state.bytes(); size >= largeSnapshot {
			state = snapshot{}
			runtime.GC()
		}
		return err
	})
}

// write puts the checkpoint first and the summary last: whatever a summary claims is on disk, and all that follows
// the checkpoint can be made again from it.
func (s *saver) write(state snapshot) error {
	if state.checkpoint != nil {
		if err := s.dir.Save(state.checkpoint); err != nil {
			return err
		}
	}
	return despiteReaders(s.writeResults(state), state.summary.Status)
}

// despiteReaders lets a run go on while another program holds one of its results open: a later save makes up for it.
func despiteReaders(err error, status Status) error {
	switch {
	case !errors.Is(err, folder.ErrHeld):
		return err
	case status == StatusRunning:
		return nil
	}
	return fmt.Errorf("%w; the checkpoint has all the training, so close the file and continue the run", err)
}

func (s *saver) writeResults(state snapshot) error {
	if err := s.dir.WritePolicies(rundir.PolicyFile, state.latest); err != nil {
		return err
	}
	if state.best.Arrays != nil {
		if err := s.dir.WritePolicies(rundir.BestFile, state.best); err != nil {
			return err
		}
	}
	if err := s.dir.WriteSummary(state.summary); err != nil {
		return err
	}
	s.saved = state.summary
	return nil
}
