package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestGymTheCurriculumExampleGetsAVerdict(t *testing.T) {
	p := command(t, "PYTHONDONTWRITEBYTECODE=1", "study", "study.toml", "--out", newDir(t), "--backend", "cpu", "--threads", "1", "--python", python(t))
	check(t, os.CopyFS(p.Dir, os.DirFS("../../examples/curriculum")))
	path := filepath.Join(p.Dir, "study.toml")
	text, err := os.ReadFile(path)
	check(t, err)
	// Nothing is learnt in so few steps, and the arms tie.
	check(t, os.WriteFile(path, []byte(strings.NewReplacer("100_000", "512", "episodes = 50", "episodes = 1").Replace(string(text))), 0o600))
	if table := p.start().expect(0).stdout.String(); !strings.Contains(table, "curriculum  no evidence") {
		t.Errorf("the study printed:\n%s", table)
	}
}
