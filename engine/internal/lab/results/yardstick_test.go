package results

import "testing"

const bonus = "env.options.bonus"

// inWorld trains and evaluates an arm under one value of an option.
func inWorld(key, value string, s Sample) Sample {
	s.Trained, s.Evaluated = World{key: value}, World{key: value}
	return s
}

func TestAnotherYardstickGivesNoVerdictOrRank(t *testing.T) {
	for _, c := range []struct {
		name   string
		change func(*Sample)
		keys   []string
	}{
		{"an option", func(s *Sample) { s.Evaluated = World{bonus: "1"} }, []string{bonus}},
		{"options on one side", func(s *Sample) { s.Evaluated = World{"env.options.a.b": "1"} }, []string{"env.options.a.b", bonus}},
		{"an ID", func(s *Sample) { s.Env = "Hopper-v4" }, []string{"env.id"}},
		{"an algorithm", func(s *Sample) { s.Algorithm = qLearning }, []string{"algorithm"}},
	} {
		plain, other := inWorld(bonus, "0", sample("plain", 1, 2, 3, 4)), inWorld(bonus, "0", sample("other", 101, 103, 102, 105))
		c.change(&other)
		third := inWorld(bonus, "0", sample("third", 1, nan, 3, 4))
		third.AlsoAgainst = []string{"other"}
		study := Compute([]Sample{plain, other, third})
		arm := study.Arms[1]
		expect(t, c.name, []any{arm.Verdict, arm.VsBaseline, arm.NotCompared, arm.Yardstick, study.Rankings, study.Comparisons},
			[]any{NotComparable, (*Comparison)(nil), []Mismatch{{"plain", c.keys}}, 2, []Ranking{}, 1})
		arm = study.Arms[2]
		expect(t, c.name+", as a further rival", []any{arm.Verdict, len(arm.VsOthers), arm.NotCompared}, []any{NoEvidence, 0, []Mismatch{{"other", c.keys}}})
	}
}

func TestComparableKeysAndTrainingDoNotCount(t *testing.T) {
	plain, shaped := inWorld("env.options.a.b", "0", sample("plain", 1, 2, 3, 4)), inWorld("env.options.a.b", "1", sample("shaped", 101, 103, 102, 105))
	verdict := func(comparable ...string) Verdict {
		plain.Comparable, shaped.Comparable = comparable, comparable
		return Compute([]Sample{plain, shaped}).Arms[1].Verdict
	}
	expect(t, "by the key, its table, and others", []Verdict{verdict("env.options.a.b"), verdict("env.options.a"), verdict("env.options.a.bc", "env.id")},
		[]Verdict{Better, Better, NotComparable})
	shaped.Evaluated = plain.Evaluated
	expect(t, "evaluated alike", verdict(), Better)

	plain.Algorithm, shaped.Algorithm = qLearning, qLearning
	expect(t, "tables that trained in different worlds", Compute([]Sample{plain, shaped}).Arms[1].VsBaseline.Measure, "eval_return")
}

func TestAnArmThatHasNotBegunIsNotCalledUnlike(t *testing.T) {
	arm := Compute([]Sample{sample("unstarted"), inWorld(bonus, "1", sample("plain", 1, 2))}).Arms[0]
	expect(t, "its verdict and yardstick", []any{arm.Verdict, arm.Yardstick}, []any{NoEvidence, 1})
}

func TestAFailedSeedIsNotScoredByAnotherYardstick(t *testing.T) {
	arms := Compute([]Sample{inWorld(bonus, "0", sample("plain", -900, -800)), inWorld(bonus, "1", sample("shaped", 10, nan))}).Arms
	expect(t, "mean", arms[1].Mean, new(10.0))
}

func TestNoArmWinsByFailing(t *testing.T) {
	failing := func(count int, s Sample) Sample {
		for i := range count {
			s.Seeds[i].Failed = true
		}
		return s
	}
	low, high := []float64{1, 2, 3, 4, 1, 2, 3, 4, 1, 2}, []float64{101, 103, 102, 105, 101, 103, 102, 105, 101, 103}
	for _, c := range []struct {
		name       string
		plain, arm Sample
		want       Verdict
		order      []string
	}{
		{"all failed", sample("plain", low...), failing(10, sample("arm", high...)), NoEvidence, nil},
		{"most failed", sample("plain", low...), failing(8, sample("arm", high...)), NoEvidence, []string{"arm", "plain"}},
		{"one failed", sample("plain", low...), failing(1, sample("arm", high...)), Better, []string{"arm", "plain"}},
		{"the baseline failed", failing(10, sample("plain", high...)), sample("arm", low...), NoEvidence, nil},
		{"both failed", failing(10, sample("plain", low...)), failing(10, sample("arm", high...)), NoEvidence, nil},
		{"it failed and lost", sample("plain", high...), failing(10, sample("arm", low...)), Worse, nil},
		{"it leads by its failures", sample("plain", 0, 5, 5), failing(2, sample("arm", 9, 9, 5)), NoEvidence, []string{"plain", "arm"}},
	} {
		study := Compute([]Sample{c.plain, c.arm})
		var order []string
		for _, ranking := range study.Rankings {
			order = ranking.Order
		}
		expect(t, c.name, []any{study.Arms[1].Verdict, order}, []any{c.want, c.order})
	}
}
