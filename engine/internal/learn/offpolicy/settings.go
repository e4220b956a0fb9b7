package offpolicy

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/learn/cohort"
	"github.com/rltrain/rltrain/engine/internal/learn/guard"
	"github.com/rltrain/rltrain/envs/host"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/nn"
)

// Settings is a method's own part in resolving a config.
type Settings struct {
	// Keys lists those beside the common ones. Defaults is TOML that sets them, and the common ones that commonDefaults leaves.
	Keys     func(*config.Config) []learn.Key
	Defaults string
	// Network is the hidden layers that Stable-Baselines3 gives it.
	Network string
	// Tuned is its part of the preset "tuned" for a task that has none for the method, such as a user's own.
	Tuned string
	// CannotExplore says why the knob Explore would do nothing under a config, with the key at fault. Both are empty if it acts.
	CannotExplore func(*config.Config) (key, reason string)

	// These are as in learn.Settings, and may be nil.
	Scheduled func(*config.Config) string
	Unread    func(*config.Config) []learn.Unread
	Hints     []learn.Hint
}

// commonDefaults are Stable-Baselines3's.
const commonDefaults = `
lr_schedule = "constant"
buffer_size = 1_000_000
learning_starts = 100
gamma = 0.99
n_steps = 1
iteration_steps = 1024
`

// commonTuned is for return per step, since a user's own steps may be dear. It keeps one environment, as some allow no second.
// Learning waits for the first iteration, which gives the normalisers their scale.
const commonTuned = `
steps = 100_000
network.layer_norm = true
%s.learning_starts = 1024
`

// MaxCount keeps every count that a device holds, and the sum of any two, within an int32.
const MaxCount = 1 << 29

func (m *Method[D]) key(name string) string { return m.Name + "." + name }

func (m *Method[D]) settings() learn.Settings {
	s := learn.Settings{
		Table: m.Name, Keys: m.keysOf, Defaults: "\n[" + m.Name + "]" + commonDefaults + m.Settings.Defaults, Preset: m.preset,
		Bare: []string{"iteration_steps"}, LengthKey: "steps", Scheduled: m.scheduled,
		Ignored: []string{"network.log_std_init", "env.rescale_actions"},
		Unread:  m.unread, CriticKeys: []string{m.key("gamma")},
		Headline: []string{m.key("batch_size"), m.key("train_freq"), m.key("gradient_steps"), m.key("learning_rate")},
		Hints: append([]learn.Hint{
			{Names: "lr q_lr policy_lr", Answer: "use " + m.key("learning_rate")},
			{Names: "train_frequency", Answer: "use " + m.key("train_freq")},
			{Names: "replay_buffer_class replay_buffer_kwargs optimize_memory_usage n_critics", Answer: "it is not supported; leave it out"},
		}, m.Settings.Hints...),
		Settle: m.settle, Check: m.check,
	}
	if m.Head == nn.Categorical {
		s.Ignored = append(s.Ignored, "network.critic_hidden", "env.critic_only")
	}
	return s
}

func (m *Method[D]) keysOf(c *config.Config) []learn.Key {
	k := m.Keys(c)
	return append([]learn.Key{
		{Name: m.key("learning_rate"), Value: &k.LearningRate, High: learn.Unbounded},
		{Name: m.key("lr_schedule"), Value: &k.LRSchedule, Choices: cohort.Schedules},
		{Name: m.key("buffer_size"), Value: &k.BufferSize, Low: 1, High: MaxCount},
		{Name: m.key("learning_starts"), Value: &k.LearningStarts, High: learn.MaxSteps},
		{Name: m.key("batch_size"), Value: &k.BatchSize, Low: 1, High: MaxCount},
		{Name: m.key("tau"), Value: &k.Tau, High: 1},
		{Name: m.key("gamma"), Value: &k.Gamma, High: 1},
		{Name: m.key("train_freq"), Value: &k.TrainFreq, Low: 1, High: MaxCount},
		{Name: m.key("gradient_steps"), Value: &k.GradientSteps, Low: -1, High: MaxCount},
		{Name: m.key("n_steps"), Value: &k.NSteps, Low: 1, High: 1000},
		{Name: m.key("iteration_steps"), Value: &k.IterationSteps, Low: 1, High: MaxCount},
	}, m.Settings.Keys(c)...)
}

// preset starts from Stable-Baselines3's networks. A tuned one may set the same keys, in their dotted form.
func (m *Method[D]) preset(c *config.Config, t *task.Task) string {
	text, tuned := t.Tuned[m.Name]
	switch {
	case c.Preset != "tuned":
		text = "env.reward_gamma = 0.99" // VecNormalize has a discount of its own
	case !tuned:
		text = learn.Normalizers(t.Spaces()) + fmt.Sprintf(commonTuned, m.Name) + m.Settings.Tuned
	}
	for _, setting := range [][2]string{{"network.hidden", m.Settings.Network}, {"network.activation", `"relu"`}, {"network.ortho_init", "false"}} {
		if start := setting[0] + " = "; !strings.Contains(text, start) {
			text = start + setting[1] + "\n" + text
		}
	}
	return text
}

func (m *Method[D]) scheduled(c *config.Config) string {
	switch {
	case m.Keys(c).LRSchedule != "constant":
		return m.key("lr_schedule")
	case m.Settings.Scheduled != nil:
		return m.Settings.Scheduled(c)
	}
	return ""
}

// explorers are the built-in regulators that turn the knob Explore.
var explorers = []string{"confidence", "reflection"}

func (m *Method[D]) unread(c *config.Config) []learn.Unread {
	keys := slices.Concat(learn.RegulatorKeys(c, "confidence", "max_entropy"),
		learn.RegulatorKeys(c, "reflection", "max_entropy", "replay_batch", "replay_pool", "visit_damping"))
	if m.Settings.Unread != nil {
		keys = append(keys, m.Settings.Unread(c)...)
	}
	return keys
}

// settle applies the rules that span keys.
func (m *Method[D]) settle(c *config.Config, _ map[string]int64) *learn.Refusal {
	sizeKeys := m.key("train_freq") + " " + m.key("iteration_steps") + " env.n_envs"
	switch length := m.length(c); {
	case m.Keys(c).GradientSteps == 0:
		return learn.Refuse(m.key("gradient_steps"), "0 would never learn; use 1 or more, or -1 for as many as the steps collected")
	case length.IterationSteps > MaxCount:
		return learn.Refuse(sizeKeys, "an iteration would have %d steps, too many to hold in memory: the limit is %d", length.IterationSteps, MaxCount)
	case length.Steps/length.IterationSteps > math.MaxInt32:
		return learn.Refuse("steps "+sizeKeys, "the run would have %d iterations, and the limit is %d", length.Steps/length.IterationSteps, math.MaxInt32)
	}
	return nil
}

func (m *Method[D]) check(c *config.Config, t *task.Task) []learn.Refusal {
	var refusals learn.Refusals
	misfit := m.misfit(t.Spaces().Action)
	refusals.AddIf(misfit != "", "algorithm env.id", "%s cannot act in %s: %s", m.Name, t.ID, misfit)
	refusals.AddIf(c.Preset == "cleanrl", "preset algorithm", `%s has no preset "cleanrl"; use "tuned" or "sb3"`, m.Name)
	key, reason := m.Settings.CannotExplore(c)
	for _, r := range c.Regulators {
		refusals.AddIf(r.Kind == guard.Kind, "regulator algorithm", "%s cannot steer %s yet: it does not repair the rewards in a replay buffer", r.Kind, m.Name)
		refusals.AddIf(r.Kind == "kl-adaptive", "regulator algorithm", "%s cannot steer %s, which measures no KL divergence", r.Kind, m.Name)
		refusals.AddIf(key != "" && slices.Contains(explorers, r.Kind), "regulator "+key, "%s turns %s", r.Kind, reason)
	}
	return refusals
}

// misfit says why the method cannot act in a space, if it cannot.
func (m *Method[D]) misfit(action host.Space) string {
	switch {
	case m.Head == nn.Categorical && action.Type != host.Discrete:
		return fmt.Sprintf("it needs one discrete action, and this has %v", action)
	case m.Head != nn.Categorical && action.Type != host.Box:
		return fmt.Sprintf("it needs continuous actions, and this has %v", action)
	}
	if i := action.FirstUnbounded(); i >= 0 {
		return fmt.Sprintf("it needs finite bounds, and action[%d] goes from %v to %v", i, action.Low[i], action.High[i])
	}
	return ""
}
