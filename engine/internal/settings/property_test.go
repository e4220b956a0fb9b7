package settings

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rltrain/rltrain/engine/config"
)

// checkAny holds for all input: it is refused with an *Error that has a place, or it gives a config that is printed,
// read back, validated and continued without change.
func checkAny(t *testing.T, s Sources) (accepted bool) {
	t.Helper()
	c, err := Resolve(s)
	if err != nil {
		if refusal, ours := errors.AsType[*Error](err); !ours || refusal.Where == "" || strings.HasSuffix(refusal.Where, ":0") {
			t.Fatalf("%q with %q: the error %#v has no place", s.File.Data, s.Overrides, err)
		}
		return false
	}
	printed, printedErr := Resolve(sources(string(Format(c))))
	validated, validatedErr := Validate(c, nil)
	s.Stored = &c
	continued, continuedErr := Resolve(s)
	if err := errors.Join(printedErr, validatedErr, continuedErr); err != nil {
		t.Fatalf("%q with %q: %v", s.File.Data, s.Overrides, err)
	}
	if diff := cmp.Diff([]config.Config{c, c, c}, []config.Config{printed, validated, continued}, settingsOnly); diff != "" {
		t.Fatalf("%q with %q:\n%s", s.File.Data, s.Overrides, diff)
	}
	return true
}

var oddValues = []string{
	"0", "1", "2", "-1", "-0.0", "0.5", "1e3", "1e-7", "3.4e38", "nan", "inf", "0x10", "true", "''", "'none'", "'1.5s'", "'1ns'", "'sb3'",
	"'linear'", "'Acrobot-v1'", "'meta-trust'", "[]", "[[]]", "[1]", "[0, 1]", "{}", "[{}]", "{kind = 'elastic'}", "[{kind = 1}]",
	"1979-05-27T07:32:00Z", "07:32:00", `"\u0000"`,
}

func pick[T any](random *rand.Rand, items []T) T { return items[random.IntN(len(items))] }

func TestAnyValueOfAnyKey(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	names := []string{"env", "env.options", "env.corruption", "ppo.n_minibatches", "regulator.elastic", "regulator.", "."}
	for _, e := range entriesOf(mustResolve(t, everyKey)) {
		names = append(names, e.key)
	}
	accepted := 0
	for range 1500 {
		var sets []string
		for range 1 + random.IntN(2) {
			value := pick(random, oddValues)
			if random.IntN(3) == 0 { // all its digits must survive printing
				value = strconv.FormatFloat(math.Exp(-20*random.Float64()), 'g', -1, 64)
			}
			sets = append(sets, pick(random, names)+"="+value)
		}
		s := sources(pick(random, []string{"", everyKey}), sets...)
		if random.IntN(3) == 0 {
			s = sources(strings.Join(sets, "\n"))
		}
		if checkAny(t, s) {
			accepted++
		}
	}
	if accepted < 100 {
		t.Errorf("only %d configs were valid, too few to test printing", accepted)
	}
}

func TestDamagedFiles(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	scraps := append([]string{"[", "]", "[[", "{", "}", "=", ".", ",", `"`, "'", `"""`, "#", "\n", "\r", "\\", "\xff", "\ufeff", "é"}, oddValues...)
	for range 800 {
		text := everyKey
		for range 1 + random.IntN(3) {
			at := random.IntN(len(text) + 1)
			switch random.IntN(4) {
			case 0:
				text = text[:at]
			case 1:
				text = text[:at] + text[min(at+random.IntN(40), len(text)):]
			case 2:
				text = text[:at] + pick(random, scraps) + text[at:]
			case 3:
				lines := strings.Split(text, "\n")
				text = strings.Join(slices.Insert(lines, random.IntN(len(lines)), pick(random, lines)), "\n")
			}
		}
		checkAny(t, sources(text))
	}
}

func FuzzResolve(f *testing.F) {
	f.Add(everyKey, "regulator.elastic.beta=0.5")
	f.Add("regulator = [{kind = 'meta-trust', window = 3}]\n[env.corruption]", "ppo.n_minibatches=4")
	f.Add("\ufeff[ppo]\r\ngamma = 0.5\r\n", "env={id='pendulum_v1', options.g=1}")
	f.Fuzz(func(t *testing.T, file, set string) { checkAny(t, sources(file, set)) })
}
