package backend

// EpisodeEnds is the shape of a rollout's tensors, [Steps][Envs], and where its episodes end.
type EpisodeEnds struct {
	Steps, Envs           int
	Terminated, Truncated Tensor // Int32 [steps][envs]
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

func (op Episodes) declare(d *declaration) {
	samples := op.Rollout.Steps * op.Rollout.Envs
	d.require(op.Rollout.Steps > 0 && op.Rollout.Envs > 0, "Rollout has %d steps of %d environments", op.Rollout.Steps, op.Rollout.Envs)
	d.indexes("Rollout's number of samples", samples)
	d.reads("Rollout.Terminated", op.Rollout.Terminated, Int32, samples)
	d.reads("Rollout.Truncated", op.Rollout.Truncated, Int32, samples)
	d.reads("Clean", op.Clean, Float32, samples)
	d.reads("Reported", op.Reported, Float32, samples)
	d.reads("Shortest", op.Shortest, Float32, optional(op.Shortest, samples))
	d.writes("Running", op.Running, Float64, 3*op.Rollout.Envs)
	d.writes("Recent", op.Recent, Float64, 1+2*RecentEpisodes)
	d.writes("Stats", op.Stats, Float64, float64sIn[EpisodeStats]())
	d.writes("Returns", op.Returns, Float64, optional(op.Returns, RecentEpisodes))
}

// EpisodeStats is the layout of Episodes.Stats. A mean over no episodes is NaN.
type EpisodeStats struct {
	Return, Length float64 // means over the recent episodes, of clean rewards
	Finished       float64 // the episodes that ended in this rollout
	ReportedReturn float64 // their mean return, of reported rewards
	Terminated     float64 // how many of them terminated
	Efficiency     float64 // their mean of min(1, Shortest / length), with a Shortest of 0 where it is left out
}
