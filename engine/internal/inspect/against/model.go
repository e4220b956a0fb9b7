package against

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/rltrain/rltrain/envs/host"
)

const (
	// A fit costs the square of its inputs at every step.
	maxFitInputs = 100
	// A pilot plays batches until it has enough steps, and keeps no more than the most, nor more numbers than that.
	pilotBatches, enoughSteps, mostSteps, mostNumbers = 16, 2000, 10_000, 1 << 22
)

// model is what a pilot has learnt of the original. A step's inputs are its observation and its action, with a number for
// each choice of a discrete one. Its outcomes are the change in each number of the observation, and then the reward.
//
// Most of an episode's variety comes from its start and its actions, and would drown a constant that is off by a percent. A fit
// of the outcomes takes that variety out. It need not be a good one: a true port leaves the same errors as the original.
type model struct {
	spaces         host.Spaces
	choices        []int
	width, actions int // the inputs of each kind

	mean, deviation []float64   // of each input; the deviation is 0 if it does not vary
	usual           []float64   // the mean of each outcome
	weights         [][]float64 // of the terms, for each outcome; nil if there are too many inputs

	inputs, outcomes, terms []float64 // of the latest step
}

func newModel(spaces host.Spaces) *model {
	m := &model{spaces: spaces, choices: spaces.Action.Choices(), width: spaces.Observation.Width(), actions: spaces.Action.Width()}
	if spaces.Action.Type == host.MultiBinary {
		m.actions *= 2
	}
	return m
}

// read sets the inputs and the outcomes. After a termination the changes are NaN.
func (m *model) read(s step) {
	m.inputs, m.outcomes = m.inputs[:0], m.outcomes[:0]
	for i, x := range s.observation {
		change := math.NaN()
		if s.next != nil {
			change = float64(s.next[i]) - float64(x)
		}
		m.inputs, m.outcomes = append(m.inputs, float64(x)), append(m.outcomes, change)
	}
	m.outcomes = append(m.outcomes, float64(s.reward))
	for i, a := range s.control {
		if m.choices == nil {
			m.inputs = append(m.inputs, float64(a))
			continue
		}
		first := len(m.inputs)
		m.inputs = append(m.inputs, make([]float64, m.choices[i])...)
		m.inputs[first+int(a)] = 1
	}
}

// standard is an input in deviations from its mean.
func (m *model) standard(input int, x float64) float64 {
	if m.deviation[input] == 0 {
		return 0
	}
	return (x - m.mean[input]) / m.deviation[input]
}

// expand sets the terms: each standard input and its square, and then 1.
func (m *model) expand(inputs []float64) {
	m.terms = m.terms[:0]
	for i, x := range inputs {
		z := m.standard(i, x)
		m.terms = append(m.terms, z, z*z)
	}
	m.terms = append(m.terms, 1)
}

// leverage is the most by which an outcome's fit moves, to first order, if each number of an episode's observations is off
// by all of its size.
func (m *model) leverage(outcome int, observations []series) (sum float64) {
	w := m.weights[outcome]
	for i, s := range observations {
		if m.deviation[i] > 0 {
			z := max(math.Abs(m.standard(i, s.least)), math.Abs(m.standard(i, s.most)))
			sum += (math.Abs(w[2*i]) + 2*z*math.Abs(w[2*i+1])) / m.deviation[i] * s.size()
		}
	}
	return sum
}

// pilot plays some of the original's episodes, and also says how many, of how many steps.
func pilot(ctx context.Context, p *player) (m *model, episodes, steps int, err error) {
	m = newModel(p.spaces)
	var inputs, outcomes []float64
	kept := 0
	for ; episodes < pilotBatches*batchSize && steps < enoughSteps; episodes += batchSize {
		err := p.play(ctx, batchSize, func(s step) {
			if steps++; kept < mostSteps && len(inputs) < mostNumbers {
				m.read(s)
				inputs, outcomes, kept = append(inputs, m.inputs...), append(outcomes, m.outcomes...), kept+1
			}
		})
		if err != nil {
			return nil, 0, 0, err
		}
	}
	m.fit(mat.NewDense(kept, len(m.inputs), inputs), mat.NewDense(kept, len(m.outcomes), outcomes))
	return m, episodes, steps, nil
}

func (m *model) fit(inputs, outcomes *mat.Dense) {
	steps, count := inputs.Dims()
	for i := range count {
		mean, deviation := stat.PopMeanStdDev(mat.Col(nil, i, inputs), nil)
		if !(deviation > slack(math.Abs(mean))) {
			deviation = 0
		}
		m.mean, m.deviation = append(m.mean, mean), append(m.deviation, deviation)
	}
	// A step that terminates has a reward and no changes, so those have equations of their own.
	var forChanges, forReward *leastSquares
	if count <= maxFitInputs {
		forChanges, forReward = newLeastSquares(2*count+1, m.width), newLeastSquares(2*count+1, 1)
	}
	m.usual = make([]float64, m.width+1)
	continued := 0.0
	for i := range steps {
		changes, reward := outcomes.RawRowView(i)[:m.width], outcomes.RawRowView(i)[m.width:]
		goesOn := !math.IsNaN(changes[0])
		if m.usual[m.width] += reward[0]; goesOn {
			floats.Add(m.usual[:m.width], changes)
			continued++
		}
		if forReward != nil {
			m.expand(inputs.RawRowView(i))
			if forReward.add(m.terms, reward); goesOn {
				forChanges.add(m.terms, changes)
			}
		}
	}
	m.usual[m.width] /= float64(steps)
	floats.Scale(1/max(continued, 1), m.usual[:m.width])
	if forReward != nil {
		m.weights = append(forChanges.solve(), forReward.solve()...)
	}
}

// leastSquares holds the normal equations of several outcomes.
type leastSquares struct {
	gram    *mat.SymDense
	moments *mat.Dense
}

func newLeastSquares(terms, outcomes int) *leastSquares {
	return &leastSquares{mat.NewSymDense(terms, nil), mat.NewDense(terms, outcomes, nil)}
}

func (l *leastSquares) add(terms, outcomes []float64) {
	x := mat.NewVecDense(len(terms), terms)
	l.gram.SymRankOne(l.gram, 1, x)
	l.moments.RankOne(l.moments, 1, x, mat.NewVecDense(len(outcomes), outcomes))
}

// solve adds a ridge, since terms repeat each other: the square of a choice is that choice.
func (l *leastSquares) solve() (weights [][]float64) {
	terms, outcomes := l.moments.Dims()
	for i := range terms {
		l.gram.SetSym(i, i, l.gram.At(i, i)*(1+1e-5)+1e-3)
	}
	var cholesky mat.Cholesky
	solution := mat.NewDense(terms, outcomes, nil)
	if cholesky.Factorize(l.gram) {
		_ = cholesky.SolveTo(solution, l.moments) // it warns only of the condition, and any weights make a valid test
	}
	for i := range outcomes {
		weights = append(weights, mat.Col(nil, i, solution))
	}
	return weights
}
