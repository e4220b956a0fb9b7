package backend

// EpisodeEnds is the shape of a rollout's tensors, [Steps][Envs], and where its episodes end.
type EpisodeEnds struct {
	Steps, Envs           int
	Terminated, Truncated Tensor // Int32 [steps][envs]
}

// The kinds of reward corruption, as CorruptionSettings.Kind holds them.
const (
	CorruptUniform  = iota // adds Scale * (2u - 1)
	CorruptGaussian        // adds Scale * n
	CorruptFlip            // negates
	CorruptDrop            // zeroes
	CorruptSpike           // gives -Scale if u < 0.5, and otherwise Scale
)

// CorruptionSettings is the layout of Corrupt.Settings.
type CorruptionSettings struct {
	Kind               float32
	Probability, Slope float32 // at step t the probability is Probability + Slope * t, the product rounded first
	Scale              float32
	From, To           float32 // it acts at the steps in [From, To)
}

// Corrupt copies rewards and spoils some. Sample i is spoilt if key.Uniform(i, 0) is under its step's probability,
// with u = key.Uniform(i, 1) or n = key.Normal(i, 1).
type Corrupt struct {
	Envs            int
	Stream          Stream
	Settings        Tensor // a CorruptionSettings
	Clean, Reported Tensor // [steps][envs]
}

// RecentEpisodes is how many episodes the logged means cover.
const RecentEpisodes = 100

// Episodes adds up a rollout's rewards by episode. Episodes count as ending in order of step, then of environment.
type Episodes struct {
	Rollout         EpisodeEnds
	Clean, Reported Tensor // [steps][envs]
	Shortest        Tensor // optional [steps][envs]: the fewest steps that the step's episode needed
	// Running is state, Float64 [envs][3]: the open episode's clean return, reported return and length.
	Running Tensor
	// Recent is state, Float64 [1 + 2*RecentEpisodes]: how many episodes have ended, then pairs of clean return and
	// length. Episode k is pair k mod RecentEpisodes.
	Recent Tensor
	Stats  Tensor // output, an EpisodeStats
	// Returns is an optional output, Float64 [RecentEpisodes]: the reported returns of the last episodes that ended in
	// this rollout, oldest first. If there are fewer, the rest is left as it is.
	Returns Tensor
}

// EpisodeStats is the layout of Episodes.Stats. A mean over no episodes is NaN.
type EpisodeStats struct {
	Return, Length float64 // means over the recent episodes, of clean rewards
	Finished       float64 // the episodes that ended in this rollout
	ReportedReturn float64 // their mean return, of reported rewards
	Terminated     float64 // how many of them terminated
	Efficiency     float64 // their mean of min(1, Shortest / length), with a Shortest of 0 where it is left out
}

// Discount writes the discounted return so far, which reward normalisation tracks. At each step,
// Running = Running * Gamma + Reward is written to Returns, and is then zeroed if the episode ends.
type Discount struct {
	Rollout         EpisodeEnds
	Gamma           Tensor
	Reward, Returns Tensor // [steps][envs]
	Running         Tensor // state, [envs]
}

// Advantages is generalised advantage estimation. The value after a step is 0 if it terminated, FinalValue if it was
// truncated, and otherwise the next row of Value. The trace ends with the episode.
type Advantages struct {
	Rollout       EpisodeEnds
	Gamma, Lambda Tensor
	Reward        Tensor // [steps][envs]
	Value         Tensor // [steps+1][envs]
	FinalValue    Tensor // [steps][envs], read only where truncated
	Delta         Tensor // output [steps][envs]: the TD error, Reward + Gamma * (the value after) - Value
	Advantage     Tensor // output [steps][envs]
	Target        Tensor // output [steps][envs]: Advantage + Value
}

func (Corrupt) isOp()    {}
func (Episodes) isOp()   {}
func (Discount) isOp()   {}
func (Advantages) isOp() {}
