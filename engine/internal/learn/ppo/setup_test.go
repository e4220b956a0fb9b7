package ppo

import (
	"bytes"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cpu"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/learn/collect"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/envs/catalog"
	"github.com/rltrain/rltrain/kernels"
)

// small is a run of four iterations that even the emulator finishes in moments.
const small = `
preset = "sb3"
steps = 240
env.n_envs = 3
env.max_episode_steps = 13
network.hidden = [12, 9]
ppo.n_steps = 20
ppo.batch_size = 25
ppo.n_epochs = 2
eval.episodes = 3
`

// busy turns on everything that keeps state between iterations.
var busy = []string{
	"env.id", "Pendulum-v1", "env.normalize_obs", "true", "env.normalize_reward", "true",
	"env.corruption.kind", "uniform", "env.corruption.final_probability", "0.9",
	"ppo.lr_schedule", "linear", "ppo.sample_weighting", "td-variance", "ppo.clip_range_vf", "0.2",
	"eval.every", "60", "regulator", "meta-trust,kl-adaptive,reflection,guard",
}

// configure resolves pairs of keys and values over the small run.
func configure(t testing.TB, pairs ...string) *config.Config {
	t.Helper()
	sources := settings.Sources{File: &settings.File{Name: "test.toml", Data: []byte(small)}, Ask: catalog.Asker(t.Context())}
	for pair := range slices.Chunk(pairs, 2) {
		sources.Overrides = append(sources.Overrides, settings.Override{Key: pair[0], Value: pair[1], Flag: "--set"})
	}
	c, err := settings.Resolve(sources)
	must(t, err)
	return &c
}

func fastestISA(t testing.TB) kernels.ISA {
	t.Helper()
	isa, err := kernels.Detect()
	must(t, err)
	return isa
}

func onCPU(t testing.TB, threads int) backend.Backend { return cpu.New(fastestISA(t), threads) }

func agentsOf(c *config.Config, seeds ...int64) []collect.Agent {
	var agents []collect.Agent
	for _, seed := range seeds {
		agents = append(agents, collect.Agent{Config: c, Seed: seed})
	}
	return agents
}

// load returns a learner that has been neither initialised nor restored.
func load(t testing.TB, b backend.Backend, agents []collect.Agent) *Learner {
	t.Helper()
	l, err := builder.Load(b, agents)
	must(t, err)
	t.Cleanup(func() { must(t, l.Close()) })
	return l
}

func start(t testing.TB, b backend.Backend, agents []collect.Agent) *Learner {
	t.Helper()
	l := load(t, b, agents)
	must(t, l.Init(t.Context()))
	return l
}

func advance(t testing.TB, l *Learner) []learn.Metrics {
	t.Helper()
	metrics, err := l.Iterate(t.Context())
	must(t, err)
	return keep(metrics)
}

// keep copies metrics so that they outlive the next iteration.
func keep(metrics []learn.Metrics) []learn.Metrics {
	metrics = slices.Clone(metrics)
	for i := range metrics {
		metrics[i].Values = slices.Clone(metrics[i].Values)
	}
	return metrics
}

func finish(t testing.TB, l *Learner) []learn.Metrics {
	t.Helper()
	var all []learn.Metrics
	for !l.Done() {
		all = append(all, advance(t, l)...)
	}
	return all
}

// stateOf is one seed's share of a snapshot.
func stateOf(t testing.TB, l *Learner, slot int) []backend.Array {
	t.Helper()
	arrays, err := l.Snapshot()
	must(t, err)
	return shareOf(arrays, slot)
}

// saved is the first seed's share of a snapshot's array.
func saved(t testing.TB, l *Learner, name string) []float64 {
	t.Helper()
	state := stateOf(t, l, 0)
	return backend.Values[float64](state[slices.IndexFunc(state, func(a backend.Array) bool { return a.Name == name })].Data)
}

func shareOf(arrays []backend.Array, slot int) []backend.Array {
	share := slices.Clone(arrays)
	for i, a := range arrays {
		size := len(a.Data) / a.Shape[0]
		share[i].Shape, share[i].Data = a.Shape[1:], a.Data[slot*size:][:size]
	}
	return share
}

// differing names the arrays whose bytes are not the same.
func differing(a, b []backend.Array) []string {
	if len(a) != len(b) {
		return []string{"the number of arrays"}
	}
	var names []string
	for i := range a {
		if a[i].Name != b[i].Name || !bytes.Equal(a[i].Data, b[i].Data) {
			names = append(names, a[i].Name)
		}
	}
	return names
}

// peek reads a tensor of one seed.
func peek[T float32 | float64 | int32](t testing.TB, l *Learner, tensor backend.Tensor, slot int) []T {
	t.Helper()
	values := make([]T, tensor.Len)
	must(t, l.Machine.Read(tensor, slot, backend.Bytes(values)))
	return values
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
