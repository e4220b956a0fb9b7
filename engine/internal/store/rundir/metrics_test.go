package rundir

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheLastWholeLineMayBeLong(t *testing.T) {
	long := `{"step":7,"info/` + strings.Repeat("n", 200_000) + `":1}`
	for log, want := range map[string]int64{"": 0, long: 0, long + "\n": 7, "{\"step\":3}\n" + long: 3, "{\"step\":3}\n" + long + "\n" + long: 7} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, MetricsFile), []byte(log), 0o600); err != nil {
			t.Fatal(err)
		}
		whole, err := lineStart(strings.NewReader(log), int64(len(log)))
		if got := LoggedStep(dir); got != want || err != nil || whole != int64(strings.LastIndex(log, "\n")+1) {
			t.Errorf("a log of %d bytes has the step %d, want %d, and whole lines to %d (%v)", len(log), got, want, whole, err)
		}
	}
}
