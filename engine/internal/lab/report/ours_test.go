package report

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rltrain/rltrain/engine/internal/store/rundir"
)

// rewrite dates a file, since a test's writes can fall within one tick of the clock.
func rewrite(t *testing.T, path, content string, after time.Duration) {
	t.Helper()
	write(t, path, content)
	if err := os.Chtimes(path, time.Time{}, time.Now().Add(after)); err != nil {
		t.Fatal(err)
	}
}

func TestAnEditedFileIsNotReplaced(t *testing.T) {
	dir := makeRun(t, ppoArm("", ""), "finished")
	refused := func(name, content string) {
		t.Helper()
		rewrite(t, filepath.Join(dir, name), content, time.Minute)
		if err := WriteRun(t.Context(), dir, true); !errors.Is(err, rundir.ErrForeign) || !strings.Contains(err.Error(), name) || read(t, dir, name) != content {
			t.Errorf("a report over the user's %s gave %v", name, err)
		}
	}
	accepted := func(name, content string, after time.Duration) {
		t.Helper()
		rewrite(t, filepath.Join(dir, name), content, after)
		if err := WriteRun(t.Context(), dir, true); err != nil {
			t.Fatal(err)
		}
	}
	const sameHeader = "seed,status,steps,train_return,eval_return,success_rate,error\n7,mine,1,2,3,,\n"
	refused(resultsCSV, sameHeader) // before any report
	if err := errors.Join(os.Remove(filepath.Join(dir, resultsCSV)), WriteRun(t.Context(), dir, true)); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{resultsCSV, curvesCSV, htmlFile, markdownFile} {
		ours := read(t, dir, name)
		refused(name, strings.Replace(ours, "3", "4", 1))
		refused(name, ours+"mine\n")
		accepted(name, strings.ReplaceAll(ours, "\n", "\r\n"), time.Minute) // as a checkout leaves it
	}
	accepted(resultsCSV, sameHeader, -time.Minute) // as a report leaves it that is killed after its first file

	pdf := filepath.Join(figuresFolder, "learning.pdf")
	annotated := read(t, dir, pdf) + "9 0 obj (mine) endobj\nstartxref\n1\n%%EOF\n"
	if accepted(pdf, annotated, 0); read(t, dir, pdf) != annotated {
		t.Error("a PDF has lost its notes")
	}
}

func TestNotesInAReleasedReportShow(t *testing.T) {
	released := read(t, "../../../cli/testdata/release-1/study", markdownFile)
	if !isMarkdown(strings.NewReader(released)) {
		t.Fatal("it is not recognised")
	}
	for _, note := range []string{"Ask about this arm.", "## Notes", "- try a lower rate"} {
		if isMarkdown(strings.NewReader(strings.Replace(released, "\n## Figures", "\n"+note+"\n\n## Figures", 1))) {
			t.Errorf("it would lose %q", note)
		}
	}
}
