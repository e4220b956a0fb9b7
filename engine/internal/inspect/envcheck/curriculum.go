package envcheck

import (
	"cmp"
	"context"
	"fmt"

	"github.com/rltrain/rltrain/engine/internal/lab/report/words"
)

// The other trials play at a progress of 1, as evaluation does. These compare with their recording, so they need an
// environment that has repeated it.

// tryCurriculum plays the earlier stages of a curriculum, and then its end again.
func (c *checker) tryCurriculum(ctx context.Context, p *player) (err error) {
	c.curriculum = Note.because("the same seed and actions give the same %s at a progress of 0, 0.5 and 1; "+
		"if the environment does not read its progress, env.curriculum changes nothing", words.Count(len(c.recording.rows)-1, "step"))
	for _, progress := range []float64{0, 0.5} {
		p.frame.Progress[0] = progress
		stage, survey := fmt.Sprint("at a progress of ", progress), newSurvey(c.description, c.recipe)
		what, err := c.recording.differenceIn(ctx, p)
		if err == nil {
			err = explore(ctx, p, survey, &recording{}, trialTime)
		}
		if err != nil || !survey.complete {
			c.curriculum = Fault.because("%s: %s", stage, cmp.Or(survey.notFinite, survey.emptyMask, "it failed"))
			return during(stage, err)
		}
		if what != "" {
			c.curriculum = OK.because("progress changes its episodes, and at 1 they are those of a plain reset")
		}
	}
	p.frame.Progress[0] = 1
	what, err := c.recording.differenceIn(ctx, p)
	if what != "" {
		c.curriculum = Fault.because("at a progress of 1 it differs after earlier stages: %s; reset leaves some state of them", what)
	}
	return err
}

// tryPlain sees whether a run without the curriculum would be evaluated on the same task. It may be meant not to work at all.
func (c *checker) tryPlain(ctx context.Context) {
	var what string
	plain := *c
	plain.recipe.Curriculum = false
	err := plain.withPlayer(ctx, 1, "playing it", func(ctx context.Context, p *player) (err error) {
		what, err = c.recording.differenceIn(ctx, p)
		return err
	})
	if what != "" {
		c.curriculum = Note.because("without env.curriculum it is not the task at a progress of 1: %s; "+
			"a study's arms with and without it would be evaluated on different tasks", what)
	} else if err != nil {
		c.curriculum = Note.because("it fails without env.curriculum, so no study can compare the two: %v", err)
	}
}
