package collect

import (
	"math"
	"slices"
	"unsafe"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/learn/metric"
	"github.com/rltrain/rltrain/envs/task"
)

// reports adds up by episode what a script reports in an evaluation. Without names it does nothing.
type reports struct {
	names         []string
	infos, finals []string // their metrics
	succeeded     int      // the place of successInfo, or -1
	rows          int      // of a seed

	tensor backend.Tensor // [EvalSteps][rows][names]
	latest []float32      // the host's copy, for all seeds
	sofar  []reported     // [seeds][rows][names], of the wave's episodes
	shown  []learn.Value
}

// reported is an episode's account of one name. Its last value is NaN if it has none.
type reported struct{ sum, count, last float64 }

func newReports(plan *backend.Plan, t *task.Task, rows int) reports {
	r := reports{rows: rows}
	if t.Script != nil {
		r.names = t.Script.Infos
	}
	for _, name := range r.names {
		r.infos, r.finals = append(r.infos, metric.Info+name), append(r.finals, metric.Final+name)
	}
	r.succeeded, r.tensor = slices.Index(r.names, successInfo), plan.Matrix(backend.Float32, EvalSteps*rows, len(r.names))
	return r
}

// window is where a step writes.
func (r *reports) window(step backend.Counter) backend.Tensor {
	if len(r.names) == 0 {
		return backend.Tensor{}
	}
	return r.tensor.Each(step, r.rows)
}

func (r *reports) hostBytes() int {
	return r.tensor.Bytes() + r.rows*len(r.names)*int(unsafe.Sizeof(reported{}))
}

// begin starts a wave.
func (r *reports) begin(seeds int) {
	if r.sofar == nil {
		r.latest, r.sofar = make([]float32, seeds*r.tensor.Len), make([]reported, seeds*r.rows*len(r.names))
	}
	for i := range r.sofar {
		r.sofar[i] = reported{last: math.NaN()}
	}
}

func (r *reports) download(machine backend.Machine) error {
	if len(r.names) == 0 {
		return nil
	}
	return machine.Read(r.tensor, 0, backend.Bytes(r.latest))
}

// of is what a step reported, by its place among the latest rewards.
func (r *reports) of(step int) []float32 { return r.latest[step*len(r.names):][:len(r.names)] }

// count adds a step to its row's episode.
func (r *reports) count(row, step int) {
	for name, value := range r.of(step) {
		switch sofar, x := &r.sofar[row*len(r.names)+name], float64(value); {
		case math.IsInf(x, 0):
			sofar.last = math.NaN()
		case !math.IsNaN(x):
			*sofar = reported{sofar.sum + x, sofar.count + 1, x}
		}
	}
}

// values is the finite numbers of a step, until the next call.
func (r *reports) values(step int) []learn.Value {
	r.shown = r.shown[:0]
	for name, value := range r.of(step) {
		if value-value == 0 {
			r.shown = append(r.shown, learn.Value{Name: r.names[name], Value: float64(value)})
		}
	}
	return r.shown
}

// success is 0 or 1, or NaN if the script never says. An episode that has not said is no success.
func (r *reports) success(row int) float64 {
	if r.succeeded < 0 {
		return math.NaN()
	}
	if math.Abs(r.sofar[row*len(r.names)+r.succeeded].last) > 0 {
		return 1
	}
	return 0
}

// enter ends a wave, in which each agent has played so many episodes from the first on.
func (r *reports) enter(s *scores, first, envs int) error {
	for i, sofar := range r.sofar {
		row, name := i/len(r.names), i%len(r.names)
		agent, episode := row/envs, first+row%envs
		s.add(agent, r.infos[name], metric.Share{Episode: episode, Sum: sofar.sum, Count: sofar.count})
		if !math.IsNaN(sofar.last) {
			s.add(agent, r.finals[name], metric.Share{Episode: episode, Sum: sofar.last, Count: 1})
		}
	}
	return s.checkGrowth()
}
