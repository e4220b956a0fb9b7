package offpolicy_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cpu"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
	_ "github.com/rltrain/rltrain/engine/internal/learn/algorithms"
	"github.com/rltrain/rltrain/engine/internal/learn/offpolicy"
	"github.com/rltrain/rltrain/engine/internal/learn/oracle"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/envs/catalog"
	"github.com/rltrain/rltrain/kernels"
	"github.com/rltrain/rltrain/nn"
)

// run is a config as KEY=VALUE words, of which the last for a key counts. A key that begins with a dot is of the learner's table.
type run string

// small has five iterations of four rounds, and a ring of 45 + 24 records.
const small run = `preset=sb3 seed=1 steps=120 eval.episodes=0 env.n_envs=3 env.max_episode_steps=5 network.hidden=[9,6]
	.iteration_steps=24 .train_freq=2 .gradient_steps=2 .batch_size=20 .buffer_size=45 .learning_starts=10 .gamma=0.9 .learning_rate=0.003`

// Each learner in a built-in task and in a hosted one.
const (
	sac       = small + " algorithm=sac env.id=Pendulum-v1"
	td3       = small + " algorithm=td3 env.id=Pendulum-v1 .action_noise=ornstein-uhlenbeck .policy_delay=3"
	dqn       = small + " algorithm=dqn env.id=CartPole-v1 env.max_episode_steps=13 .target_update_interval=17 .exploration_fraction=0 .exploration_final_eps=0.5"
	hostedSAC = sac + " env.id=Drift"
	hostedTD3 = td3 + " env.id=Drift"
	hostedDQN = dqn + " env.id=Drift env.max_episode_steps=5 env.options.discrete=true"
)

var (
	builtIn  = []run{sac, td3, dqn}
	hosted   = []run{hostedSAC, hostedTD3, hostedDQN}
	everyRun = slices.Concat(builtIn, hosted)
)

// busy turns on everything that keeps state between iterations.
const busy = `env.normalize_obs=true env.normalize_reward=true env.corruption.kind=uniform .n_steps=3 regulator=meta-trust,reflection`

func (r run) with(words string) run { return r + " " + run(words) }

func (r run) value(key string) string {
	return strings.Fields(string(r[strings.LastIndex(string(r), " "+key+"=")+len(key)+2:]))[0]
}

func each(t *testing.T, runs []run, test func(*testing.T, run)) {
	for _, r := range runs {
		t.Run(r.value("algorithm")+" in "+r.value("env.id"), func(t *testing.T) { test(t, r) })
	}
}

func (r run) resolve(t *testing.T, file string) (*config.Config, error) {
	sources := settings.Sources{File: &settings.File{Name: "test.toml", Data: []byte(file)}, Ask: catalog.Asker(t.Context())}
	for word := range strings.FieldsSeq(string(r)) {
		key, value, _ := strings.Cut(word, "=")
		if key[0] == '.' {
			key = r.value("algorithm") + key
		}
		sources.Overrides = append(sources.Overrides, settings.Override{Key: key, Value: value, Flag: "--set"})
	}
	c, err := settings.Resolve(sources)
	return &c, err
}

func (r run) config(t *testing.T) *config.Config {
	t.Helper()
	c, err := r.resolve(t, "")
	must(t, err)
	return c
}

func onCPU(t *testing.T, threads int) backend.Backend {
	t.Helper()
	isa, err := kernels.Detect()
	must(t, err)
	return cpu.New(isa, threads)
}

// learner fails its test at any error. Its methods that take no slot are of the first seed.
type learner struct {
	offpolicy.Inside
	t *testing.T
}

// load returns a learner that has been neither initialised nor restored.
func load(t *testing.T, b backend.Backend, configs ...*config.Config) learner {
	t.Helper()
	l, err := learn.Of(configs[0]).Training.New(b, configs...)
	must(t, err)
	t.Cleanup(func() { must(t, l.Close()) })
	return learner{l.(interface{ Inside() offpolicy.Inside }).Inside(), t}
}

func start(t *testing.T, b backend.Backend, runs ...run) learner {
	t.Helper()
	var configs []*config.Config
	for _, r := range runs {
		configs = append(configs, r.config(t))
	}
	l := load(t, b, configs...)
	must(t, l.Init(t.Context()))
	return l
}

// advance takes so many iterations, and returns the last one's lines.
func (l learner) advance(iterations int) (lines []learn.Metrics) {
	l.t.Helper()
	for range iterations {
		var err error
		lines, err = l.Iterate(l.t.Context())
		must(l.t, err)
	}
	return lines
}

func (l learner) finish() learner {
	l.t.Helper()
	for !l.Done() {
		l.advance(1)
	}
	return l
}

// figure is a line's number under a key of the log, or a tag of TensorBoard.
func (l learner) figure(line learn.Metrics, name string) float64 {
	l.t.Helper()
	for _, column := range learn.Of(l.Agents[0].Config).Results.Columns {
		if name == column.Key || name == column.Tag {
			return line.Figures[column.Figure]
		}
	}
	for _, v := range line.Values {
		if v.Name == name {
			return v.Value
		}
	}
	l.t.Fatalf("%s is not logged", name)
	return 0
}

func (l learner) peek(tensor backend.Tensor) []float64 {
	l.t.Helper()
	data := make([]byte, tensor.Bytes())
	must(l.t, l.Machine.Read(tensor, 0, data))
	return oracle.Floats(backend.Array{Type: tensor.Type, Data: data})
}

func (l learner) rows(tensor backend.Tensor) [][]float64 {
	l.t.Helper()
	return slices.Collect(slices.Chunk(l.peek(tensor), tensor.Width()))
}

// kept is the tensor that a checkpoint holds under a name.
func (l learner) kept(name string) backend.Tensor {
	return l.State[slices.IndexFunc(l.State, func(p nn.Part) bool { return p.Name == name })].Tensor
}

// saved is all that a seed needs to go on: its snapshot, and last the records that it remembers.
func (l learner) saved(slot int) []backend.Array {
	l.t.Helper()
	arrays, err := l.Part(slot, 1).Snapshot()
	must(l.t, err)
	first, end := l.Remembered(slot)
	data := make([]byte, 4*l.RecordWidth()*int(end-first))
	must(l.t, l.ReadRecords(slot, first, data))
	return append(arrays, backend.Array{Name: "records", Type: backend.Float32, Data: data})
}

// resumed is a new learner that goes on from what one seed has saved.
func resumed(t *testing.T, b backend.Backend, r run, saved []backend.Array) learner {
	t.Helper()
	l := load(t, b, r.config(t))
	must(t, l.Restore(saved[:len(saved)-1]))
	first, _ := l.Remembered(0)
	must(t, l.WriteRecords(0, first, saved[len(saved)-1].Data))
	return l
}

// differing names the arrays of a whose bytes b does not have.
func differing(a, b []backend.Array) (names []string) {
	for i := range a {
		if i >= len(b) || !bytes.Equal(a[i].Data, b[i].Data) {
			names = append(names, a[i].Name)
		}
	}
	return names
}

// step is a record of the buffer.
type step struct {
	observation, action, next []float64
	reward                    float64
	terminated                bool
}

// buffer lists the steps that are remembered, oldest first.
func (l learner) buffer() (steps []step) {
	l.t.Helper()
	saved, width, actions := l.saved(0), l.Collector.Next.Width(), l.Collector.Action.Width()
	for record := range slices.Chunk(oracle.Floats(saved[len(saved)-1]), l.RecordWidth()) {
		rest := record[width+actions:]
		steps = append(steps, step{record[:width], record[width:][:actions], rest[2:][:width], rest[0], int(rest[1])%2 == 1})
	}
	return steps
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
