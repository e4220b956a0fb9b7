package cli

import (
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/cheggaaa/pb/v3"
	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/mattn/go-isatty"

	"github.com/rltrain/rltrain/engine"
	"github.com/rltrain/rltrain/engine/internal/settings"
)

const (
	barTemplate  pb.ProgressBarTemplate = `{{percent . "%3.0f%%"}} {{bar . "[" "=" ">" " " "]"}} {{string . "status"}}`
	barWidth                            = 120
	lineInterval                        = 10 * time.Second // between plain lines, which end up in logs
	presetWidth                         = 78
	listedSeeds                         = 16 // a larger run's seeds are left to summary.json
)

// display shows training on stderr: a live bar on a terminal, and plain lines otherwise.
type display struct {
	stderr          io.Writer
	quiet, terminal bool
	bar             *pb.ProgressBar
	alarmed         bool // as last announced

	stop   chan struct{} // ends the clock of plain lines
	clock  sync.WaitGroup
	mutex  sync.Mutex // guards stderr and latest against the clock
	latest engine.Progress
}

func newDisplay(stderr io.Writer, quiet bool) *display {
	file, ok := stderr.(*os.File)
	// A terminal with no size, as script and CI runners make, has no room for a bar.
	terminal := ok && isatty.IsTerminal(file.Fd()) && pb.New(0).Width() > 0
	return &display{stderr: stderr, quiet: quiet, terminal: terminal, stop: make(chan struct{})}
}

// start prints plain lines until finish. They go by the clock, because the engine reports only between iterations.
func (d *display) start() {
	if d.quiet || d.terminal {
		return
	}
	d.clock.Go(func() {
		for ticks := time.Tick(lineInterval); ; {
			select {
			case <-ticks:
				d.mutex.Lock()
				latest := d.latest
				d.mutex.Unlock()
				d.println(plainLine(latest))
			case <-d.stop:
				return
			}
		}
	})
}

// println ignores a failure: training goes on when no one can watch.
func (d *display) println(line string) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	_, _ = fmt.Fprintln(d.stderr, line)
}

func (d *display) warn(message string) { d.println("warning: " + message) }

func (d *display) info(message string) {
	if !d.quiet {
		d.println(message)
	}
}

func (d *display) showPreset(preset string, choices []settings.Setting) {
	if len(choices) == 0 {
		return
	}
	d.info(fmt.Sprintf("preset %s chose:", preset))
	line := " "
	for _, choice := range choices {
		item := " " + choice.Key + "=" + strings.ReplaceAll(choice.Value, " ", "")
		if len(line)+len(item) > presetWidth {
			d.info(line)
			line = " "
		}
		line += item
	}
	d.info(line)
}

// announce gives a line to the first alarm of a guard, and to the end of the last.
func (d *display) announce(p engine.Progress) {
	if d.alarmed == (p.AlarmedSeeds > 0) {
		return
	}
	line := "guard: the alarm is over"
	if d.alarmed = !d.alarmed; d.alarmed {
		line = "guard: " + p.Diagnosis
	}
	if d.bar != nil {
		line = "\n" + line
	}
	d.info(line)
}

func (d *display) progress(p engine.Progress) {
	d.announce(p)
	switch {
	case d.quiet:
	case d.terminal:
		if d.bar == nil {
			d.bar = barTemplate.New(0).SetWriter(d.stderr).SetMaxWidth(barWidth)
			defer d.bar.Start()
		}
		d.bar.SetTotal(p.TotalSteps).SetCurrent(p.Steps).Set("status", describeProgress(p))
	default:
		d.mutex.Lock()
		first := d.latest.StepsPerSecond == 0
		d.latest = p
		d.mutex.Unlock()
		if p.StepsPerSecond > 0 && (first || p.Steps == p.TotalSteps) {
			d.println(plainLine(p))
		}
	}
}

func (d *display) finish() {
	close(d.stop)
	d.clock.Wait()
	if d.bar != nil {
		d.bar.Finish()
	}
}

func plainLine(p engine.Progress) string {
	if p.TotalSteps == 0 {
		return describeProgress(p)
	}
	return fmt.Sprintf("step %s of %s  %s", humanize.Comma(p.Steps), humanize.Comma(p.TotalSteps), describeProgress(p))
}

func describeProgress(p engine.Progress) string {
	if p.StepsPerSecond == 0 {
		return "starting"
	}
	left := time.Duration(min(float64(p.TotalSteps-p.Steps)/p.StepsPerSecond, math.MaxInt32)) * time.Second
	text := fmt.Sprintf("return %7s  %9s steps/s  %6s left", formatReturn(&p.Return), humanize.Comma(int64(p.StepsPerSecond)), left)
	if p.FailedSeeds > 0 {
		text += "  " + english.Plural(p.FailedSeeds, "seed", "") + " failed"
	}
	if p.AlarmedSeeds > 0 {
		text += "  " + english.Plural(p.AlarmedSeeds, "alarm", "")
	}
	return text
}

func formatReturn(value *float64) string {
	if value == nil || math.IsNaN(*value) {
		return "-"
	}
	return fmt.Sprintf("%.1f", *value)
}

func describeRun(run *engine.Run) string {
	summary := run.Summary
	text := fmt.Sprintf("%s: %s, %s steps in %.1f s (%s steps/s)\n", summary.Status, summary.Env,
		humanize.Comma(summary.TotalSteps), summary.TrainSeconds, humanize.Comma(int64(summary.StepsPerSecond)))
	rows := []string{"seed\tstatus\tsteps\ttrain return\teval return"}
	var evaluated []float64
	for _, seed := range summary.Seeds {
		if len(summary.Seeds) <= listedSeeds {
			rows = append(rows, fmt.Sprintf("%d\t%s\t%s\t%s\t%s",
				seed.Seed, seed.Status, humanize.Comma(seed.Steps), formatReturn(seed.TrainReturn), formatReturn(seed.EvalReturn)))
		}
		if seed.EvalReturn != nil {
			evaluated = append(evaluated, *seed.EvalReturn)
		}
	}
	if len(rows) > 1 {
		text += table(rows)
	}
	if len(evaluated) > 1 {
		text += "eval return: " + describeReturns(evaluated, "seed")
	}
	return text + describeSuccess(summary.Seeds) + describeRewards(summary.Seeds) + "run directory: " + run.Dir + "\n"
}

// describeRewards gives a guard's diagnosis of the seed that it repaired for longest, or else each one that a seed has.
func describeRewards(seeds []engine.SeedSummary) string {
	var worst engine.SeedSummary
	var lines []string
	repaired := 0
	for _, seed := range seeds {
		if seed.RepairedSteps > 0 {
			repaired++
		}
		if seed.RepairedSteps > worst.RepairedSteps {
			worst = seed
		}
		if seed.Diagnosis != "" {
			lines = append(lines, "guard: "+seed.Diagnosis+"\n")
		}
	}
	if len(seeds) == 1 || repaired == 0 {
		slices.Sort(lines)
		return strings.Join(slices.Compact(lines), "")
	}
	return fmt.Sprintf("guard raised an alarm in %d of %d seeds. Seed %d: %s\n", repaired, len(seeds), worst.Seed, worst.Diagnosis)
}

// describeSuccess gives means over the seeds, for a task with a goal.
func describeSuccess(seeds []engine.SeedSummary) string {
	var rates []float64
	var sums engine.EpisodeSummary
	for _, seed := range seeds {
		if seed.SuccessRate != nil {
			rates = append(rates, 100**seed.SuccessRate)
		}
		if e := seed.Episodes; e != nil {
			sums.Return, sums.Length = sums.Return+e.Return, sums.Length+e.Length
			sums.PathEfficiency, sums.RewardStability = sums.PathEfficiency+e.PathEfficiency, sums.RewardStability+e.RewardStability
		}
	}
	if len(rates) == 0 {
		return ""
	}
	mean, deviation := meanAndDeviation(rates)
	n, success := float64(len(rates)), fmt.Sprintf("%.1f%%", mean)
	if len(rates) > 1 {
		success += fmt.Sprintf(" (standard deviation %.1f)", deviation)
	}
	if sums.Length == 0 {
		return "eval success: " + success + "\n"
	}
	return fmt.Sprintf("over all episodes: success %s, length %.1f, return %.1f, path efficiency %.3f, reward stability %.3f\n",
		success, sums.Length/n, sums.Return/n, sums.PathEfficiency/n, sums.RewardStability/n)
}

func describeReturns(returns []float64, unit string) string {
	mean, deviation := meanAndDeviation(returns)
	return fmt.Sprintf("mean %.1f, standard deviation %.1f, over %s\n", mean, deviation, english.Plural(len(returns), unit, ""))
}

// meanAndDeviation divides by n, as Stable-Baselines3's evaluate_policy does.
func meanAndDeviation(values []float64) (mean, deviation float64) {
	for _, value := range values {
		mean += value
	}
	mean /= float64(len(values))
	for _, value := range values {
		deviation += (value - mean) * (value - mean)
	}
	return mean, math.Sqrt(deviation / float64(len(values)))
}

// table aligns rows of tab-separated cells.
func table(rows []string) string {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = io.WriteString(columns, strings.Join(rows, "\n")+"\n") // a strings.Builder cannot fail
	_ = columns.Flush()
	return text.String()
}
