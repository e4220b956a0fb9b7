// Package plot charts what an evaluation found, in a file of its own: an episode over time, or a metric over a grid.
package plot

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/rltrain/rltrain/engine/internal/lab/report/figure"
	"github.com/rltrain/rltrain/engine/internal/store/rundir"
)

// CheckName refuses a file whose name does not say which format it wants.
func CheckName(file string) error {
	if !endsIn(file, ".svg") && !endsIn(file, ".pdf") {
		return fmt.Errorf("%s: a plot's name must end in .svg or .pdf", file)
	}
	return nil
}

func endsIn(file, extension string) bool { return strings.EqualFold(filepath.Ext(file), extension) }

func write(file string, chart figure.Chart, title string) error {
	return rundir.WriteStream(file, func(w io.Writer) error {
		if endsIn(file, ".pdf") {
			return figure.WritePDF(w, chart, title, "rltrain")
		}
		return figure.WriteSVG(w, chart, title)
	})
}
