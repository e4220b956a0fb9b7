package ppo

import (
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
// whole, as playOps would have left it there.
type hostedRollout struct {
	*hostedEnvs
	// underWay is whether the environments stand where the last rollout ended. No checkpoint holds their state, so a
	// resumed run starts new episodes, and so does the iteration after one that was rolled back.
	underWay bool

	observation, mask, action, logProb, next, reward series[float32]
	terminated, truncated                            series[int32]
	tally                                            tally
	unprimed                                         []*seed // in this rollout
}

// series is the host's copy of one of the rollout's tensors, for all seeds.
type series[T any] struct {
	tensor backend.Tensor
	values []T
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

func (t *tensors) newHostedRollout(cores int) *hostedRollout {
	r := &hostedRollout{hostedEnvs: newHostedEnvs(t.plan, t.shape, t.policy, t.shape.envs, cores, false, random.Actions)}
	r.observation.tensor, r.mask.tensor, r.action.tensor, r.logProb.tensor = t.observation, t.actionMask, t.action, t.logProb
	r.next.tensor, r.reward.tensor = t.next, t.clean
	r.terminated.tensor, r.truncated.tensor = t.rollout.Terminated, t.rollout.Truncated
	r.tally.recent.tensor, r.tally.successes.tensor, r.tally.means.tensor = t.recentEpisodes, t.recentSuccesses, t.recentMeans
	return r
}

func (r *hostedRollout) hostBytes() int {
	return r.hostedEnvs.hostBytes() + 2*r.observation.tensor.Bytes() + r.mask.tensor.Bytes() + r.action.tensor.Bytes() + 4*r.reward.tensor.Bytes() +
		2*r.tally.recent.tensor.Bytes()
}

// playHosted takes n_steps in every environment of the seeds that are learning.
func (l *Learner) playHosted(ctx context.Context) (err error) {
	r := l.hosted
	if !l.choose((*seed).learning) {
		return nil
	}
	if err := r.begin(ctx, l.machine, l.plan.Active, l.mask); err != nil {
		return err
	}
	if !r.underWay {
		if err := l.restartHosted(ctx); err != nil {
			return err
		}
	}
	if r.unprimed, err = l.findUnprimed(); err != nil {
		return err
	}
	if err := r.tally.load(r.hostedEnvs, l.machine); err != nil {
		return err
	}
	l.each(func(s *seed) { r.rounds[s.slot] = uint32(s.iterations) * uint32(l.shape.steps) })
	for step := range l.shape.steps {
		if err := l.stepHosted(ctx, step); err != nil {
			return err
		}
		if !slices.Contains(r.frame.Active, true) {
			return nil
		}
	}
	l.each(func(s *seed) {
		r.observation.record(r.hostedEnvs, s.slot, l.shape.steps, share(r.hostedEnvs, r.frame.Observation, s.slot))
	})
	m := l.machine
	return errors.Join(l.prime(ctx, l.shape.steps), r.tally.store(r.hostedEnvs, m), l.readInfos(ctx),
		r.observation.upload(m), r.mask.upload(m), r.action.upload(m), r.logProb.upload(m),
		r.next.upload(m), r.reward.upload(m), r.terminated.upload(m), r.truncated.upload(m))
}

// restartHosted begins new episodes, from seeds that no earlier start has used, and forgets the open ones.
func (l *Learner) restartHosted(ctx context.Context) error {
	r := l.hosted
	for row := range r.frame.Seeds {
		s := l.seeds[row/r.envs]
		r.frame.Seeds[row] = random.SeedKey(s.Seed).Stream(random.Resets, uint32(row%r.envs)).At(uint32(s.iterations), 0)[0]
	}
	l.setProgress(0)
	if err := r.reset(ctx); err != nil {
		return err
	}
	r.underWay, r.tally.open = true, make([]episode, len(r.frame.Active))
	return l.machine.Run(ctx, l.programs.reset)
}

// setProgress gives the episodes that begin after so many steps of this rollout the share of their seed's training that is done.
func (l *Learner) setProgress(steps int) {
	if !l.hosted.recipe.Curriculum {
		return
	}
	l.each(func(s *seed) {
		done := (float64(s.iterations) + float64(steps)/float64(l.shape.steps)) / float64(s.Config.Iterations())
		rows := share(l.hosted.hostedEnvs, l.hosted.frame.Progress, s.slot)
		for i := range rows {
			rows[i] = done
		}
	})
}

func (l *Learner) stepHosted(ctx context.Context, step int) error {
	r, h, frame := l.hosted, l.hosted.hostedEnvs, l.hosted.frame
	// A seed stops at its first number that is not finite, before its environments make another fault of it.
	check := func(s *seed, values []float32, quantity int32) {
		if i := notFinite(values); i >= 0 && !s.failed() {
			s.fault = fault{quantity, int32(step*len(values) + i)}
			clear(share(h, frame.Active, s.slot))
		}
	}
	l.each(func(s *seed) {
		check(s, share(h, frame.Observation, s.slot), faultFirstObservation)
		r.observation.record(h, s.slot, step, share(h, frame.Observation, s.slot))
	})
	if seen := step + 1; seen&step == 0 { // a power of two
		if err := l.prime(ctx, seen); err != nil {
			return err
		}
	}
	if err := r.checkMasks(ctx); err != nil {
		return err
	}
	if err := r.choose(ctx, l.machine, step); err != nil {
		return err
	}
	l.each(func(s *seed) {
		actions, logProbs := r.choice(s.slot)
		check(s, logProbs, faultLogProb)
		r.mask.record(h, s.slot, step, share(h, frame.Mask, s.slot))
		r.action.record(h, s.slot, step, actions)
		r.logProb.record(h, s.slot, step, logProbs)
	})
	l.setProgress(step + 1)
	if err := r.step(ctx); err != nil {
		return err
	}
	l.each(func(s *seed) {
		r.dropLastObservations(s.slot, step)
		r.tally.count(h, s.slot, frame)
		check(s, share(h, frame.Next, s.slot), faultObservation)
		check(s, share(h, frame.Reward, s.slot), faultReward)
		r.next.record(h, s.slot, step, share(h, frame.Next, s.slot))
		r.reward.record(h, s.slot, step, share(h, frame.Reward, s.slot))
		r.terminated.record(h, s.slot, step, share(h, frame.Terminated, s.slot))
		r.truncated.record(h, s.slot, step, share(h, frame.Truncated, s.slot))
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
func (l *Learner) readInfos(ctx context.Context) error {
	infos, err := l.hosted.batch.Infos(ctx)
	if err != nil {
		return l.hosted.failure(ctx, err)
	}
	for _, s := range l.seeds {
		totals := map[string]total{}
		add := func(key string, sum, count float64) {
			if sofar := totals[key]; count > 0 {
				totals[key] = total{sofar.Sum + sum, sofar.Count + count}
			}
		}
		for ; len(infos) > 0 && infos[0].Env/l.shape.envs == s.slot; infos = infos[1:] {
			add(metric.Info+infos[0].Name, infos[0].Sum, infos[0].Count)
			add(metric.Final+infos[0].Name, infos[0].FinalSum, infos[0].FinalCount)
		}
		s.infos = s.infos[:0]
		if rate, known := l.hosted.tally.successRate(l.hosted.hostedEnvs, s.slot); known {
			s.infos = append(s.infos, learn.Value{Name: metric.SuccessRate, Value: rate})
		}
		for _, key := range slices.Sorted(maps.Keys(totals)) {
			s.infos = append(s.infos, learn.Value{Name: key, Value: totals[key].mean()})
		}
	}
	return nil
}
