package cli_test

import (
	"bytes"
	"encoding/csv"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const tutorialFolder = "../../examples/tutorial"

// tutorialBlocks are the tutorial's blocks of code in one language.
func tutorialBlocks(t *testing.T, language string) []string {
	t.Helper()
	var blocks []string
	for _, block := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```").FindAllSubmatch(read(t, "../../docs/tutorial.md"), -1) {
		blocks = append(blocks, string(block[1]))
	}
	if len(blocks) == 0 {
		t.Fatalf("the tutorial has no %s", language)
	}
	return blocks
}

func TestTheTutorialQuotesItsFiles(t *testing.T) {
	for language, name := range map[string]string{"python": "heater.py", "toml": "heater.toml", "c": "control.c"} {
		for _, block := range tutorialBlocks(t, language) {
			if !strings.Contains(string(read(t, tutorialFolder, name)), block) {
				t.Errorf("%s does not have:\n%s", name, block)
			}
		}
	}
}

// followTutorial runs the tutorial's commands in dir, and returns all that they print on stdout. Like a reader, it
// replaces the page's seed with the one that is best on this processor.
func followTutorial(t *testing.T, dir string) string {
	t.Helper()
	self, err := os.Executable()
	check(t, err)
	bin := t.TempDir()
	check(t, os.Symlink(self, filepath.Join(bin, "rltrain")))
	// One thread starts one Python at a time, and gives the same results.
	environment := append(os.Environ(), asCommand, "GOMAXPROCS=1", "RLTRAIN_PYTHON="+python(t), "PATH="+bin+":"+os.Getenv("PATH"))
	seedFlag, chosen := regexp.MustCompile(`--policy-seed \d+`), regexp.MustCompile(`seed (\d+) is the best`)
	var stdout, stderr bytes.Buffer
	for _, commands := range tutorialBlocks(t, "sh") {
		if best := chosen.FindStringSubmatch(stdout.String()); best != nil {
			commands = seedFlag.ReplaceAllString(commands, "--policy-seed "+best[1])
		}
		shell := exec.CommandContext(t.Context(), "sh", "-ec", commands)
		shell.Dir, shell.Env, shell.Stdout, shell.Stderr = dir, environment, &stdout, &stderr
		if err := shell.Run(); err != nil {
			t.Fatalf("%s%v\n%s%s", commands, err, &stdout, &stderr)
		}
	}
	return stdout.String()
}

func TestGymTutorial(t *testing.T) {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS(tutorialFolder)))
	printed := followTutorial(t, dir)
	number := func(text string) float64 {
		value, err := strconv.ParseFloat(text, 64)
		check(t, err)
		return value
	}

	// Rounding, and so the best seed, depends on the processor. These bounds hold for each of the seeds 1 to 20.
	for _, claim := range []struct {
		what, line string
		low, high  float64
	}{
		{"the last of the ranked seeds", `seed +info/comfortable.*\n(?:\d.*\n){3}\d +(\S+)`, 0.9, 1},
		{"the best seed on fresh episodes", `info/comfortable +(\S+)`, 0.9, 1},
		{"a leaky room in the known climate", `5 +0\.12 +(\S+)`, 0.55, 1},
		{"a leaky room in the cold", `-15 +0\.12 +(\S+)`, 0, 0.55},
		{"the C program's power", `heat with (\S+) kW`, 1.9, 2.8},
	} {
		found := regexp.MustCompile(`(?m)^` + claim.line).FindStringSubmatch(printed)
		if found == nil || number(found[1]) < claim.low || number(found[1]) > claim.high {
			t.Errorf("%s is not from %v to %v in:\n%s", claim.what, claim.low, claim.high, printed)
		}
	}

	day, err := csv.NewReader(bytes.NewReader(read(t, dir, "day.csv"))).ReadAll()
	check(t, err)
	header, steps := day[0], day[1:]
	equal(t, "the steps of a day", len(steps), 48)
	equal(t, "the page shows the columns", slices.ContainsFunc(tutorialBlocks(t, "text"), func(shown string) bool {
		return strings.HasPrefix(shown, strings.Join(header, ",")+"\n")
	}), true)
	var shortfall, power float64
	for _, step := range steps {
		column := func(name string) float64 { return number(step[slices.Index(header, name)]) }
		shortfall += (column("observation/target") - column("observation/room")) / float64(len(steps))
		power += column("action") / float64(len(steps))
	}
	if shortfall < 0.25 || power > 5.5 {
		t.Errorf("on the cold day the room is %v degrees too cold, on %v kW of the heater's 6", shortfall, power)
	}
	equal(t, "the grid's figure names the metric", bytes.Contains(read(t, dir, "grid.svg"), []byte("info/comfortable")), true)
	equal(t, "the day's figure has the room", bytes.Contains(read(t, dir, "day.svg"), []byte("observation/room")), true)
}
