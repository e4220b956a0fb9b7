package settings

import (
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	_ "github.com/rltrain/rltrain/engine/internal/learn/guard"
	"github.com/rltrain/rltrain/regulate"
)

const root = "../../.."

func readText(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

// documented is a row of a table of keys.
type documented struct{ fallback, values string }

func documentedKeys(text string) map[string]documented {
	rows := map[string]documented{}
	for _, cells := range regexp.MustCompile("(?m)^\\| `([^`]+)` \\| ([^|]+) \\| ([^|]+) \\| [^|]+ \\|$").FindAllStringSubmatch(text, -1) {
		rows[cells[1]] = documented{cells[2], cells[3]}
	}
	return rows
}

// checkValues tries what a row allows, and what lies just outside it.
func checkValues(t *testing.T, name, values string, set func(any) error) {
	t.Helper()
	var allowed, refused []any
	span := regexp.MustCompile(`^(whole, )?(\S+) to (\S+)$`).FindStringSubmatch(values)
	switch {
	case span != nil:
		low, _ := strconv.ParseFloat(span[2], 64)
		high, _ := strconv.ParseFloat(span[3], 64)
		allowed, refused = []any{low, high, (low + high) / 2}, []any{low - 1e-6*math.Abs(low) - 1e-20, high * 1.000001}
		if span[1] != "" {
			allowed, refused = []any{int64(low), int64(high)}, []any{int64(low) - 1, int64(high) + 1, low + 0.5}
		}
	case values == "above 0":
		allowed, refused = []any{1.2e-38, 3.4e38}, []any{0.0}
	case values == "at least 0":
		allowed, refused = []any{0.0, 3.4e38}, []any{-1e-20}
	case values == "true or false":
		allowed, refused = []any{true, false}, []any{int64(1)}
	case strings.HasPrefix(values, "`"):
		wantError(t, &Error{Problem: set("?").Error()}, "must be one of "+strings.ReplaceAll(values, "`", "")+", not")
	case values == "a list of widths":
		allowed, refused = []any{[]int{}, []int{1, 65536}}, []any{[]int{0}, []int{65537}}
	case values == "a list of widths, or `same`":
		allowed, refused = []any{[]int{}, []int{1, 65536}, "same"}, []any{[]int{0}, []int{65537}, "other"}
	case values == "a list of keys":
		allowed, refused = []any{[]string{}, []string{"a", "b"}}, []any{"a", []int{1}}
	case !slices.Contains([]string{"an ID", "two rising fractions", "a duration", "a folder", "JSON", "a metric", "a number, or `none`", "a seed, or `none`", "a number, or `auto`"}, values):
		t.Errorf("%s: cannot check the values %q", name, values)
	}
	for _, value := range allowed {
		if err := set(value); err != nil {
			t.Errorf("%s is documented as %s, but: %v", name, values, err)
		}
	}
	for _, value := range refused {
		if set(value) == nil {
			t.Errorf("%s is documented as %s, but takes %v", name, values, value)
		}
	}
}

func TestConfigDocsHaveEveryKeyDefaultAndRange(t *testing.T) {
	text := readText(t, root+"/docs/config.md")
	rows, common := documentedKeys(text), map[string]map[string]documented{} // the latter by key, and then by table
	for _, cells := range regexp.MustCompile("(?m)^\\| `(\\w+)` \\| ([^|]+) \\| ([^|]+) \\| ([^|]+) \\| ([^|]+) \\| [^|]+ \\|$").FindAllStringSubmatch(text, -1) {
		common[cells[1]] = map[string]documented{"sac": {cells[2], cells[5]}, "td3": {cells[3], cells[5]}, "dqn": {cells[4], cells[5]}}
	}
	d, err := resolve(Sources{}, []entry{{key: "preset", value: "sb3"}})
	if err != nil {
		t.Fatal(err)
	}
	d.Preset, d.Env.RewardGamma = mustResolve(t, "").Preset, 0
	derived := []string{"env.max_episode_steps", "env.corruption.final_probability", "ppo.n_minibatches"}
	for _, k := range d.keys {
		if optionsOf(k.name) != "" || within(k.name, regulatorKey) {
			continue
		}
		if table, leaf := split(k.name); common[leaf] != nil && common[leaf][table].values != "" {
			rows[k.name] = common[leaf][table]
		}
		row, found := rows[k.name]
		if !found {
			t.Errorf("%s is not documented", k.name)
			continue
		}
		delete(rows, k.name)
		if want := "`" + literal(k.get()) + "`"; row.fallback != want && !slices.Contains(derived, k.name) {
			t.Errorf("%s: the default is documented as %s, and is %s", k.name, row.fallback, want)
		}
		checkValues(t, k.name, row.values, k.set)
	}
	for name := range rows {
		t.Errorf("%s is documented, but is no key", name)
	}
	if _, err := Resolve(sources("[ppo]\nnum_envs = 4")); err == nil || !strings.Contains(text, err.Error()) {
		t.Errorf("the docs do not show the error %v", err)
	}
}

func TestRegulatorDocsHaveEveryKeyAndMetric(t *testing.T) {
	text := readText(t, root+"/docs/regulators.md")
	for _, kind := range regulate.Kinds() {
		_, section, _ := strings.Cut(text, "\n## "+kind+"\n")
		section, _, _ = strings.Cut(section, "\n## ")
		rows, defaults := documentedKeys(section), regulate.Defaults(kind)
		if _, scored := defaults["success_weight"]; scored {
			_, shared, _ := strings.Cut(text, "\n## The confidence score\n")
			shared, _, _ = strings.Cut(shared, "\n## ")
			maps.Copy(rows, documentedKeys(shared))
		}
		wantEqual(t, slices.Sorted(maps.Keys(rows)), slices.Sorted(maps.Keys(defaults)))
		for name, row := range rows {
			wantEqual(t, row.fallback, "`"+literal(defaults[name])+"`")
			checkValues(t, regulatorSetting(kind, name), row.values, func(value any) error {
				// A lower bound may not pass its upper one, so the two move together.
				settings := map[string]any{name: value}
				if prefix, rest, _ := strings.Cut(name, "_"); (prefix == "min" || prefix == "max") && defaults["min_"+rest] != nil {
					settings["min_"+rest], settings["max_"+rest] = value, value
				}
				_, err := regulate.New(kind, settings)
				return err
			})
		}

		regulator, err := regulate.New(kind, nil)
		if err != nil {
			t.Fatal(err)
		}
		var logged []string
		for _, variable := range regulator.Variables() {
			if variable.Logged {
				logged = append(logged, "| `"+kind+"/"+variable.Name+"`")
			}
		}
		wantEqual(t, regexp.MustCompile("(?m)^\\| `"+kind+"/\\w+`").FindAllString(section, -1), logged)
	}
}

func TestExamplesResolve(t *testing.T) {
	paths, err := filepath.Glob(root + "/examples/*.toml")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found no examples: %v", err)
	}
	for _, path := range paths {
		_, err := Resolve(Sources{File: &File{Name: path, Data: []byte(readText(t, path))}})
		if filepath.Base(path) == "study.toml" {
			wantError(t, err, path, "rltrain study")
		} else if err != nil {
			t.Error(err)
		}
	}
}

// Run directories hold this form, so every later release must read the sample to the same settings.
func TestAStoredConfigStillReads(t *testing.T) {
	wantEqual(t, mustResolve(t, readText(t, "testdata/stored.toml")), mustResolve(t, everyKey, "env.reward_normalizer=sb3", "env.reward_gamma=0", "env.rescale_actions=false"))
}
