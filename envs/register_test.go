package envs_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rltrain/rltrain/envs"
	"github.com/rltrain/rltrain/envs/host"
)

// shaped is an environment that has only spaces.
type shaped struct{ spaces envs.Spaces }

func (s shaped) Spaces() envs.Spaces                     { return s.spaces }
func (shaped) Reset(*rand.Rand, []float32) error         { return nil }
func (shaped) Step(_, _ []float32) (envs.Outcome, error) { return envs.Outcome{}, nil }

type maskedShape struct{ shaped }

func (maskedShape) Mask([]bool) {}

type closingShape struct {
	shaped
	closed *int
}

func (c closingShape) Close() error {
	*c.closed++
	return nil
}

var registrations atomic.Int64

// newID keeps registrations, which last as long as the process, apart when tests are repeated.
func newID() string { return fmt.Sprintf("Test%d-v0", registrations.Add(1)) }

func valid[O any](id string, defaults O) envs.Definition[O] {
	return envs.Definition[O]{ID: id, Defaults: defaults, New: func(O) (envs.Env, error) {
		return shaped{envs.Spaces{Observations: 1, Choices: 2}}, nil
	}}
}

func refusal[O any](definition envs.Definition[O]) (message string) {
	defer func() { message = fmt.Sprint(recover()) }()
	envs.Register(definition)
	return ""
}

func TestTheDigestFollowsTheSource(t *testing.T) {
	digest := func(source string) string {
		definition := valid(newID(), struct{}{})
		definition.Source = source
		envs.Register(definition)
		r, _ := host.Lookup(definition.ID)
		described, err := r.Maker.Describe(t.Context(), host.Recipe{ID: r.ID})
		if err != nil {
			t.Fatal(err)
		}
		return described.Digest
	}
	if none, a, b := digest(""), digest("a\n"), digest("b\n"); none != "" || a == b || a != digest("a\r\n") {
		t.Errorf("got %q with no source, and %q and %q", none, a, b)
	}
}

func TestRegisterRefusesWhatAConfigCouldNotHold(t *testing.T) {
	type none = struct{}
	negative := valid("Bad", none{})
	negative.MaxEpisodeSteps = -1
	for _, c := range [][2]string{
		{refusal(valid("", none{})), "an ID is"},
		{refusal(valid("gym:Ant-v5", none{})), "an ID is"},
		{refusal(valid("../up", none{})), "an ID is"},
		{refusal(valid("cartpole_v1", none{})), "built-in"},
		{refusal(valid("CORRIDOR_v0", none{})), "is taken"},
		{refusal(negative), "MaxEpisodeSteps is -1"},
		{refusal(envs.Definition[none]{ID: "Bad"}), "New is nil"},
		{refusal(valid("Bad", 3)), "must be a struct, not int"},
		{refusal(valid("Bad", struct{ Wind int }{})), "Wind needs a toml tag"},
		{refusal(valid("Bad", struct {
			Wind int `toml:"wind.speed"`
		}{})), "Wind needs a toml tag"},
		{refusal(valid("Bad", struct {
			Wind, Rain int `toml:"weather"`
		}{})), "Rain needs a toml tag of its own"},
		{refusal(valid("Bad", struct {
			wind int `toml:"wind"`
		}{})), "wind must be exported"},
		{refusal(valid("Bad", struct {
			Wind []int `toml:"wind"`
		}{})), "Wind is a []int"},
		{refusal(valid("Bad", struct {
			Wind float64 `toml:"wind"`
		}{math.Inf(1)})), "Wind is not finite"},
		{refusal(valid("Bad", struct {
			Wind string `toml:"wind"`
		}{"\xff"})), "Wind is not UTF-8"},
	} {
		if !strings.HasPrefix(c[0], "envs: cannot register") || !strings.Contains(c[0], c[1]) {
			t.Errorf("got %q, want a panic with %q", c[0], c[1])
		}
	}
	if _, registered := host.Lookup("Bad"); registered {
		t.Error("a refused definition was registered")
	}
}

func TestOptionsReachNewAndMayDecideTheSpaces(t *testing.T) {
	type terrain string
	type options struct {
		Sensors int     `toml:"sensors"`
		Wind    float64 `toml:"wind_speed"`
		Night   bool    `toml:"night"`
		Terrain terrain `toml:"terrain"`
		private []int
	}
	var got options
	id := newID()
	envs.Register(envs.Definition[options]{ID: id, Defaults: options{3, 0.5, true, "flat", []int{1}}, New: func(o options) (envs.Env, error) {
		got = o
		return shaped{envs.Spaces{Observations: o.Sensors, Choices: 2}}, nil
	}})
	r, _ := host.Lookup(id)
	if want := map[string]any{"sensors": int64(3), "wind_speed": 0.5, "night": true, "terrain": "flat"}; !reflect.DeepEqual(r.Options, want) || got.Sensors != 0 {
		t.Errorf("the defaults are %v, and New was given %v", r.Options, got)
	}

	described, err := r.Maker.Describe(t.Context(), host.Recipe{ID: id, Options: map[string]any{"sensors": int64(5), "wind_speed": int64(2), "terrain": "hills"}})
	if want := (options{5, 2, true, "hills", []int{1}}); err != nil || !reflect.DeepEqual(got, want) || described.Spaces.Observation.Width() != 5 {
		t.Errorf("New was given %v, and the spaces are %v (%v)", got, described.Spaces, err)
	}
	for key, value := range map[string]any{"sensors": 1.5, "night": "yes", "terrain": nil, "private": int64(1)} {
		if _, err := r.Maker.Describe(t.Context(), host.Recipe{ID: id, Options: map[string]any{key: value}}); !strings.Contains(fmt.Sprint(err), "env.options."+key) {
			t.Errorf("%s = %v gave %v", key, value, err)
		}
	}
}

func describe(env envs.Env, err error) (envs.Info, error) {
	id := newID()
	envs.Register(envs.Definition[struct{}]{ID: id, MaxEpisodeSteps: 7, New: func(struct{}) (envs.Env, error) { return env, err }})
	return envs.Describe(id)
}

func TestDescribeGivesARegisteredEnvironmentsSpaces(t *testing.T) {
	infinite, closed := float32(math.Inf(1)), 0
	for _, c := range []struct {
		env  envs.Env
		want envs.Info
	}{
		{closingShape{shaped{envs.Spaces{Observations: 2, Choices: 3}}, &closed}, envs.Info{Observations: 2, Choices: 3}},
		{maskedShape{shaped{envs.Spaces{Observations: 1, MultiChoices: []int{2, 5}}}}, envs.Info{Observations: 1, MultiChoices: []int{2, 5}, Masked: true}},
		{
			shaped{envs.Spaces{Observations: 4, Low: []float32{-1, -infinite}, High: []float32{infinite, 2}}},
			envs.Info{Observations: 4, Low: []float32{-1, -math.MaxFloat32}, High: []float32{math.MaxFloat32, 2}},
		},
	} {
		got, err := describe(c.env, nil)
		c.want.ID, c.want.MaxEpisodeSteps, c.want.Options = got.ID, 7, map[string]any{}
		if err != nil || !reflect.DeepEqual(got, c.want) {
			t.Errorf("got %+v, %v; want %+v", got, err, c.want)
		}
	}
	if closed != 1 {
		t.Errorf("the environment was closed %d times", closed)
	}
}

func TestDescribeNamesWhatIsWrongWithARegisteredEnvironment(t *testing.T) {
	one, closed := []float32{1}, 0
	for mention, env := range map[string]envs.Env{
		"neither an environment nor an error": nil,
		"must set exactly one":                closingShape{shaped{envs.Spaces{Observations: 1}}, &closed},
		"exactly one of Choices":              shaped{envs.Spaces{Observations: 1, Choices: 2, Low: one, High: one}},
		"observation space holds no number":   shaped{envs.Spaces{Choices: 2}},
		"a number with -2 values":             shaped{envs.Spaces{Observations: 1, Choices: -2}},
		"0 lower and 1 upper bounds":          shaped{envs.Spaces{Observations: 1, High: one}},
		"the bounds NaN and 1":                shaped{envs.Spaces{Observations: 1, Low: []float32{float32(math.NaN())}, High: one}},
		"mask needs discrete actions":         maskedShape{shaped{envs.Spaces{Observations: 1, Low: one, High: one}}},
	} {
		if info, err := describe(env, nil); !strings.Contains(fmt.Sprint(err), mention) || !strings.Contains(fmt.Sprint(err), info.ID) {
			t.Errorf("got %v, want %q", err, mention)
		}
	}
	if closed != 1 {
		t.Errorf("an environment with bad spaces was closed %d times", closed)
	}
	offline := errors.New("the simulator is offline")
	info, err := describe(nil, offline)
	if !errors.Is(err, offline) || !slices.ContainsFunc(envs.List(), func(listed envs.Info) bool { return listed.ID == info.ID }) {
		t.Errorf("got %v, or %s is not listed", err, info.ID)
	}
}
