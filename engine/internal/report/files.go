package report

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/rltrain/rltrain/engine/internal/report/figure"
	"github.com/rltrain/rltrain/engine/internal/rundir"
)

// The files of a report.
const (
	resultsJSON   = "results.json"
	resultsCSV    = "results.csv"
	curvesCSV     = "curves.csv"
	markdownFile  = "report.md"
	htmlFile      = "report.html"
	figuresFolder = "figures"
)

// pdfTail is how much of a PDF's end is searched for its signature.
const pdfTail = 8 << 10

type file struct {
	name   string
	encode func(io.Writer) error
}

// writeFiles encodes a file whole before it replaces one, so that a failure or a cancellation leaves the old one.
func writeFiles(ctx context.Context, dir string, files ...file) error {
	group, stopped := errgroup.WithContext(ctx)
	group.SetLimit(2 * runtime.GOMAXPROCS(0)) // half of the time goes to waiting for the disk
	for _, f := range files {
		group.Go(func() error {
			if err := stopped.Err(); err != nil {
				return err
			}
			var content bytes.Buffer
			if err := f.encode(&content); err != nil {
				return err
			}
			return rundir.WriteFile(filepath.Join(dir, f.name), func(w io.Writer) error {
				_, err := w.Write(content.Bytes())
				return err
			})
		})
	}
	return group.Wait()
}

// signature marks a PDF as a report's. It has the file's name in it, so a copy that a user keeps is the user's.
func signature(name string) string { return "rltrain report, as " + figuresFolder + "/" + name + ";" }

// writePDFs also removes those that an earlier report wrote and this one does not have.
func writePDFs(ctx context.Context, dir string, charts []chart) error {
	folder := filepath.Join(dir, figuresFolder)
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	var files []file
	for _, c := range charts {
		files = append(files, file{c.file, func(w io.Writer) error { return figure.WritePDF(w, c.Chart, c.title, signature(c.file)) }})
	}
	if err := writeFiles(ctx, folder, files...); err != nil {
		return err
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		current := slices.ContainsFunc(charts, func(c chart) bool { return c.file == entry.Name() })
		if path := filepath.Join(folder, entry.Name()); !current && entry.Type().IsRegular() && signed(path) {
			if err := os.Remove(path); err != nil {
				return err
			}
		}
	}
	return nil
}

func signed(path string) bool {
	pdf, err := os.Open(path)
	if err != nil {
		return false
	}
	defer pdf.Close() //nolint:errcheck // it is only read
	info, err := pdf.Stat()
	if err != nil {
		return false
	}
	tail, _ := io.ReadAll(io.NewSectionReader(pdf, max(0, info.Size()-pdfTail), pdfTail))
	return bytes.Contains(tail, []byte(signature(info.Name())))
}
