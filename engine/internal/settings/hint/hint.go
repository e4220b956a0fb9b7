// Package hint writes the commands that messages tell a user to run.
package hint

import (
	"path/filepath"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/rltrain/rltrain/envs/gym"
)

// Path is a file or folder as one word of a shell's command line, which no program takes for a flag.
func Path(path string) string {
	if strings.HasPrefix(path, "-") {
		path = "." + string(filepath.Separator) + path
	}
	return shellescape.Quote(path)
}

// Resume is the command that continues a run.
func Resume(program, dir, env string) string { return program + " resume " + Path(dir) + Env(env) }

// Env is the flag that lets a command import an environment's Python module, if its ID names one. It begins with a space.
func Env(id string) string {
	if gym.Module(id) == "" {
		return ""
	}
	return " --env " + shellescape.Quote(id)
}
