package script

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// sample draws an expression's numbers many times. Its x[0] is a changing 1.
func sample(t *testing.T, expression string) (columns [][]float64) {
	const envs, turns = 4096, 50
	r := newRig(t, mustLoad(t, observing("", expression, 1), nil), envs)
	copy(r.states, slices.Repeat([]float32{1}, envs))
	columns = make([][]float64, r.Observation)
	for range turns {
		for i, x := range r.observe() {
			columns[i%r.Observation] = append(columns[i%r.Observation], float64(x))
		}
	}
	if failure := r.failure(0); failure != "" {
		t.Fatal(failure)
	}
	return columns
}

// fit is the p-value of a chi-squared test. Each bin ends on a value that was drawn, and a rare value has a bin of its own.
func fit(draws []float64, cdf func(float64) float64) float64 {
	const leastExpected, mostBins = 20, 200
	slices.Sort(draws)
	n, chi, bins, below, from := float64(len(draws)), 0.0, 0.0, 0.0, 0
	add := func(count int, chance float64) {
		chi, bins = chi+math.Pow(float64(count)-n*chance, 2)/(n*chance), bins+1
	}
	for i, x := range draws[:len(draws)-leastExpected] {
		if draws[i+1] != x && (i+1-from >= len(draws)/mostBins || x == math.Round(x) && i+1-from >= 10*leastExpected) {
			add(i+1-from, cdf(x)-below)
			below, from = cdf(x), i+1
		}
	}
	add(len(draws)-from, 1-below)
	return distuv.ChiSquared{K: bins - 1}.Survival(chi)
}

func TestRandomNumbersHaveTheirDistributions(t *testing.T) {
	steps := func(first float64, weights ...float64) func(float64) float64 {
		return func(x float64) float64 { return distuv.NewCategorical(weights, nil).CDF(x - first) }
	}
	geometric := func(p float64) func(float64) float64 { return func(k float64) float64 { return 1 - math.Pow(1-p, k) } }
	for expression, cdf := range map[string]func(float64) float64{
		"uniform(-2, 3)": distuv.Uniform{Min: -2, Max: 3}.CDF, "uniform()": distuv.UnitUniform.CDF,
		"normal(5, 2 * x[0])": distuv.Normal{Mu: 5, Sigma: 2}.CDF, "exponential(4)": distuv.Exponential{Rate: 0.25}.CDF,
		"integers(-2, 3)": steps(-2, 1, 1, 1, 1, 1), "integers(3 * x[0])": steps(0, 1, 1, 1),
		"integers(0, 12000000) % 3": steps(0, 1, 1, 1), "integers(0, 12000000)": func(k float64) float64 { return (k + 1) / 12e6 },
		"bernoulli(0.3)": steps(0, 0.7, 0.3), "bernoulli(0.002 * x[0])": steps(0, 0.998, 0.002),
		"geometric(0.3)": geometric(0.3), "geometric(0.00001 * x[0])": geometric(1e-5),
		"choice([1, 0, 3, 0.5, 0])": steps(0, 1, 0, 3, 0.5, 0), "choice([0, x[0], 2])": steps(0, 0, 1, 2),
		"choice([7, 9, 8], p=[0.2, 0.3, 0.5])": steps(7, 2, 5, 3), "choice(3)": steps(0, 1, 1, 1), "choice(2, p=[x[0], 3])": steps(0, 1, 3),
		"lognormal(1, 0.5)": distuv.LogNormal{Mu: 1, Sigma: 0.5}.CDF, "gamma(0.3 * x[0], 2)": distuv.Gamma{Alpha: 0.3, Beta: 0.5}.CDF,
		"gamma(1)": distuv.Gamma{Alpha: 1, Beta: 1}.CDF, "gamma(500, 3)": distuv.Gamma{Alpha: 500, Beta: 1. / 3}.CDF,
		"beta(2, 5 * x[0])": distuv.Beta{Alpha: 2, Beta: 5}.CDF, "beta(0.2, 0.7)": distuv.Beta{Alpha: 0.2, Beta: 0.7}.CDF,
		"permutation(4)[0]": steps(0, 1, 1, 1, 1), "permutation(20)[19] // 10": steps(0, 1, 1),

		"poisson(0.05)": distuv.Poisson{Lambda: 0.05}.CDF, "poisson(3 * x[0])": distuv.Poisson{Lambda: 3}.CDF,
		"poisson(9.99)": distuv.Poisson{Lambda: 9.99}.CDF, "poisson(10 * x[0])": distuv.Poisson{Lambda: 10}.CDF,
		"poisson(47.3)": distuv.Poisson{Lambda: 47.3}.CDF, "poisson(1e6 * x[0])": distuv.Poisson{Lambda: 1e6}.CDF,

		"binomial(1, 0.5)": distuv.Binomial{N: 1, P: 0.5}.CDF, "binomial(12 * x[0], 0.8)": distuv.Binomial{N: 12, P: 0.8}.CDF,
		"binomial(19, 0.5)": distuv.Binomial{N: 19, P: 0.5}.CDF, "binomial(20, 0.5 * x[0])": distuv.Binomial{N: 20, P: 0.5}.CDF,
		"binomial(1000000, 0.000003 * x[0])": distuv.Binomial{N: 1e6, P: 3e-6}.CDF, "binomial(300, 0.9 * x[0])": distuv.Binomial{N: 300, P: 0.9}.CDF,
		"binomial(1000000 * x[0], 0.00002)": distuv.Binomial{N: 1e6, P: 2e-5}.CDF, "binomial(2000000 * x[0], 0.25)": distuv.Binomial{N: 2e6, P: 0.25}.CDF,
	} {
		if p := fit(sample(t, expression)[0], cdf); !(p > 1e-4) {
			t.Errorf("%s: p = %g", expression, p)
		}
	}
}

func TestCertainDrawsAreCertain(t *testing.T) {
	columns := sample(t, `[poisson(x[0] - 1), binomial(x[0] - 1, 0.5), binomial(50, x[0] - 1), binomial(50, x[0]) - 50, geometric(x[0]) - 1,
		bernoulli(x[0]) - 1, bernoulli(x[0] - 1), choice([0, 1e-30 * x[0], 0]) - 1, integers(5, 6) - 5, uniform(1e6, 1e6 + 1) >= 1e6 + 1,
		sort(permutation(5)) != arange(5)]`)
	for i, column := range columns {
		if slices.Min(column) != 0 || slices.Max(column) != 0 {
			t.Errorf("number %d is from %v to %v", i, slices.Min(column), slices.Max(column))
		}
	}
}

func TestDrawsAreIndependent(t *testing.T) {
	columns := sample(t, "[uniform(0, 1, 3), normal(0, 1, 2), poisson([3, 3, 30, 30]), binomial(9, 0.5, 2), choice([1, 1], n=2), [uniform() for _ in range(2)]]")
	for i, a := range columns {
		for j, b := range columns[:i] {
			if r := stat.Correlation(a, b, nil); !(math.Abs(r) < 4.5/math.Sqrt(float64(len(a)))) {
				t.Errorf("numbers %d and %d have a correlation of %g", j, i, r)
			}
		}
	}
}
