// Package results turns the seeds of a study's arms into statistics and verdicts. [Study] is results.json.
package results

// Version is the format_version of results.json.
const Version = 1

// Study holds nothing that depends on time, on the machine or on how the work was shared out. A figure that does not
// exist is nil.
type Study struct {
	FormatVersion int    `json:"format_version"`
	Name          string `json:"name"`
	Description   string `json:"description,omitempty"`
	// Missing lists the units that have not finished, as folders relative to the study.
	Missing []string `json:"missing"`
	// Stale lists those of them that were trained on another source of the environment, or from other policies.
	Stale []string `json:"stale,omitempty"`
	// DamagedLogs lists the folders of the arms that have no Traces, because one of their logs is missing or damaged.
	DamagedLogs []string `json:"damaged_logs,omitempty"`
	// Unreported lists the metrics that arms are judged by, and that no seed's evaluation has.
	Unreported []string `json:"unreported_metrics,omitempty"`
	// Comparisons is how many the verdicts are corrected for.
	Comparisons int       `json:"comparisons"`
	Arms        []Arm     `json:"arms"`
	Rankings    []Ranking `json:"rankings"`
}

// Label is what the study file says of an arm in one cell of the grid.
type Label struct {
	Name string         `json:"name"`
	Cell map[string]any `json:"cell"` // the grid's keys and their values; empty without a grid
	Dir  string         `json:"dir"`  // of its units, relative to the study, with slashes
	// Group names the arms of a cell that are drawn and ranked together.
	Group     string `json:"group,omitempty"`
	Env       string `json:"env"`
	Algorithm string `json:"algorithm"`
	// Baseline names an arm of the same cell. A baseline names itself.
	Baseline    string   `json:"baseline"`
	AlsoAgainst []string `json:"also_against,omitempty"`
	// Comparable lists the keys that, by the study's word, do not change what a return means.
	Comparable   []string    `json:"comparable,omitempty"`
	FailureBelow *float64    `json:"failure_below"`
	Published    []Published `json:"published,omitempty"`
	Judging
}

// Judging is how an arm's [eval] table has it judged.
type Judging struct {
	// Metric is empty where none was chosen. The arm then goes by its return, or by Q-learning's successes in training.
	Metric   string   `json:"metric,omitempty"`
	Minimize bool     `json:"minimize,omitempty"`
	StopAt   *float64 `json:"stop_at,omitempty"`
	EvalSeed *int64   `json:"eval_seed,omitempty"`
}

// Published is a row of a paper's table.
type Published struct {
	Source string `json:"source"`
	// Figures has keys from PublishedKeys.
	Figures map[string]float64 `json:"figures"`
}

// PublishedKeys are the figures that a paper may have given: an Arm's, and then the means of its Maze.
var PublishedKeys = []string{"mean", "std", "cvar20", "failure_rate", "success", "steps", "reward", "path_efficiency", "reward_stability"}

// Arm is the seeds of an arm that have finished, and what they show.
type Arm struct {
	Label
	N           int        `json:"n"`
	Seeds       []int64    `json:"seeds"`
	Returns     []*float64 `json:"returns"` // final evaluations, in the order of Seeds
	FailedSeeds []int64    `json:"failed_seeds"`
	// SuccessRates is for a task with a goal.
	SuccessRates []*float64 `json:"success_rates,omitempty"`

	// These describe Returns.
	Mean        *float64  `json:"mean"`
	Std         *float64  `json:"std"`
	IQM         *float64  `json:"iqm"`
	CVaR20      *float64  `json:"cvar20"`
	FailureRate *float64  `json:"failure_rate"`
	CI95        *Interval `json:"ci95"`

	// Score describes the Metric, if one was chosen.
	Score *Score `json:"score,omitempty"`
	// Metrics has every metric of the final evaluations.
	Metrics  map[string]Average `json:"metrics,omitempty"`
	Stopping *Stopping          `json:"stopping,omitempty"` // under StopAt

	Maze *Maze `json:"maze,omitempty"` // under Q-learning
	// Traces describes learning_rate, epsilon, and what the regulators log as KIND/NAME.
	Traces map[string]Trace `json:"traces,omitempty"`

	// Yardstick is equal for those arms of a cell whose figures mean the same.
	Yardstick   int          `json:"yardstick"`
	VsBaseline  *Comparison  `json:"vs_baseline"`
	VsOthers    []Comparison `json:"vs_others,omitempty"`
	NotCompared []Mismatch   `json:"not_compared,omitempty"`
	Verdict     Verdict      `json:"verdict"`
}

// Score is a metric in each seed's final evaluation, and its statistics.
type Score struct {
	Values []*float64 `json:"values"` // in the order of Seeds
	Mean   *float64   `json:"mean"`
	Std    *float64   `json:"std"`
	IQM    *float64   `json:"iqm"`
	CVaR20 *float64   `json:"cvar20"` // the highest fifth is the worst of a metric that is minimised
	CI95   *Interval  `json:"ci95"`
}

// Average is a metric's mean over the N seeds that have it.
type Average struct {
	Mean float64 `json:"mean"`
	N    int     `json:"n"`
}

// Stopping is how soon the seeds reached the arm's StopAt.
type Stopping struct {
	Reached int      `json:"reached"`
	Steps   []*int64 `json:"steps"` // in the order of Seeds; nil for one that never did
	// MedianSteps is over all seeds, with one that never did as the slowest. It exists if more than half did.
	MedianSteps *float64 `json:"median_steps"`
}

// Mismatch is a rival that another yardstick measures, and the keys in which the two differ.
type Mismatch struct {
	Against string   `json:"against"`
	Keys    []string `json:"keys"`
}

// Interval is [low, high].
type Interval [2]float64

// Estimate describes one number of each seed.
type Estimate struct {
	Mean float64   `json:"mean"`
	Std  *float64  `json:"std"`
	CI95 *Interval `json:"ci95"`
}

// Maze is the reflection paper's five measures. A seed's value of each is its mean over all training episodes.
type Maze struct {
	Success         Estimate `json:"success"`
	Steps           Estimate `json:"steps"`
	Reward          Estimate `json:"reward"`
	PathEfficiency  Estimate `json:"path_efficiency"`
	RewardStability Estimate `json:"reward_stability"`
}

// Trace is a logged value's mean over the seeds: of each one's mean over its run, and of each one's last.
type Trace struct {
	Mean  float64 `json:"mean"`
	Final float64 `json:"final"`
}

// Comparison is an arm less another, on the seeds that both have finished.
type Comparison struct {
	Against string `json:"against"`
	// Measure is the arms' Metric, with "eval_return" for the return. Where none was chosen it is that, or "success_rate"
	// between arms of Q-learning that trained in the same world.
	Measure    string    `json:"measure"`
	Pairs      int       `json:"pairs"`
	Difference float64   `json:"difference"`
	CI95       *Interval `json:"ci95"`
	// ProbabilityOfImprovement is over all pairs of seeds, and a tie counts half. The lower wins if the metric is minimised.
	ProbabilityOfImprovement float64 `json:"probability_of_improvement"`
	// SeedsWon is the share of the seeds on which the arm beat the other, and a tie counts half.
	SeedsWon       float64  `json:"seeds_won"`
	PValue         *float64 `json:"p_value"`
	AdjustedPValue *float64 `json:"adjusted_p_value"`
	Verdict        Verdict  `json:"verdict"`
}

// Verdict is what a comparison shows.
type Verdict string

// The verdicts.
const (
	Better     Verdict = "better"
	Worse      Verdict = "worse"
	NoEvidence Verdict = "no evidence"
	Baseline   Verdict = "baseline"
	// NotComparable is no verdict: the arm and its baseline have different yardsticks.
	NotComparable Verdict = "not comparable"
)

// Ranking is the order of a group's arms in a cell, and how far it can be trusted.
type Ranking struct {
	Cell     map[string]any `json:"cell"`
	Group    string         `json:"group,omitempty"`
	Measure  string         `json:"measure"`
	Minimize bool           `json:"minimize,omitempty"`
	Order    []string       `json:"order"` // by their means, best first, with a failed seed as the worst
	// Ties lists the places in Order, from 0, of the arms whose mean equals that of the arm before.
	Ties []int `json:"ties,omitempty"`
	// The shares of resamples of the seeds that give the same order, and the same best arm.
	OrderSurvives float64 `json:"order_survives"`
	BestSurvives  float64 `json:"best_survives"`
	// OrderSurvivesFive is OrderSurvives for resamples of five seeds, which is what papers often run.
	OrderSurvivesFive float64 `json:"order_survives_five_seeds"`
}

// Sample is what [Compute] takes for an arm.
type Sample struct {
	Label
	Seeds              []Seed // those that have finished or failed, in order
	Trained, Evaluated World
}

// Seed is one run's outcome. A figure that does not exist is NaN.
type Seed struct {
	Seed                int64
	Failed              bool
	Return, SuccessRate float64
	Metrics             map[string]float64 // of the final evaluation
	StoppedEarly        bool
	StepsTaken          int64
	// Under Q-learning, the means over all training episodes.
	Steps, Reward, PathEfficiency, RewardStability float64
}
