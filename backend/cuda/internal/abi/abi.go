// Package abi is the one description of what passes from Go to the kernels. The launches fill in its structs, and
// kernels/cuda/arguments.cuh is generated from them. An operation that holds only tensors and numbers is passed as it
// is, so its struct in package backend is part of the description.
//
// On the card every number is a 64-bit word, and a struct is its fields end to end.
package abi

//go:generate go run ./gen ../../../../kernels/cuda/arguments.cuh

import (
	"reflect"

	"github.com/rltrain/rltrain/backend"
)

// Sizes that the launches and the kernels must agree on.
const (
	Threads     = 256 // of every block but a walk's, or one that holds a small network
	Warp        = 32
	Quad        = 4   // the floats of a 128-bit load
	TileRows    = 64  // that a fused kernel takes through a network at once
	Crew        = 128 // the threads that a tile's product with 64 outputs keeps busy, with 8x4 results each
	Strip       = 64  // the outputs whose weights' gradient a crew takes in that way
	FewRows     = 16  // up to which a tile's product has a thread for two results instead
	FewInputs   = 24  // up to which a layer's weights' gradient has a thread for four
	Team        = 8   // the threads that finish a row. They read whole sectors of global memory, and no bank of shared memory twice
	MaxLayers   = 8   // of a fused network
	MaxLinks    = 12  // of a chain
	MergeLanes  = 4   // the threads that add up one entry of many shards. Each eight neighbours read a whole sector
	LinkWords   = 24
	AdamEntries = 4 // the parameters of a thread
)

// The sizes of an unfused product. A block takes a square tile of results, with two threads for each of its rows. Both operands
// pass through a ring of slices in shared memory, which fits in the 64 KiB of the smallest card.
const (
	SmallTile      = 64
	SmallRing      = 4
	LargeTile      = 128
	LargeRing      = 3
	Slice          = 16                  // the terms of each sum that a slice holds
	SliceLineBytes = 2 * (Slice + 1) * 4 // of both operands' slices, for each row of the tile
	MaxSums        = 8                   // that one launch merges
)

// The kernels that can be a chain's links.
const (
	MapLink = iota
	CopyLink
	ClearLink
	AdamBeginLink
	ReduceLink
	ReduceMergeLink
	ReduceThinLink
	MinibatchMergeLink
	// The rest are only in an update.
	GateLink // a Map that may close a gate
	ShuffleLink
	PassLink
	NormLink
	AdamLink
)

// Constants are those that the kernels get, each with a k before its name.
var Constants = map[string]int{
	"Threads": Threads, "Warp": Warp, "Quad": Quad, "TileRows": TileRows, "AdamEntries": AdamEntries,
	"SmallTile": SmallTile, "SmallRing": SmallRing, "LargeTile": LargeTile, "LargeRing": LargeRing, "Slice": Slice, "SliceLineBytes": SliceLineBytes,
	"RecentEpisodes": backend.RecentEpisodes, "Tanh": int(backend.Tanh), "ReLU": int(backend.ReLU),
	"Identity": int(backend.Identity), "ELU": int(backend.ELU), "SiLU": int(backend.SiLU), "Team": Team, "InverseNormEpsilon": 1 / backend.NormEpsilon,
	"Mean": int(backend.Mean), "Minimum": int(backend.Minimum), "Maximum": int(backend.Maximum), "Norm": int(backend.Norm),
	"MeanAndVariance": int(backend.MeanAndVariance), "FirstNotFinite": int(backend.FirstNotFinite),
	"Crew": Crew, "Strip": Strip, "FewRows": FewRows, "FewInputs": FewInputs, "MergeLanes": MergeLanes,
	"MapLink": MapLink, "CopyLink": CopyLink, "ClearLink": ClearLink, "AdamBeginLink": AdamBeginLink,
	"ReduceLink": ReduceLink, "ReduceMergeLink": ReduceMergeLink, "ReduceThinLink": ReduceThinLink, "MinibatchMergeLink": MinibatchMergeLink,
	"GateLink": GateLink, "ShuffleLink": ShuffleLink, "PassLink": PassLink, "NormLink": NormLink, "AdamLink": AdamLink,
	"StepsAhead": StepsAhead, "OptimizerStateQuads": OptimizerStateQuads, "NoParameter": NoParameter, "Loose": Loose,
}

// Structs are those that the kernels get, with all that they hold.
var Structs = []any{
	Frame{}, AdvanceArgs{}, TransferArgs{}, ChainArgs{}, Call{}, ReduceArgs{}, ShardsArgs{},
	backend.Copy{}, backend.Clear{}, backend.Shuffle{}, EpisodesArgs{}, PlayArgs{},
	LayerArgs{}, InputGradientArgs{}, WeightGradientArgs{}, LossArgs{}, ForwardArgs{}, MinibatchArgs{}, AdamBeginArgs{}, AdamArgs{},
	FinishArgs{}, NormGradientArgs{}, MergeArgs{},
	UpdateArgs{}, UpdatePass{},
}

// Passed is whether a field of this type reaches the card. A kernel knows the types of its tensors.
func Passed(field reflect.Type) bool {
	return field != reflect.TypeFor[backend.Type]() && field != reflect.TypeFor[backend.Shape]()
}

// Append adds the words of a struct. Given a pointer into the heap and room for the words, it allocates nothing.
func Append(words []int64, value any) []int64 {
	return appendValue(words, reflect.Indirect(reflect.ValueOf(value)))
}

// Reads is whether a struct of arguments holds a counter, as each tensor that moves with it does.
func Reads(value any, counter backend.Counter) bool { return reads(reflect.ValueOf(value), counter) }

func reads(v reflect.Value, counter backend.Counter) bool {
	found := v.Type() == reflect.TypeFor[backend.Counter]() && v.Int() == int64(counter)
	for i := 0; v.Kind() == reflect.Struct && i < v.NumField(); i++ {
		found = found || reads(v.Field(i), counter)
	}
	for i := 0; v.Kind() == reflect.Array && i < v.Len(); i++ {
		found = found || reads(v.Index(i), counter)
	}
	return found
}

func appendValue(words []int64, v reflect.Value) []int64 {
	switch {
	case !Passed(v.Type()):
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			words = appendValue(words, v.Field(i))
		}
	case v.Kind() == reflect.Array:
		for i := range v.Len() {
			words = appendValue(words, v.Index(i))
		}
	case v.CanInt():
		words = append(words, v.Int())
	case v.CanUint():
		words = append(words, int64(v.Uint()))
	case v.Bool():
		words = append(words, 1)
	default:
		words = append(words, 0)
	}
	return words
}
