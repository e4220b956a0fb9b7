// Package hint writes the commands that messages tell a user to run.
package hint

import (
	"path/filepath"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// Path is a file or folder as one word of a shell's command line, which no program takes for a flag.
func Path(path string) string {
	if strings.HasPrefix(path, "-") {
		path = "." + string(filepath.Separator) + path
	}
	return shellescape.Quote(path)
}
