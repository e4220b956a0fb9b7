package abi

import "github.com/rltrain/rltrain/backend"

// PlayArgs is a fused backend.Rollout.
type PlayArgs struct {
	Steps         Chunks
	Counter       backend.Counter // the loop's
	Envs          int
	Group         int // the environments of a block, no more than its threads
	Pitch         int
	Actor         ResidentNetwork
	Input, Output backend.Tensor
	Before, After Call // the Maps on either side of the Forward
}

// EpisodesArgs adds the chunks of the rollout's steps, and what its four launches leave for each other.
type EpisodesArgs struct {
	backend.Episodes
	Steps  Chunks
	Counts backend.Tensor // Float64: the ends in each block's part of the samples
	Latest backend.Tensor // the kernels' Latest
	Sums   backend.Tensor // [envs] of the kernels' Sums
}
