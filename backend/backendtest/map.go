package backendtest

import (
	"math"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels/random"
	"github.com/rltrain/rltrain/kernels/trace"
)

// mapped traces a Map, of which plain is the reference.
func (r *rig) mapped(name string, rows int, describe func(row *backend.Row), plain func(s *seed, row int)) backend.Map {
	op := r.plan.Map(name, rows, describe)
	r.plain.maps[op.Function] = plain
	return op
}

// accumulate adds each value to its total, in Float64.
func (r *rig) accumulate(values, totals backend.Tensor) backend.Op {
	return r.mapped("accumulate", values.Len, func(row *backend.Row) {
		row.Own(totals).Set(0, row.Own(totals).At(0).Add(row.Own(values).At(0).To(trace.Float64)))
	}, func(s *seed, i int) {
		total := s.at(totals, i) + s.at(values, i)
		s.put(totals, i, total, s.slack(totals, i)+s.slack(values, i))
	})
}

// closeAbove clears a flag if a value is above a limit.
func (r *rig) closeAbove(flag, value, limit backend.Tensor) backend.Op {
	return r.mapped("close above", 1, func(row *backend.Row) {
		row.If(row.Number(value).Greater(row.Number(limit)), func() { row.Own(flag).Set(0, trace.Integer(0)) })
	}, func(s *seed, _ int) {
		if s.number(value) > s.number(limit) {
			s.set(flag, exact, 0)
		}
	})
}

// openEvery sets a flag at every so many turns, and clears it at the others.
func (r *rig) openEvery(flag, period backend.Tensor, turn backend.Counter) backend.Op {
	return r.mapped("open every", 1, func(row *backend.Row) {
		row.Own(flag).Set(0, row.Turn(turn).Rem(row.Number(period)).Equal(trace.Integer(0)).To(trace.Int32))
	}, func(s *seed, _ int) {
		s.set(flag, exact, indicator(s.counter(turn)%int(s.number(period)) == 0))
	})
}

// normalize shifts and clips rows. Out may be in.
func (r *rig) normalize(in, out backend.Tensor, rows int) backend.Op {
	width := in.Len / rows
	shift, bound := r.floats("shift", width, normal(0, 1)), r.setting("bound", math.Inf(1), 1, 2)
	return r.mapped("normalize", rows, func(row *backend.Row) {
		row.Each(width, func(i trace.Value) {
			row.Own(out).Store(i, row.Own(in).Load(i).Sub(row.Shared(shift).Load(i)).Clip(row.Number(bound).Neg(), row.Number(bound)))
		})
	}, func(s *seed, row int) {
		for i, x := range s.row(in, row, width) {
			s.near(out, row*width+i, clip(x-s.at(shift, i), -s.number(bound), s.number(bound)), single)
		}
	})
}

func mapCases() []testCase {
	return slices.Concat(atSizes("Map/views", viewsCase), []testCase{
		{"Map/in place", inPlace}, {"Map/scan", scan}, {"Map/ring", ring}, {"Map/counters and draws", draws},
		{"Map/float64", inFloat64}, {"Map/rows that part ways", partingWays}, {"Map/constants", constants},
	})
}

// constants has two Maps look numbers up, in a table that both read and in one of each's own. Some indices are out of range.
func constants(r *rig) (ops []backend.Op) {
	const rows = 65
	table := func(n int, step float32) (values []float32) {
		for i := range n {
			values = append(values, step*float32(i+1))
		}
		return values
	}
	common, index := table(1100, 1), r.ints("Index", rows, below(1200))
	for _, own := range [][]float32{table(7, 0.125), common[:17]} {
		out := r.output("Out", rows)
		ops = append(ops, r.mapped("look up", rows, func(row *backend.Row) {
			i := row.Own(index).At(0)
			row.Own(out).Set(0, row.Constant(own).Load(i.Rem(trace.Integer(20))).Add(row.Constant(common).Load(i)).Add(row.Constant(common).At(2)))
		}, func(s *seed, row int) {
			i := int(s.at(index, row))
			s.put(out, row, float64(own[min(i%20, len(own)-1)]+common[min(i, len(common)-1)]+common[2]), exact)
		}))
	}
	return ops
}

// viewsCase reads through every view, and writes a row and a column. An index outside a table reaches its last element.
func viewsCase(r *rig, n int) []backend.Op {
	const width, entries = 3, 5
	own, column := r.floats("Own", n*width, normal(0, 1)), r.floats("Column", width*n, normal(0, 1))
	shared, number := r.floats("Shared", width, normal(0, 1)), r.setting("Number", 0.5, -2, 3)
	table, index := r.floats("table", entries*width, normal(0, 1)).Reshape(width), r.ints("index", n, cycle(4, 0, 2, entries, -7, 1, 1<<24, 3))
	toRow, toColumn, numbers := r.output("row", n*width), r.output("column", width*n), r.tensor("numbers", backend.Int32, n)
	r.poisonable = append(r.poisonable, own, table)
	return []backend.Op{r.mapped("views", n, func(row *backend.Row) {
		picked := row.Pick(table, row.Own(index).At(0))
		for i := range width {
			row.Own(toRow).Set(i, row.Column(column).At(i).Mul(row.Number(number)).Add(picked.At(i)))
			row.Column(toColumn).Set(i, row.Own(own).At(i).Sub(row.Shared(shared).At(i)))
		}
		row.Own(numbers).Set(0, row.Row())
	}, func(s *seed, row int) {
		for i := range width {
			picked := int(min(uint32(int(s.at(index, row))*width+i), entries*width-1))
			s.put(toRow, row*width+i, float64(float32(s.at(column, i*n+row)*s.number(number)))+s.at(table, picked), exact)
			s.put(toColumn, i*n+row, s.at(own, row*width+i)-s.at(shared, i), exact)
		}
		s.put(numbers, row, float64(row), exact)
	})}
}

// inPlace has rows that are too long to be written out, and a NaN that must stay one.
func inPlace(r *rig) []backend.Op {
	const rows, width = 17, 70
	in := r.floats("In", rows*width, normal(0, 4))
	r.fills = append(r.fills, func(s *seed) { s.put(in, s.rng.IntN(in.Len), bySeed(1, math.NaN(), -1e30)(s, 0), exact) })
	return []backend.Op{r.normalize(in, r.output("Out", in.Len), rows), r.normalize(in, in, rows)}
}

// scan goes backwards along each column, as an estimate of advantages does.
func scan(r *rig) []backend.Op {
	const steps, envs = 41, 19
	rewards, ends := r.floats("rewards", steps*envs, normal(0, 1)), r.ints("ends", steps*envs, chance(0.1))
	gamma, returns := r.setting("gamma", 0.9, 0, 1), r.output("returns", steps*envs)
	return []backend.Op{r.mapped("scan", envs, func(row *backend.Row) {
		later := row.Var(trace.Const(0))
		row.Repeat(steps, func(turn trace.Value) {
			step := trace.Integer(steps - 1).Sub(turn)
			row.If(row.Column(ends).Load(step).To(trace.Bool), func() { later.Set(trace.Const(0)) })
			later.Set(later.Get().Mul(row.Number(gamma)).Add(row.Column(rewards).Load(step)))
			row.Column(returns).Store(step, later.Get())
		})
	}, func(s *seed, env int) {
		later := 0.0
		for i := (steps-1)*envs + env; i >= 0; i -= envs {
			later = later*(1-s.at(ends, i))*s.number(gamma) + s.at(rewards, i)
			s.near(returns, i, later, single)
		}
	})}
}

// ring has each row write its own place in a tensor that all share, as adding to a replay buffer does.
func ring(r *rig) []backend.Op {
	const rows, width, capacity = 19, 3, 50
	fresh, cursor := r.floats("fresh", rows*width, normal(0, 1)), r.ints("cursor", 1, bySeed(0, 40, 49))
	buffer := r.output("ring", capacity*width).Reshape(width)
	return []backend.Op{r.mapped("ring", rows, func(row *backend.Row) {
		row.Pick(buffer, row.Number(cursor).Add(row.Row()).Rem(trace.Integer(capacity))).Copy(row.Own(fresh))
	}, func(s *seed, row int) {
		s.set(buffer.Slice((int(s.number(cursor))+row)%capacity, 1), exact, s.row(fresh, row, width)...)
	})}
}

func draws(r *rig) []backend.Op {
	const outerTurns, innerTurns, rows = 2, 3, 17
	outer, inner, stream := r.plan.Counter(), r.plan.Counter(), r.stream(random.Actions)
	uniforms := r.output("uniforms", outerTurns*rows*innerTurns).Each(outer, rows*innerTurns)
	normals := r.output("normals", innerTurns*rows).Each(inner, rows)
	op := r.mapped("draws", rows, func(row *backend.Row) {
		i, j := row.Turn(outer).Times(rows).Add(row.Row()), row.Turn(inner).Add(row.Turn(0))
		row.Own(uniforms).Store(j, row.Stream(stream).Uniform(i, j))
		row.Own(normals).Set(0, row.Key().Normal(i, j))
	}, func(s *seed, row int) {
		i, j := uint32(s.counter(outer)*rows+row), s.counter(inner)
		s.put(uniforms, row*innerTurns+j, float64(s.stream(stream).Uniform(i, uint32(j))), exact)
		s.near(normals, row, float64(s.key().Normal(i, uint32(j))), single)
	})
	return []backend.Op{backend.Repeat{Counter: outer, Times: outerTurns, Body: []backend.Op{
		backend.Repeat{Counter: inner, Times: innerTurns, Body: []backend.Op{op}},
	}}}
}

// inFloat64 has counts and differences that float32 would lose.
func inFloat64(r *rig) []backend.Op {
	const rows = 37
	count, means := r.doubles("count", 1, bySeed(3e9, 1e-4, 0)), r.doubles("means", rows, normal(1e4, 1e-3))
	values, factors := r.floats("values", rows, normal(1e4, 1)), r.output("factors", rows)
	return []backend.Op{r.mapped("running mean", rows, func(row *backend.Row) {
		mean := row.Own(means).At(0)
		change := row.Own(values).At(0).To(trace.Float64).Sub(mean)
		row.Own(means).Set(0, mean.Add(change.Div(row.Number(count).Plus(1))))
		row.Own(factors).Set(0, change.Abs().Sqrt().To(trace.Float32))
	}, func(s *seed, i int) {
		change := s.at(values, i) - s.at(means, i)
		s.put(means, i, s.at(means, i)+change/(s.number(count)+1), exact)
		s.put(factors, i, math.Sqrt(math.Abs(change)), exact)
	})}
}

// partingWays follows Collatz's sequence, which each row leaves at a turn of its own. A row that does not get to 1 writes nothing.
func partingWays(r *rig) []backend.Op {
	const rows, most, classes = 65, 20, 5
	starts, out := r.ints("starts", rows, below(40)), r.tensor("visits", backend.Int32, rows*classes)
	return []backend.Op{r.mapped("collatz", rows, func(row *backend.Row) {
		n, visits := row.Var(row.Own(starts).At(0)), row.Local(trace.Int32, classes)
		row.Repeat(most, func(trace.Value) {
			row.Break(n.Get().Equal(trace.Integer(1)))
			class := n.Get().Rem(trace.Integer(classes))
			visits.Store(class, visits.Load(class).Plus(1))
			n.Set(trace.Select(n.Get().And(trace.Integer(1)).To(trace.Bool), n.Get().Times(3).Plus(1), n.Get().Div(trace.Integer(2))))
		})
		row.If(n.Get().Equal(trace.Integer(1)), func() { row.Own(out).Copy(visits) })
	}, func(s *seed, row int) {
		n, visits := int(s.at(starts, row)), make([]float64, classes)
		for turn := 0; turn < most && n != 1; turn++ {
			visits[n%classes]++
			n = []int{n / 2, 3*n + 1}[n%2]
		}
		if n == 1 {
			s.set(rowOf(out, row, classes), exact, visits...)
		}
	})}
}
