package against_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"regexp"
	"testing"

	"github.com/rltrain/rltrain/engine/internal/inspect/against"
	"github.com/rltrain/rltrain/engine/internal/inspect/envcheck"
	"github.com/rltrain/rltrain/envs/host"
)

// spring is a mass that is pushed left or right, beside a clock. Its fields are what a port may get wrong.
type spring struct {
	host.Description
	stiffness, push, start, cost, wall, accidents float64
	swapped, single                               bool
	forbidsFrom                                   float64 // the position past which a mask forbids pushing right
	lastObservation                               float32 // comes with a termination
	stepError                                     error
	open                                          int
}

func newSpring() *spring {
	return &spring{
		Description: host.Description{MaxEpisodeSteps: 30, Spaces: host.Spaces{
			Observation: host.Space{Type: host.Box, Shape: []int{3}}, Action: host.Space{Type: host.Discrete, Counts: []int{3}},
		}},
		stiffness: 0.3, push: 0.1, start: 0.5, cost: 0.1, wall: 1.2, forbidsFrom: 0.3,
	}
}

func (s *spring) Describe(context.Context, host.Recipe) (host.Description, error) {
	return s.Description, nil
}

func (s *spring) Open(_ context.Context, _ host.Recipe, _ host.Spaces, count, _ int) (host.Batch, error) {
	s.open++
	return &springs{s, make([]mass, count)}, nil
}

type mass struct {
	source     *rand.Rand
	x, v, time float64
	steps      int
}

type springs struct {
	*spring
	all []mass
}

func (b *springs) round(x float64) float64 {
	if b.single {
		return float64(float32(x))
	}
	return x
}

func (b *springs) observe(f *host.Frame, i int) {
	m, to := b.all[i], f.Observation[3*i:][:3]
	if to[0], to[1], to[2] = float32(m.x), float32(m.v), float32(m.time); b.swapped {
		to[0], to[1] = to[1], to[0]
	}
	if copy(f.Next[3*i:], to); b.Spaces.Masked {
		if copy(f.Mask[3*i:], []float32{1, 1, 1}); m.x > b.forbidsFrom {
			f.Mask[3*i+2] = 0
		}
	}
}

func (b *springs) Reset(ctx context.Context, f *host.Frame) error {
	for i := range b.all {
		source := rand.New(rand.NewPCG(uint64(f.Seeds[i]), 7))
		b.all[i] = mass{source: source, x: b.start * (2*source.Float64() - 1)}
		b.observe(f, i)
	}
	return ctx.Err()
}

func (b *springs) Step(_ context.Context, f *host.Frame) error {
	flag := map[bool]int32{true: 1}
	for i := range b.all {
		if m := &b.all[i]; f.Active[i] {
			action := float64(f.Control[i]) - 1
			m.v = b.round(m.v + b.push*action - b.stiffness*math.Sin(m.x))
			m.x, m.time, m.steps = b.round(m.x+m.v), b.round(m.time+b.round(0.1)), m.steps+1
			terminated := math.Abs(m.x) > b.wall || m.source.Float64() < b.accidents
			f.Reward[i] = float32(b.round(1 - m.x*m.x - b.cost*action*action))
			f.Terminated[i], f.Truncated[i] = flag[terminated], flag[!terminated && m.steps == 30]
			if b.observe(f, i); terminated {
				f.Next[3*i] = b.lastObservation
			}
		}
	}
	return b.stepError
}

func (*springs) Infos(context.Context) ([]host.Info, error) { return nil, nil }

func (b *springs) Close() error {
	b.open--
	return nil
}

// compare returns the faults and notes, a line each.
func compare(t *testing.T, port, original *spring, options against.Options) (text string) {
	t.Helper()
	result, err := against.Compare(t.Context(), against.Side{Maker: port, Recipe: host.Recipe{ID: "port"}, Endless: true},
		against.Side{Maker: original, Recipe: host.Recipe{ID: "original"}}, options)
	if err != nil || port.open+original.open != 0 {
		t.Fatalf("%v, with %d batches left open", err, port.open+original.open)
	}
	for _, c := range result.Checks {
		if c.Status != envcheck.OK {
			text += string(c.Status) + " " + c.Name + ": " + c.Message + "\n"
		}
	}
	return text
}

func TestATruePortAgreesDespiteItsRounding(t *testing.T) {
	for seed := range uint64(10) {
		port, original := newSpring(), newSpring()
		port.single, port.lastObservation = true, float32(math.NaN())
		port.Spaces.Masked, original.Spaces.Masked = seed%2 == 0, seed%2 == 0
		if text := compare(t, port, original, against.Options{Episodes: 300, Seed: seed}); text != "" {
			t.Errorf("seed %d: %s", seed, text)
		}
	}
}

func TestASlipIsNamed(t *testing.T) {
	box := func(high float32) host.Space {
		return host.Space{Type: host.Box, Shape: []int{1}, Low: []float32{0}, High: []float32{high}}
	}
	keyed := func(keys ...string) host.Space {
		return host.Space{Type: host.Dict, Keys: keys, Parts: []host.Space{{Type: host.Box}, {Type: host.Box}, {Type: host.Box}}}
	}
	for want, slip := range map[string]func(port, original *spring){
		`^fault same dynamics: observation\[[01]\], deviation of the error`:                           func(p, _ *spring) { p.stiffness *= 1.02 },
		`^fault same actions: observation\[.\], effect of action = .: [^\n]+; the sign is opposite\n`: func(p, _ *spring) { p.push *= -1 },
		`^fault same actions: [^\n]+ effect of a unit of action\[0\]: -0.1\d* ± \S+ here, 0.1\d* ± `: func(p, o *spring) {
			p.push, p.Spaces.Action, o.Spaces.Action = -0.1, box(2), box(2)
		},
		`observation\[0\], first value: 0 here[^\n]+; it is like observation\[1\] there`: func(p, _ *spring) { p.swapped = true },
		`fault same rewards: reward, `: func(p, _ *spring) { p.cost = 0.12 },
		`^fault same starts: observation\[0\], first value: [^\n]+; over -?0\.[45]\d* in `: func(p, _ *spring) { p.start = 0.6 },
		`fault same episodes: .*\d% of episodes terminate here, and 0% there`:              func(p, o *spring) { p.wall, o.wall, p.accidents = 1e9, 1e9, 0.002 },
		`fault same masks: mask\[2\], `:                                                    func(p, o *spring) { p.Spaces.Masked, o.Spaces.Masked, p.forbidsFrom = true, true, 0.1 },
		`^fault same limit: a time limit of 200 steps here, and a time limit of 30 steps`:  func(p, _ *spring) { p.MaxEpisodeSteps = 200 },
		`^fault same limit: no time limit here`:                                            func(p, _ *spring) { p.MaxEpisodeSteps = 0 },
		`^note same limit: [^\n]+\n$`:                                                      func(_, o *spring) { o.MaxEpisodeSteps = 0 },
		`^fault same spaces: observations flatten to 3 [^\n]+ 16 there[^\n]+one_hot`:       func(_, o *spring) { o.Spaces.Observation = host.Space{Type: host.Discrete, Counts: []int{16}} },
		`^fault same spaces: [^\n]+order \["b" "a" "c"\] here`: func(p, o *spring) {
			p.Spaces.Observation, o.Spaces.Observation = keyed("b", "a", "c"), keyed("a", "b", "c")
		},
		`^fault same spaces: actions are Box\(1\) here, and Discrete\(3\) there\n$`:     func(p, _ *spring) { p.Spaces.Action = box(2) },
		`^fault same spaces: action\[0\] is from 0 to 1 here, and from 0 to 2 there\n$`: func(p, o *spring) { p.Spaces.Action, o.Spaces.Action = box(1), box(2) },
		`^fault same spaces: actions have no mask here`:                                 func(_, o *spring) { o.Spaces.Masked = true },
		`^fault against: cannot compare: original, at step 1 of an episode: broken\n$`:  func(_, o *spring) { o.stepError = errors.New("broken") },
		`^fault against: cannot compare: port gives a number that is not finite`:        func(p, _ *spring) { p.cost = math.NaN() },
	} {
		port, original := newSpring(), newSpring()
		slip(port, original)
		if text := compare(t, port, original, against.Options{Episodes: 1000}); !regexp.MustCompile("(?s)" + want).MatchString(text) {
			t.Errorf("%q does not match:\n%s", want, text)
		}
	}
}
