package against

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/rltrain/rltrain/engine/internal/inspect/simulate"
	"github.com/rltrain/rltrain/envs/host"
)

// batchSize spreads the cost of a message to a worker, and does not take long to make.
const batchSize = 32

// seedsEach leaves a side room for its pilot too. All seeds stay under 2^31, as some environments need.
const seedsEach = 2 * MaxEpisodes

// player plays one side's episodes, each from a seed of its own.
type player struct {
	id      string
	spaces  host.Spaces
	batch   host.Batch
	frame   *host.Frame
	actions *simulate.Actions
	seed    uint32
	cut     bool // whether an episode outlasted longestEpisode
}

// open gives the two sides different seeds and actions, so that their samples are independent.
func open(ctx context.Context, side *Side, spaces host.Spaces, options Options, number uint64) (*player, error) {
	batch, err := side.Maker.Open(ctx, side.Recipe, side.description.Spaces, batchSize, min(max(options.Threads, 1), batchSize))
	if err != nil {
		return nil, err
	}
	frame, stream := host.NewFrame(spaces, batchSize), 2*options.Seed+number
	frame.NextMask, frame.Last = nil, true
	return &player{
		id: side.Recipe.ID, spaces: spaces, batch: batch, frame: frame,
		actions: simulate.NewActions(spaces.Action, stream), seed: uint32(stream % (math.MaxInt32 / seedsEach) * seedsEach),
	}, nil
}

// step is valid only during the call that it is given to.
type step struct {
	env               int
	observation, mask []float32 // what the action was chosen on
	control           []float32
	next              []float32 // nil after a termination, where no learner reads it
	reward            float32
}

func row(rows []float32, env int) []float32 {
	width := len(rows) / batchSize
	return rows[env*width:][:width]
}

// play follows so many episodes to their ends. To stop after a number of steps would favour the short ones.
func (p *player) play(ctx context.Context, count int, see func(step)) error {
	f := p.frame
	for i := range batchSize {
		p.seed++
		f.Active[i], f.Seeds[i] = i < count, p.seed
	}
	if err := p.batch.Reset(ctx, f); err != nil {
		return fmt.Errorf("%s, at a reset: %w", p.id, err)
	}
	var observations, masks []float32
	for elapsed := 1; slices.Contains(f.Active, true); elapsed++ {
		if elapsed > longestEpisode {
			p.cut = true
			break
		}
		observations, masks = append(observations[:0], f.Observation...), append(masks[:0], f.Mask...)
		for i, active := range f.Active {
			if active && !p.actions.Draw(row(f.Control, i), row(masks, i)) {
				return fmt.Errorf("%s allows no action at step %d of an episode", p.id, elapsed)
			}
		}
		if err := p.batch.Step(ctx, f); err != nil {
			return fmt.Errorf("%s, at step %d of an episode: %w", p.id, elapsed, err)
		}
		for i, active := range f.Active {
			if !active {
				continue
			}
			s := step{env: i, observation: row(observations, i), mask: row(masks, i), control: row(f.Control, i), reward: f.Reward[i]}
			if f.Terminated[i] == 0 {
				s.next = row(f.Next, i)
			}
			if notFinite(s.reward) || slices.ContainsFunc(s.observation, notFinite) || slices.ContainsFunc(s.next, notFinite) {
				return fmt.Errorf("%s gives a number that is not finite at step %d of an episode", p.id, elapsed)
			}
			see(s)
			f.Active[i] = f.Terminated[i]|f.Truncated[i] == 0
		}
	}
	return nil
}

func notFinite(x float32) bool { return !(math.Abs(float64(x)) <= math.MaxFloat32) }

// sample plays episodes, and returns their values of each statistic.
func (p *player) sample(ctx context.Context, m *model, statistics []statistic, episodes int) ([]sample, error) {
	samples := make([]sample, len(statistics))
	for i := range samples {
		samples[i] = make(sample, 0, episodes)
	}
	for left := episodes; left > 0; left -= batchSize {
		playing := make([]*episode, min(left, batchSize))
		for i := range playing {
			playing[i] = newEpisode(m)
		}
		if err := p.play(ctx, len(playing), func(s step) { playing[s.env].add(s) }); err != nil {
			return nil, err
		}
		for _, e := range playing {
			for i, s := range statistics {
				samples[i] = append(samples[i], newReading(s.of(e)))
			}
		}
	}
	return samples, nil
}
