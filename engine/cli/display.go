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
	"github.com/rltrain/rltrain/engine/internal/lab/report/words"
	"github.com/rltrain/rltrain/engine/internal/settings"
)

const (
	barTemplate   pb.ProgressBarTemplate = `{{percent . "%3.0f%%"}} {{bar . "[" "=" ">" " " "]"}} {{string . "status"}}`
	phaseTemplate pb.ProgressBarTemplate = `{{string . "status"}}`
	barWidth                             = 120
	phaseInterval                        = time.Second      // a phase that lasts from one such tick to the next gets a plain line
	lineInterval                         = 10 * time.Second // between plain lines, which end up in logs
	presetWidth                          = 78
)

// display shows training on stderr: a live bar on a terminal, and plain lines otherwise.
type display struct {
	stderr          io.Writer
	quiet, terminal bool
	bar             *pb.ProgressBar
	alarmed         bool // as last announced

	stop   chan struct{} // ends the clock of plain lines
	clock  sync.WaitGroup
	mutex  sync.Mutex // guards stderr and all below against the clock
	latest engine.Progress
	doing  phase
	named  map[string]bool // the phases that have had a line before it was due
}

// phase is work that takes no steps of training. The zero value is none.
type phase struct{ name, detail string }

func newDisplay(stderr io.Writer, quiet bool) *display {
	file, ok := stderr.(*os.File)
	// A terminal with no size, as script and CI runners make, has no room for a bar.
	terminal := ok && isatty.IsTerminal(file.Fd()) && pb.New(0).Width() > 0
	return &display{stderr: stderr, quiet: quiet, terminal: terminal, stop: make(chan struct{}), named: map[string]bool{}}
}

// start prints plain lines until finish. They go by the clock, because the engine reports only between iterations.
func (d *display) start() {
	if d.quiet || d.terminal {
		return
	}
	d.clock.Go(func() {
		before := ""
		for ticks, waited := time.Tick(phaseInterval), phaseInterval; ; waited += phaseInterval {
			select {
			case <-ticks:
				d.mutex.Lock()
				latest, doing := d.latest, d.doing
				lasts := doing.name == before && d.firstMention()
				d.mutex.Unlock()
				if before = doing.name; lasts || waited%lineInterval == 0 {
					d.println(plainLine(latest, doing))
				}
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

func (d *display) warn(message string) { d.println(d.belowBar("warning: " + message)) }

// belowBar keeps a line from running on from the bar.
func (d *display) belowBar(line string) string {
	if d.bar != nil {
		return "\n" + line
	}
	return line
}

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
	d.info(d.belowBar(line))
}

func (d *display) progress(p engine.Progress) {
	d.announce(p)
	d.mutex.Lock()
	before, doing := d.latest, d.doing
	d.latest = p
	d.mutex.Unlock()
	switch {
	case d.quiet:
	case d.terminal:
		d.draw(p, doing)
	case p.StepsPerSecond > 0 && (before.StepsPerSecond == 0 || p.Steps == p.TotalSteps && before.Steps < before.TotalSteps):
		d.mutex.Lock()
		d.firstMention()
		d.mutex.Unlock()
		d.println(plainLine(p, doing))
	}
}

// phase is engine.Monitor's.
func (d *display) phase(name, detail string) {
	d.mutex.Lock()
	d.doing = phase{name, detail}
	latest := d.latest
	d.mutex.Unlock()
	if d.terminal && !d.quiet {
		d.draw(latest, phase{name, detail})
	}
}

// firstMention is true once for each phase, so that frequent evaluations do not fill a log. It needs the mutex.
func (d *display) firstMention() bool {
	first := d.doing.name != "" && !d.named[d.doing.name]
	d.named[d.doing.name] = true
	return first
}

// draw shows the bar, or before any progress the phase alone, which leaves no trace.
func (d *display) draw(p engine.Progress, doing phase) {
	alone := p.TotalSteps == 0
	if d.bar != nil && d.bar.GetBool(pb.CleanOnFinish) && (!alone || doing.name == "") {
		d.bar.Finish()
		d.bar = nil
	}
	if alone && doing.name == "" {
		return
	}
	if d.bar == nil {
		template := barTemplate
		if alone {
			template = phaseTemplate
		}
		d.bar = template.New(0).SetWriter(d.stderr).SetMaxWidth(barWidth).Set(pb.CleanOnFinish, alone)
		defer d.bar.Start()
	}
	d.bar.SetTotal(p.TotalSteps).SetCurrent(p.Steps).Set("status", describeProgress(p, doing))
}

func (d *display) finish() {
	close(d.stop)
	d.clock.Wait()
	if d.bar != nil {
		d.bar.Finish()
	}
}

func plainLine(p engine.Progress, doing phase) string {
	if p.TotalSteps == 0 {
		return describeProgress(p, doing)
	}
	return fmt.Sprintf("step %s of %s  %s", humanize.Comma(p.Steps), humanize.Comma(p.TotalSteps), describeProgress(p, doing))
}

func describeProgress(p engine.Progress, doing phase) string {
	switch {
	case doing.detail != "":
		return doing.name + ": " + doing.detail
	case doing.name != "":
		return doing.name
	case p.StepsPerSecond == 0:
		return "starting"
	}
	text := fmt.Sprintf("return %7s  %9s steps/s", formatReturn(&p.Return), humanize.Comma(int64(p.StepsPerSecond)))
	if p.Steps < p.TotalSteps { // an evaluation may follow the last step
		text += fmt.Sprintf("  %6s left", time.Duration(min(float64(p.TotalSteps-p.Steps)/p.StepsPerSecond, math.MaxInt32))*time.Second)
	}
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
	return words.Number(*value)
}

func describeReturns(returns []float64, unit string) string {
	mean, deviation := meanAndDeviation(returns)
	return fmt.Sprintf("mean %s, standard deviation %s, over %s\n", words.Number(mean), words.Number(deviation), english.Plural(len(returns), unit, ""))
}

// meanAndDeviation divides by n, as Stable-Baselines3's evaluate_policy does.
func meanAndDeviation(values []float64) (mean, deviation float64) {
	if slices.Min(values) == slices.Max(values) { // the rounding of their sum is no deviation
		return values[0], 0
	}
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
