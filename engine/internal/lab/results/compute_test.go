package results

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

const qLearning = "q-learning"

var nan = math.NaN()

// sample is a PPO arm with the baseline "plain" and the seeds 0, 1, 2 and so on. A NaN return makes a failed seed.
func sample(name string, returns ...float64) Sample {
	s := Sample{Label: Label{Name: name, Env: "Hopper-v5", Algorithm: "ppo", Baseline: "plain"}}
	for i, value := range returns {
		s.Seeds = append(s.Seeds, Seed{
			Seed: int64(i), Failed: math.IsNaN(value), Return: value,
			SuccessRate: nan, Steps: nan, Reward: nan, PathEfficiency: nan, RewardStability: nan,
		})
	}
	return s
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if difference := cmp.Diff(want, got, cmpopts.EquateApprox(1e-5, 0)); difference != "" {
		t.Errorf("%s (-want +got):\n%s", what, difference)
	}
}

func encode(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestAStudyWorkedByHand(t *testing.T) {
	plain, trust := sample("plain", 1, 2, 3, 10), sample("trust", 11, 13, 14, 22)
	plain.FailureBelow = new(2.0)
	study := Compute([]Sample{plain, trust})

	plain.Cell = map[string]any{}
	const critical = 3.182446 // Student's, at three degrees of freedom
	std := math.Sqrt(50.0 / 3)
	expect(t, "the baseline", study.Arms[0], Arm{
		Label: plain.Label, N: 4, Seeds: []int64{0, 1, 2, 3}, FailedSeeds: []int64{},
		Returns: []*float64{new(1.0), new(2.0), new(3.0), new(10.0)},
		Mean:    new(4.0), Std: &std, IQM: new(2.5), CVaR20: new(1.0), FailureRate: new(0.25),
		CI95: &Interval{4 - critical*std/2, 4 + critical*std/2}, Yardstick: 1, Verdict: Baseline,
	})
	margin, p := critical*math.Sqrt(2.0/3)/2, 0.000112180
	expect(t, "the comparison", study.Arms[1].VsBaseline, &Comparison{
		Against: "plain", Measure: "eval_return", Pairs: 4, Difference: 11, CI95: &Interval{11 - margin, 11 + margin},
		ProbabilityOfImprovement: 1, SeedsWon: 1, PValue: &p, AdjustedPValue: &p, Verdict: Better,
	})
	expect(t, "the failure rate with no threshold", study.Arms[1].FailureRate, nil)
	study.Arms = nil
	expect(t, "the study", study, Study{FormatVersion: Version, Missing: []string{}, Comparisons: 1, Rankings: []Ranking{{
		Cell: map[string]any{}, Measure: "eval_return", Order: []string{"trust", "plain"},
		OrderSurvives: 1, BestSurvives: 1, OrderSurvivesFive: 1,
	}}})
}

func TestAFailedSeedScoresTheWorstOfItsCellAndEnvironment(t *testing.T) {
	otherCell, otherEnv := sample("plain", -500), sample("walker", -900)
	otherCell.Cell, otherEnv.Env = map[string]any{"steps": 1}, "Walker2d-v5"
	trust := sample("trust", 10, nan, 30, 44)
	trust.Seeds[3].Failed = true
	arms := Compute([]Sample{sample("plain", 1, -4, 3, 4), trust, sample("broken", nan, nan), otherCell, otherEnv}).Arms

	expect(t, "returns", arms[1].Returns, []*float64{new(10.0), nil, new(30.0), new(44.0)})
	expect(t, "failed seeds", arms[1].FailedSeeds, []int64{1, 3})
	expect(t, "mean", arms[1].Mean, new(20.0))
	expect(t, "failure rate", arms[1].FailureRate, new(0.5))
	expect(t, "difference", arms[1].VsBaseline.Difference, 19)
	expect(t, "the mean of an arm that always failed", arms[2].Mean, new(-4.0))
}

func TestASeedFailsOnlyOnce(t *testing.T) {
	arm := sample("plain", -1, nan, 0, 5)
	arm.FailureBelow = new(0.0)
	expect(t, "failure rate", Compute([]Sample{arm}).Arms[0].FailureRate, new(0.5))
}

func TestAnArmThatWasNotEvaluatedIsNotWorse(t *testing.T) {
	blind := sample("blind", nan, 0, 0, 0)
	blind.Seeds[0].Failed = false
	arm := Compute([]Sample{sample("plain", 0, 100, 100, 100), blind}).Arms[1]
	if arm.Mean != nil || arm.VsBaseline != nil || arm.Verdict != NoEvidence {
		t.Errorf("the arm is %s", encode(t, arm))
	}
}

func TestComparisonsPairSharedSeedsWithinACell(t *testing.T) {
	inCell := func(rate float64, s Sample) Sample {
		s.Cell = map[string]any{"ppo.learning_rate": rate, "net": []any{64, 64}}
		return s
	}
	trust := sample("trust", 0, 21, 30, 45, 1000)
	trust.Seeds, trust.AlsoAgainst = trust.Seeds[1:], []string{"elastic", "plain", "trust", "unstarted"}
	study := Compute([]Sample{
		inCell(1, sample("plain", 10, 20, 30, 40)), inCell(1, trust), inCell(1, sample("elastic", 0, 20, 20)),
		inCell(1, sample("unstarted")), inCell(2, sample("plain", 7, 7, 7, 7)),
	})
	c, others := study.Arms[1].VsBaseline, study.Arms[1].VsOthers
	expect(t, "pairs, difference, probability and seeds won",
		[]float64{float64(c.Pairs), c.Difference, c.ProbabilityOfImprovement, c.SeedsWon}, []float64{3, 2, 5.5 / 9, 2.5 / 3})
	if len(others) != 1 || others[0].Against != "elastic" || others[0].Difference != 5.5 {
		t.Errorf("the other comparisons are %s", encode(t, others))
	}
	expect(t, "comparisons", study.Comparisons, 3)
}

func TestVerdicts(t *testing.T) {
	for _, c := range []struct {
		name        string
		differences []float64
		want        Verdict
	}{
		{"blatant at four seeds", []float64{100, 120, 90, 105}, Better},
		{"a blatant loss", []float64{-100, -120, -90, -105}, Worse},
		{"the same gain on four seeds", []float64{1, 1, 1, 1}, Better},
		{"two seeds", []float64{100, 100.001}, NoEvidence},
		{"no difference", []float64{0, 0, 0, 0, 0}, NoEvidence},
		{"noise", []float64{3, -1, 2, -2, 1}, NoEvidence},
		// The t-test passes these, and the interval follows their skew across 0.
		{"a gain with a rare loss", []float64{5, 5.1, 5.2, 4.9, 4.8, 5, 5.1, 4.9, 5, -5}, NoEvidence},
		{"a loss with a rare gain", []float64{-5, -5.1, -5.2, -4.9, -4.8, -5, -5.1, -4.9, -5, 5}, NoEvidence},
	} {
		plain := sample("plain", make([]float64, len(c.differences))...)
		expect(t, c.name, Compute([]Sample{plain, sample("trust", c.differences...)}).Arms[1].Verdict, c.want)
	}
}

func TestTheCorrectionCoversTheWholeStudy(t *testing.T) {
	samples := []Sample{sample("plain", 0, 0, 0, 0), sample("trust", 1, 2, 3, 4)} // p = 0.03
	expect(t, "alone", Compute(samples).Arms[1].Verdict, Better)
	for _, s := range []Sample{sample("plain", 0, 0), sample("trust", 1, -1)} {
		s.Cell = map[string]any{"steps": 1}
		samples = append(samples, s)
	}
	arm := Compute(samples).Arms[1]
	expect(t, "beside another cell", arm.Verdict, NoEvidence)
	expect(t, "adjusted p", *arm.VsBaseline.AdjustedPValue, 2**arm.VsBaseline.PValue)
}

func TestQLearningIsJudgedOnSuccess(t *testing.T) {
	table, other := sample("plain", 9, 9, 9, nan), sample("other", 1, 1, 1, 1)
	table.Algorithm, other.Algorithm = qLearning, qLearning
	for i := range 3 {
		table.Seeds[i] = Seed{Seed: int64(i), Return: 9, SuccessRate: 0.2, Steps: float64(10 * (i + 1)), Reward: float64(i), PathEfficiency: 0.5, RewardStability: 0.25 * float64(i+1)}
	}
	for i := range other.Seeds {
		other.Seeds[i].SuccessRate = 1
	}
	study := Compute([]Sample{table, other})

	maze := study.Arms[0].Maze
	expect(t, "the five means",
		[]float64{maze.Success.Mean, maze.Steps.Mean, maze.Reward.Mean, maze.PathEfficiency.Mean, maze.RewardStability.Mean},
		[]float64{0.15, 22.5, 0.75, 0.5, 0.4375})
	expect(t, "the low end of a share", maze.Success.CI95[0], 0)
	expect(t, "success rates", study.Arms[0].SuccessRates, []*float64{new(0.2), new(0.2), new(0.2), nil})
	expect(t, "PPO's maze", Compute([]Sample{sample("ppo", 1)}).Arms[0].Maze, nil)
	c := study.Arms[1].VsBaseline
	expect(t, "the comparison", []any{c.Measure, c.Difference, c.CI95[1], c.Verdict}, []any{"success_rate", 0.85, 1.0, Better})
	expect(t, "the ranking", []any{study.Rankings[0].Measure, study.Rankings[0].Order}, []any{"success_rate", []string{"other", "plain"}})
}

func TestWhichGroupsAreRanked(t *testing.T) {
	inGroup := func(group string, s Sample) Sample {
		s.Group = group
		return s
	}
	walker := sample("walker", 1, 2)
	walker.Env = "Walker2d-v5"
	rankings := Compute([]Sample{
		inGroup("ranked", sample("a", 1, 2, 1000)), inGroup("ranked", sample("unstarted")), inGroup("ranked", sample("b", 3, 4)),
		inGroup("alone", sample("c", 1, 2)),
		inGroup("two tasks", sample("d", 1, 2)), inGroup("two tasks", walker),
		inGroup("one seed", sample("e", 1, 2)), inGroup("one seed", sample("f", 1)),
	}).Rankings
	expect(t, "rankings", rankings, []Ranking{{
		Cell: map[string]any{}, Group: "ranked", Measure: "eval_return", Order: []string{"b", "a"},
		OrderSurvives: 1, BestSurvives: 1, OrderSurvivesFive: 1,
	}})
}

func TestAwkwardArmsMakeValidJSON(t *testing.T) {
	const big = math.MaxFloat32
	awkward := [][]float64{
		{}, {1}, {1, 2}, {nan}, {nan, nan, nan, nan, nan}, {0.1, 0.1, 0.1, 0.1, 0.1, 0.1}, {500, 500, 500, 500, 500, 9},
		{big, -big, big, big, big, big}, {math.MaxFloat64, -math.MaxFloat64, 0, 0, 0}, {math.Inf(1), math.Inf(-1), 3},
		{5e-324, 0, 0, 0, 0, 0}, {1e-161, 0, 0, 0, 0, 0},
	}
	for _, ours := range awkward {
		for _, theirs := range awkward {
			study := Compute([]Sample{sample("plain", theirs...), sample("trust", ours...)})
			text := encode(t, study)
			for _, key := range []string{"missing", "arms", "rankings", "cell", "seeds", "returns", "failed_seeds"} {
				if strings.Contains(text, `"`+key+`":null`) {
					t.Fatalf("%s is null in %s", key, text)
				}
			}
			arm := study.Arms[1]
			if arm.CI95 != nil && (arm.CI95[0] > *arm.Mean || arm.CI95[1] < *arm.Mean) {
				t.Fatalf("the interval misses its mean in %s", text)
			}
			if study.Arms[0].Verdict != Baseline || (len(ours) == 0 && (arm.Mean != nil || arm.Verdict != NoEvidence)) {
				t.Fatalf("the study is %s", text)
			}
		}
	}
	expect(t, "no arms", encode(t, Compute(nil)), `{"format_version":1,"name":"","missing":[],"comparisons":0,"arms":[],"rankings":[]}`)
}

// lumpySamples uses no function whose last bit could depend on the platform.
func lumpySamples(arms int) []Sample {
	r := rand.New(rand.NewPCG(5, 6))
	lumpy := population{draw: func(r *rand.Rand) float64 { return 100 / float64(3+r.IntN(30)) }}
	samples := []Sample{lumpy.sample(r, "plain", 30, 0)}
	for i := 1; i < arms; i++ {
		samples = append(samples, lumpy.sample(r, fmt.Sprint(i), 31-i, float64(i)))
	}
	return samples
}

func TestTheBytesAreTheSameEverywhere(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, threads := range []int{1, 7} {
		runtime.GOMAXPROCS(threads)
		study := Compute(lumpySamples(20))
		var figures []any
		for _, arm := range study.Arms {
			figures = append(figures, arm.Mean, arm.Std, arm.IQM, arm.CVaR20, arm.CI95, arm.VsBaseline)
		}
		digest := sha256.Sum256([]byte(encode(t, append(figures, study.Rankings))))
		expect(t, "digest", fmt.Sprintf("%x", digest[:8]), "6f5b5a2564c9bfa6")
	}
}

func TestOtherArmsDoNotMoveAnInterval(t *testing.T) {
	samples := lumpySamples(5)
	among, alone := Compute(samples).Arms[4], Compute([]Sample{samples[4], samples[0]}).Arms[0]
	if *among.CI95 != *alone.CI95 || *among.VsBaseline.CI95 != *alone.VsBaseline.CI95 {
		t.Errorf("among others it is %s, and alone %s", encode(t, among), encode(t, alone))
	}
}
