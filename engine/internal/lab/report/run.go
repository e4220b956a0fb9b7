package report

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/rltrain/rltrain/engine/internal/lab/report/curves"
	"github.com/rltrain/rltrain/engine/internal/lab/report/page"
	"github.com/rltrain/rltrain/engine/internal/lab/report/words"
	"github.com/rltrain/rltrain/engine/internal/store/rundir"
)

const (
	// quickSeeds are in the curves of the page that training leaves, which must cost little beside the training.
	quickSeeds = 128
	// seedsPerPass over the log bounds the memory that a run of many seeds takes.
	seedsPerPass = 1024
	listedSeeds  = 32
)

// WriteRun writes dir/report.html from the run's own files, which may be live. With everything, it also writes
// report.md, results.csv, curves.csv and figures/*.pdf.
func WriteRun(ctx context.Context, dir string, everything bool) error {
	if err := checkRun(dir, everything); err != nil {
		return err
	}
	r, err := readRecord(dir)
	if err != nil {
		return err
	}
	a := r.arm()
	p := runPage(r, a)
	seeds := a.Seeds
	if !everything && len(seeds) > quickSeeds {
		seeds = seeds[:quickSeeds]
		p.FiguresLeftOut = fmt.Sprintf("The curves are of the first %d seeds; \"rltrain report\" draws them from all.", quickSeeds)
	}
	source, log := curves.Source{Drawn: drawnInRun}, filepath.Join(dir, rundir.MetricsFile)
	if !everything { // only curves.csv would have them
		source.Drawn = func(key string) bool { return drawnInRun(key) && !idle(key, r.judged) }
	}
	held := a.stopped()
	for pass := range slices.Chunk(seeds, seedsPerPass) {
		source.Logs = append(source.Logs, curves.Log{Path: log, Seeds: pass, Held: held})
	}
	sets, err := curves.Read(ctx, []curves.Source{source})
	if err != nil {
		return err
	}
	if a.curves = withholdKeys(r.redactor, sets[0].Curves); sets[0].Fault != nil {
		fault := strings.ReplaceAll(sets[0].Fault.Error(), log, rundir.MetricsFile)
		p.Alerts = append(p.Alerts, page.Alert{Text: "There are no curves:", Items: []string{name(fault)}})
	}
	shown, err := drawGallery(ctx, []plotGroup{{arms: []*arm{a}}}, usersFigures(dir), everything)
	if err != nil {
		return err
	}
	p.Galleries = shown.galleries
	if shown.complete == 0 || shown.trimmed {
		p.FiguresLeftOut += fmt.Sprintf(" Some values have no figure; \"rltrain report\" writes them all to %s.", curvesCSV)
	}
	if !everything {
		p.Footer = "\"rltrain report\" on this folder adds Markdown, CSV, and a PDF of each figure."
		return writeFiles(ctx, dir, file{htmlFile, p.WriteHTML})
	}
	p.Footer = fmt.Sprintf("The seeds' numbers are in %s, and the curves' in %s.", resultsCSV, curvesCSV)
	if err := writeFiles(ctx, dir,
		file{resultsCSV, func(w io.Writer) error { return writeCSV(w, seedFields(a), r.Seeds) }},
		file{curvesCSV, func(w io.Writer) error { return writeCurves(ctx, w, nil, []*arm{a}) }},
		file{markdownFile, p.WriteMarkdown},
		file{htmlFile, p.WriteHTML},
	); err != nil {
		return err
	}
	return writePDFs(ctx, dir, shown.pdfs)
}

func runPage(r *record, a *arm) page.Page {
	var kinds []string
	for _, regulator := range r.config.Regulators {
		kinds = append(kinds, regulator.Kind)
	}
	p := page.Page{
		Kind: "run", Title: a.algorithm().Title + " on " + name(r.Env), FigureNote: figureNote + heldNote([]*arm{a}), Config: r.configText,
		Facts: []page.Fact{
			{Name: "Status", Value: name(r.Status), Tone: statusTones[r.Status]},
			{Name: "Regulators", Value: cmp.Or(name(strings.Join(kinds, ", ")), "none")},
			{Name: "Seeds", Value: humanize.Comma(int64(a.N))},
			{Name: "Steps, all seeds", Value: humanize.Comma(r.TotalSteps)},
			{Name: "Backend", Value: name(r.Backend + " (" + r.Device + ")")},
		},
	}
	p.Facts = append(p.Facts, judgingFacts([]*arm{a})...)
	if r.Status != "finished" && slices.ContainsFunc(r.Seeds, func(s seedRecord) bool { return statusTones[s.Status] == "" }) {
		p.Alerts = []page.Alert{{Text: "This run has not finished. The tables are from its last save, and the curves from its log."}}
	}
	var failures, unevaluated, diagnoses, unalarmed []string
	for _, s := range r.Seeds {
		if s.Error != "" {
			failures = append(failures, fmt.Sprintf("seed %d: %s", s.Seed, s.Error))
		}
		if s.EvalNote != "" {
			unevaluated = append(unevaluated, fmt.Sprintf("seed %d: %s", s.Seed, s.EvalNote))
		}
		if s.RepairedSteps > 0 {
			diagnoses = append(diagnoses, fmt.Sprintf("seed %d: %s", s.Seed, s.Diagnosis))
		} else if s.Diagnosis != "" && !slices.Contains(unalarmed, s.Diagnosis) {
			unalarmed = append(unalarmed, s.Diagnosis)
		}
	}
	if len(failures) > 0 {
		p.Alerts = append(p.Alerts, page.Alert{Text: words.Count(len(failures), "seed") + " failed:", Items: firstOf(failures, alertItems, rundir.SummaryFile)})
	}
	if len(unevaluated) > 0 {
		p.Alerts = append(p.Alerts, page.Alert{
			Text: "The evaluation gave no return in " + words.Count(len(unevaluated), "seed") + ":", Items: firstOf(unevaluated, alertItems, rundir.SummaryFile),
		})
	}
	if len(diagnoses) > 0 {
		p.Alerts = append(p.Alerts, page.Alert{
			Text: "guard raised an alarm in " + words.Count(len(diagnoses), "seed") + ":", Items: firstOf(diagnoses, alertItems, rundir.SummaryFile),
		})
	} else if len(unalarmed) > 0 {
		p.Facts = append(p.Facts, page.Fact{Name: "Guard", Value: words.Shorten(strings.Join(unalarmed, " "), longestSentence)})
	}
	if _, reported := a.Metrics[a.Judged()]; !reported && len(a.Metrics) > 0 {
		p.Alerts = append(p.Alerts, page.Alert{Text: "Nothing can go by eval.metric: " + NoSuchMetric(a.Judged(), metricNames([]*arm{a}))})
	}
	p.Alerts = append(p.Alerts, stoppedAlerts([]*arm{a}, stoppedRun)...)
	if a.N == 1 {
		p.FigureNote = "A long log is averaged in bins."
	} else if a.Mean != nil || a.Maze != nil {
		p.Tables = overSeeds(a)
	}
	p.Tables = slices.DeleteFunc(append(p.Tables, runMetricsTable(a, r.Seeds), stoppingTable([]*arm{a}), seedTable(a, r.Seeds)),
		func(t page.Table) bool { return len(t.Blocks) == 0 })
	return p
}

var statusTones = map[string]page.Tone{"finished": page.Good, "failed": page.Bad}

func overSeeds(a *arm) []page.Table {
	returns := page.Table{
		Title:   "Evaluation return",
		Columns: []page.Column{{Name: "Metric", Text: true}, {Name: "Mean [95%]", Text: true}, {Name: "Std"}, {Name: "IQM"}, {Name: "CVaR 20%"}},
		Note:    "Over the seeds' latest evaluations. Std divides by n − 1, IQM is the mean of the middle half, and CVaR of the worst fifth.",
	}
	row := append(page.Row{{}}, scoreCells(a)...)
	row[1].Aside = intervalText(a.score().CI95, formatOf(a.Metric))
	if a.Metric != "" {
		returns.Title, row[0].Text = "Evaluation by the metric", name(a.Metric)
	}
	if a.score().Mean != nil {
		returns.Add("", row)
	}
	returns.DropEmptyColumns()
	return slices.DeleteFunc([]page.Table{returns, mazeTable([]*arm{a})}, func(t page.Table) bool { return len(t.Columns) == 0 })
}

// seedTable keeps the seeds in their own order, since episodes that are unlike cannot rank them.
func seedTable(a *arm, seeds []seedRecord) page.Table {
	table := page.Table{Title: "Seeds", Columns: []page.Column{
		{Name: "Seed", Text: true}, {Name: "Status", Text: true}, {Name: "Steps"}, {Name: "Training return"}, {Name: "Evaluation return"}, {Name: "Success"},
	}}
	if a.ownMetric() {
		table.Columns = append(table.Columns, page.Column{Name: name(a.Metric)})
	}
	if a.N > 1 && len(a.Metrics) > 0 {
		table.Note = "Each seed was evaluated on episodes of its own, so these figures do not say which is the best. "
		if a.EvalSeed != nil {
			table.Note = "All seeds were evaluated on the same episodes, by eval.seed. The best of these figures has had the most luck with them too. "
		}
		table.Note += "To choose a seed, run \"rltrain eval --policy-seed best\" on this folder."
	}
	if len(seeds) > listedSeeds {
		table.LeftOut, seeds = leftOut(listedSeeds, len(seeds), "seed", rundir.SummaryFile), seeds[:listedSeeds]
	}
	for _, s := range seeds {
		row := page.Row{
			{Text: strconv.FormatInt(s.Seed, 10)}, {Text: name(s.Status), Tone: cmp.Or(statusTones[s.Status], page.Neutral)},
			{Text: humanize.Comma(s.Steps)}, number(s.TrainReturn), number(s.EvalReturn), percent(s.SuccessRate),
			cellOf(s.metric(a.Metric), formatOf(a.Metric)),
		}
		if s.StoppedEarly {
			row[1].Aside = "at eval.stop_at"
		}
		table.Add("", row[:len(table.Columns)])
	}
	table.DropEmptyColumns()
	return table
}
