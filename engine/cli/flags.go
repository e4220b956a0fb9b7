package cli

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/envs/catalog"
	"github.com/rltrain/rltrain/regulate"
)

// settingFlags describes the flags that set config keys. Their values are checked with the rest of the config.
var settingFlags = map[string]struct{ key, usage string }{
	"env":       {"env.id", "the environment's `ID`, or a script's path; \"rltrain env list\" names them, and gym:ID is one of Gymnasium's"},
	"algorithm": {"algorithm", "the learner's `NAME`: " + strings.Join(learn.Names(), ", ")},
	"regulator": {"regulator", "the regulators to stack, as `A[,B]`, or none"},
	"backend":   {"backend", "where to compute: `auto|cpu|cuda`"},
	"threads":   {"threads", "use `N` CPU threads; 0 is every usable core"},
	"steps":     {"steps", "train each seed for `N` steps"},
	"seed":      {"seed", "start from seed `N`"},
	"seeds":     {"seeds", "train `N` seeds"},
	"preset":    {"preset", "the defaults' `NAME`: tuned, sb3 or cleanrl"},
	"init-from": {"init_from", "start from the policy of the run in `DIR`"},
	"episodes":  {"eval.episodes", "play `N` episodes (default: as many as the run's own evaluation)"},
	"set":       {"", "set any config key, as `KEY=VALUE`; repeatable"},
}

// flagChoices is for shell completion.
var flagChoices = map[string]func() []string{
	"algorithm": learn.Names,
	"regulator": func() []string { return append(regulate.Kinds(), "none") },
	"backend":   func() []string { return []string{"auto", "cpu", "cuda"} },
	"preset":    func() []string { return []string{"tuned", "sb3", "cleanrl"} },
}

// completeEnv offers the IDs and the scripts. Once no ID fits what is typed, it also offers the folders on the way to one.
func completeEnv(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	ids, directive := catalog.IDs(), cobra.ShellCompDirectiveNoFileComp
	couldBeID := slices.ContainsFunc(ids, func(id string) bool { return strings.HasPrefix(id, typed) })
	if !couldBeID {
		ids = nil
	}
	folder, start := filepath.Split(typed)
	entries, _ := os.ReadDir(folder + ".") // what cannot be listed has nothing to offer
	for _, entry := range entries {
		switch name := entry.Name(); {
		case !strings.HasPrefix(name, start) || name != settings.Printable(name) || start == "" && name[0] == '.':
		case entry.IsDir() && !couldBeID:
			ids, directive = append(ids, folder+name+"/"), directive|cobra.ShellCompDirectiveNoSpace
		case strings.HasSuffix(name, catalog.ScriptSuffix):
			ids = append(ids, folder+name)
		}
	}
	return ids, directive
}

// overrides holds the keys set on the command line in the order given, so that the later flag wins.
type overrides []settings.Override

// addSettingFlags gives a command some of settingFlags.
func addSettingFlags(command *cobra.Command, names ...string) *overrides {
	list := &overrides{}
	for _, name := range names {
		flag := settingFlags[name]
		command.Flags().Func(name, flag.usage, func(value string) error { return list.add("--"+name, flag.key, value) })
		// The flag exists, and has no completion yet.
		if name == "env" {
			_ = command.RegisterFlagCompletionFunc(name, completeEnv)
		} else if choices := flagChoices[name]; choices != nil {
			_ = command.RegisterFlagCompletionFunc(name, func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
				return choices(), cobra.ShellCompDirectiveNoFileComp
			})
		}
	}
	return list
}

func (o *overrides) add(flag, key, value string) error {
	if key == "" {
		var found bool
		if key, value, found = strings.Cut(value, "="); !found || strings.TrimSpace(key) == "" {
			return errors.New("write it as KEY=VALUE, such as ppo.learning_rate=1e-3")
		}
	}
	if flag == "--init-from" {
		if value == "" {
			return errors.New("it is empty")
		}
		quoted, _ := json.Marshal(value) // which is TOML too, so that a folder named 2024 stays text
		value = string(quoted)
	}
	override := settings.Override{Key: strings.TrimSpace(key), Value: value, Flag: flag}
	switch {
	case flag != "--regulator":
		*o = append(*o, override)
	// The list of regulators goes first, for --set to adjust wherever it stands. A repeated flag adds to the list.
	case len(*o) > 0 && (*o)[0].Flag == flag:
		(*o)[0].Value += "," + value
	default:
		*o = slices.Insert(*o, 0, override)
	}
	return nil
}

func addJSONFlag(command *cobra.Command) {
	command.Flags().Bool("json", false, "print the result as one JSON object")
}
