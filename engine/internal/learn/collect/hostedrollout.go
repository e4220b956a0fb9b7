package collect

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/learn/metric"
	"github.com/rltrain/rltrain/kernels/random"
)

// hostedRollout plays a rollout in a user's own environments. It gathers it on the host, and hands it to the device
// whole or round by round, as Rollout.play would have left it there.
type hostedRollout struct {
	*hostedEnvs
	rollout *Rollout
	restart backend.Program
	// underWay is whether the environments stand where the last rollout ended. No checkpoint holds their state, so a
	// resumed run starts new episodes, and so does the iteration after one that was rolled back.
	underWay bool

	observation, mask, action, logProb, next, nextMask, reward series[float32]
	terminated, truncated                                      series[int32]
	tally                                                      tally

	// These are of the current rollout.
	machine               backend.Machine
	learning, unprimed    []*Seed // as it began
	playing, roundNumbers []int32
}

// series is the host's copy of one of the rollout's tensors, for all seeds.
type series[T any] struct {
	tensor backend.Tensor
	values []T
	staged []T // some rows of every seed
}

func (s *series[T]) record(h *hostedEnvs, seed, step int, row []T) {
	if s.values == nil {
		s.values = make([]T, h.seeds*s.tensor.Len)
	}
	copy(share(h, s.values, seed)[step*len(row):], row)
}

func (s *series[T]) download(h *hostedEnvs, machine backend.Machine) error {
	s.record(h, 0, 0, nil)
	return machine.Read(s.tensor, 0, backend.Bytes(s.values))
}

func (s *series[T]) upload(machine backend.Machine) error {
	if len(s.values) == 0 {
		return nil
	}
	return machine.Write(s.tensor, 0, backend.Bytes(s.values))
}

// uploadRows is upload for so many of the tensor's rows.
func (s *series[T]) uploadRows(h *hostedEnvs, machine backend.Machine, first, rows int) error {
	if rows == s.tensor.Rows() || len(s.values) == 0 {
		return s.upload(machine)
	}
	s.staged = s.staged[:0]
	for seed := range h.seeds {
		s.staged = append(s.staged, share(h, s.values, seed)[first*s.tensor.Width():][:rows*s.tensor.Width()]...)
	}
	return machine.Write(s.tensor.Slice(first, rows), 0, backend.Bytes(s.staged))
}

func newHostedRollout(t *Rollout, agents []Agent, restart backend.Program) *hostedRollout {
	r := &hostedRollout{
		hostedEnvs: newHostedEnvs(t.Plan, t.Shape, t.Policy, t.Shape.Envs, agents[0].cores(), false, random.Actions),
		rollout:    t, restart: restart, playing: make([]int32, len(agents)), roundNumbers: make([]int32, len(agents)),
	}
	r.recipe.Seeds = seedsOf(agents)
	r.observation.tensor, r.mask.tensor, r.action.tensor, r.logProb.tensor = t.Observation, t.ActionMask, t.Action, t.LogProb
	r.next.tensor, r.nextMask.tensor, r.reward.tensor = t.Next, t.NextMask, t.Clean
	r.terminated.tensor, r.truncated.tensor = t.Ends.Terminated, t.Ends.Truncated
	r.tally.recent.tensor, r.tally.successes.tensor, r.tally.means.tensor = t.recentEpisodes, t.recentSuccesses, t.recentMeans
	return r
}

func (r *hostedRollout) hostBytes() int {
	return r.hostedEnvs.hostBytes() + 2*r.observation.tensor.Bytes() + r.mask.tensor.Bytes() + r.nextMask.tensor.Bytes() + r.action.tensor.Bytes() + 4*r.reward.tensor.Bytes() +
		2*r.tally.recent.tensor.Bytes()
}

// each visits the seeds that are still learning.
func (r *hostedRollout) each(visit func(*Seed)) {
	for _, s := range r.learning {
		if s.Learning() {
			visit(s)
		}
	}
}

// play takes all steps in every environment of the seeds that are learning.
func (r *hostedRollout) play(ctx context.Context, machine backend.Machine, seeds []*Seed) (err error) {
	r.machine, r.learning = machine, r.learning[:0]
	for i, s := range seeds {
		if r.playing[i] = 0; s.Learning() {
			r.playing[i], r.learning = 1, append(r.learning, s)
		}
	}
	if len(r.learning) == 0 {
		return nil
	}
	if err := r.begin(ctx, r.machine, r.playing); err != nil {
		return err
	}
	if !r.underWay {
		if err := r.beginEpisodes(ctx, seeds); err != nil {
			return err
		}
	}
	if r.unprimed, err = r.findUnprimed(); err != nil {
		return err
	}
	if err := errors.Join(r.tally.load(r.hostedEnvs, r.machine), r.openRounds(ctx)); err != nil {
		return err
	}
	r.each(func(s *Seed) { r.rounds[s.Slot] = uint32(s.Iterations) * uint32(r.rollout.Shape.Steps) })
	for step := range r.rollout.Shape.Steps {
		if err := r.playStep(ctx, step); err != nil {
			return err
		}
		if !slices.Contains(r.frame.Active, true) {
			return nil
		}
		if err := r.endRound(ctx, step+1); err != nil {
			return err
		}
	}
	r.each(func(s *Seed) {
		r.observation.record(r.hostedEnvs, s.Slot, r.rollout.Shape.Steps, share(r.hostedEnvs, r.frame.Observation, s.Slot))
	})
	return errors.Join(r.prime(ctx, r.rollout.Shape.Steps), r.tally.store(r.hostedEnvs, r.machine), r.readInfos(ctx, seeds),
		r.observation.upload(r.machine), r.uploadOutcomes(0, r.rollout.Shape.Steps))
}

// uploadOutcomes hands the device all but the observations of so many steps.
func (r *hostedRollout) uploadOutcomes(first, steps int) (err error) {
	for _, s := range [...]interface {
		uploadRows(*hostedEnvs, backend.Machine, int, int) error
	}{&r.mask, &r.action, &r.logProb, &r.next, &r.nextMask, &r.reward, &r.terminated, &r.truncated} {
		err = cmp.Or(err, s.uploadRows(r.hostedEnvs, r.machine, first*r.envs, steps*r.envs))
	}
	return err
}

// beginEpisodes begins new episodes, from seeds that no earlier start has used, and forgets the open ones.
func (r *hostedRollout) beginEpisodes(ctx context.Context, seeds []*Seed) error {
	for row := range r.frame.Seeds {
		s := seeds[row/r.envs]
		r.frame.Seeds[row] = random.SeedKey(s.Seed).Stream(random.Resets, uint32(row%r.envs)).At(uint32(s.Iterations), 0)[0]
	}
	r.setProgress(0)
	if err := r.reset(ctx); err != nil {
		return err
	}
	r.underWay, r.tally.open = true, make([]episode, len(r.frame.Active))
	return r.machine.Run(ctx, r.restart)
}

// setProgress gives the episodes that begin after so many steps of this rollout the share of their seed's training that is done.
func (r *hostedRollout) setProgress(steps int) {
	if !r.recipe.Curriculum {
		return
	}
	r.each(func(s *Seed) {
		done := (float64(s.Iterations) + float64(steps)/float64(r.rollout.Shape.Steps)) / float64(s.Planned)
		rows := share(r.hostedEnvs, r.frame.Progress, s.Slot)
		for i := range rows {
			rows[i] = done
		}
	})
}

func (r *hostedRollout) playStep(ctx context.Context, step int) error {
	h, frame := r.hostedEnvs, r.frame
	// A seed stops at its first number that is not finite, before its environments make another fault of it.
	check := func(s *Seed, values []float32, quantity int32) {
		if i := notFinite(values); i >= 0 && !s.Failed() {
			s.Fault = Fault{quantity, int32(step*len(values) + i)}
			clear(share(h, frame.Active, s.Slot))
		}
	}
	r.each(func(s *Seed) {
		check(s, share(h, frame.Observation, s.Slot), FaultFirstObservation)
		r.observation.record(h, s.Slot, step, share(h, frame.Observation, s.Slot))
	})
	if seen := step + 1; seen&step == 0 { // a power of two
		if err := r.prime(ctx, seen); err != nil {
			return err
		}
	}
	if err := r.checkMasks(ctx); err != nil {
		return err
	}
	if err := r.choose(ctx, r.machine, step); err != nil {
		return err
	}
	r.each(func(s *Seed) {
		actions, logProbs := r.choice(s.Slot)
		check(s, logProbs, FaultLogProb)
		r.mask.record(h, s.Slot, step, share(h, frame.Mask, s.Slot))
		r.action.record(h, s.Slot, step, actions)
		r.logProb.record(h, s.Slot, step, logProbs)
	})
	r.setProgress(step + 1)
	if err := r.step(ctx); err != nil {
		return err
	}
	r.each(func(s *Seed) {
		r.dropLastObservations(s.Slot, step)
		r.tally.count(h, s.Slot, frame)
		check(s, share(h, frame.Next, s.Slot), FaultObservation)
		check(s, share(h, frame.Reward, s.Slot), FaultReward)
		r.next.record(h, s.Slot, step, share(h, frame.Next, s.Slot))
		if r.nextMask.tensor.Present() {
			r.nextMask.record(h, s.Slot, step, share(h, frame.NextMask, s.Slot))
		}
		r.reward.record(h, s.Slot, step, share(h, frame.Reward, s.Slot))
		r.terminated.record(h, s.Slot, step, share(h, frame.Terminated, s.Slot))
		r.truncated.record(h, s.Slot, step, share(h, frame.Truncated, s.Slot))
	})
	return nil
}

// dropLastObservations puts the step's own observation in the place of one that came with a termination. Nothing is
// learnt from that one, so it may be anything, and must reach neither a check nor a guard's statistics.
func (r *hostedRollout) dropLastObservations(seed, step int) {
	seen, next := share(r.hostedEnvs, r.observation.values, seed)[step*r.envs*r.width:], share(r.hostedEnvs, r.frame.Next, seed)
	for env, terminated := range share(r.hostedEnvs, r.frame.Terminated, seed) {
		if terminated != 0 {
			copy(next[env*r.width:][:r.width], seen[env*r.width:])
		}
	}
}

// readInfos gives each seed its rate of success, and the means of the numbers that its environments reported: over this
// rollout's steps, and over the last values of the episodes that ended in it.
func (r *hostedRollout) readInfos(ctx context.Context, seeds []*Seed) error {
	infos, err := r.batch.Infos(ctx)
	if err != nil {
		return r.failure(ctx, err)
	}
	for _, s := range seeds {
		totals := map[string]metric.Share{}
		add := func(key string, sum, count float64) {
			if sofar := totals[key]; count > 0 {
				totals[key] = metric.Share{Sum: sofar.Sum + sum, Count: sofar.Count + count}
			}
		}
		for ; len(infos) > 0 && infos[0].Env/r.envs == s.Slot; infos = infos[1:] {
			add(metric.Info+infos[0].Name, infos[0].Sum, infos[0].Count)
			add(metric.Final+infos[0].Name, infos[0].FinalSum, infos[0].FinalCount)
		}
		s.Infos = s.Infos[:0]
		if rate, known := successRate(share(r.hostedEnvs, r.tally.recent.values, s.Slot)[0], share(r.hostedEnvs, r.tally.successes.values, s.Slot), 1); known {
			s.Infos = append(s.Infos, learn.Value{Name: metric.SuccessRate, Value: rate})
		}
		for _, key := range slices.Sorted(maps.Keys(totals)) {
			s.Infos = append(s.Infos, learn.Value{Name: key, Value: totals[key].Sum / totals[key].Count})
		}
	}
	return nil
}
