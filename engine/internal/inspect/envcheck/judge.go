package envcheck

import (
	"fmt"
	"math"

	"github.com/dustin/go-humanize"

	"github.com/rltrain/rltrain/engine/internal/inspect/simulate"
	"github.com/rltrain/rltrain/engine/internal/lab/report/words"
	"github.com/rltrain/rltrain/envs/host"
)

// The thresholds of notes.
const (
	// A network's first weights suit inputs and targets of about 1.
	largeNumber = 100
	// A new policy's actions have a deviation of 1 about 0. These bound half of a range that suits it.
	narrowActions, wideActions = 0.1, 5
	slowStepsPerSecond         = 100
	// manyEpisodes is how many must be alike before that is taken for more than chance.
	manyEpisodes = 10
)

// evaluationLimit is where evaluation gives up on an episode that has no time limit.
const evaluationLimit = 100_000

func (s span) String() string {
	if s.constant() {
		return fmt.Sprintf("always %.4g", s.low)
	}
	return fmt.Sprintf("from %.4g to %.4g", s.low, s.high)
}

func refusals(description host.Description) (checks []Check) {
	for _, n := range description.Normalizers {
		checks = append(checks, Fault.because("%s keeps running statistics that no run or export would hold; take it out, and set %s = true",
			n.Wrapper, n.Key).named("wrappers"))
	}
	if description.Imprecise != "" {
		checks = append(checks, Check{"precision", Fault, description.Imprecise})
	}
	return checks
}

func judgeActions(space host.Space) verdict {
	if space.Type != host.Box {
		return OK.because("discrete")
	}
	all := span{math.Inf(1), math.Inf(-1)}
	for i := range space.Low {
		bounds := span{float64(space.Low[i]), float64(space.High[i])}
		if bounds.size() == math.MaxFloat32 {
			return Note.because("action[%d] is unbounded, so nothing clips what a policy draws; give it bounds, at best -1 and 1", i)
		}
		if half := (bounds.high - bounds.low) / 2; half < narrowActions || half > wideActions || bounds.low > 0 || bounds.high < 0 {
			return Note.because("action[%d] is %v, and a new policy draws about -1 to 1; it needs env.rescale_actions, which the preset tuned sets", i, bounds)
		}
		all.add(bounds.low)
		all.add(bounds.high)
	}
	return OK.because("%v", all)
}

func (s *survey) judgeFinite() verdict {
	switch {
	case s.notFinite != "":
		return verdict{Fault, s.notFinite}
	case !s.complete:
		return verdict{}
	}
	return OK.because("every observation and reward of %s", words.Count(s.steps, "step"))
}

func (s *survey) judgeMasks() verdict {
	switch {
	case s.emptyMask != "":
		return verdict{Fault, s.emptyMask}
	case !s.complete:
		return verdict{}
	}
	return OK.because("every mask allows an action")
}

// laterStarts judges an environment whose seed does decide its first start.
func (s *survey) laterStarts() verdict {
	if s.episodes >= manyEpisodes && !s.restartVary {
		return Note.because("seeds give different starts, but the %s after the first all start alike; a reset without a seed should not reseed",
			words.Count(s.episodes, "episode"))
	}
	return OK.because("different seeds give different starts")
}

func (s *survey) judgeEpisodes() verdict {
	if !s.complete {
		return verdict{}
	}
	seen := fmt.Sprintf("none ended in %s", words.Count(s.steps, "step"))
	if s.episodes > 0 {
		lengths := words.Count(int(s.lengths.high), "step")
		if !s.lengths.constant() {
			lengths = humanize.Comma(int64(s.lengths.low)) + " to " + lengths
		}
		seen = fmt.Sprintf("%s terminated and %s truncated, after %s", humanize.Comma(int64(s.terminated)), humanize.Comma(int64(s.episodes-s.terminated)), lengths)
	}
	switch {
	case s.episodes >= manyEpisodes && s.terminated == s.episodes && s.lengths.constant():
		return Note.because("%s; if that is a time limit, report it as truncated, so that the value of what would follow is kept", seen)
	case s.limit > 0:
		return OK.because("%s; the time limit is %s", seen, humanize.Comma(int64(s.limit)))
	case s.terminated < s.episodes:
		return OK.because("%s; it keeps its own time limit", seen)
	}
	return Note.because("%s; with no time limit in sight, an evaluation gives no return after %s: set env.max_episode_steps if one may never end",
		seen, words.Count(evaluationLimit, "step"))
}

func (s *survey) judgeObservations() verdict {
	switch {
	case !s.complete:
		return verdict{}
	case !s.moved:
		return Note.because("the same at all of %s, so a policy has nothing to go by", words.Count(s.steps, "step"))
	case s.observations.size() > largeNumber:
		return Note.because("%v, and largest at observation%s; they need env.normalize_obs, which the preset tuned sets", s.observations, s.spaces.Observation.Path(s.largest))
	}
	return OK.because("%v", s.observations)
}

func (s *survey) judgeRewards() verdict {
	switch {
	case !s.complete:
		return verdict{}
	case s.rewards.size() > largeNumber:
		return Note.because("%v; they need env.normalize_reward, which the preset tuned sets", s.rewards)
	case !s.rewards.constant():
		return OK.because("%v", s.rewards)
	case s.rewards.low != 0 && s.lengths.low < s.lengths.high:
		return OK.because("%v, so an episode's length decides its return", s.rewards)
	}
	return Note.because("%v in %s of random actions, so a new policy may find nothing to learn from", s.rewards, words.Count(s.steps, "step"))
}

// judgeSpeed takes the speed of an environment on each thread, if that was measured.
func (s *survey) judgeSpeed(parallel simulate.Speed) verdict {
	if !s.complete {
		return verdict{}
	}
	alone := float64(s.steps) / max(s.elapsed, 1).Seconds()
	text := fmt.Sprintf("%s steps/s in one environment", rate(alone))
	if parallel.StepsPerSecond > 0 {
		text += fmt.Sprintf(", and %s in %d on as many threads", rate(parallel.StepsPerSecond), parallel.Envs)
	}
	if best := max(alone, parallel.StepsPerSecond); best < slowStepsPerSecond {
		return Note.because("%s; a million steps would take %.1f hours", text, 1e6/best/3600)
	}
	return verdict{OK, text}
}

func rate(perSecond float64) string {
	if perSecond < 10 {
		return fmt.Sprintf("%.2g", perSecond)
	}
	return humanize.Comma(int64(math.Round(perSecond)))
}
