package study

import (
	"github.com/rltrain/rltrain/engine"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/lab/report/private"
	"github.com/rltrain/rltrain/engine/internal/store/rundir"
)

// Status is how far a study or a single run has come.
type Status struct {
	// Status is running while a process holds some of the work, and interrupted if none does and some is left. A study
	// is finished whether or not seeds failed.
	Status engine.Status `json:"status"`
	Tally
	// SecondsLeft is for one process, at the pace so far.
	SecondsLeft *float64    `json:"seconds_left"`
	Missing     []string    `json:"missing,omitzero"`
	Arms        []ArmStatus `json:"arms,omitzero"`

	savedSteps   int64
	savedSeconds float64
}

// Tally counts runs, one for each seed, and their steps. Under Q-learning TotalSteps is the most that they can take.
type Tally struct {
	Runs         int   `json:"runs"`
	FinishedRuns int   `json:"finished_runs"` // with the failed and the stopped
	FailedRuns   int   `json:"failed_runs"`
	StoppedRuns  int   `json:"stopped_runs,omitempty"` // by eval.stop_at
	RunningRuns  int   `json:"running_runs"`
	Steps        int64 `json:"steps"`
	TotalSteps   int64 `json:"total_steps"`
}

// ArmStatus is an arm's share.
type ArmStatus struct {
	Name string         `json:"name"`
	Cell map[string]any `json:"cell"`
	Tally
}

func (t *Tally) add(more Tally) {
	*t = Tally{
		t.Runs + more.Runs, t.FinishedRuns + more.FinishedRuns, t.FailedRuns + more.FailedRuns, t.StoppedRuns + more.StoppedRuns,
		t.RunningRuns + more.RunningRuns, t.Steps + more.Steps, t.TotalSteps + more.TotalSteps,
	}
}

// Status takes no lock and writes nothing.
func (s *Study) Status() (Status, error) {
	units, err := s.units()
	status := Status{Missing: []string{}}
	for i, arm := range s.Arms {
		share := ArmStatus{Name: arm.Name, Cell: arm.Cell}
		for _, u := range units[i] {
			if share.add(status.count(u, s.path(u.dir()))); !u.finished {
				status.Missing = append(status.Missing, u.dir())
			}
		}
		status.Arms = append(status.Arms, share)
	}
	return private.Shown(s.redactor(), status.concluded(s.in(runsFolder).Locked(liveFile))), err
}

// RunStatus is for a run that belongs to no study, or one unit.
func RunStatus(dir string, c *config.Config) (Status, error) {
	seeds := block{c.Seed, c.Seed + int64(c.Seeds) - 1}
	u := &unit{block: seeds, window: seeds, arm: &Arm{}}
	u.arm.Steps, u.arm.Episodes = lengthOf(c)
	err := u.readSummary(dir)
	var status Status
	status.count(u, dir)
	if status = status.concluded(false); u.summary.Status == engine.StatusFailed && status.Status != engine.StatusRunning {
		status.Status = engine.StatusFailed
	}
	return status, err
}

// count adds a unit, and returns its share.
func (s *Status) count(u *unit, dir string) Tally {
	t := Tally{Runs: u.wanted()}
	t.Steps, t.TotalSteps = u.steps()
	if len(u.summary.Seeds) > 0 {
		t.FailedRuns = failedSeeds(u.summary.Seeds[:t.Runs])
		t.StoppedRuns, _ = stoppedSeeds(u.summary.Seeds[:t.Runs])
	}
	t.FinishedRuns = t.FailedRuns + t.StoppedRuns
	if u.finished {
		t.FinishedRuns = t.Runs
	} else if rundir.InUse(dir) {
		// The log is a minute ahead of the last save.
		stopped, steps := stoppedSeeds(u.summary.Seeds)
		t.RunningRuns, t.Steps = t.Runs-t.FinishedRuns, max(t.Steps, min(steps+rundir.LoggedStep(dir)*int64(u.size()-stopped), t.TotalSteps))
	}
	if t.Runs < u.size() {
		t.Steps, t.TotalSteps = t.Steps/int64(u.size())*int64(t.Runs), t.TotalSteps/int64(u.size())*int64(t.Runs)
	}
	s.add(t)
	s.savedSteps, s.savedSeconds = s.savedSteps+u.summary.TotalSteps, s.savedSeconds+u.summary.TrainSeconds
	return t
}

func (s *Status) concluded(live bool) Status {
	switch {
	case live || s.RunningRuns > 0:
		s.Status = engine.StatusRunning
	case s.FinishedRuns == s.Runs:
		s.Status = engine.StatusFinished
	default:
		s.Status = engine.StatusInterrupted
	}
	if s.savedSteps > 0 {
		s.SecondsLeft = new(float64(s.TotalSteps-s.Steps) * s.savedSeconds / float64(s.savedSteps))
	}
	return *s
}
