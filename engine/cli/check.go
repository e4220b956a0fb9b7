package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/rltrain/rltrain/engine/internal/hardware"
	"github.com/rltrain/rltrain/engine/internal/inspect/against"
	"github.com/rltrain/rltrain/engine/internal/inspect/envcheck"
	"github.com/rltrain/rltrain/engine/internal/settings"
)

// checkResult is what env check --json prints.
type checkResult struct {
	Env     string           `json:"env"`
	Faults  int              `json:"faults"`
	Notes   int              `json:"notes"`
	Checks  []envcheck.Check `json:"checks"`
	Against *against.Result  `json:"against,omitempty"`
}

func envCheckCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "check ID", Short: "Try an environment's spaces, seeding, resets, numbers and speed, and name what is wrong",
		Long: "Play an environment with random actions for a few seconds, and print a line for each check.\n" +
			"A fault would stop training, or keep a run from repeating, and makes the command fail. A note may be meant.\n" +
			"With --against, it is also a fault to differ from the environment that it was ported from.",
		Example: "  rltrain env check gym:my_pkg.envs:Warehouse-v0 --set env.options.robots=4\n" +
			"  rltrain env check pendulum.star --against gym:Pendulum-v1",
	}
	addJSONFlag(command)
	comparison := addAgainstFlags(command)
	runOnEnv(command, func(env *chosenEnv) error {
		original, err := comparison.original(command)
		if err != nil {
			return err
		}
		read := []string{"threads"}
		if original != nil {
			read = append(read, "seed")
		}
		if err := env.checkRead(read...); err != nil {
			return err
		}
		ctx := trainingContext(command)
		checks, err := checkEnv(ctx, env)
		if err != nil {
			return err
		}
		var compared *against.Result
		if original != nil {
			if compared, err = comparison.run(ctx, env, original); err != nil {
				return err
			}
			checks = append(checks, compared.Checks...)
		}
		result := tally(env.Env.ID, checks)
		if result.Against = compared; result.Faults > 0 {
			err = fmt.Errorf("%s has %s", result.Env, english.Plural(result.Faults, "fault", ""))
		}
		return cmp.Or(printResult(command, result, result.text()), err)
	}, "seed")
	return command
}

func checkEnv(ctx context.Context, env *chosenEnv) ([]envcheck.Check, error) {
	maker, err := env.maker()
	if err != nil {
		return nil, err
	}
	threads := hardware.Threads(env.Threads)
	if env.task != nil {
		threads = 1
	}
	checks, err := envcheck.Run(ctx, maker, settings.Recipe(&env.Env), threads)
	if env.isScript() {
		checks = slices.Insert(checks, 0, envcheck.Script(env.task))
	}
	return checks, err
}

func tally(id string, checks []envcheck.Check) checkResult {
	count := map[envcheck.Status]int{}
	for _, check := range checks {
		count[check.Status]++
	}
	return checkResult{Env: id, Faults: count[envcheck.Fault], Notes: count[envcheck.Note], Checks: checks}
}

func (r checkResult) text() string {
	var text strings.Builder
	width := len("observations")
	for _, check := range r.Checks {
		width = max(width, len(check.Name))
	}
	for _, check := range r.Checks {
		status := string(check.Status)
		if check.Status == envcheck.Fault {
			status = strings.ToUpper(status)
		}
		// A traceback goes under its check, and the further lines of a comparison under its first.
		indent := "    "
		if strings.HasPrefix(check.Name, "same ") {
			indent = strings.Repeat(" ", len("skipped  ")+width+2)
		}
		fmt.Fprintf(&text, "%-7s  %-*s  %s\n", status, width, check.Name, strings.ReplaceAll(strings.TrimSpace(check.Message), "\n", "\n"+indent))
	}
	return text.String()
}
