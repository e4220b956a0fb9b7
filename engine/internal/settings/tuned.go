package settings

import "github.com/rltrain/rltrain/envs/host"

// tunedFor is the preset "tuned" for a user's own environment, of which only the spaces are known.
func tunedFor(host.Spaces) string { return "" }
