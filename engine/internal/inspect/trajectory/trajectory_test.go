package trajectory

import (
	"context"
	"encoding/csv"
	"errors"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/envs/host"
)

func box(shape ...int) host.Space { return host.Space{Type: host.Box, Shape: shape} }

func filled(t *testing.T, spaces host.Spaces, steps ...learn.Step) *Writer {
	t.Helper()
	s := New(filepath.Join(t.TempDir(), "steps.csv"), spaces)
	t.Cleanup(s.Close)
	for _, step := range steps {
		if err := s.Add(step); err != nil {
			t.Fatal(err)
		}
	}
	return s
}

func written(t *testing.T, s *Writer) [][]string {
	t.Helper()
	failure := s.Write(t.Context())
	text, err := os.ReadFile(s.file)
	rows, damage := csv.NewReader(strings.NewReader(string(text))).ReadAll()
	if err := errors.Join(failure, err, damage); err != nil {
		t.Fatal(err)
	}
	return rows
}

func TestColumnsAreInTheUsersTerms(t *testing.T) {
	observation := host.Space{Type: host.Dict, Keys: []string{"=A1,\"x\"\n", "a", "a/b", "none", "t"}, Parts: []host.Space{
		{Type: host.Discrete, Counts: []int{3}, Starts: []int64{1<<53 + 1}},
		{Type: host.Dict, Keys: []string{"b"}, Parts: []host.Space{box(1)}},
		box(), box(0),
		{Type: host.Tuple, Parts: []host.Space{box(1, 2), {Type: host.MultiDiscrete, Shape: []int{2}, Counts: []int{2, 3}}}},
	}}
	for _, action := range []struct {
		space   host.Space
		control []float32
		want    []string
	}{
		{host.Space{Type: host.MultiDiscrete, Shape: []int{2}, Counts: []int{3, 3}, Starts: []int64{-1, 10}}, []float32{0, 2}, []string{"-1", "12"}},
		{host.Space{Type: host.Box, Shape: []int{2}, Integer: true}, []float32{2.5, -0.4}, []string{"2", "0"}},
		{box(2), []float32{2.5, -0.4}, []string{"2.5", "-0.4"}},
	} {
		got := written(t, filled(t, host.Spaces{Observation: observation, Action: action.space}, learn.Step{
			Observation: []float32{0, 0, 1, 0.1, 2e6, float32(math.Inf(1)), float32(math.Inf(-1)), 0, 1, 0, 0, 1},
			Control:     action.control, Reward: math.NaN(), Last: true,
			Info: []learn.Value{{Name: "z\xff", Value: 1}, {Name: "z\x00", Value: 2}, {Name: "@", Value: 1.0 / 3}},
		}))
		want := [][]string{{
			"episode", "step", "observation/=A1,\"x\"\n", "observation/a/b", "observation/a/b (2)", "observation/t[0][0][0]", "observation/t[0][0][1]",
			"observation/t[1][0]", "observation/t[1][1]", "action[0]", "action[1]", "reward", "info/@", "info/z\ufffd", "info/z\ufffd (2)",
		}, {
			"0", "0", "9007199254740995", "0.1", "2000000", "inf", "-inf", "1", "2", action.want[0], action.want[1], "nan", "0.3333333333333333", "2", "1",
		}}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	}
}

// The sample is a trajectory in format 1, which users' scripts read, so never make it again.
func TestATrajectoryIsWrittenAsTheSampleWas(t *testing.T) {
	nan := float32(math.NaN())
	s := filled(t, host.Spaces{
		Observation: host.Space{Type: host.Dict, Keys: []string{"温度, °C"}, Parts: []host.Space{box(2)}},
		Action:      host.Space{Type: host.Discrete, Counts: []int{3}, Starts: []int64{-1}},
	},
		learn.Step{Observation: []float32{1000013.875, 2e-9}, Control: []float32{2}, Reward: float64(float32(0.1)), Info: []learn.Value{{Name: "cost", Value: 0.1}}},
		learn.Step{Number: 1, Observation: []float32{1e30, nan}, Control: []float32{nan}, Reward: math.NaN(), Last: true})
	written(t, s)
	got, failure := os.ReadFile(s.file)
	want, err := os.ReadFile("testdata/steps-v1.csv")
	if err := errors.Join(failure, err); err != nil || string(got) != string(want) {
		t.Errorf("the file is\n%s%v", got, err)
	}
}

func TestInterleavedEpisodesAreSortedAndNotHeldInMemory(t *testing.T) {
	const episodes, length = 3, 4000
	s := filled(t, host.Spaces{Observation: box(1), Action: box(1)})
	for number := range length {
		for episode := episodes - 1; episode >= 0; episode-- {
			step := learn.Step{Episode: episode, Number: number, Observation: []float32{float32(number)}, Control: []float32{float32(episode)}}
			// The middle one does not end, and only the very last step reports a number.
			if step.Last = number == length-1 && episode != 1; step.Last && episode == episodes-1 {
				step.Info = []learn.Value{{Name: "late", Value: 7}}
			}
			if err := s.Add(step); err != nil || len(s.episodes[episode].held) > heldBytes {
				t.Fatalf("%d bytes are held: %v", len(s.episodes[episode].held), err)
			}
		}
	}
	want := [][]string{{"episode", "step", "observation", "action", "reward", "info/late"}}
	for row := range episodes * length {
		episode, number := strconv.Itoa(row/length), strconv.Itoa(row%length)
		want = append(want, []string{episode, number, number, episode, "0", ""})
	}
	want[episodes*length][5] = "7"
	if diff := cmp.Diff(want, written(t, s)); diff != "" {
		t.Error(diff)
	}
	if entries, _ := os.ReadDir(filepath.Dir(s.file)); len(entries) != 1 {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestAnInterruptedWriteLeavesNoFile(t *testing.T) {
	s := filled(t, host.Spaces{Observation: box(), Action: box()}, learn.Step{Observation: []float32{1}, Control: []float32{1}})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	err := s.Write(ctx)
	if entries, _ := os.ReadDir(filepath.Dir(s.file)); !errors.Is(err, context.Canceled) || len(entries) > 0 {
		t.Errorf("%v left %v", err, entries)
	}
}

func TestNumbersRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for bits, value := range map[int]float64{32: float64(rapid.Float32().Draw(t, "single")), 64: rapid.Float64().Draw(t, "double")} {
			text := string(appendNumber(nil, value, bits))
			if again, err := strconv.ParseFloat(text, bits); err != nil || again != value {
				t.Fatalf("%v is written as %s", value, text)
			}
		}
	})
}
