// Package regulate holds regulators: small state machines that watch one seed's learning through [Signals] and steer
// it through [Knobs]. They see only what the learner sees, never a clean reward.
package regulate

import "math"

// Regulator is a set of hooks in the optimizer step. Each seed has its own. The hooks are called in this order once an
// iteration, with the same Knobs, which start each iteration neutral. Embed [Hooks] to leave some out.
//
// SAC, TD3 and DQN learn while they play. They call all three hooks when an iteration is over, and heed the knobs in the next.
type Regulator interface {
	// Variables lists the regulator's whole state and whatever it logs. It is called once.
	Variables() []Variable
	// BeforeAdvantages runs after the rollout.
	BeforeAdvantages(s Signals, k *Knobs)
	// BeforeUpdate runs once the TD errors are known.
	BeforeUpdate(s Signals, k *Knobs)
	// AfterUpdate runs last, even if the update was skipped.
	AfterUpdate(s Signals)
}

// Hooks implements every hook of a Regulator by doing nothing.
type Hooks struct{}

// BeforeAdvantages does nothing.
func (Hooks) BeforeAdvantages(Signals, *Knobs) {}

// BeforeUpdate does nothing.
func (Hooks) BeforeUpdate(Signals, *Knobs) {}

// AfterUpdate does nothing.
func (Hooks) AfterUpdate(Signals) {}

// Variable is one number of a regulator. The engine saves and restores it through Value, under its name.
type Variable struct {
	Name  string
	Value *float64
	// Logged puts it in the metrics, as KIND/NAME. A NaN is logged as null.
	Logged bool
}

// Signals is what the learner knows of the current iteration. A value that is not known, or not yet, is NaN.
type Signals struct {
	Iteration    int64   // from 0
	LearningRate float64 // as scheduled, before any scale

	// Known from BeforeAdvantages on.
	Episodes      int     // how many ended in this rollout
	EpisodeReturn float64 // their mean return, of the rewards as reported
	// Returns holds the returns of the last 100 of them, oldest first. It is valid until the iteration ends.
	Returns     []float64
	SuccessRate float64 // the share of them that reached the goal, if the task has one
	Efficiency  float64 // their mean of min(1, shortest path / steps), if the task has a shortest path

	// Known from BeforeUpdate on: the mean and the population variance of the TD errors, which are the rollout's under PPO,
	// and otherwise those of the iteration's minibatches.
	TDMean, TDVariance float64

	// Known in AfterUpdate.
	KL       float64 // the mean of r - 1 - log r over the last epoch
	GradNorm float64 // the mean over the update's steps, before clipping
	Entropy  float64
}

// Knobs is what regulators ask of the current iteration. Its methods are the rules of stacking, so the order of the
// regulators does not matter. Start from [Neutral].
type Knobs struct {
	scale, ceiling, entropyBonus, rewardClip, exploration float64
	skip, addedEntropy, explores                          bool
}

// Neutral returns knobs that change nothing.
func Neutral() Knobs { return Knobs{scale: 1, ceiling: math.Inf(1), rewardClip: math.Inf(1)} }

// ScaleRate multiplies the learning rate's scale.
func (k *Knobs) ScaleRate(factor float64) { k.scale *= factor }

// LimitScale puts a ceiling on the learning rate's scale. The lowest wins.
func (k *Knobs) LimitScale(ceiling float64) { k.ceiling = min(k.ceiling, ceiling) }

// AddEntropy adds to the entropy's weight in PPO's loss. Other learners lack this knob.
func (k *Knobs) AddEntropy(bonus float64) {
	k.entropyBonus, k.addedEntropy = k.entropyBonus+bonus, k.addedEntropy || bonus != 0
}

// Explore asks any learner for a level of exploration from 0 to 1, and the highest wins. It is DQN's epsilon, the factor on
// TD3's action noise, and how far SAC's entropy target moves towards 0. PPO adds level * maxEntropy to the entropy's weight.
func (k *Knobs) Explore(level, maxEntropy float64) {
	if !(level >= 0 && level <= 1) { // no other level may hide it
		level = math.NaN()
	}
	k.exploration, k.explores = max(k.exploration, level), true
	k.entropyBonus += float64(level * maxEntropy)
}

// ClipRewards bounds the size of the rewards, after any normalisation. It acts from BeforeAdvantages only, and the
// lowest bound wins.
func (k *Knobs) ClipRewards(bound float64) { k.rewardClip = min(k.rewardClip, bound) }

// SkipUpdate leaves the networks as they are in this iteration.
func (k *Knobs) SkipUpdate() { k.skip = true }

// RateScale is the factor on the scheduled learning rate.
func (k *Knobs) RateScale() float64 { return min(k.scale, k.ceiling) }

// EntropyBonus is what is added to the entropy's weight.
func (k *Knobs) EntropyBonus() float64 { return k.entropyBonus }

// AddedEntropy is whether AddEntropy was given anything but 0.
func (k *Knobs) AddedEntropy() bool { return k.addedEntropy }

// Exploration is the level that Explore asked for, if it was called. It is NaN if any was out of range.
func (k *Knobs) Exploration() (level float64, asked bool) { return k.exploration, k.explores }

// RewardClip is the bound on the size of the rewards.
func (k *Knobs) RewardClip() float64 { return k.rewardClip }

// Skipped is whether the update is to be left out.
func (k *Knobs) Skipped() bool { return k.skip }
