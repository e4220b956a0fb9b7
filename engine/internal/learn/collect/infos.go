package collect

import (
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/learn/metric"
	"github.com/rltrain/rltrain/kernels/trace"
	"github.com/rltrain/rltrain/nn"
)

// successInfo is the name under which an environment says how its episode went.
const successInfo = "is_success"

// infos adds up on the device what a script reports in training, to the figures that hostedRollout.readInfos gives. It is nil,
// and does nothing, if the script reports nothing.
type infos struct {
	count, success int            // success is the place of successInfo, or -1
	reported       backend.Tensor // [steps][envs][infos]
	last           backend.Tensor // [envs][infos][2]: the open episode's latest value, and 1 if it has one
	totals         backend.Tensor // [infos][2] of Total: over the steps, and over the episodes' last values
	recent         backend.Tensor // as backend.Episodes keeps it, with outcomes for returns

	keys                   []infoKey // in the order of the log
	totalsHere, recentHere []float64
}

// infoKey is a logged name, and the place of its Total.
type infoKey struct {
	name  string
	place int
}

func newInfos(r *Rollout, names []string) *infos {
	if len(names) == 0 {
		return nil
	}
	plan, n := r.Plan, len(names)
	f := &infos{
		count: n, success: slices.Index(names, successInfo), reported: plan.Matrix(backend.Float32, r.Shape.Samples(), n),
		last: r.floats(2 * r.Shape.Envs * n), totals: plan.Tensor(backend.Float64, 4*n),
	}
	if f.success >= 0 {
		f.recent = plan.Tensor(backend.Float64, r.recentEpisodes.Len)
	}
	for i, name := range names {
		f.keys = append(f.keys, infoKey{metric.Info + name, 2 * i}, infoKey{metric.Final + name, 2*i + 1})
	}
	slices.SortFunc(f.keys, func(a, b infoKey) int { return strings.Compare(a.name, b.name) })
	return f
}

// state outlives an iteration. Checkpoints hold these names.
func (f *infos) state() []nn.Part {
	switch {
	case f == nil:
		return nil
	case f.success < 0:
		return []nn.Part{nn.Whole("infos.last", f.last)}
	}
	return []nn.Part{nn.Whole("infos.last", f.last), nn.Whole("infos.outcomes", f.recent)}
}

func (f *infos) hostBytes() int {
	if f == nil {
		return 0
	}
	const valueBytes = 3 * 24 // a learn.Value, in the seed and in its line, with room to grow
	return f.totals.Bytes() + f.recent.Bytes() + len(f.keys)*valueBytes
}

// ops follow the rollout. They add up each environment's numbers, and then the environments'.
func (f *infos) ops(r *Rollout) []backend.Op {
	if f == nil {
		return nil
	}
	partial := r.Plan.Matrix(backend.Float32, r.Shape.Envs, f.totals.Len)
	ops := []backend.Op{backend.Clear{Tensor: partial}, f.walk(r, partial), backend.Reduce{Kind: backend.Sum, Values: partial, Out: f.totals}}
	if f.success < 0 {
		return ops
	}
	outcomes, running := r.floats(r.Shape.Samples()), r.Plan.Tensor(backend.Float64, r.openEpisodes.Len)
	return append(ops,
		r.Plan.Map("outcomes", outcomes.Len, func(sample *backend.Row) { sample.Own(outcomes).Set(0, sample.Own(f.reported).At(f.success)) }),
		backend.Clear{Tensor: running},
		backend.Episodes{
			Rollout: r.Ends, Clean: outcomes, Reported: outcomes, Running: running, Recent: f.recent,
			Stats: r.Plan.Tensor(backend.Float64, r.gauge(&r.Gauges.Layout.Episodes).Len),
		})
}

// walk has a row for each name of each environment. If one name is successInfo, it leaves in the place of what was reported the
// outcome that each step's episode ended in, or outcomeUnknown.
func (f *infos) walk(r *Rollout, partial backend.Tensor) backend.Op {
	// Sums and counts shrink alike, by a power of two, so that float32 holds the sum of any finite numbers.
	envs, shrink := r.Shape.Envs, math.Ldexp(1, -bits.Len(uint(r.Shape.Steps)))
	return r.walk("infos", envs*f.count, func(row *backend.Row, loop func(func(trace.Value))) {
		var totals [4]compensatedSum
		for i := range totals {
			totals[i] = compensatedSum{row.Var(row.Own(partial).At(i)), row.Var(trace.Const(0))}
		}
		add := func(total []compensatedSum, value, counts trace.Value) {
			total[0].add(trace.Select(counts, value, trace.Const(0)).Times(shrink))
			total[1].add(counts.To(trace.Float32).Times(shrink))
		}
		env, last, has := row.Row().Div(trace.Integer(f.count)), row.Var(row.Own(f.last).At(0)), row.Var(row.Own(f.last).At(1).Above(0))
		loop(func(t trace.Value) {
			value, sample := row.Column(f.reported).Load(t), t.Mul(trace.Integer(envs)).Add(env)
			ended := row.Shared(r.Ends.Terminated).Load(sample).Or(row.Shared(r.Ends.Truncated).Load(sample)).To(trace.Bool)
			finite, silent := value.IsFinite(), value.NotEqual(value)
			latest, known := trace.Select(finite, value, last.Get()), finite.Or(silent.And(has.Get()))
			add(totals[:2], value, finite)
			add(totals[2:], latest, ended.And(known))
			last.Set(latest)
			has.Set(known.And(ended.Not()))
			if f.success >= 0 {
				outcome := trace.Select(latest.Equal(trace.Const(0)), trace.Const(outcomeFailure), trace.Const(outcomeSuccess))
				row.Column(f.reported).Store(t, trace.Select(ended.And(known), outcome, trace.Const(outcomeUnknown)))
			}
		})
		for i, total := range totals {
			row.Own(partial).Set(i, total.sum.Get())
		}
		row.Own(f.last).SetValues(last.Get(), has.Get().To(trace.Float32))
	})
}

// compensatedSum is Kahan's, which is nearly as accurate as one in float64. That type would send the whole map to the interpreter.
type compensatedSum struct{ sum, excess trace.Var }

func (c compensatedSum) add(x trace.Value) {
	before, term := c.sum.Get(), x.Sub(c.excess.Get())
	c.sum.Set(before.Add(term))
	c.excess.Set(c.sum.Get().Sub(before).Sub(term))
}

// read gives each seed that is learning its Infos.
func (f *infos) read(machine backend.Machine, seeds []*Seed) error {
	if f == nil {
		return nil
	}
	if f.totalsHere == nil {
		f.totalsHere, f.recentHere = make([]float64, len(seeds)*f.totals.Len), make([]float64, len(seeds)*f.recent.Len)
	}
	err := machine.Read(f.totals, 0, backend.Bytes(f.totalsHere))
	if err == nil && f.success >= 0 {
		err = machine.Read(f.recent, 0, backend.Bytes(f.recentHere))
	}
	for _, s := range seeds {
		if err != nil || !s.Learning() {
			continue
		}
		if s.Infos = s.Infos[:0]; f.success >= 0 {
			recent := f.recentHere[s.Slot*f.recent.Len:][:f.recent.Len]
			if rate, _ := successRate(recent[0], recent[1:], 2); recent[0] > 0 { // even if none has said, since any could have
				s.Infos = append(s.Infos, learn.Value{Name: metric.SuccessRate, Value: rate})
			}
		}
		for _, key := range f.keys {
			if total := f.totalsHere[s.Slot*f.totals.Len+2*key.place:]; total[1] > 0 {
				s.Infos = append(s.Infos, learn.Value{Name: key.name, Value: total[0] / total[1]})
			}
		}
	}
	return err
}
