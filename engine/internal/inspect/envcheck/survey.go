package envcheck

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/rltrain/rltrain/engine/internal/inspect/simulate"
	"github.com/rltrain/rltrain/envs/host"
)

// survey sums up one environment's random play.
type survey struct {
	spaces host.Spaces
	limit  int // of an episode's steps, or 0

	// complete is whether play went on for as long as planned. Otherwise it shows too little to judge more than its fault.
	complete bool
	steps    int
	elapsed  time.Duration

	notFinite, emptyMask string // what was met, and where

	episodes, terminated int
	lengths, rewards     span
	observations         span
	largest              int // the index of the observation's number that was furthest from 0

	first, restart     []float32 // the first observations of episodes 1 and 2
	moved, restartVary bool      // whether any observation differed from first, and any later start from restart
}

// span is the least and the most of some numbers.
type span struct{ low, high float64 }

func (s *span) add(x float64) { s.low, s.high = min(s.low, x), max(s.high, x) }

func (s span) size() float64 { return max(-s.low, s.high) }

func (s span) constant() bool { return s.low == s.high }

func newSurvey(description host.Description, recipe host.Recipe) *survey {
	empty := span{math.Inf(1), math.Inf(-1)}
	return &survey{
		spaces: description.Spaces, limit: cmp.Or(recipe.MaxEpisodeSteps, description.MaxEpisodeSteps),
		lengths: empty, rewards: empty, observations: empty,
	}
}

// add takes a row in, and reports whether training could go on from it.
func (s *survey) add(m envRow, actions *simulate.Actions) bool {
	if m.stepped() {
		s.steps++
		if !m.terminated {
			s.observe(m.next, m.at)
		}
		s.rewards.add(float64(m.reward))
		if !finite(m.reward) && s.notFinite == "" {
			s.notFinite = fmt.Sprintf("the reward is %v at %v", m.reward, m.at)
		}
	} else {
		s.first = slices.Clone(m.observation)
	}
	if m.ended() {
		s.endEpisode(m)
	}
	if m.seenAt().step == 0 {
		s.observe(m.observation, m.seenAt())
	}
	if column, empty := actions.EmptyMask(m.mask); empty {
		s.emptyMask = fmt.Sprintf("no action is allowed at %v", m.seenAt())
		if s.spaces.Action.Columns() > 1 {
			s.emptyMask = fmt.Sprintf("no choice is allowed for action[%d] at %v", column, m.seenAt())
		}
	}
	return s.notFinite == "" && s.emptyMask == ""
}

func (s *survey) observe(observation []float32, at place) {
	for i, x := range observation {
		if !finite(x) && s.notFinite == "" {
			s.notFinite = fmt.Sprintf("observation%s is %v at %v", s.spaces.Observation.Path(i), x, at)
		}
		if math.Abs(float64(x)) > s.observations.size() {
			s.largest = i
		}
		s.observations.add(float64(x))
	}
	s.moved = s.moved || !slices.Equal(observation, s.first)
}

func (s *survey) endEpisode(m envRow) {
	s.episodes++
	s.lengths.add(float64(m.at.step))
	if m.terminated {
		s.terminated++
	}
	if s.restart == nil {
		s.restart = slices.Clone(m.observation)
	}
	s.restartVary = s.restartVary || !slices.Equal(m.observation, s.restart)
}

func finite(x float32) bool { return math.Abs(float64(x)) <= math.MaxFloat32 }
