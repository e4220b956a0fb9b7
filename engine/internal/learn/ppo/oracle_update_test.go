//go:build !race

package ppo

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	G "gorgonia.org/gorgonia"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn/oracle"
	"github.com/rltrain/rltrain/kernels/random"
	"github.com/rltrain/rltrain/nn"
)

// oracleAgent is a second PPO, in float64 on gorgonia's autodiff. From the learner it takes only the first parameters
// and what happened in each rollout. Values, log-probabilities, advantages, weights and Adam's state are its own.
type oracleAgent struct {
	config                   config.Config
	seed                     int64
	parameters, mean, square oracle.Arrays
	iteration, steps         int
	losses                   map[int]oracleFunction // by the size of the minibatch, since compiling takes most of the time
}

func oracleNewAgent(c config.Config, seed int64, parameters oracle.Arrays) *oracleAgent {
	return &oracleAgent{
		config: c, seed: seed, parameters: parameters, mean: oracleZeros(parameters), square: oracleZeros(parameters),
		losses: map[int]oracleFunction{},
	}
}

// oracleRollout is what happened in the learner's latest rollout, with observations and rewards as it learns from them.
func oracleRollout(t *testing.T, l *Learner) oracle.Arrays {
	t.Helper()
	return oracleRead(t, l, []nn.Part{
		nn.Whole("input", l.rollout.Input), nn.Whole("action", l.rollout.Action), nn.Whole("reward", l.rollout.Reward), nn.Whole("next", l.rollout.Next),
		nn.Whole("terminated", l.rollout.Ends.Terminated), nn.Whole("truncated", l.rollout.Ends.Truncated),
	})
}

func (a *oracleAgent) graph(samples []oracleSample) *oracleGraph {
	return &oracleGraph{
		graph: G.NewGraph(), config: &a.config, parameters: a.parameters, samples: samples, inputs: map[*G.Node]func() []float64{},
	}
}

// samples judges a rollout: generalised advantage estimation, and the weights of TD-variance.
func (a *oracleAgent) samples(t *testing.T, rollout oracle.Arrays) []oracleSample {
	t.Helper()
	c, n, envs := a.config.PPO, rolloutSize(&a.config), a.config.Env.NEnvs
	width := len(rollout["next"]) / n
	samples, successors := make([]oracleSample, n), make([]oracleSample, n)
	for i := range n {
		samples[i] = oracleSample{input: rollout["input"][i*width:][:width], action: rollout["action"][i], weight: 1}
		successors[i].input = rollout["next"][i*width:][:width]
	}
	g := a.graph(samples)
	logProb, _ := g.policy()
	forward := g.compile(t, map[string]*G.Node{"log_prob": logProb, "value": g.network("critic")[0]})
	now, _ := forward(a.parameters, samples)
	next, _ := forward(a.parameters, successors)

	deltas := make([]float64, n)
	for i := n - 1; i >= 0; i-- {
		s := &samples[i]
		s.logProb, s.value = now["log_prob"][i], now["value"][i]
		deltas[i] = rollout["reward"][i] + c.Gamma*next["value"][i]*(1-rollout["terminated"][i]) - s.value
		s.advantage = deltas[i]
		if i+envs < n && rollout["terminated"][i] == 0 && rollout["truncated"][i] == 0 {
			s.advantage += c.Gamma * c.GAELambda * samples[i+envs].advantage
		}
		s.target = s.advantage + s.value
	}

	if c.SampleWeighting == "td-variance" {
		mean, variance := stat.PopMeanVariance(deltas, nil)
		weights := make([]float64, n)
		for i, delta := range deltas {
			weights[i] = 1 / (1 + (delta-mean)*(delta-mean)/variance)
		}
		for i := range samples {
			samples[i].weight = weights[i] / stat.Mean(weights, nil)
		}
	}
	return samples
}

// minibatches cuts one epoch in the learner's order. A last sample that would be alone joins the minibatch before it.
func (a *oracleAgent) minibatches(samples []oracleSample, epoch int) [][]oracleSample {
	order := random.SeedKey(a.seed).Stream(random.Order, uint32(a.iteration)).Permutation(uint32(epoch), uint32(len(samples)))
	shuffled := make([]oracleSample, len(samples))
	for i := range shuffled {
		shuffled[i] = samples[order.At(uint32(i))]
	}
	batches := slices.Collect(slices.Chunk(shuffled, a.config.PPO.BatchSize))
	if last := len(batches) - 1; len(batches[last]) == 1 {
		batches = append(batches[:last-1], slices.Concat(batches[last-1:]...))
	}
	if a.config.PPO.NormalizeAdvantage {
		for _, batch := range batches {
			var advantages []float64
			for _, s := range batch {
				advantages = append(advantages, s.advantage)
			}
			mean, deviation := stat.MeanStdDev(advantages, nil)
			for i := range batch {
				batch[i].advantage = (batch[i].advantage - mean) / (deviation + 1e-8)
			}
		}
	}
	return batches
}

// update is one iteration's learning.
func (a *oracleAgent) update(t *testing.T, rollout oracle.Arrays) oracleOutcome {
	t.Helper()
	before, samples := a.parameters, a.samples(t, rollout)
	logged := oracle.Arrays{}
	for epoch := range a.config.PPO.NEpochs {
		logged["approx_kl"] = nil
		for _, batch := range a.minibatches(samples, epoch) {
			if a.losses[len(batch)] == nil {
				g := a.graph(batch)
				a.losses[len(batch)] = g.compile(t, g.loss())
			}
			values, gradient := a.losses[len(batch)](a.parameters, batch)
			var kl, clipped float64
			for _, ratio := range values["ratio"] {
				kl += ratio - 1 - math.Log(ratio)
				if math.Abs(ratio-1) > a.config.PPO.ClipRange {
					clipped++
				}
			}
			for name, value := range map[string]float64{
				"policy_loss": values["policy_loss"][0], "value_loss": values["value_loss"][0], "entropy": values["entropy"][0],
				"approx_kl": kl / float64(len(batch)), "clip_fraction": clipped / float64(len(batch)), "grad_norm": a.step(gradient),
			} {
				logged[name] = append(logged[name], value)
			}
		}
	}
	a.iteration++
	outcome := oracleOutcome{before: before, after: a.parameters, mean: a.mean, square: a.square, metrics: map[string]float64{}}
	for name, values := range logged {
		outcome.metrics[name] = stat.Mean(values, nil)
	}
	return outcome
}

// step clips the gradient and applies Adam (Kingma and Ba, algorithm 1). It returns the norm before clipping.
func (a *oracleAgent) step(gradient oracle.Arrays) (norm float64) {
	const beta1, beta2, epsilon = 0.9, 0.999, 1e-5
	for _, values := range gradient {
		norm = math.Hypot(norm, floats.Norm(values, 2))
	}
	rate := a.config.PPO.LearningRate
	if a.config.PPO.LRSchedule == "linear" {
		rate *= 1 - float64(a.iteration)/float64(iterationsOf(&a.config))
	}
	a.steps++
	moved := oracleZeros(a.parameters)
	for name, values := range gradient {
		mean, square := a.mean[name], a.square[name]
		for i, g := range values {
			g *= min(1, a.config.PPO.MaxGradNorm/(norm+1e-6))
			mean[i], square[i] = beta1*mean[i]+(1-beta1)*g, beta2*square[i]+(1-beta2)*g*g
			unbiasedMean := mean[i] / (1 - math.Pow(beta1, float64(a.steps)))
			unbiasedSquare := square[i] / (1 - math.Pow(beta2, float64(a.steps)))
			moved[name][i] = a.parameters[name][i] - rate*unbiasedMean/(math.Sqrt(unbiasedSquare)+epsilon)
		}
	}
	a.parameters = moved
	return norm
}
