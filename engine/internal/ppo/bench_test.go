package ppo

import (
	"testing"
	"time"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels"
)

// BenchmarkWorkloads trains on one thread, in the instruction set that RLTRAIN_ISA names. After each iteration it times
// a bare loop of multiply-adds, so that the share of peak holds on a machine whose speed drifts.
func BenchmarkWorkloads(b *testing.B) {
	for _, workload := range []struct {
		name  string
		pairs []string
	}{
		{"narrow", nil},
		{"wide", []string{"env.n_envs", "64", "ppo.n_steps", "128", "ppo.batch_size", "2048", "ppo.n_epochs", "4"}},
		{"pendulum", []string{
			"env.id", "Pendulum-v1", "env.n_envs", "4", "env.normalize_obs", "true", "network.activation", "relu",
			"ppo.n_steps", "1024", "ppo.batch_size", "256", "ppo.n_epochs", "2", "ppo.gamma", "0.9",
		}},
		{"large-network", []string{"env.n_envs", "16", "ppo.n_steps", "128", "ppo.batch_size", "256", "network.hidden", "[256, 256]"}},
	} {
		b.Run(workload.name, func(b *testing.B) {
			c := configure(b, "preset = 'sb3'\nsteps = 1e9", workload.pairs...)
			l := start(b, onCPU(b, 1), agentsOf(c, 1))
			var peak peakMeter
			for b.Loop() {
				advance(b, l)
				b.StopTimer()
				peak.sample(fastestISA(b))
				b.StartTimer()
			}
			stepsPerSecond := float64(b.N*c.RolloutSize()) / b.Elapsed().Seconds()
			perStep := operationsPerStep(l.policy.Actor, c.PPO.NEpochs) + operationsPerStep(l.policy.Critic, c.PPO.NEpochs)
			b.ReportMetric(stepsPerSecond, "steps/s")
			b.ReportMetric(perStep/1e3, "kFLOP/step")
			b.ReportMetric(peak.rate()/1e9, "peak-GFLOP/s")
			b.ReportMetric(100*perStep*stepsPerSecond/peak.rate(), "%peak")
		})
	}
}

// operationsPerStep counts two for each multiply-add: a forward pass in the rollout, and in each epoch a forward pass and
// a backward pass, which is twice the forward less the input's gradient.
func operationsPerStep(network backend.Network, epochs int) float64 {
	forward := 0
	for _, layer := range network.Layers {
		forward += 2 * layer.In * layer.Out
	}
	first := network.Layers[0]
	return float64(forward + epochs*(3*forward-2*first.In*first.Out))
}

type peakMeter struct {
	operations int64
	elapsed    time.Duration
}

func (p *peakMeter) sample(isa kernels.ISA) {
	begin := time.Now()
	p.operations += isa.PeakLoop(1 << 20)
	p.elapsed += time.Since(begin)
}

func (p *peakMeter) rate() float64 { return float64(p.operations) / p.elapsed.Seconds() }
