package cli_test

import (
	"slices"
	"strings"
	"testing"
)

func TestShellCompletion(t *testing.T) {
	t.Parallel()
	for typed, want := range map[string]string{"--env": "Hopper-v5", "train --regulator": "meddler", "study": "reflection", "eval x --backend": "cuda"} {
		if offered := string(succeed(t, slices.Concat([]string{"__complete"}, strings.Fields(typed), []string{""})...)); !strings.Contains(offered, want+"\n") {
			t.Errorf("%q is completed by %q", typed, offered)
		}
	}
}
