package report

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"path"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/rltrain/rltrain/engine/internal/lab/report/figure"
	"github.com/rltrain/rltrain/engine/internal/store/folder"
	"github.com/rltrain/rltrain/engine/internal/store/rundir"
)

// The files of a report.
const (
	resultsJSON   = "results.json"
	resultsCSV    = "results.csv"
	curvesCSV     = "curves.csv"
	markdownFile  = "report.md"
	htmlFile      = rundir.ReportFile
	figuresFolder = rundir.FiguresFolder
)

type file struct {
	name   string
	encode func(io.Writer) error
}

// writeFiles writes none if one of them is a user's.
func writeFiles(ctx context.Context, dir string, files ...file) error {
	var names []string
	for _, f := range files {
		names = append(names, f.name)
	}
	if err := checkReplaceable(dir, names...); err != nil {
		return err
	}
	in, contents := folder.At(dir), make([][]byte, len(files))
	in.Sweep(folder.Named(names...))
	if err := each(ctx, files, func(i int, f file) (err error) { contents[i], err = f.bytes(); return err }); err != nil {
		return err
	}
	addFooters(names, contents)
	markdown := slices.Index(names, markdownFile)
	writeMarkdown := func() error {
		if markdown < 0 {
			return nil
		}
		return in.WriteBytes(markdownFile, contents[markdown])
	}
	// report.md goes first and last, so that a data file which it does not list is older than it, whatever kills or
	// overtakes this report. A newer one is the user's.
	if err := writeMarkdown(); err != nil {
		return err
	}
	err := each(ctx, files, func(i int, f file) error {
		if i == markdown {
			return nil
		}
		return in.WriteBytes(f.name, contents[i])
	})
	return cmp.Or(err, writeMarkdown())
}

func addFooters(names []string, contents [][]byte) {
	var listed []string
	for i, name := range names {
		if slices.Contains(dataFiles, name) {
			listed = append(listed, listing(name, contents[i]))
		}
	}
	for i, name := range names {
		switch name {
		case htmlFile:
			contents[i] = rundir.PageFooter.Add(contents[i])
		case markdownFile:
			contents[i] = rundir.MarkdownFooter.Add(append(contents[i], listStart+strings.Join(listed, ", ")+".\n"...))
		}
	}
}

func (f file) bytes() ([]byte, error) {
	var content bytes.Buffer
	err := f.encode(&content)
	return content.Bytes(), err
}

func each(ctx context.Context, files []file, do func(int, file) error) error {
	group, stopped := errgroup.WithContext(ctx)
	group.SetLimit(2 * runtime.GOMAXPROCS(0)) // half of the time goes to waiting for the disk
	for i, f := range files {
		group.Go(func() error {
			if err := stopped.Err(); err != nil {
				return err
			}
			return do(i, f)
		})
	}
	return group.Wait()
}

// writePDFs also removes those that an earlier report wrote and this one does not have.
func writePDFs(ctx context.Context, dir string, charts []chart) error {
	figures := folder.At(dir).In(figuresFolder)
	if err := figures.Make(); err != nil {
		return err
	}
	figures.Sweep(func(name string) bool { return path.Ext(name) == ".pdf" })
	var files []file
	taken := usersFigures(dir)
	for _, c := range charts {
		if taken[c.file] { // since the charts got their names
			return folder.Refusef("%s is not rltrain's, and a report would replace it", figures.Path(c.file))
		}
		files = append(files, file{c.file, func(w io.Writer) error { return figure.WritePDF(w, c.Chart, c.title, signature(c.file)) }})
	}
	if err := each(ctx, files, func(_ int, f file) error { return figures.Write(f.name, f.encode) }); err != nil {
		return err
	}
	entries, err := figures.List()
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if current := slices.ContainsFunc(charts, func(c chart) bool { return c.file == entry.Name() }); !current && signed(figures, entry.Name()) {
			if err := figures.Remove(entry.Name()); err != nil {
				return err
			}
		}
	}
	return nil
}
