package cli

import (
	"fmt"
	"path/filepath"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/rltrain/rltrain/engine"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/lab/report"
	"github.com/rltrain/rltrain/engine/internal/lab/study"
	"github.com/rltrain/rltrain/engine/internal/store/rundir"
)

// folderCommand works on the folder of a study or of a run, live or not.
func folderCommand(
	use, short string, onStudy func(*cobra.Command, *study.Study) error, onRun func(*cobra.Command, string, *config.Config) error,
) *cobra.Command {
	command := &cobra.Command{Use: use, Short: short, Args: takes("the folder of a run or study")}
	addJSONFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		dir := args[0]
		if study.Exists(dir) {
			s, err := study.Open(dir)
			if err != nil {
				return err
			}
			return onStudy(command, s)
		}
		cfg, err := rundir.StoredConfig(dir)
		if err != nil {
			return err
		}
		if cfg == nil {
			return usagef("there is no run or study in %s", dir)
		}
		return onRun(command, dir, cfg)
	}
	return command
}

func statusCommand() *cobra.Command {
	return folderCommand("status DIR", "Show how far a run or study has come", printStatus,
		func(command *cobra.Command, dir string, cfg *config.Config) error {
			status, err := study.RunStatus(dir, cfg)
			if err != nil {
				return err
			}
			return printResult(command, status, describeStatus(status))
		})
}

func reportCommand() *cobra.Command {
	return folderCommand("report DIR", "Rebuild the report of a run or study from its files",
		func(command *cobra.Command, s *study.Study) error { return printReport(command.Context(), command, s) },
		func(command *cobra.Command, dir string, _ *config.Config) error {
			run, err := engine.Open(dir)
			if err == nil {
				err = report.WriteRun(command.Context(), dir, true)
			}
			if err != nil {
				return err
			}
			return printResult(command, run.Summary, "report: "+filepath.Join(dir, "report.html")+"\n")
		})
}

func printStatus(command *cobra.Command, s *study.Study) error {
	status, err := s.Status()
	if err != nil {
		return err
	}
	rows := []string{"arm\truns\tfinished\trunning\tfailed\tsteps done"}
	for _, arm := range status.Arms {
		rows = append(rows, fmt.Sprintf("%s\t%d\t%d\t%d\t%d\t%s",
			armName(arm.Name, arm.Cell), arm.Runs, arm.FinishedRuns, arm.RunningRuns, arm.FailedRuns, percentDone(arm.Tally)))
	}
	return printResult(command, status, armTable(rows)+describeStatus(status))
}

// percentDone rounds down, so that 100 means all.
func percentDone(t study.Tally) string {
	return fmt.Sprintf("%d%%", int(100*float64(t.Steps)/float64(max(t.TotalSteps, 1))))
}

func describeStatus(s study.Status) string {
	text := fmt.Sprintf("%s: step %s of %s (%s); %d of %d runs finished", s.Status,
		humanize.Comma(s.Steps), humanize.Comma(s.TotalSteps), percentDone(s.Tally), s.FinishedRuns, s.Runs)
	if s.FailedRuns > 0 {
		text += fmt.Sprintf(", %d of them failed", s.FailedRuns)
	}
	if s.Steps == s.TotalSteps && s.FinishedRuns < s.Runs {
		text += "; only evaluation is left"
	} else if s.SecondsLeft != nil && *s.SecondsLeft > 0 {
		text += "; about " + roughly(*s.SecondsLeft) + " left for one process"
	}
	return text + "\n"
}
