package plot

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rltrain/rltrain/engine/internal/lab/report/figure"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/envs/host"
)

const oddName = "<script>&\"\x1b\uffff"

func box(shape ...int) host.Space { return host.Space{Type: host.Box, Shape: shape} }

func fileOf(t *testing.T, write func(file string) error, name string) []byte {
	t.Helper()
	file := filepath.Join(t.TempDir(), name)
	if err := write(file); err != nil {
		t.Fatal(err)
	}
	data, _ := os.ReadFile(file)
	return data
}

// texts lists what an SVG file says, once it has proved to be XML.
func texts(t *testing.T, write func(file string) error) (said []string) {
	t.Helper()
	for decoder := xml.NewDecoder(bytes.NewReader(fileOf(t, write, "a.SVG"))); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return said
		} else if err != nil {
			t.Fatal(err)
		}
		if text, ok := token.(xml.CharData); ok {
			said = append(said, string(text))
		}
	}
}

func labels(chart figure.Traces) (all []string) {
	for _, panel := range chart.Panels {
		all = append(all, panel.Label)
	}
	return all
}

func TestAnEpisodeHasAPanelForWhatVaries(t *testing.T) {
	e := NewEpisode("Rig", host.Spaces{
		Observation: host.Space{Type: host.Dict, Keys: []string{"camera", oddName, "wide"}, Parts: []host.Space{box(32, 32, 3), box(), box(400)}},
		Action:      host.Space{Type: host.Discrete, Counts: []int{3}, Starts: []int64{-1}},
	})
	for number := range 3 {
		observation := make([]float32, 3072+1+400)
		observation[96], observation[3072], observation[3472] = 96, float32(number), 5
		step := learn.Step{Number: number, Observation: observation, Control: []float32{2}, Reward: 1 / float64(number), Last: number == 2}
		step.Info = []learn.Value{{Name: "same", Value: 1}, {Name: "offset", Value: 1e9 + float64(number)}, {Name: "event", Value: 1}}[:2+number%2]
		e.Add(step)
		step.Episode = 1
		e.Add(step)
	}
	chart := e.chart()
	if diff := cmp.Diff([]string{
		"observation/camera[0][0][0] to observation/camera[31][31][2], a row for the mean of each 96", "observation/" + oddName,
		"observation/wide[0] to observation/wide[399], a row for each number", "action", "reward", "info/event", "info/offset",
	}, labels(chart)); diff != "" {
		t.Fatal(diff)
	}
	at := func(panel, row int) float64 { return chart.Panels[panel].Rows[row][2].Mean }
	if got := []float64{at(0, 0), at(0, 1), at(1, 0), at(2, 399), at(3, 0), at(4, 0)}; !slices.Equal(got, []float64{0, 1, 2, 5, 1, 0.5}) {
		t.Errorf("the last step shows %v", got)
	}
	said := texts(t, e.Write)
	for _, want := range []string{
		"Rig: the first episode, of 3 steps", `observation/<script>&"[U+001B][U+FFFF]`, "info/offset, counted from 1000000000", "Red marks a value that was not finite. The same at every step: info/same = 1.",
	} {
		if !slices.Contains(said, want) {
			t.Errorf("%q is not among %q", want, said)
		}
	}
	if pdf := fileOf(t, e.Write, "a.pdf"); !bytes.HasPrefix(pdf, []byte("%PDF")) || !bytes.Equal(pdf, fileOf(t, e.Write, "a.pdf")) {
		t.Error("the same episode did not give the same PDF")
	}
}

func TestALongEpisodeKeepsItsSpikes(t *testing.T) {
	e := NewEpisode("Rig", host.Spaces{Observation: box(), Action: box()})
	for number := range 100_000 {
		step := learn.Step{Observation: []float32{float32(number)}, Control: []float32{0}}
		if number == 777 {
			step.Reward, step.Info = -128, []learn.Value{{Name: "fault", Value: 3}}
		}
		e.Add(step)
	}
	chart := e.chart()
	counted, reward, fault := chart.Panels[0].Rows[0], chart.Panels[2].Rows[0][6], chart.Panels[3].Rows[0][6]
	if chart.Span != 128 || len(counted) != 782 || math.Abs(counted[6].Mean-831.5) > 1e-9 || counted[781].High != 99_999 ||
		reward.Low != -128 || math.Abs(reward.Mean+1) > 1e-9 || fault.Mean != 3 {
		t.Errorf("%d stretches of %d steps, with %v, %v and %v", len(counted), chart.Span, counted[6], reward, fault)
	}
	if !strings.Contains(chart.Title, "had not ended after 100,000 steps") || !strings.Contains(chart.Note, "mean of 128 steps") {
		t.Errorf("%q and %q", chart.Title, chart.Note)
	}
}

func TestManyNamesDoNotMakeManyPanels(t *testing.T) {
	observation, step := host.Space{Type: host.Tuple}, learn.Step{Observation: make([]float32, 100), Control: []float32{0}}
	for i := range 100 {
		observation.Parts, step.Info = append(observation.Parts, box()), append(step.Info, learn.Value{Name: fmt.Sprint(i)})
	}
	e := NewEpisode("Rig", host.Spaces{Observation: observation, Action: box()})
	e.Add(step)
	step.Info = nil
	e.Add(step)
	if chart := e.chart(); len(chart.Panels) != 3+mostCurves || len(chart.Panels[0].Rows) != 100 || !strings.Contains(chart.Note, "100 numbers") {
		t.Errorf("%q, with the note %q", labels(chart), chart.Note)
	}
}
