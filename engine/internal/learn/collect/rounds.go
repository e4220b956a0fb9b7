package collect

import (
	"context"
	"errors"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels/trace"
)

// A learner with a replay buffer learns while it plays. Its rollout is cut into rounds of Shape.RoundSteps steps, and
// after each the learner's own operations run. On the device that is all one program.

// rounds is what a Rollout needs for that.
type rounds struct {
	fresh   backend.Tensor  // Int32 [envs]: whether the rollout's first step begins an episode
	counter backend.Counter // of environments on the device
	// A user's own environments are played by the host, which sets the number, and runs the programs.
	number              backend.Tensor
	opening, afterRound backend.Program
}

func (r *Rollout) newRounds() rounds {
	if r.Shape.RoundSteps == 0 {
		return rounds{}
	}
	fresh := r.Plan.Tensor(backend.Int32, r.Shape.Envs)
	if r.Shape.Task.Hosted != nil {
		return rounds{fresh: fresh, number: r.Plan.Tensor(backend.Int32, 1)}
	}
	return rounds{fresh: fresh, counter: r.Plan.Counter()}
}

// InRounds takes the place of Ops. The opening runs before the first step. After a round, its rows of the experience hold
// as far as the clean rewards, and the normalisers stay as the iteration found them.
func (r *Rollout) InRounds(opening, afterRound []backend.Op) []backend.Op {
	findFresh := r.Plan.Map("fresh", r.Shape.Envs, func(env *backend.Row) {
		length := env.Own(r.openEpisodes).At(2)
		env.Own(r.rounds.fresh).Set(0, length.Below(1).To(trace.Int32))
	})
	opening = slices.Concat(r.openingOps(), []backend.Op{r.rewards.Freeze(), findFresh}, opening)
	if r.Shape.Task.Hosted != nil {
		r.rounds.opening, r.rounds.afterRound = r.Plan.Program(opening...), r.Plan.Program(afterRound...)
		return r.reportOps()
	}
	play := r.play()
	play.Times, play.Within = r.Shape.RoundSteps, r.rounds.counter
	r.playing = backend.Repeat{Counter: r.rounds.counter, Times: r.Shape.Rounds(), Body: []backend.Op{play}}
	loop := backend.Repeat{Counter: r.rounds.counter, Times: r.Shape.Rounds(), Body: append([]backend.Op{play}, afterRound...)}
	return slices.Concat(opening, []backend.Op{loop}, r.checkOps(), r.reportOps())
}

// Round is the number, within the iteration, of the round that an operation comes after.
func (r *Rollout) Round(row *backend.Row) trace.Value {
	if r.rounds.number.Present() {
		return row.Number(r.rounds.number)
	}
	return row.Turn(r.rounds.counter)
}

// Begins is whether a sample is the first step of its episode. The step before need not have ended one: a user's own
// environments start anew when a run is resumed.
func (r *Rollout) Begins(row *backend.Row, sample trace.Value) trace.Value {
	before := sample.Sub(trace.Integer(r.Shape.Envs))
	ended := row.Shared(r.Ends.Terminated).Load(before).Or(row.Shared(r.Ends.Truncated).Load(before))
	return trace.Select(before.Below(0), row.Shared(r.rounds.fresh).Load(sample), ended).To(trace.Bool)
}

// Rounds is how many a rollout has.
func (s *Shape) Rounds() int { return s.Steps / s.RoundSteps }

// openRounds comes before the first step.
func (r *hostedRollout) openRounds(ctx context.Context) error {
	if r.rollout.Shape.RoundSteps == 0 {
		return nil
	}
	return r.machine.Run(ctx, r.rollout.rounds.opening)
}

// endRound hands the learner its round, if one ends with so many steps.
func (r *hostedRollout) endRound(ctx context.Context, steps int) error {
	size := r.rollout.Shape.RoundSteps
	if size == 0 || steps%size != 0 {
		return nil
	}
	for seed := range r.roundNumbers {
		r.roundNumbers[seed] = int32(steps/size - 1)
	}
	err := errors.Join(r.observation.uploadRows(r.hostedEnvs, r.machine, (steps-size)*r.envs, size*r.envs), r.uploadOutcomes(steps-size, size),
		r.machine.Write(r.rollout.rounds.number, 0, backend.Bytes(r.roundNumbers)))
	if err != nil {
		return err
	}
	return r.machine.Run(ctx, r.rollout.rounds.afterRound)
}
