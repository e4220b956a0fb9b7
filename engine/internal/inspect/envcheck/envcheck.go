// Package envcheck plays an environment with random actions, and names what would spoil training on it.
package envcheck

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rltrain/rltrain/engine/internal/inspect/simulate"
	"github.com/rltrain/rltrain/engine/internal/lab/report/words"
	"github.com/rltrain/rltrain/envs/host"
)

// Status is the outcome of a check.
type Status string

// A fault stops training, or keeps a run from repeating. A note is something that may be meant.
const (
	OK      Status = "ok"
	Note    Status = "note"
	Fault   Status = "fault"
	Skipped Status = "skipped"
)

// Check is a line of the result.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	// Message is one line, and then the traceback of an error that has one.
	Message string `json:"message"`
}

// verdict is a check without its name. Its zero value is one that was never reached.
type verdict struct {
	status  Status
	message string
}

func (s Status) because(format string, args ...any) verdict {
	return verdict{s, fmt.Sprintf(format, args...)}
}

func (v verdict) named(name string) Check {
	if v.status == "" {
		return Check{name, Skipped, "another fault came first"}
	}
	return Check{name, v.status, v.message}
}

// Inspector is a host.Maker that can see more of its environment than a frame shows.
type Inspector interface {
	// Inspect plays so many steps, and returns a sentence for each thing that is amiss.
	Inspect(ctx context.Context, recipe host.Recipe, steps int) ([]string, error)
}

// Every trial is bounded by time as well as by steps, so that a slow environment takes no longer than a quick one.
const (
	surveyTime   = 1500 * time.Millisecond
	surveySteps  = 20_000
	trialTime    = 400 * time.Millisecond
	trialSteps   = 2000
	startSeeds   = 20
	inspectSteps = 500
	firstSeed    = 1
)

// checker holds what the trials have found.
type checker struct {
	maker       host.Maker
	recipe      host.Recipe
	spaces      host.Spaces
	description host.Description

	survey                             *survey
	recording                          recording
	seeding, resets, instances, starts verdict
	curriculum                         verdict
	parallel                           simulate.Speed
	remarks                            []verdict
}

// Run checks an environment, with so many threads for timing it. What the environment does wrong is in the checks, so the
// only error is the context's.
func Run(ctx context.Context, maker host.Maker, recipe host.Recipe, threads int) ([]Check, error) {
	description, err := maker.Describe(ctx, recipe)
	if err != nil {
		return []Check{{"spaces", Fault, err.Error()}}, ctx.Err()
	}
	c := &checker{maker: maker, recipe: recipe, spaces: description.Spaces, description: description, survey: newSurvey(description, recipe)}
	err = c.withPlayer(ctx, 1, "playing one environment", c.tryOne)
	if err == nil {
		err = c.withPlayer(ctx, 2, "playing two environments", c.tryTwo)
	}
	if err == nil && recipe.Curriculum && c.survey.complete && c.resets.status == OK {
		err = c.withPlayer(ctx, 1, "playing its curriculum", c.tryCurriculum)
		if err == nil && c.curriculum.status != Fault {
			c.tryPlain(ctx)
		}
	}
	// A batch would only meet the survey's fault again.
	if err == nil && c.survey.complete && threads > 1 {
		c.parallel, err = simulate.BenchHosted(ctx, maker, recipe, c.spaces, threads, threads, trialTime)
		err = during("playing an environment on each thread", err)
	}
	if inspector, ok := maker.(Inspector); ok && err == nil {
		err = during("inspecting it", c.inspect(ctx, inspector))
	}
	return c.checks(err), ctx.Err()
}

func during(trial string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", trial, err)
}

// withPlayer opens environments on one core, where they share a process and so its global state.
func (c *checker) withPlayer(ctx context.Context, count int, trial string, try func(context.Context, *player) error) error {
	batch, err := c.maker.Open(ctx, c.recipe, c.spaces, count, 1)
	if err != nil {
		return during(trial, err)
	}
	return during(trial, errors.Join(try(ctx, newPlayer(batch, c.spaces, count)), during("closing", batch.Close())))
}

// tryOne surveys an environment, and then sees whether it still plays as it did when it was new.
func (c *checker) tryOne(ctx context.Context, p *player) (err error) {
	if err := explore(ctx, p, c.survey, &c.recording, surveyTime); err != nil {
		return err
	}
	c.resets, err = c.recording.replay(ctx, p, "a used environment repeats them after a reset",
		"a used environment differs from a new one", "reset leaves some state of earlier episodes")
	if err != nil {
		return during("after a second reset", err)
	}
	c.starts, err = c.tryStarts(ctx, p)
	return err
}

// tryTwo replays the recording in a new environment alone, and then in another while the first plays beside it.
func (c *checker) tryTwo(ctx context.Context, p *player) (err error) {
	p.follow(1, false)
	same := fmt.Sprintf("the same seed and actions give the same %s", words.Count(len(c.recording.rows)-1, "step"))
	c.seeding, err = c.recording.replay(ctx, p, same,
		"the same seed and actions give another result", "take every random number from the generator that reset seeds, and keep no global state")
	if err != nil {
		return err
	}
	if c.seeding.status == Fault {
		c.resets = verdict{} // it could not have repeated either
		return nil
	}
	p.follow(0, true)
	c.instances, err = c.recording.replay(ctx, p, "an environment repeats them while another plays beside it",
		"an environment differs while another plays beside it", "they share state, such as a global variable or random generator")
	return err
}

// explore plays until its time or its steps are spent, or it meets what would stop training.
func explore(ctx context.Context, p *player, s *survey, r *recording, limit time.Duration) error {
	if err := p.reset(ctx, firstSeed); err != nil {
		return err
	}
	actions, control := simulate.NewActions(p.spaces.Action, firstSeed), make([]float32, p.spaces.Action.Columns())
	for start := time.Now(); ; {
		now, elapsed, steps := p.envRow(), time.Since(start), s.steps
		if steps == 0 || steps < trialSteps && elapsed < trialTime {
			r.add(now)
		}
		if !s.add(now, actions) {
			return nil
		}
		if s.steps == surveySteps || elapsed >= limit {
			s.complete, s.elapsed = true, elapsed
			return nil
		}
		actions.Draw(control, now.mask) // the survey has seen that the mask allows one
		if err := p.step(ctx, control); err != nil {
			return err
		}
	}
}

func (c *checker) tryStarts(ctx context.Context, p *player) (verdict, error) {
	first, seeds := c.recording.rows[0].observation, 1
	for start := time.Now(); seeds < startSeeds && (seeds == 1 || time.Since(start) < trialTime); seeds++ {
		if err := p.reset(ctx, uint32(firstSeed+seeds)); err != nil {
			return verdict{}, err
		}
		if !slices.EqualFunc(first, p.envRow().observation, same) {
			return c.survey.laterStarts(), nil
		}
	}
	return Note.because("%d seeds all give the same first observation", seeds), nil
}

// inspect takes no more steps than were recorded, since those fitted a trial's time.
func (c *checker) inspect(ctx context.Context, inspector Inspector) error {
	sentences, err := inspector.Inspect(ctx, c.recipe, min(len(c.recording.rows)-1, inspectSteps))
	for _, sentence := range sentences {
		c.remarks = append(c.remarks, verdict{Note, sentence})
	}
	if len(sentences) == 0 && err == nil {
		c.remarks = []verdict{{OK, "its values have the types and bounds that it declares"}}
	}
	if !c.survey.complete {
		return nil // it has met the survey's fault again
	}
	return err
}

func (c *checker) checks(err error) []Check {
	checks := []Check{
		{"spaces", OK, c.spaces.String()},
		judgeActions(c.spaces.Action).named("actions"),
		c.seeding.named("seeding"), c.resets.named("resets"), c.instances.named("instances"), c.starts.named("starts"),
		c.survey.judgeFinite().named("finite"),
	}
	if c.spaces.Masked {
		checks = append(checks, c.survey.judgeMasks().named("masks"))
	}
	checks = append(checks, refusals(c.description)...)
	if c.recipe.Curriculum {
		checks = append(checks, c.curriculum.named("curriculum"))
	}
	checks = append(checks, c.survey.judgeEpisodes().named("episodes"), c.survey.judgeObservations().named("observations"),
		c.survey.judgeRewards().named("rewards"), c.survey.judgeSpeed(c.parallel).named("speed"))
	for _, remark := range c.remarks {
		checks = append(checks, remark.named("python"))
	}
	if err != nil {
		return append(checks, Check{"errors", Fault, err.Error()})
	}
	return append(checks, Check{"errors", OK, "none"})
}
