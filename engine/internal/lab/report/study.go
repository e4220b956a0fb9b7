// Package report writes what a study or a run found: a page that needs no network, Markdown, CSV, and a PDF of each
// figure. Package curves reads the logs, figure draws, and page lays out.
package report

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/rltrain/rltrain/engine/internal/lab/report/curves"
	"github.com/rltrain/rltrain/engine/internal/lab/report/page"
	"github.com/rltrain/rltrain/engine/internal/lab/report/words"
	"github.com/rltrain/rltrain/engine/internal/lab/results"
	"github.com/rltrain/rltrain/engine/internal/store/rundir"
)

const (
	curvedArms = 120 // have their curves kept, for the figures and curves.csv
	alertItems = 30
)

// WriteStudy fills each arm's Traces from its logs, and writes results.json, results.csv, report.md, report.html,
// curves.csv and figures/*.pdf into dir. units[i] is the folders of the finished units of study.Arms[i], in seed order;
// of the seeds in them, those count that the arm lists.
func WriteStudy(ctx context.Context, dir string, study *results.Study, units [][]string) error {
	judged := make([]string, len(study.Arms)) // as the logs spell them
	for i, a := range study.Arms {
		judged[i] = a.Metric
	}
	redactor := withhold(dir, study)
	arms := armsOf(study)
	groups := plotGroupsOf(arms)
	curvedGroups, curved := withinCurveLimit(groups)
	if err := readLogs(ctx, study, arms, curved, units, judged); err != nil {
		return err
	}
	for _, a := range arms {
		a.Traces, a.curves = withholdKeys(redactor, a.Traces), withholdKeys(redactor, a.curves)
	}
	assignStyles(curvedGroups)
	shown, err := drawGallery(ctx, curvedGroups, usersFigures(dir), true)
	if err != nil {
		return err
	}
	p := studyPage(study, arms)
	p.Galleries = shown.galleries
	if shown.complete < len(groups) {
		p.FiguresLeftOut = fmt.Sprintf("The figures are complete for the first %d of %s of arms. %s has the curves of %d of %s, "+
			"and \"rltrain report\" on one of an arm's units draws any other; %s names their folders.",
			shown.complete, words.Count(len(groups), "group"), curvesCSV, len(curved), words.Count(len(arms), "arm"), resultsCSV)
	} else if shown.trimmed {
		p.FiguresLeftOut = fmt.Sprintf("Some values have no figure; %s has them.", curvesCSV)
	}
	if err := writeFiles(ctx, dir,
		file{resultsJSON, func(w io.Writer) error { return writeJSON(w, study) }},
		file{resultsCSV, func(w io.Writer) error { return writeArms(w, arms) }},
		file{curvesCSV, func(w io.Writer) error { return writeCurves(ctx, w, labelFields(arms), arms) }},
		file{markdownFile, p.WriteMarkdown},
		file{htmlFile, p.WriteHTML},
	); err != nil {
		return err
	}
	return writePDFs(ctx, dir, shown.pdfs)
}

// withinCurveLimit is the first plot groups, and their arms.
func withinCurveLimit(groups []plotGroup) ([]plotGroup, map[*arm]bool) {
	arms := map[*arm]bool{}
	for i, c := range groups {
		if len(arms)+len(having(c.arms, func(a *arm) bool { return !arms[a] })) > curvedArms {
			return groups[:i], arms
		}
		for _, a := range c.arms {
			arms[a] = true
		}
	}
	return groups, arms
}

func readLogs(ctx context.Context, study *results.Study, arms []*arm, curved map[*arm]bool, units [][]string, judged []string) error {
	sources := make([]curves.Source, len(arms))
	for i, a := range arms {
		sources[i].Traced = traced
		if curved[a] {
			sources[i].Drawn = func(key string) bool { return drawnInStudy(key) && !idle(key, judged[a.index]) }
		}
		held := a.stopped()
		for _, unit := range units[a.index] {
			sources[i].Logs = append(sources[i].Logs, curves.Log{Path: filepath.Join(unit, rundir.MetricsFile), Seeds: a.Seeds, Held: held})
		}
	}
	sets, err := curves.Read(ctx, sources)
	if err != nil {
		return err
	}
	for i, a := range arms {
		if a.Traces, a.curves = sets[i].Traces, sets[i].Curves; sets[i].Fault != nil {
			study.DamagedLogs = append(study.DamagedLogs, a.Dir)
		}
	}
	return nil
}

func writeJSON(w io.Writer, study *results.Study) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(study)
}

func studyPage(study *results.Study, arms []*arm) page.Page {
	verdicts := verdictTable(arms, pageRows)
	verdicts.Note = verdictNote(study)
	tables := []page.Table{verdicts, stoppingTable(arms), metricsTable(arms), mazeTable(arms), publishedTable(arms), rankingTable(study.Rankings)}
	return page.Page{
		Kind: "study", Title: cmp.Or(name(study.Name), "Study"), Description: words.Shorten(study.Description, longestDescription),
		Facts:      studyFacts(arms),
		Alerts:     studyAlerts(study, arms, alertItems),
		Tables:     slices.DeleteFunc(tables, func(t page.Table) bool { return len(t.Blocks) == 0 }),
		FigureNote: figureNote + heldNote(arms),
		Footer:     fmt.Sprintf("Every number is in %s, the tables' in %s and the curves' in %s.", resultsJSON, resultsCSV, curvesCSV),
	}
}

func studyFacts(arms []*arm) []page.Fact {
	var facts []page.Fact
	count := func(name string, n int, tone page.Tone) {
		if n == 0 {
			tone = ""
		}
		facts = append(facts, page.Fact{Name: name, Value: humanize.Comma(int64(n)), Tone: tone})
	}
	verdicts := countVerdicts(arms)
	count("Better than baseline", verdicts[results.Better], page.Good)
	count("Worse", verdicts[results.Worse], page.Bad)
	count("No evidence", verdicts[results.NoEvidence], "")
	count("Arms", len(gather(arms, func(a *arm) string { return a.Name })), "")
	if cells := len(gather(arms, func(a *arm) string { return a.cell })); cells > 1 {
		count("Cells", cells, "")
	}
	runs := 0
	for _, a := range arms {
		runs += a.N
	}
	count("Runs", runs, "")
	if len(gather(arms, func(a *arm) string { return a.Env })) == 1 {
		facts = append(facts, page.Fact{Name: "Environment", Value: name(arms[0].Env)})
	}
	return append(facts, judgingFacts(arms)...)
}
