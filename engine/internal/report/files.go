package report

import (
	"bytes"
	"context"
	"io"
	"path"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/rltrain/rltrain/engine/internal/folder"
	"github.com/rltrain/rltrain/engine/internal/report/figure"
	"github.com/rltrain/rltrain/engine/internal/rundir"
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
	folder.At(dir).Sweep(folder.Named(names...))
	return replace(ctx, folder.At(dir), files)
}

func replace(ctx context.Context, in folder.Folder, files []file) error {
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
			if f.name == markdownFile {
				content.WriteString(seal(content.Bytes()))
			}
			return in.WriteBytes(f.name, content.Bytes())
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
	if err := replace(ctx, figures, files); err != nil {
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
