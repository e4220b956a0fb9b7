package engine

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/store/rundir"
)

// Status is where a run or one of its seeds stands.
type Status string

// The statuses, as summary.json spells them.
const (
	StatusRunning     Status = "running" // also of a run that was killed
	StatusFinished    Status = "finished"
	StatusInterrupted Status = "interrupted"
	StatusFailed      Status = "failed"
)

// namedFailures is how many failed seeds an error describes. The summary has them all.
const namedFailures = 5

// Summary is a run as of its last save, and the content of summary.json.
type Summary struct {
	FormatVersion  int           `json:"format_version"`
	Status         Status        `json:"status"`
	Env            string        `json:"env"`
	Backend        string        `json:"backend"`
	Device         string        `json:"device"` // the instruction set, or the card's name
	Threads        int           `json:"threads"`
	TotalSteps     int64         `json:"total_steps"`   // of all seeds
	TrainSeconds   float64       `json:"train_seconds"` // without start-up and evaluation
	StepsPerSecond float64       `json:"steps_per_second"`
	Seeds          []SeedSummary `json:"seeds"`
	// Versions holds rltrain's, and those of Python and the packages that a gym: environment uses, as of the last training.
	Versions map[string]string `json:"versions,omitempty"`
	// EnvDigest changes with the source of a user's own environment, and InitDigest with the policies of init_from.
	EnvDigest  string `json:"env_digest,omitempty"`
	InitDigest string `json:"init_digest,omitempty"`
}

// SeedSummary is one seed of a run. A return that does not exist yet is nil.
type SeedSummary struct {
	Seed        int64    `json:"seed"`
	Status      Status   `json:"status"` // StatusFailed only after a number that was not finite
	Steps       int64    `json:"steps"`
	TrainReturn *float64 `json:"train_return"` // the mean of the last 100 training episodes, before any corruption
	EvalReturn  *float64 `json:"eval_return"`  // of the latest evaluation
	// SuccessRate is for a task that has a goal or reports is_success: over the latest evaluation, or under Q-learning over all episodes.
	SuccessRate *float64        `json:"success_rate,omitempty"`
	Episodes    *EpisodeSummary `json:"episodes,omitempty"`  // of Q-learning
	Error       string          `json:"error,omitempty"`     // why it failed: the quantity and the step
	EvalNote    string          `json:"eval_note,omitempty"` // why the latest evaluation gave no return
	// Metrics holds every metric of the latest evaluation by its name, as eval.metric takes it.
	Metrics map[string]float64 `json:"metrics,omitempty"`
	// BestValue is eval.metric in the evaluation that chose the best policy. It is nil if none has, and the latest stands in.
	BestValue *float64 `json:"best_value,omitempty"`
	// StoppedEarly is whether the seed finished by reaching eval.stop_at.
	StoppedEarly bool `json:"stopped_early,omitempty"`
	// Diagnosis is what the regulator guard makes of the rewards, in words, and RepairedSteps for how long it replaced them.
	Diagnosis     string `json:"diagnosis,omitempty"`
	RepairedSteps int64  `json:"repaired_steps,omitempty"`
}

// EpisodeSummary is the count of a seed's training episodes, and the means over them all.
type EpisodeSummary struct {
	Count           int64   `json:"count"`
	Return          float64 `json:"return"`
	Length          float64 `json:"length"`
	PathEfficiency  float64 `json:"path_efficiency"`
	RewardStability float64 `json:"reward_stability"`
}

// summary describes the learner as it stands. The status is for a run with work left.
func (t *trainer) summary(status Status) Summary {
	info := t.device
	s := Summary{
		FormatVersion: rundir.SummaryVersion, Status: StatusRunning, Env: t.config.Env.ID,
		Backend: info.Name, Device: info.Device, Threads: info.Threads, TrainSeconds: t.trained.Seconds(),
		Versions: t.provenance.Versions, EnvDigest: t.provenance.EnvDigest, InitDigest: t.provenance.InitDigest,
	}
	for _, seed := range t.learner.Results() {
		s.TotalSteps += seed.Steps
		summary := SeedSummary{
			Seed: seed.Seed, Status: Status(seed.Status), Steps: seed.Steps, Error: seed.Fault, EvalNote: seed.EvalNote,
			Metrics: maps.Clone(seed.Metrics), BestValue: finiteOrNil(seed.Best), StoppedEarly: seed.StoppedEarly,
			Diagnosis: seed.Diagnosis, RepairedSteps: seed.RepairedSteps,
			TrainReturn: finiteOrNil(seed.TrainReturn), EvalReturn: finiteOrNil(seed.EvalReturn), SuccessRate: finiteOrNil(seed.SuccessRate),
		}
		if episodes := EpisodeSummary(seed.Episodes); episodes.Count > 0 {
			summary.Episodes = &episodes
		}
		s.Seeds = append(s.Seeds, summary)
	}
	s.StepsPerSecond = rate(s.TotalSteps, t.trained)
	switch {
	case t.learner.Done() && s.failures() != nil:
		s.Status = StatusFailed
	case t.learner.Done():
		s.Status = StatusFinished
	case status != StatusRunning:
		s.stop(status)
	}
	return s
}

// stop ends a run that has work left.
func (s *Summary) stop(status Status) {
	s.Status = status
	for i := range s.Seeds {
		if s.Seeds[i].Status == StatusRunning {
			s.Seeds[i].Status = StatusInterrupted
		}
	}
}

// covers is whether every seed has failed, reached eval.stop_at, or finished with just the steps or episodes that cfg asks for.
func (s *Summary) covers(cfg *config.Config) bool {
	length := learn.LengthOf(cfg)
	return len(s.Seeds) == cfg.Seeds && !slices.ContainsFunc(s.Seeds, func(seed SeedSummary) bool {
		whole := seed.Steps == length.Steps
		if length.Episodes > 0 {
			whole = seed.Episodes != nil && seed.Episodes.Count == length.Episodes
		}
		return seed.Status != StatusFailed && (seed.Status != StatusFinished || !whole && !seed.StoppedEarly)
	})
}

// failures describes the seeds that failed, if any did.
func (s *Summary) failures() error {
	var lines []string
	for _, seed := range s.Seeds {
		if seed.Status == StatusFailed {
			lines = append(lines, fmt.Sprintf("\n  seed %d: %s", seed.Seed, seed.Error))
		}
	}
	failed := len(lines)
	if failed == 0 {
		return nil
	}
	if failed > namedFailures {
		lines = append(lines[:namedFailures], "\n  "+rundir.SummaryFile+" lists the others")
	}
	return fmt.Errorf("%d of %d seeds failed:%s", failed, len(s.Seeds), strings.Join(lines, ""))
}

func isFinite(value float64) bool { return !math.IsNaN(value) && !math.IsInf(value, 0) }

func finiteOrNil(value float64) *float64 {
	if !isFinite(value) {
		return nil
	}
	return &value
}
