package ppo

import (
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/learn/cohort"
)

// Algorithm is PPO as the engine sees it.
var Algorithm = learn.Algorithm{
	Name: "ppo", Title: "PPO",
	Settings: ownSettings,
	Training: builder.Training(learn.Training{Length: length, Work: work, Trial: trial}),
	Policy:   builder.Policy(learn.Policy{Noun: "a policy of ppo", Stochastic: true}),
	Results:  learn.Results{Columns: columns, Charts: charts},
}

var builder = cohort.Builder[*Learner]{ShapeOf: shapeOf, LayOut: layOut}

// The places in learn.Metrics.Figures, which a checkpoint holds in this order. The first six are means over the update's
// minibatches, but approxKL over its last epoch's.
const (
	policyLoss = iota
	valueLoss
	entropy
	approxKL
	clipFraction
	gradNorm
	explainedVariance // of the value targets, by the values before the update
	figureCount
)

var columns = []learn.Column{
	{Key: "policy_loss", Figure: policyLoss, Tag: "train/policy_gradient_loss"},
	{Key: "value_loss", Figure: valueLoss, Tag: "train/value_loss"},
	{Key: "entropy", Figure: entropy, Tag: "train/entropy_loss", Negated: true},
	{Key: "approx_kl", Figure: approxKL, Tag: "train/approx_kl"},
	{Key: "clip_fraction", Figure: clipFraction, Tag: "train/clip_fraction"},
	{Key: "explained_variance", Figure: explainedVariance, Tag: "train/explained_variance"},
	{Key: "grad_norm", Figure: gradNorm, Tag: "train/grad_norm"},
}

var charts = []learn.Chart{
	{File: "losses", Title: "Losses", Caption: "Means over an update's minibatches.", Panels: []learn.Panel{
		{Label: "Policy loss", Key: "policy_loss"}, {Label: "Value loss", Key: "value_loss", Log: true}, {Label: "Entropy", Key: "entropy"},
	}},
	{File: "updates", Title: "Updates", Caption: "How far an update moved the policy, and how well the critic fits.", Panels: []learn.Panel{
		{Label: "Approximate KL", Key: "approx_kl"}, {Label: "Clip fraction", Key: "clip_fraction"}, {Label: "Explained variance", Key: "explained_variance"},
	}},
}

// rolloutSize is the steps that one seed takes in an iteration.
func rolloutSize(c *config.Config) int { return c.Env.NEnvs * c.PPO.NSteps }

// iterationsOf is how many one seed trains for.
func iterationsOf(c *config.Config) int64 {
	size := int64(rolloutSize(c))
	return (c.Steps + size - 1) / size
}

func length(c *config.Config) learn.Length {
	size := int64(rolloutSize(c))
	return learn.Length{Steps: iterationsOf(c) * size, IterationSteps: size}
}

// trialSteps is the length of a trial's rollout, unless a minibatch is larger.
const trialSteps = 256

func trial(c *config.Config) {
	c.PPO.NSteps = min(c.PPO.NSteps, (max(c.PPO.BatchSize, trialSteps)-1)/c.Env.NEnvs+1)
	c.PPO.LearningRate, c.Env.Corruption, c.Regulators = min(c.PPO.LearningRate, 1e-3), nil, nil
}
