package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/rltrain/rltrain/engine"
	"github.com/rltrain/rltrain/engine/internal/lab/report"
	"github.com/rltrain/rltrain/engine/internal/lab/results"
	"github.com/rltrain/rltrain/engine/internal/lab/study"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/engine/internal/settings/hint"
)

// listedArms is how many a table on the terminal shows. --json has them all.
const listedArms = 50

// studyRequest is what the flags of study ask for.
type studyRequest struct {
	overrides                   *overrides
	out                         string
	shard                       *study.Shard
	dryRun, retrainStale, quiet bool
}

func studyCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "study STUDY.toml|NAME",
		Short: "Run every arm on the same seeds, and say which are better or worse",
		Long: "Run every arm of a study on the same seeds, and report a verdict on each.\n" +
			"The same command with the same --out continues it; more seeds or another arm run only what is new.\n" +
			"The built-in studies are " + english.OxfordWordSeries(study.Names(), "and") + ".",
		Example:           "  rltrain study reflection\n  rltrain study my-study.toml --out studies/mine --shard 0/4",
		ValidArgsFunction: cobra.FixedCompletions(study.Names(), cobra.ShellCompDirectiveDefault),
		Args: func(command *cobra.Command, args []string) error {
			return takes("the study's file, or one of the names "+strings.Join(study.Names(), ", ")+",")(command, args)
		},
	}
	r := &studyRequest{overrides: addSettingFlags(command, "seeds", "seed", "steps", "set", "backend", "threads")}
	flags := command.Flags()
	flags.Lookup("seeds").Usage = "run `N` seeds of every arm"
	flags.StringVar(&r.out, "out", "", "keep the study in `DIR` (default: a new folder under runs/)")
	flags.Func("shard", "do only part `I/N` of the work, counting from 0; \"rltrain report\" gathers the parts", r.setShard)
	flags.BoolVar(&r.dryRun, "dry-run", false, "print the runs, their memory and a time estimate, and write nothing")
	flags.BoolVar(&r.retrainStale, "retrain-stale", false,
		"train again the units whose environment's source or init_from has changed since, and keep the old ones under other names")
	flags.BoolVar(&r.quiet, "quiet", false, "show no progress; warnings and the result are still printed")
	addJSONFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error { return r.run(command, args[0]) }
	return command
}

func (r *studyRequest) setShard(text string) error {
	first, second, _ := strings.Cut(text, "/")
	index, badIndex := strconv.Atoi(strings.TrimSpace(first))
	count, badCount := strconv.Atoi(strings.TrimSpace(second))
	switch {
	case badIndex != nil || badCount != nil || count < 1:
		return errors.New("write it as I/N, such as 0/4")
	case index < 0 || index >= count:
		return fmt.Errorf("the part counts from 0, so of %d shards the last is %d/%[1]d", count, count-1)
	}
	r.shard = &study.Shard{Index: index, Count: count}
	return nil
}

func (r *studyRequest) run(command *cobra.Command, name string) error {
	switch {
	case r.out == "" && command.Flags().Changed("out"):
		return usagef("--out is empty")
	case r.out == "" && r.shard != nil:
		return usagef("--shard needs --out, the folder that all shards share")
	}
	dir := cmp.Or(r.out, newRunPath("study"))
	err := r.runIn(trainingContext(command), command, name, dir)
	switch {
	case !errors.Is(err, context.Canceled):
		return err
	case study.Exists(dir) && !r.dryRun:
		return fmt.Errorf("%w; to continue, run the same command with --out %s", stopped{err}, hint.Path(dir))
	}
	return stopped{err}
}

func (r *studyRequest) runIn(ctx context.Context, command *cobra.Command, name, dir string) error {
	display, shard := newDisplay(command.ErrOrStderr(), r.quiet), *cmp.Or(r.shard, &study.Whole)
	s, err := study.Load(ctx, name, study.Request{Dir: dir, Overrides: *r.overrides, RetrainStale: r.retrainStale, Warn: display.warn})
	if err != nil {
		return err
	}
	monitor := engine.Monitor{Info: display.info, Warn: display.warn, Progress: display.progress, Phase: display.phase}
	if r.dryRun {
		display.start()
		estimate, err := s.Estimate(ctx, shard, monitor)
		display.finish()
		if err != nil {
			return err
		}
		return printResult(command, estimate, describeEstimate(estimate))
	}

	display.info("study directory: " + dir)
	display.start()
	err = s.Train(ctx, shard, monitor)
	display.finish()
	switch {
	case err != nil:
		return err
	case r.shard != nil:
		display.info(fmt.Sprintf("shard %d/%d has finished; the whole study stands as follows", shard.Index, shard.Count))
		return printStatus(command, s)
	}
	gathered, err := writeReport(ctx, command, s)
	if err == nil && len(gathered.Unreported) > 0 {
		return fmt.Errorf("%s: no evaluation has reported %s", results.MetricKey, settings.Printable(gathered.Unreported[0]))
	}
	return err
}

// stopped words a cancellation, at whichever stage it came.
type stopped struct{ error }

func (stopped) Error() string   { return "the study was interrupted" }
func (e stopped) Unwrap() error { return e.error }

func printReport(ctx context.Context, command *cobra.Command, s *study.Study) error {
	_, err := writeReport(ctx, command, s)
	return err
}

func writeReport(ctx context.Context, command *cobra.Command, s *study.Study) (*results.Study, error) {
	gathered, err := s.Report(ctx)
	if err != nil {
		return nil, err
	}
	return gathered, printResult(command, gathered, report.Table(gathered)+"report: "+filepath.Join(s.Dir, "report.html")+"\n")
}

func describeEstimate(e study.Estimate) string {
	rows := []string{"arm\tenvironment\truns\tleft\ttime"}
	for _, arm := range e.Arms {
		rows = append(rows, fmt.Sprintf("%s\t%s\t%d\t%d\t%s", armName(arm.Name, arm.Cell), arm.Env, arm.Runs, arm.RunsLeft, roughly(arm.Seconds)))
	}
	text := armTable(rows) + fmt.Sprintf("%s runs, of which %s are left", humanize.Comma(int64(e.Runs)), humanize.Comma(int64(e.RunsLeft)))
	if e.RunsLeft == 0 {
		return text + "\n"
	}
	return fmt.Sprintf("%s: %s in %s\nmemory: %s\ntime: about %s of training on %s\n", text, english.Plural(e.Units, "unit", ""),
		english.Plural(e.Batches, "batch", "batches"), humanize.IBytes(uint64(e.Memory)), roughly(e.Seconds), e.Device)
}

func armName(name string, cell map[string]any) string {
	for _, key := range slices.Sorted(maps.Keys(cell)) {
		var value bytes.Buffer
		encoder := json.NewEncoder(&value)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(cell[key]) // it has been through a manifest, or will
		name += fmt.Sprintf(" %s=%s", key, bytes.Trim(value.Bytes(), "\"\n"))
	}
	return settings.Printable(name)
}

func armTable(rows []string) string {
	if more := len(rows) - 1 - listedArms; more > 0 {
		return table(rows[:1+listedArms]) + fmt.Sprintf("and %s more; --json lists them all\n", humanize.Comma(int64(more)))
	}
	return table(rows)
}

func roughly(seconds float64) string {
	const century = 100 * 365 * 24 * 3600
	if seconds > century {
		return "centuries"
	}
	unit := time.Second
	if seconds < 10 {
		unit /= 10
	}
	return time.Duration(seconds * float64(time.Second)).Round(unit).String()
}
