package plot

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rltrain/rltrain/engine/internal/inspect/trajectory"
	"github.com/rltrain/rltrain/engine/internal/lab/report/figure"
	"github.com/rltrain/rltrain/engine/internal/lab/report/words"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/envs/host"
)

// These bound a figure, and with it the memory that an episode takes.
const (
	mostCurves       = 24 // of the observation, of the action, and of info
	mostBanded       = 8  // panels of bands, for the observation
	mostRows         = 400
	mostStretches    = 1024 // along a row; an even number
	longestConstants = 200  // characters of the note that lists them
)

// Each group has a colour.
const (
	observationStyle figure.Style = iota + 1
	actionStyle
	rewardStyle
	infoStyle
)

// Episode is the chart of an evaluation's first episode in the making.
type Episode struct {
	env             string
	observed, acted []*panel
	reward          row
	infos           map[string]*row
	steps, span     int // so far, and in each stretch
	ended           bool
}

type row []figure.Stretch

// panel shows so many numbers from the first on, counting through its parts.
type panel struct {
	label                string
	parts                []trajectory.Part
	first, count, perRow int
	rows                 []row
}

// NewEpisode makes an empty chart.
func NewEpisode(env string, spaces host.Spaces) *Episode {
	return &Episode{
		env: env, span: 1, infos: map[string]*row{},
		observed: panelsOf(trajectory.Observed(spaces.Observation)), acted: panelsOf([]trajectory.Part{trajectory.Acted(spaces.Action)}),
	}
}

// panelsOf gives a curve to each number of the smallest parts, and bands to the others.
func panelsOf(parts []trajectory.Part) (panels []*panel) {
	bySize := make([]int, len(parts))
	for i := range bySize {
		bySize[i] = i
	}
	slices.SortStableFunc(bySize, func(a, b int) int { return cmp.Compare(parts[a].Size, parts[b].Size) })
	curves, banded := 0, make([]bool, len(parts))
	for rank, i := range bySize {
		curves += parts[i].Size
		if banded[i] = curves > mostCurves && parts[i].Size > 1; curves > mostCurves && len(parts)-rank > mostBanded {
			return []*panel{bandsOf(parts)}
		}
	}
	for i, part := range parts {
		if banded[i] {
			panels = append(panels, bandsOf(parts[i:i+1]))
			continue
		}
		for number := range part.Size {
			panels = append(panels, &panel{part.NameOf(number), parts[i : i+1], number, 1, 1, make([]row, 1)})
		}
	}
	return panels
}

func bandsOf(parts []trajectory.Part) *panel {
	p, last := &panel{parts: parts}, parts[len(parts)-1]
	for _, part := range parts {
		p.count += part.Size
	}
	p.perRow = (p.count + mostRows - 1) / mostRows
	if len(parts) == 1 {
		// A row takes whole lines of an image, or else its pattern would shift from one row to the next.
		line := 1
		for _, length := range slices.Backward(last.Shape) {
			if line >= p.perRow || line*length > p.count/16 {
				break
			}
			line *= length
		}
		p.perRow = (p.perRow + line - 1) / line * line
	}
	p.rows = make([]row, (p.count+p.perRow-1)/p.perRow)
	p.label = fmt.Sprintf("%s to %s, a row for each number", parts[0].NameOf(0), last.NameOf(last.Size-1))
	if p.perRow > 1 {
		p.label = fmt.Sprintf("%s to %s, a row for the mean of each %d", parts[0].NameOf(0), last.NameOf(last.Size-1), p.perRow)
	}
	return p
}

// Steps is how many steps the chart has.
func (e *Episode) Steps() int { return e.steps }

// Add takes any step of the evaluation.
func (e *Episode) Add(step learn.Step) {
	if step.Episode != 0 {
		return
	}
	if e.steps == e.span*mostStretches {
		e.span *= 2
		e.eachRow((*row).halve)
	}
	at := e.steps / e.span
	for _, p := range e.observed {
		p.add(at, step.Observation)
	}
	for _, p := range e.acted {
		p.add(at, step.Control)
	}
	e.reward.add(at, step.Reward)
	for _, info := range step.Info {
		if e.infos[info.Name] == nil {
			e.infos[info.Name] = new(row)
		}
		e.infos[info.Name].add(at, info.Value)
	}
	e.steps, e.ended = e.steps+1, step.Last
}

func (e *Episode) eachRow(visit func(*row)) {
	for _, p := range slices.Concat(e.observed, e.acted) {
		for i := range p.rows {
			visit(&p.rows[i])
		}
	}
	visit(&e.reward)
	for _, r := range e.infos {
		visit(r)
	}
}

func (p *panel) add(at int, vector []float32) {
	part, number := 0, p.first
	for i := range p.rows {
		sum, count := 0.0, min(p.perRow, p.count-i*p.perRow)
		for range count {
			if number == p.parts[part].Size {
				part, number = part+1, 0
			}
			sum += p.parts[part].Value(vector, number)
			number++
		}
		p.rows[i].add(at, sum/float64(count))
	}
}

func (r *row) add(at int, value float64) {
	*r = append(*r, make(row, at+1-len(*r))...)
	(*r)[at].Join(figure.StretchOf(value))
}

// halve joins each two stretches.
func (r *row) halve() {
	var halved row
	for pair := range slices.Chunk(*r, 2) {
		halved = append(halved, figure.Joined(pair))
	}
	*r = halved
}

// Write replaces an SVG or PDF file with the chart, which needs a step.
func (e *Episode) Write(file string) error {
	chart := e.chart()
	return write(file, chart, chart.Title)
}

func (e *Episode) chart() figure.Traces {
	chart := figure.Traces{Title: e.env + ": the first episode, of " + words.Count(e.steps, "step"), Steps: e.steps, Span: e.span}
	if !e.ended {
		chart.Title = e.env + ": the first episode, which had not ended after " + words.Count(e.steps, "step")
	}
	faulty := false
	show := func(label string, style figure.Style, perRow int, rows ...row) {
		trace := figure.Trace{Label: label, Style: style, PerRow: perRow}
		for _, r := range rows {
			trace.Rows, faulty = append(trace.Rows, r), faulty || figure.Joined(r).Faulty
		}
		chart.Panels = append(chart.Panels, trace)
	}
	for _, p := range e.observed {
		show(p.label, observationStyle, p.perRow, p.rows...)
	}
	for _, p := range e.acted {
		show(p.label, actionStyle, p.perRow, p.rows...)
	}
	show("reward", rewardStyle, 1, e.reward)
	// A number that only some steps report marks events, even if it is always the same.
	var varying, constant []string
	for _, name := range slices.Sorted(maps.Keys(e.infos)) {
		if all := figure.Joined(*e.infos[name]); all.Low == all.High && int(all.Count) == e.steps {
			constant = append(constant, fmt.Sprintf("%s = %.6g", trajectory.InfoName(name), all.Low))
		} else {
			varying = append(varying, name)
		}
	}
	for _, name := range varying[:min(len(varying), mostCurves)] {
		show(trajectory.InfoName(name), infoStyle, 1, *e.infos[name])
	}
	if e.span > 1 {
		chart.Note = fmt.Sprintf("Each point is the mean of %s, and the shading around a line is their range. ", words.Count(e.span, "step"))
	}
	if faulty {
		chart.Note += "Red marks a value that was not finite. "
	}
	if len(varying) > mostCurves {
		chart.Note += fmt.Sprintf("Of the %s in info that vary, these are the first %d by name. ", words.Count(len(varying), "number"), mostCurves)
	}
	if constant != nil {
		chart.Note += "The same at every step: " + words.Shorten(strings.Join(constant, ", "), longestConstants) + "."
	}
	return chart
}
