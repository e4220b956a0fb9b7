package against

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/rltrain/rltrain/engine/internal/inspect/envcheck"
	"github.com/rltrain/rltrain/engine/internal/lab/report/words"
)

// Difference is a statistic whose distribution over episodes is not the same on both sides.
type Difference struct {
	Check     string `json:"check"`
	Subject   string `json:"subject"`
	Statistic string `json:"statistic"`
	// Threshold is the value that best tells the sides apart.
	Threshold float64 `json:"threshold"`
	Port      Summary `json:"port"`
	Original  Summary `json:"original"`
	// P is corrected for the number of statistics.
	P    float64 `json:"p"`
	Hint string  `json:"hint,omitempty"`

	logP   float64
	column int
}

// shown is how many subjects a check describes, and mostSwaps how many columns are tried in each other's places.
const shown, mostSwaps = 4, 32

// differences lists the surest first.
func differences(statistics []statistic, ours, theirs []sample) []Difference {
	found, correction := []Difference{}, math.Log(float64(len(statistics)))
	differ := func(i, j int) bool {
		_, logP := separate(ours[i], theirs[j])
		return logP+correction < math.Log(falseAlarms)
	}
	columns := map[int][]int{}
	for i, s := range statistics {
		columns[s.column] = append(columns[s.column], i)
		if !differ(i, i) {
			continue
		}
		threshold, logP := separate(ours[i], theirs[i])
		d := Difference{
			Check: s.check, Subject: s.subject, Statistic: s.name, Threshold: threshold, Port: ours[i].summary(threshold), Original: theirs[i].summary(threshold),
			P: math.Exp(logP + correction), logP: logP, column: s.column,
		}
		if math.Abs(d.Port.Mean+d.Original.Mean) < math.Abs(d.Port.Mean-d.Original.Mean)/5 && math.Abs(d.Original.Mean) > d.Original.Deviation/2 {
			d.Hint = "the sign is opposite"
		}
		found = append(found, d)
	}
	slices.SortStableFunc(found, func(a, b Difference) int { return cmp.Compare(a.logP, b.logP) })

	var suspects []int
	for _, d := range found {
		if d.column > 0 && len(suspects) < mostSwaps && !slices.Contains(suspects, d.column) {
			suspects = append(suspects, d.column)
		}
	}
	for _, here := range suspects {
		there := slices.IndexFunc(suspects, func(there int) bool {
			return slices.EqualFunc(columns[here], columns[there], func(i, j int) bool { return !differ(i, j) })
		})
		for i := range found {
			if there >= 0 && found[i].column == here {
				found[i].Hint = "it is like " + statistics[columns[suspects[there]][0]].subject + " there"
			}
		}
	}
	return found
}

func (d Difference) String() string {
	spread := func(s Summary) string {
		if s.Deviation <= 1e-6*math.Abs(s.Mean) {
			return fmt.Sprintf("%.6g", s.Mean)
		}
		return fmt.Sprintf("%.4g ± %.2g", s.Mean, s.Deviation)
	}
	text := fmt.Sprintf("%s, %s: %s here, %s there", d.Subject, d.Statistic, spread(d.Port), spread(d.Original))
	switch {
	case d.Subject == "terminated":
		return fmt.Sprintf("%s of episodes terminate here, and %s there", words.Percent(d.Port.Above), words.Percent(d.Original.Above))
	case d.Hint != "":
		return text + "; " + d.Hint
	case math.Abs(d.Port.Mean-d.Original.Mean) > 2*max(d.Port.Deviation, d.Original.Deviation):
		return text
	}
	return text + fmt.Sprintf("; over %.4g in %s of episodes here, %s there", d.Threshold, words.Percent(d.Port.Above), words.Percent(d.Original.Above))
}

// findings describes each subject of a check by its surest difference.
func (r *Result) findings(statistics []statistic) (checks []envcheck.Check) {
	for _, c := range []struct{ name, what string }{
		{sameStarts, "the first observations"},
		{sameObservations, "any number's mean, deviation, extremes or last value"},
		{sameMasks, "how often any choice is allowed"},
		{sameActions, "the effect of any action"},
		{sameDynamics, "how any number changes in a step"},
		{sameRewards, "the rewards or the returns"},
		{sameEpisodes, "the lengths, or the share that terminates"},
	} {
		var lines []string
		subjects := map[string]bool{}
		for _, d := range r.Differences {
			if d.Check == c.name && !subjects[d.Subject] {
				if subjects[d.Subject] = true; len(lines) < shown {
					lines = append(lines, d.String())
				}
			}
		}
		if len(subjects) > shown {
			lines = append(lines, fmt.Sprintf("and %d more, which --json lists", len(subjects)-shown))
		}
		if len(lines) > 0 {
			checks = append(checks, check(c.name, envcheck.Fault, "%s", strings.Join(lines, "\n")))
		} else if slices.ContainsFunc(statistics, func(s statistic) bool { return s.check == c.name }) {
			checks = append(checks, check(c.name, envcheck.OK, "no difference in %s", c.what))
		}
	}
	return checks
}

// scope says what was compared, and what had to be left out.
func (r *Result) scope(m *model, cut bool) envcheck.Check {
	c := check("against", envcheck.OK, "%s, by %s of %s on each side", r.Env, words.Count(r.Statistics, "statistic"), words.Count(r.Episodes, "random episode"))
	note := func(applies bool, text string) {
		if applies {
			c.Status, c.Message = envcheck.Note, c.Message+"; "+text
		}
	}
	note(cut, "an episode was followed for at most "+words.Count(longestEpisode, "step"))
	note(m.weights == nil, fmt.Sprintf("with over %d numbers and choices no fit was made, so a small slip in the dynamics may not show", maxFitInputs))
	note(m.firstEffect() > 0, "the actions' effects were compared on the reward alone")
	return c
}
