package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/rltrain/rltrain/engine/internal/hardware"
	"github.com/rltrain/rltrain/engine/internal/inspect/envcheck"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/envs/catalog"
	"github.com/rltrain/rltrain/envs/host"
)

// checkResult is what env check --json prints.
type checkResult struct {
	Env    string           `json:"env"`
	Faults int              `json:"faults"`
	Notes  int              `json:"notes"`
	Checks []envcheck.Check `json:"checks"`
}

func envCheckCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "check ID", Short: "Try an environment's spaces, seeding, resets, numbers and speed, and name what is wrong",
		Long: "Play an environment with random actions for a few seconds, and print a line for each check.\n" +
			"A fault would stop training, or keep a run from repeating, and makes the command fail. A note may be meant.",
		Example: "  rltrain env check gym:my_pkg.envs:Warehouse-v0 --set env.options.robots=4",
	}
	addJSONFlag(command)
	runOnEnv(command, func(env *chosenEnv) error {
		if err := env.checkRead("threads"); err != nil {
			return err
		}
		var maker host.Maker
		threads := hardware.Threads(env.Threads)
		if env.builtin != nil {
			maker, threads = envcheck.Builtin(env.builtin), 1
		} else {
			var err error
			if maker, err = catalog.Maker(env.Env.ID); err != nil {
				return err
			}
		}
		checks, err := envcheck.Run(trainingContext(command), maker, settings.Recipe(&env.Env), threads)
		if err != nil {
			return err
		}
		result := tally(env.Env.ID, checks)
		if result.Faults > 0 {
			err = fmt.Errorf("%s has %s", result.Env, english.Plural(result.Faults, "fault", ""))
		}
		return cmp.Or(printResult(command, result, result.text()), err)
	})
	return command
}

func tally(id string, checks []envcheck.Check) checkResult {
	count := map[envcheck.Status]int{}
	for _, check := range checks {
		count[check.Status]++
	}
	return checkResult{id, count[envcheck.Fault], count[envcheck.Note], checks}
}

func (r checkResult) text() string {
	var text strings.Builder
	for _, check := range r.Checks {
		status := string(check.Status)
		if check.Status == envcheck.Fault {
			status = strings.ToUpper(status)
		}
		// A traceback goes under its check.
		fmt.Fprintf(&text, "%-7s  %-12s  %s\n", status, check.Name, strings.ReplaceAll(strings.TrimSpace(check.Message), "\n", "\n    "))
	}
	return text.String()
}
