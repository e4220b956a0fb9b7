package catalog

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/rltrain/rltrain/envs/host"
)

// counting describes itself by how often it was asked, and rests on one file.
type counting struct {
	host.Maker
	file  string
	asked int
}

func (c *counting) Describe(context.Context, host.Recipe) (host.Description, error) {
	c.asked++
	data, err := os.ReadFile(c.file)
	return host.Description{MaxEpisodeSteps: c.asked, Files: map[string]string{c.file: fmt.Sprintf("%x", sha256.Sum256(data))}}, err
}

func TestAnAnswerIsRepeatedOnlyWhileNothingHasChanged(t *testing.T) {
	maker := &counting{file: filepath.Join(t.TempDir(), "env.py")}
	host.Register(host.Registration{ID: maker.file, Maker: maker})
	recipe := host.Recipe{ID: maker.file, Options: map[string]any{"sizes": []any{int64(1)}}}
	edit := func(text string) {
		if err := os.WriteFile(maker.file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for i, change := range []func(){
		func() { edit("a") },
		func() { edit("b") },
		func() { recipe.ActionMask = "none" },
		func() { recipe.Options["sizes"] = []any{1.0} },
		func() { t.Setenv("PYTHONPATH", "elsewhere") },
	} {
		change()
		for range 2 {
			if answer, err := Asker(t.Context())(recipe); err != nil || answer.MaxEpisodeSteps != i+1 {
				t.Fatalf("after change %d: got answer %d, %v", i+1, answer.MaxEpisodeSteps, err)
			}
		}
	}
}
