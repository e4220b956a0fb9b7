package planar

// The "tuned" presets. docs/environments.md has what they reach, and how long they take.
const (
	halfCheetahTuned = ``
	hopperTuned      = ``
	walkerTuned      = ``
)
