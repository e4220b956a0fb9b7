package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const modulePath = "github.com/rltrain/rltrain/"

// mayImport is the layering that docs/architecture.md draws. A name covers the packages below it too, and the longest
// key that covers a package is its rule.
var mayImport = map[string][]string{
	"cmd":                       {"engine/cli"},
	"engine":                    {"engine/config", "engine/internal", "nn", "envs", "regulate", "backend", "kernels"},
	"engine/cli":                {"engine", "envs", "regulate", "backend", "kernels"},
	"engine/internal/lab/study": {"engine", "=envs/catalog", "=backend"},
	"engine/config":             {},
	"examples":                  {"engine", "envs", "regulate"},
	"nn":                        {"=backend", "kernels/random"},
	"envs":                      {"envs", "=backend", "kernels/random"},
	"regulate":                  {},
	"backend":                   {"kernels/random"},
	"backend/cpu":               {"=backend", "kernels"},
	"backend/cuda":              {"=backend", "backend/cuda", "kernels"},
	"backend/backendtest":       {"=backend", "kernels/random", "envs"},
	"backend/testbackends":      {"backend", "kernels"},
	"kernels":                   {"kernels"},
}

// covers takes "=name" for that package alone.
func covers(name, pkg string) bool {
	return name == "="+pkg || name == pkg || strings.HasPrefix(pkg, name+"/")
}

func goList(t *testing.T, arguments ...string) []string {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), "go", append([]string{"list"}, arguments...)...).Output()
	if err != nil {
		t.Fatalf("go list %v: %v", arguments, err)
	}
	return strings.Split(strings.TrimSpace(string(output)), "\n")
}

func TestImportsRunOneWay(t *testing.T) {
	for _, line := range goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, modulePath+"...") {
		paths := strings.Fields(line)
		pkg, rule := strings.TrimPrefix(paths[0], modulePath), ""
		for name := range mayImport {
			if covers(name, pkg) && len(name) > len(rule) {
				rule = name
			}
		}
		if rule == "" {
			t.Errorf("%s has no place in the layering", pkg)
		}
		for _, path := range paths[1:] {
			imported, ours := strings.CutPrefix(path, modulePath)
			if ours && !slices.ContainsFunc(mayImport[rule], func(name string) bool { return covers(name, imported) }) {
				t.Errorf("%s imports %s, and may import only %v", pkg, imported, mayImport[rule])
			}
		}
	}
}

func TestTheBinaryHoldsNoTestCode(t *testing.T) {
	dependencies := goList(t, "-deps", modulePath+"cmd/rltrain")
	if !slices.Contains(dependencies, modulePath+"kernels") {
		t.Fatalf("the list of dependencies is incomplete: %v", dependencies)
	}
	for _, path := range dependencies {
		if path == "testing" || strings.HasPrefix(path, "gorgonia.org/") || strings.Contains(path, "mmcloughlin/avo") {
			t.Errorf("the binary imports %s", path)
		}
	}
}
