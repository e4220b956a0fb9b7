package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/engine"
	"github.com/rltrain/rltrain/engine/config"
)

const modulePath = "github.com/rltrain/rltrain/"

const learn, policy = "engine/internal/learn", "engine/internal/policy"

// mayImport is the layering that docs/architecture.md draws. A name covers the packages below it too, and the longest
// key that covers a package is its rule.
var mayImport = map[string][]string{
	"cmd":                       {"engine/cli"},
	"engine":                    {"engine/config", "engine/internal", "nn", "envs", "regulate", "backend", "kernels", "internal"},
	"engine/cli":                {"engine", "envs", "regulate", "backend", "kernels", "internal"},
	"engine/internal/lab/study": {"engine", "=envs/catalog", "=backend"},
	"engine/config":             {},
	"examples":                  {"engine", "envs", "regulate"},
	"nn":                        {"=backend", "kernels/random", "=kernels/trace"},
	"envs":                      {"envs", "=backend", "kernels/random", "=kernels/trace", "internal"},
	"envs/direct":               {"=envs/task", "=backend", "kernels"},
	"envs/internal/envtest":     {"envs", "backend", "kernels"},
	"internal":                  {},
	"regulate":                  {},
	"backend":                   {"kernels/random", "=kernels/trace"},
	"backend/cpu":               {"=backend", "kernels"},
	"backend/cuda":              {"=backend", "backend/cuda", "kernels"},
	"backend/backendtest":       {"=backend", "kernels/random", "kernels/trace", "envs"},
	"backend/testbackends":      {"backend", "kernels"},
	"kernels":                   {"kernels"},

	// An algorithm stands on cohort, that on collect, and that on guard. None of them knows which backend it runs on.
	learn:              {learn, policy, "engine/config", "engine/internal/lab/stats", "nn", "envs", "regulate", "=backend", "=kernels", "kernels/random", "=kernels/trace"},
	learn + "/cohort":  {"=" + learn, learn + "/collect", learn + "/guard", learn + "/metric", policy, "engine/config", "nn", "envs", "regulate", "=backend"},
	learn + "/collect": {"=" + learn, learn + "/guard", learn + "/metric", policy, "engine/config", "engine/internal/settings", "nn", "envs", "=backend", "kernels/random", "=kernels/trace"},
	learn + "/guard":   {"nn", "regulate", "=backend", "kernels/random", "=kernels/trace"},
	policy:             {policy, "nn", "envs", "=backend"},

	// The compiler knows no target, and no target another.
	"kernels/trace":           {"=kernels/trace", "kernels/random"},
	"kernels/trace/amd64":     {"=kernels/trace", "kernels/trace/lanes"},
	"kernels/trace/tracetest": {"=kernels/trace", "kernels/trace/interpret"},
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

const registration = learn + "/algorithms"

// algorithmFolders are the packages that the registration imports, but for the contract's.
func algorithmFolders(t *testing.T) (folders []string) {
	t.Helper()
	for _, path := range goList(t, "-f", `{{join .Imports "\n"}}`, modulePath+registration) {
		if folder := strings.TrimPrefix(path, modulePath); strings.HasPrefix(folder, learn+"/") {
			folders = append(folders, folder)
		}
	}
	if len(folders) != len(algorithmNames(t)) {
		t.Fatalf("the algorithms %v have the folders %v", algorithmNames(t), folders)
	}
	return folders
}

func algorithmNames(t *testing.T) []string {
	t.Helper()
	_, err := engine.LoadConfig([]byte(`algorithm = "?"`))
	names := regexp.MustCompile(`must be one of (.*), not`).FindStringSubmatch(fmt.Sprint(err))
	if names == nil {
		t.Fatalf("no algorithms are listed in: %v", err)
	}
	return strings.Split(names[1], ", ")
}

// mayName lists, by folder, the strings outside an algorithm's folder that may hold its name.
var mayName = map[string]string{
	"engine/config":                    `toml:"`,                                                    // the public tables
	"engine/cli":                       `PPO[ ,]|ppo\.learning_rate=|--algorithm sac`,               // help, and its examples
	"engine/internal/settings":         `as in ppo\.gamma|ppo\.lr_sch|^a2c `,                        // examples in messages, and what users may ask for
	"engine/internal/inspect/bench":    `^(sac|sac-small|dqn)$`,                                     // the names of workloads
	"engine/internal/inspect/selftest": `(?m)^ppo = `,                                               // its workload is a config
	"envs":                             `(?m)^(\[?(ppo|sac|td3|dqn)\]?$|(ppo|sac|td3|dqn)\.\w+ = )`, // a task's tuned preset is one too
}

func TestOnlyItsOwnFolderKnowsAnAlgorithm(t *testing.T) {
	folders := algorithmFolders(t)
	named := regexp.MustCompile(`(?i)\b(` + strings.Join(algorithmNames(t), "|") + `)\b`)
	var tables []string // the fields of a config that are one algorithm's
	for field := range reflect.TypeFor[config.Config]().Fields() {
		if field.Type.Kind() == reflect.Struct && !slices.Contains([]string{"Env", "Network", "Eval", "Checkpoint"}, field.Name) {
			tables = append(tables, field.Name)
		}
	}
	for _, line := range goList(t, "-f", `{{.ImportPath}}|{{.Dir}}|{{join .GoFiles "|"}}`, modulePath+"...") {
		parts := strings.Split(line, "|")
		pkg := strings.TrimPrefix(parts[0], modulePath)
		if pkg == registration || slices.Contains(folders, pkg) || covers("examples", pkg) || parts[2] == "" {
			continue
		}
		excused := func(text string) bool {
			for folder, pattern := range mayName {
				if covers(folder, pkg) && regexp.MustCompile(pattern).MatchString(text) {
					return true
				}
			}
			return false
		}
		for _, name := range parts[2:] {
			file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(parts[1], name), nil, parser.SkipObjectResolution)
			if err != nil {
				t.Fatal(err)
			}
			for node := range ast.Preorder(file) {
				switch n := node.(type) {
				case *ast.BasicLit:
					text, _ := strconv.Unquote(n.Value)
					if slices.Contains(folders, strings.TrimPrefix(text, modulePath)) && strings.HasPrefix(text, modulePath) {
						t.Errorf("%s/%s imports %s, which only %s may", pkg, name, text, registration)
					} else if named.MatchString(text) && !excused(text) {
						t.Errorf("%s/%s names an algorithm in %s; ask its learn.Algorithm instead", pkg, name, n.Value)
					}
				case *ast.SelectorExpr:
					if covers("engine", pkg) && slices.Contains(tables, n.Sel.Name) {
						t.Errorf("%s/%s reads the table %s of a config; ask its learn.Algorithm instead", pkg, name, n.Sel.Name)
					}
				}
			}
		}
	}
}
