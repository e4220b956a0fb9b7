package study

import (
	"embed"
	"fmt"
	"os"
	"strings"

	"github.com/rltrain/rltrain/engine/internal/settings"
)

//go:embed builtin
var builtin embed.FS

// Names lists the built-in studies.
func Names() (names []string) {
	files, _ := builtin.ReadDir("builtin") // it is embedded
	for _, file := range files {
		names = append(names, strings.TrimSuffix(file.Name(), ".toml"))
	}
	return names
}

// readFile takes a built-in study's name, or else a path.
func readFile(name string) (*settings.File, error) {
	canonical := strings.ReplaceAll(strings.ToLower(name), "_", "-")
	if data, err := builtin.ReadFile("builtin/" + canonical + ".toml"); err == nil {
		return &settings.File{Name: canonical, Data: data}, nil
	}
	if _, err := os.Stat(name); err != nil && !strings.ContainsAny(name, `./\`) {
		return nil, &settings.Error{Problem: fmt.Sprintf("unknown study %q: use a .toml file, or one of %s", name, strings.Join(Names(), ", "))}
	}
	if Exists(name) {
		return nil, &settings.Error{Problem: name + " is a study's folder; to continue it, give the study's file or name, and this folder as --out"}
	}
	return settings.ReadFile(name)
}
