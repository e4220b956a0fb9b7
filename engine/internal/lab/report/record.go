package report

import (
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"

	"github.com/pelletier/go-toml/v2"

	"github.com/rltrain/rltrain/engine/internal/lab/report/private"
	"github.com/rltrain/rltrain/engine/internal/lab/results"
	"github.com/rltrain/rltrain/engine/internal/store/rundir"
	"github.com/rltrain/rltrain/internal/usertext"
)

// record is what the report takes from a run's summary.json and config.toml, less what is private.
type record struct {
	Status     string       `json:"status"`
	Env        string       `json:"env"`
	Backend    string       `json:"backend"`
	Device     string       `json:"device"`
	TotalSteps int64        `json:"total_steps"`
	Seeds      []seedRecord `json:"seeds"`

	configText string
	judged     string         // its metric, as the log spells it
	redactor   *private.Study // of the names of its metrics and logged values
	// config is not resolved, so that a program can report on a run whose regulator it does not have.
	config struct {
		Algorithm  string `toml:"algorithm"`
		Regulators []struct {
			Kind string `toml:"kind"`
		} `toml:"regulator"`
		Eval struct {
			Metric   string `toml:"metric"`
			Minimize bool   `toml:"minimize"`
			// These are text if they are not set.
			StopAt any `toml:"stop_at"`
			Seed   any `toml:"seed"`
		} `toml:"eval"`
	}
}

type seedRecord struct {
	Seed          int64              `json:"seed"`
	Status        string             `json:"status"`
	Steps         int64              `json:"steps"`
	TrainReturn   *float64           `json:"train_return"`
	EvalReturn    *float64           `json:"eval_return"`
	SuccessRate   *float64           `json:"success_rate"`
	Error         string             `json:"error"`
	EvalNote      string             `json:"eval_note"`
	Diagnosis     string             `json:"diagnosis"`
	RepairedSteps int64              `json:"repaired_steps"`
	Metrics       map[string]float64 `json:"metrics"`
	StoppedEarly  bool               `json:"stopped_early"`
	Episodes      struct {
		Return          *float64 `json:"return"`
		Length          *float64 `json:"length"`
		PathEfficiency  *float64 `json:"path_efficiency"`
		RewardStability *float64 `json:"reward_stability"`
	} `json:"episodes"`
}

func (s seedRecord) metric(name string) *float64 {
	if value, has := s.Metrics[name]; has {
		return &value
	}
	return nil
}

func readRecord(dir string) (*record, error) {
	var r record
	if err := rundir.ReadSummary(dir, &r); err != nil {
		return nil, err
	}
	text, err := readConfig(dir)
	if err != nil {
		return nil, err
	}
	if err := toml.Unmarshal(text, &r.config); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", filepath.Join(dir, rundir.ConfigFile), err)
	}
	shown := private.OfRun(r.Env, string(text))
	r.configText, r.redactor = shown.Config, private.OfStudy(nil, ownSettings(dir))
	r.judged, r.config.Eval.Metric = r.config.Eval.Metric, r.redactor.Logged(r.config.Eval.Metric)
	for i, s := range r.Seeds {
		r.Seeds[i].Error, r.Seeds[i].EvalNote = shown.Message(s.Error), shown.Message(s.EvalNote)
		r.Seeds[i].Metrics = withholdKeys(r.redactor, results.EvaluatedMetrics(s.Metrics, s.EvalReturn, s.SuccessRate, r.config.Algorithm))
	}
	return &r, nil
}

// readConfig is the text of a run's config.toml, which the user's editor may have saved again.
func readConfig(dir string) ([]byte, error) {
	file, err := os.Open(filepath.Join(dir, rundir.ConfigFile))
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // nothing was written
	return io.ReadAll(usertext.Reader(file))
}

func (r *record) judging() results.Judging {
	eval := r.config.Eval
	j := results.JudgingBy(eval.Metric, eval.Minimize)
	switch target := eval.StopAt.(type) {
	case float64:
		j.StopAt = &target
	case int64:
		j.StopAt = new(float64(target))
	}
	if seed, set := eval.Seed.(int64); set {
		j.EvalSeed = &seed
	}
	return j
}

// arm describes the run as a study would, with no name to put in a legend.
func (r *record) arm() *arm {
	orNaN := func(value *float64) float64 {
		if value == nil {
			return math.NaN()
		}
		return *value
	}
	sample := results.Sample{Label: results.Label{Env: r.Env, Algorithm: r.config.Algorithm, Judging: r.judging()}}
	for _, s := range r.Seeds {
		sample.Seeds = append(sample.Seeds, results.Seed{
			Seed: s.Seed, Failed: s.Status == "failed", Return: orNaN(s.EvalReturn), SuccessRate: orNaN(s.SuccessRate),
			Steps: orNaN(s.Episodes.Length), Reward: orNaN(s.Episodes.Return),
			PathEfficiency: orNaN(s.Episodes.PathEfficiency), RewardStability: orNaN(s.Episodes.RewardStability),
			Metrics: s.Metrics, StoppedEarly: s.StoppedEarly, StepsTaken: s.Steps,
		})
	}
	return &arm{Arm: &results.Compute([]results.Sample{sample}).Arms[0], style: 1}
}
