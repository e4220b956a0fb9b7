package report

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"fmt"
	"hash/crc32"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/rltrain/rltrain/engine/internal/folder"
	"github.com/rltrain/rltrain/engine/internal/rundir"
)

// A report replaces only files that it knows by their content, as this or an earlier release writes them.
var recognisers = map[string]func(io.Reader) bool{
	htmlFile:     rundir.IsPage,
	markdownFile: isMarkdown,
	resultsJSON:  func(r io.Reader) bool { return resultsOpening.Match(head(r)) },
	resultsCSV:   hasHeader(`seed,status,steps,train_return,eval_return,.*,error|name,(.*,)?group,env,algorithm,n,failed_seeds,.*,dir`),
	curvesCSV:    hasHeader(`(name,(.*,)?group,)?metric,iteration,step,n,mean,std,low,high`),
}

var resultsOpening = regexp.MustCompile(`(?s)^\{\s*"format_version": \d+,\s*"name": ".*\n  "missing": `)

// longestHead is more than any report.md or header takes.
const longestHead = 16 << 20

// head undoes a checkout's change of line ends.
func head(r io.Reader) []byte {
	data, _ := io.ReadAll(io.LimitReader(r, longestHead)) // what cannot be read is not recognised
	return bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
}

func hasHeader(pattern string) func(io.Reader) bool {
	return func(r io.Reader) bool {
		header, err := csv.NewReader(io.LimitReader(r, longestHead)).Read()
		return err == nil && regexp.MustCompile(`(?s)^(`+pattern+`)$`).MatchString(strings.Join(header, ","))
	}
}

// seal ends report.md, which is the file that users write their own notes into.
func seal(text []byte) string {
	return fmt.Sprintf("\nWritten by rltrain, which replaces this file only while it has the checksum %08x.\n", crc32.ChecksumIEEE(text))
}

// unsealedEndings are the last lines of report.md from before it had a seal.
var unsealedEndings = []string{
	"\nThe seeds' numbers are in results.csv, and the curves' in curves.csv.\n",
	"\nEvery number is in results.json, the tables' in results.csv and the curves' in curves.csv.\n",
}

func isMarkdown(r io.Reader) bool {
	text := head(r)
	if end := len(text) - len(seal(nil)); end >= 0 && string(text[end:]) == seal(text[:end]) {
		return true
	}
	return bytes.HasPrefix(text, []byte("# ")) &&
		slices.ContainsFunc(unsealedEndings, func(ending string) bool { return bytes.HasSuffix(text, []byte(ending)) })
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
	return bytes.Contains(tail, []byte(signature(name)))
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

func checkReplaceable(dir string, names ...string) error {
	for _, name := range names {
		if err := rundir.CheckReplaceable(folder.At(dir), name, recognisers[name]); err != nil {
			return err
		}
	}
	return nil
}
