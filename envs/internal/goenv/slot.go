package goenv

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime/debug"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/rltrain/rltrain/envs/host"
	"github.com/rltrain/rltrain/kernels/random"
)

// slot is one environment with its own row of a frame. The user's code never sees the engine's frame, which a call that
// was abandoned could otherwise write in at any later time.
type slot struct {
	busy   sync.Mutex // held while the user's code runs, so that Close waits for an abandoned call
	env    Env
	stage  string // what the user's code is doing, for errors
	err    error  // of the latest call
	closed bool

	limit, steps int
	curriculum   bool
	source       rand.PCG
	random       *rand.Rand

	active, last              bool
	wantsLastMask             bool
	seed                      uint32
	progress                  float64
	action, next, observation []float32
	allowed, lastAllowed      []bool // the second goes with a truncated episode's last observation
	outcome                   Outcome
	success                   float64 // the episode's latest is_success, or NaN

	infos  []host.Info
	lasts  []float64      // the open episode's latest value for each of infos, or NaN
	places map[string]int // in infos
	add    func(name string, value float64)
	excess error // of a name that is past the limits
}

var errGoexit = errors.New("it ended its goroutine with runtime.Goexit")

// call runs the user's code, keeps its error or its panic, and reports whether it went well.
func (s *slot) call(do func(*slot) error) bool {
	s.busy.Lock()
	if s.closed { // Close has overtaken an abandoned call
		s.busy.Unlock()
		return false
	}
	returned := false
	defer func() {
		if cause := recover(); cause != nil {
			s.err = fmt.Errorf("panic: %v\n\n%s", cause, debug.Stack())
		} else if !returned {
			s.err = errGoexit
		}
		s.busy.Unlock()
	}()
	s.err = do(s)
	returned = true
	return s.err == nil
}

func (s *slot) create(maker Maker, options map[string]any) error {
	s.stage = "New"
	if err := maker.New(options, &s.env); err != nil {
		return err
	}
	spaces := s.env.Spaces
	s.action, s.allowed = make([]float32, spaces.Action.Columns()), make([]bool, spaces.MaskWidth())
	s.lastAllowed = make([]bool, len(s.allowed))
	s.next, s.observation = make([]float32, spaces.Observation.Width()), make([]float32, spaces.Observation.Width())
	s.random, s.places, s.add = rand.New(&s.source), map[string]int{}, s.record
	return nil
}

func (s *slot) reseed() error {
	// Hashing keeps the streams of neighbouring seeds unrelated.
	key := random.SeedKey(int64(s.seed))
	word := func(i uint32) uint64 {
		halves := key.At(i, 0)
		return uint64(halves[0])<<32 | uint64(halves[1])
	}
	s.source.Seed(word(0), word(1))
	s.endEpisode(false)
	return s.reset()
}

func (s *slot) reset() error {
	if s.curriculum {
		s.stage = "SetProgress"
		s.env.SetProgress(s.progress)
	}
	s.stage, s.steps = "Reset", 0
	clear(s.observation)
	if err := s.env.Reset(s.random, s.observation); err != nil {
		return err
	}
	s.mask()
	return nil
}

func (s *slot) step() (err error) {
	s.stage = "Step"
	if s.steps++; s.steps == 1 {
		s.success = math.NaN()
	}
	clear(s.next)
	if s.outcome, err = s.env.Step(s.action, s.next); err != nil {
		return err
	}
	if s.env.Report != nil {
		s.stage = "Report"
		if s.env.Report(s.add); s.excess != nil {
			return s.excess
		}
	}
	s.outcome.Truncated = !s.outcome.Terminated && (s.outcome.Truncated || s.steps == s.limit)
	if s.outcome.Truncated && s.wantsLastMask {
		s.lastMask()
	}
	if s.outcome.Terminated || s.outcome.Truncated {
		if s.endEpisode(true); s.last {
			return nil
		}
		return s.reset()
	}
	copy(s.observation, s.next)
	s.mask()
	return nil
}

func (s *slot) mask() {
	if s.env.Mask != nil {
		s.stage = "Mask"
		clear(s.allowed)
		s.env.Mask(s.allowed)
	}
}

// lastMask asks for the mask of an episode that was cut short. An environment need not have one there, so a panic only
// leaves it empty.
func (s *slot) lastMask() {
	defer func() {
		if recover() != nil {
			clear(s.lastAllowed)
		}
	}()
	s.stage = "Mask"
	clear(s.lastAllowed)
	s.env.Mask(s.lastAllowed)
}

func (s *slot) record(name string, value float64) {
	place, known := s.places[name]
	if !known && !utf8.ValidString(name) { // the files that store it would spell it otherwise
		name = strings.ToValidUTF8(name, "\uFFFD")
		place, known = s.places[name]
	}
	if math.IsNaN(value) || math.IsInf(value, 0) {
		if known {
			s.lasts[place] = math.NaN()
		}
		return
	}
	if name == "is_success" {
		s.success = float64(flag(value != 0))
	}
	if !known {
		if place = len(s.infos); place == host.MaxInfos {
			s.excess = fmt.Errorf("%.80q is past the limit of %d names; report each number under the same name every time", name, host.MaxInfos)
			return
		}
		if utf8.RuneCountInString(name) > host.MaxInfoName {
			s.excess = fmt.Errorf("the name that begins %.80q is past the limit of %d characters", name, host.MaxInfoName)
			return
		}
		s.places[name], s.infos, s.lasts = place, append(s.infos, host.Info{Name: name}), append(s.lasts, 0)
	}
	s.infos[place].Sum += value
	s.infos[place].Count++
	s.lasts[place] = value
}

// endEpisode takes in each name's last value, or forgets it if the episode was abandoned.
func (s *slot) endEpisode(counted bool) {
	for i, last := range s.lasts {
		if counted && !math.IsNaN(last) {
			s.infos[i].FinalSum += last
			s.infos[i].FinalCount++
		}
		s.lasts[i] = math.NaN()
	}
}

func (s *slot) close() error {
	s.stage, s.closed = "Close", true
	if s.env.Close == nil {
		return nil
	}
	return s.env.Close()
}
