// Package algorithms registers every algorithm, and is alone in importing them. A program that resolves a config imports it
// for that effect, as the package engine does.
package algorithms

import (
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/learn/dqn"
	"github.com/rltrain/rltrain/engine/internal/learn/ppo"
	"github.com/rltrain/rltrain/engine/internal/learn/sac"
	"github.com/rltrain/rltrain/engine/internal/learn/tabular"
	"github.com/rltrain/rltrain/engine/internal/learn/td3"
)

func init() {
	learn.Register(&ppo.Algorithm)
	learn.Register(sac.Algorithm)
	learn.Register(td3.Algorithm)
	learn.Register(dqn.Algorithm)
	learn.Register(&tabular.Algorithm)
}
