package report

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/rltrain/rltrain/engine/internal/store/folder"
	"github.com/rltrain/rltrain/engine/internal/store/rundir"
)

// A report replaces only files that it knows by their content, as this or an earlier release writes them.
var recognisers = map[string]func(io.Reader) bool{
	htmlFile:     rundir.IsPage,
	markdownFile: isMarkdown,
	resultsJSON:  func(r io.Reader) bool { return resultsOpening.Match(rundir.ReadText(r)) },
	resultsCSV:   hasHeader(`seed,status,steps,train_return,eval_return,.*,error|name,(.*,)?group,env,algorithm,n,failed_seeds,.*,dir`),
	curvesCSV:    hasHeader(`(name,(.*,)?group,)?metric,iteration,step,n,mean,std,low,high`),
}

var resultsOpening = regexp.MustCompile(`(?s)^\{\s*"format_version": \d+,\s*"name": ".*\n  "missing": `)

// longestHeader is more than any CSV file's takes.
const longestHeader = 16 << 20

func hasHeader(pattern string) func(io.Reader) bool {
	return func(r io.Reader) bool {
		header, err := csv.NewReader(io.LimitReader(r, longestHeader)).Read()
		return err == nil && regexp.MustCompile(`(?s)^(`+pattern+`)$`).MatchString(strings.Join(header, ","))
	}
}

// footerlessMarkdown is a report.md from before footers, in which every line is of a kind that was written then.
var footerlessMarkdown = regexp.MustCompile(`^# .+\n(\n.+\n)?\n(- [^:\n]+: .*\n)*((` + strings.Join([]string{
	``, `[>|].*`, `### .+`, `- \[.*\]\(figures/.*`,
	`## (Verdicts|Maze measures|Beside the published figures|Rankings|Evaluation return|Seeds|Figures)`,
	`(A difference is|A line is|A long log is|Each seed's mean|Over the seeds'|The arms in|This table has|The figures are|Some values have) .*\.`,
}, "|") + `)\n)*` +
	`(The seeds' numbers are in results.csv,|Every number is in results.json, the tables' in results.csv) and the curves' in curves.csv.\n$`)

func isMarkdown(r io.Reader) bool {
	text := rundir.ReadText(r)
	return rundir.MarkdownFooter.Intact(text) || footerlessMarkdown.Match(text)
}

// dataFiles have no room for a footer, so report.md lists their checksums.
var dataFiles = []string{resultsJSON, resultsCSV, curvesCSV}

func listing(name string, content []byte) string { return name + " " + rundir.Checksum(content) }

// isEdited is whether a data file has changed since report.md listed it. One that is older than report.md is left from a
// report that was killed, or overtaken by another.
func isEdited(dir folder.Folder, name string) bool {
	// In this order, a report that is being written meanwhile is no edit.
	data, err := os.Lstat(dir.Path(name))
	content, _ := dir.Read(name)
	list, _ := dir.Read(markdownFile)
	markdown, unlisted := os.Lstat(dir.Path(markdownFile))
	return err == nil && unlisted == nil && data.ModTime().After(markdown.ModTime()) &&
		bytes.Contains(list, []byte(listStart)) && !bytes.Contains(list, []byte(listing(name, content)))
}

const listStart = "\nChecksums: "

// hasReported is whether anything but a CSV file shows that a full report was written in dir.
func hasReported(dir folder.Folder) bool {
	return slices.ContainsFunc([]string{markdownFile, resultsJSON, figuresFolder}, func(name string) bool { return exists(dir, name) })
}

func exists(dir folder.Folder, name string) bool {
	_, err := os.Lstat(dir.Path(name))
	return err == nil
}

// pdfTail is how much of a PDF's end is searched for its signature.
const pdfTail = 8 << 10

// signature marks a PDF as a report's. It has the file's name in it, so a copy that a user keeps is the user's.
func signature(name string) string { return "rltrain report, as " + figuresFolder + "/" + name + ";" }

func signed(figures folder.Folder, name string) bool {
	pdf, err := figures.Open(name)
	if err != nil {
		return false
	}
	defer pdf.Close() //nolint:errcheck // it is only read
	info, err := pdf.Stat()
	if err != nil {
		return false
	}
	tail, _ := io.ReadAll(io.NewSectionReader(pdf, max(0, info.Size()-pdfTail), pdfTail))
	// A reader's notes are added after the end, with a table of their own.
	return bytes.Contains(tail, []byte(signature(name))) && bytes.Count(tail, []byte("startxref")) == 1
}

// usersFigures are the names in dir's figures that a report's must keep clear of.
func usersFigures(dir string) fileNames {
	figures, taken := folder.At(dir).In(figuresFolder), fileNames{}
	entries, _ := figures.List() // writing reports it
	for _, entry := range entries {
		if !signed(figures, entry.Name()) {
			taken[strings.ToLower(entry.Name())] = true
		}
	}
	return taken
}

// CheckStudy refuses a folder in which a study's report would replace a user's file, or write through a link.
func CheckStudy(dir string) error {
	return cmp.Or(checkReplaceable(dir, rundir.ReportFiles...), folder.At(dir).In(figuresFolder).Check())
}

// checkRun also refuses a link in the place of what the report quotes, which could bring any file into it.
func checkRun(dir string, everything bool) error {
	run := folder.At(dir)
	if err := run.Check(rundir.ConfigFile, rundir.SummaryFile, rundir.MetricsFile); err != nil || !everything {
		return err
	}
	return cmp.Or(checkReplaceable(dir, htmlFile, markdownFile, resultsCSV, curvesCSV), run.In(figuresFolder).Check())
}

func checkReplaceable(path string, names ...string) (refusals error) {
	dir := folder.At(path)
	for _, name := range names {
		err := rundir.CheckReplaceable(dir, name, recognisers[name])
		if err == nil && slices.Contains(dataFiles, name) && exists(dir, name) && (!hasReported(dir) || isEdited(dir, name)) {
			err = rundir.NotOurs(dir, name)
		}
		refusals = errors.Join(refusals, err)
	}
	return refusals
}
