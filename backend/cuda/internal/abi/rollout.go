package abi

import (
	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels/random"
)

// Segment is a distribution, and where it starts among the outputs, the action columns and the deviations.
type Segment struct {
	Gaussian                     bool
	Size, Output, Action, LogStd int
}

// Head is a backend.Head, whose Segments lie in Frame.Table.
type Head struct {
	TableIndex, Count, Outputs, Actions int
	LogStd, Mask                        backend.Tensor
}

// SampleArgs is a backend.Sample.
type SampleArgs struct {
	Head                                Head
	Output                              backend.Tensor
	Greedy                              bool
	Stream                              backend.Stream
	Step                                backend.Counter
	Low, High, Action, LogProb, Control backend.Tensor
}

// SampleMaskedArgs adds scratch for the outputs, which are not the operation's to change.
type SampleMaskedArgs struct {
	SampleArgs
	Masked backend.Tensor
}

// Envs is a backend.Envs.
type Envs struct {
	Options, Limit, State, Elapsed, Episodes backend.Tensor
	Purpose                                  random.Purpose
}

// ResetArgs is a backend.Reset.
type ResetArgs struct {
	Envs        Envs
	Observation backend.Tensor
}

// StepArgs is a backend.Step.
type StepArgs struct {
	Envs                                                               Envs
	Control, Reward, Terminated, Truncated, Next, Observation, Readout backend.Tensor
	NoReset                                                            bool
}

// PlayArgs is a loop in which a policy plays.
type PlayArgs struct {
	Steps     Chunks
	Counter   backend.Counter // the loop's
	Group     int             // the environments of a block, no more than its threads
	Pitch     int
	Actor     ResidentNetwork
	Input     backend.Tensor
	Normalize backend.Normalize // all absent if the actor takes observations as they are
	Sample    SampleArgs
	Step      StepArgs
}

// DiscountArgs adds the chunks of the rollout's steps.
type DiscountArgs struct {
	backend.Discount
	Steps Chunks
}

// AdvantagesArgs adds the chunks of the rollout's steps, counted from its end.
type AdvantagesArgs struct {
	backend.Advantages
	Steps Chunks
}

// EpisodesArgs adds the chunks of the rollout's steps, and what its four launches leave for each other.
type EpisodesArgs struct {
	backend.Episodes
	Steps  Chunks
	Counts backend.Tensor // Float64: the ends in each block's part of the samples
	Latest backend.Tensor // the kernels' Latest
	Sums   backend.Tensor // [envs] of the kernels' Sums
}

// TransitionsArgs is a backend.Transitions.
type TransitionsArgs struct {
	Head                                                                  Head
	Observation, Next, Action, Low, High, Terminated, Features, Continues backend.Tensor
}
