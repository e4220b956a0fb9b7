package engine

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/backend"
)

func headerOf(t *testing.T, c cCase, prefix string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "policy.h")
	stopOn(t, c.policy.WriteC(path, prefix))
	text, err := os.ReadFile(path)
	stopOn(t, err)
	return string(text)
}

// The sample is a header in format 1, which users' programs were written for, so never make it again.
func TestAHeaderOffersWhatTheSampleDid(t *testing.T) {
	sample, err := os.ReadFile("testdata/c/gym-v1.h")
	stopOn(t, err)
	header := headerOf(t, sampleCase(t, "gym-v1"), "")
	public := regexp.MustCompile(`(?m)^#define \w+ \d+|^#include .*|^static inline int rltrain_act.*;`)
	if got, want := public.FindAllString(header, -1), public.FindAllString(string(sample), -1); !slices.Equal(got, want) || len(want) != 13 {
		t.Errorf("the header has %q, and the sample %q", got, want)
	}
}

func TestAHeaderHoldsItsWeightsExactly(t *testing.T) {
	c := madeUpCases()[2]
	biases := backend.Values[float32](c.policy.arrays[2].Data)
	copy(biases, []float32{math.SmallestNonzeroFloat32, -math.MaxFloat32, math.Nextafter32(0.1, 1)})
	_, text, _ := strings.Cut(headerOf(t, c, ""), "static const float rltrain_biases0[3] = {")
	for i, literal := range strings.SplitN(text, "f,", 4)[:3] {
		if got, err := strconv.ParseFloat(strings.TrimSpace(literal), 32); err != nil || float32(got) != biases[i] {
			t.Errorf("%v is written as %s", biases[i], literal)
		}
	}

	biases[1] = float32(math.NaN())
	dir := t.TempDir()
	err := c.policy.Export(Exports{ONNX: filepath.Join(dir, "a.onnx"), C: filepath.Join(dir, "a.h")})
	if written, _ := os.ReadDir(dir); err == nil || !strings.Contains(err.Error(), "not finite") || len(written) > 0 {
		t.Errorf("a NaN gave %v, and the files %v", err, written)
	}
}

func TestAHeaderExplainsItsArraysAndKeepsNamesAsText(t *testing.T) {
	cases := madeUpCases()
	header := headerOf(t, cases[5], "tank")
	comment, code, _ := strings.Cut(header, "*/")
	if !strings.HasPrefix(code, "\n#ifndef TANK_H_") || regexp.MustCompile(`[^\n -~]|\\\n|\?\?|./\*`).MatchString(comment) || strings.Contains(code, "rltrain") {
		t.Fatalf("a name is not kept as text:\n%s", comment)
	}
	quoted := regexp.MustCompile(`"(?:[^"\\]|\\.)*"`).FindAllString(comment, 2)
	for i, want := range []string{"gym:" + hostileText, hostileText} {
		if got, err := strconv.Unquote(quoted[i]); err != nil || got != want {
			t.Errorf("%q is written as %s", want, quoted[i])
		}
	}

	all := header + headerOf(t, cases[0], "") + headerOf(t, sampleCase(t, "tabular-v1"), "") + headerOf(t, madeUpCase("a stack"), "")
	all = strings.Join(strings.Fields(strings.ReplaceAll(all, quoted[1], "KEY")), " ")
	for _, line := range []string{
		"[0] to [3] observation[KEY][0]: as the environment gives it, 2 by 2, row by row",
		"[4] to [6] observation[KEY][1]: 0 or 1",
		"[10] to [12] observation[KEY][3][1]: one-hot, for the values 0 to 2",
		`[13] to [16] observation["gear"]: one-hot, for the values -1 to 2`,
		"[2] action[1][0]: one of the values 1 to 7",
		"[5] to [11] whether action[1][0] may take the values 1 to 7",
		"[2] action[2]: a number from 20 to infinity",
		"[0] a whole number from ",
		"It leaves out the key KEY, which only the critic saw", "latest 3 observations", "fill every frame with the first observation",
		`[8] to [11] the newest frame * Within each frame: * [0] to [3] observation["gear"]`,
		"#define RLTRAIN_OBSERVATION_SIZE 12", "#define RLTRAIN_FRAME_COUNT 3 #define RLTRAIN_FRAME_SIZE 4",
		"tank_act(observation, allowed, action)", "rltrain_act(observation, NULL, action)",
	} {
		if !strings.Contains(all, line) {
			t.Errorf("no header says %q", line)
		}
	}
}

func TestAPrefixMustBeAnIdentifierThatIsFree(t *testing.T) {
	policy, path := madeUpCases()[2].policy, filepath.Join(t.TempDir(), "a.h")
	for _, prefix := range []string{"2a", "_a", "a_", "a__b", "a-b", "a b", "a\n", "é", "{{.Seed}}", strings.Repeat("a", 33)} {
		if err := policy.WriteC(path, prefix); !errors.Is(err, ErrInvalid) || !strings.Contains(err.Error(), strconv.Quote(prefix)) {
			t.Errorf("%q gave %v", prefix, err)
		}
	}
	for _, prefix := range []string{"a", "Tank_2", "switch", "rltrain_2", strings.Repeat("a", 32)} {
		stopOn(t, policy.WriteC(path, prefix))
	}
}

// If one name ended as another does, then two prefixes could make the same name of them.
func TestNoTwoPrefixesShareAName(t *testing.T) {
	var all string
	for _, c := range append(madeUpCases(), sampleCase(t, "tabular-v1")) {
		all += strings.ToLower(headerOf(t, c, "zz"))
	}
	names := regexp.MustCompile(`\bzz_\w+`).FindAllString(all, -1)
	slices.Sort(names)
	names = slices.Compact(names)
	for _, a := range names {
		for _, b := range names {
			if a != b && strings.HasSuffix(a, b[len("zz"):]) {
				t.Errorf("%s ends as %s does", a, b)
			}
		}
	}
}
