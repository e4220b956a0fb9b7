package envcheck_test

import (
	"context"
	"math/rand/v2"

	"github.com/rltrain/rltrain/envs/host"
)

// walker is a sound environment: a noisy walk that terminates 3 from the middle, under a time limit.
type walker struct {
	source                *rand.Rand
	observation           [3]float32 // the position, and two numbers of an arm
	control, mask         []float32
	reward                float32
	terminated, truncated bool
	seed                  uint32
	progress              float64 // -1 without a curriculum
	episode, step         int     // since the last seed, both from 1
}

// fake makes walkers. Its hooks plant faults, and run after the walker's own work.
type fake struct {
	host.Description
	recipe                   host.Recipe // that is checked
	onReset, onStep          func(*walker) error
	onOpen                   func(count, cores int) error
	describeError, closeFail error
	open                     int
}

func newFake() *fake {
	nothing := func(*walker) error { return nil }
	return &fake{
		Description: host.Description{MaxEpisodeSteps: 20, Spaces: host.Spaces{
			Observation: host.Space{Type: host.Dict, Keys: []string{"position", "arm"}, Parts: []host.Space{{Type: host.Box}, {Type: host.Box, Shape: []int{2}}}},
			Action:      host.Space{Type: host.Discrete, Counts: []int{2}},
		}},
		recipe:  host.Recipe{ID: "Walk"},
		onReset: nothing, onStep: nothing, onOpen: func(int, int) error { return nil },
	}
}

func (f *fake) Describe(context.Context, host.Recipe) (host.Description, error) {
	return f.Description, f.describeError
}

func (f *fake) Open(_ context.Context, recipe host.Recipe, _ host.Spaces, count, cores int) (host.Batch, error) {
	if err := f.onOpen(count, cores); err != nil {
		return nil, err
	}
	f.open++
	return &walkers{f, recipe.Curriculum, make([]walker, count)}, nil
}

type walkers struct {
	*fake
	curriculum bool
	all        []walker
}

func row(rows []float32, i, count int) []float32 { return rows[i*len(rows)/count:][:len(rows)/count] }

func (b *walkers) Reset(ctx context.Context, frame *host.Frame) error {
	for i := range b.all {
		if w := &b.all[i]; frame.Active[i] {
			w.seed, w.episode, w.progress = frame.Seeds[i], 0, -1
			if b.curriculum {
				w.progress = frame.Progress[i]
			}
			w.source, w.mask = rand.New(rand.NewPCG(uint64(w.seed), 0)), row(frame.Mask, i, len(b.all))
			if err := b.begin(w); err != nil {
				return err
			}
			copy(row(frame.Observation, i, len(b.all)), w.observation[:])
		}
	}
	return ctx.Err()
}

func (b *walkers) begin(w *walker) error {
	w.episode, w.step, w.observation = w.episode+1, 0, [3]float32{w.source.Float32()}
	for i := range w.mask {
		w.mask[i] = 1
	}
	return b.onReset(w)
}

func (b *walkers) Step(ctx context.Context, frame *host.Frame) error {
	flag := map[bool]int32{true: 1}
	for i := range b.all {
		if !frame.Active[i] {
			continue
		}
		w := &b.all[i]
		w.control = row(frame.Control, i, len(b.all))
		w.step++
		w.observation[0] += min(max(w.control[0], 0), 1) - w.source.Float32()
		w.reward, w.terminated, w.truncated = w.observation[0], w.observation[0]*w.observation[0] > 9, w.step == b.MaxEpisodeSteps
		if err := b.onStep(w); err != nil {
			return err
		}
		frame.Reward[i], frame.Terminated[i], frame.Truncated[i] = w.reward, flag[w.terminated], flag[w.truncated && !w.terminated]
		copy(row(frame.Next, i, len(b.all)), w.observation[:])
		if w.terminated || w.truncated {
			if err := b.begin(w); err != nil {
				return err
			}
		}
		copy(row(frame.Observation, i, len(b.all)), w.observation[:])
	}
	return ctx.Err()
}

func (*walkers) Infos(context.Context) ([]host.Info, error) { return nil, nil }

func (b *walkers) Close() error {
	b.open--
	return b.closeFail
}

// inspected is a fake that can be inspected.
type inspected struct {
	*fake
	remarks []string
	err     error
}

func (i inspected) Inspect(context.Context, host.Recipe, int) ([]string, error) {
	return i.remarks, i.err
}
