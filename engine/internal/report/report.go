// Package report writes what a study or a run found: a page that needs no network, Markdown, CSV, and a PDF of each
// figure. Package curves reads the logs, figure draws, and page lays out.
package report

import (
	"context"
	"encoding/json"
	"io"
	"path/filepath"
	"strings"

	"github.com/rltrain/rltrain/engine/internal/report/curves"
	"github.com/rltrain/rltrain/engine/internal/report/page"
	"github.com/rltrain/rltrain/engine/internal/results"
	"github.com/rltrain/rltrain/engine/internal/rundir"
)

const (
	resultsJSON = "results.json"
	resultsCSV  = "results.csv"
)

// WriteStudy fills each arm's Traces from its logs, and writes the study's files into dir.
func WriteStudy(ctx context.Context, dir string, study *results.Study, units [][]string) error {
	sources := make([]curves.Source, len(study.Arms))
	for i, a := range study.Arms {
		sources[i].Traced = func(key string) bool { return key == "learning_rate" || key == "epsilon" || strings.Contains(key, "/") }
		for _, unit := range units[i] {
			sources[i].Logs = append(sources[i].Logs, curves.Log{Path: filepath.Join(unit, rundir.MetricsFile), Seeds: a.Seeds})
		}
	}
	sets, err := curves.Read(ctx, sources)
	if err != nil {
		return err
	}
	for i := range sets {
		study.Arms[i].Traces = sets[i].Traces
	}
	data, err := json.MarshalIndent(study, "", "  ")
	if err != nil {
		return err
	}
	arms := armsOf(study)
	p := page.Page{Kind: "study", Title: name(study.Name), Tables: []page.Table{verdictTable(arms, pageRows), mazeTable(arms), publishedTable(arms), rankingTable(study.Rankings)}}
	p.Tables[0].Note = verdictNote(study)
	for file, write := range map[string]func(io.Writer) error{"report.html": p.WriteHTML, "report.md": p.WriteMarkdown, resultsJSON: func(w io.Writer) error {
		_, err := w.Write(append(data, '\n'))
		return err
	}} {
		if err := rundir.WriteFile(filepath.Join(dir, file), write); err != nil {
			return err
		}
	}
	return nil
}

// WriteRun writes a run's page.
func WriteRun(_ context.Context, dir string, _ bool) error {
	p := page.Page{Kind: "run", Title: "Run"}
	return rundir.WriteFile(filepath.Join(dir, "report.html"), p.WriteHTML)
}
