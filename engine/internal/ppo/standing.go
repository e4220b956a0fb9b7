package ppo

import "github.com/rltrain/rltrain/engine/internal/learning"

// standing is what a seed has left to do after an iteration, which stands whatever becomes of its evaluation.
type standing struct {
	owed bool // an evaluation
	cut  bool // whether the latest one met an episode that did not end

	held bool // whether line waits for the evaluation
	line learning.Metrics
}
