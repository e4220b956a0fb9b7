package tabular

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
)

// A call of Iterate plays a slice of the episodes of a block of seeds. The order of the log follows from these two
// sizes alone, and never from threads or interruptions.
const sliceSteps, blockSeeds = 256, 128

// Learner is a learn.Learner. In each round every seed plays one episode, a block of seeds after another.
type Learner struct {
	*problem
	seeds   []*seed
	threads int
	round   int64
	first   int // seed of the current block
	metrics []learn.Metrics
}

// New makes the seeds of a valid config, or returns learn.ErrTooLarge if they do not fit in memory.
func New(c *config.Config, threads int) (*Learner, error) {
	p, err := newProblem(c)
	if err != nil {
		return nil, err
	}
	l := &Learner{problem: p, threads: threads}
	for i := range int64(c.Seeds) {
		s, err := newSeed(p, c.Seed+i)
		if err == nil && i == 0 {
			_, err = checkMemory(s, c.Seeds)
		}
		if err != nil {
			return nil, err
		}
		l.seeds = append(l.seeds, s)
	}
	return l, nil
}

// Memory is how many bytes New would take, or its refusal.
func Memory(c *config.Config) (int64, error) {
	p, err := newProblem(c)
	if err != nil {
		return 0, err
	}
	s, err := newSeed(p, c.Seed)
	if err != nil {
		return 0, err
	}
	return checkMemory(s, c.Seeds)
}

func checkMemory(s *seed, seeds int) (int64, error) {
	// A number is held by the seed, with room to grow if it is a transition's, by a snapshot, and by the one before.
	const bytesOfANumber, overhead = 4 * 8, 4096
	transitions := int(min(int64(s.memory.capacity), s.config.Q.Episodes*int64(s.config.Env.MaxEpisodeSteps)))
	numbers := 3*len(s.visits) + len(s.state) + transitionNumbers*transitions + 2*backend.RecentEpisodes
	memory, err := backend.HostMemory(int64(seeds) * int64(overhead+bytesOfANumber*numbers+learn.VariableBytes*len(s.variables)))
	if err == nil && memory.Needed > memory.Available {
		problem := fmt.Sprintf("the run needs %s of memory, and %s is available: lower seeds (%d) or the maze's size",
			humanize.IBytes(uint64(memory.Needed)), humanize.IBytes(uint64(memory.Available)), seeds)
		if transitions > 0 {
			problem += fmt.Sprintf(", or the regulator's replay_pool (%d)", s.memory.capacity)
		}
		return 0, learn.TooLarge(problem)
	}
	return memory.Needed, err
}

// Init has nothing to do: tables start at zero.
func (l *Learner) Init(context.Context) error { return nil }

// Iterate takes a block of seeds some way through its episodes, and returns the metrics of those that ended.
func (l *Learner) Iterate(ctx context.Context) ([]learn.Metrics, error) {
	playing := slices.DeleteFunc(slices.Clone(l.block()), func(s *seed) bool { return !l.inRound(s) })
	// After a cancellation some seeds are ahead, and wait for the others to finish the slice.
	slice := math.MaxInt
	for _, s := range playing {
		slice = min(slice, int(s.open.steps-count(s.open.ended))/sliceSteps)
	}
	groups := slices.Collect(slices.Chunk(playing, max(min(l.width(), (len(playing)+l.threads-1)/l.threads), 1)))
	advance := func(_ context.Context, i int, _ bool) error { return l.advance(ctx, groups[i], (slice+1)*sliceSteps) }
	if err := spread(ctx, l.threads, len(groups), advance); err != nil {
		return nil, err
	}
	if err := l.evaluate(ctx, playing); err != nil {
		return nil, err
	}

	l.metrics = l.metrics[:0]
	for _, s := range playing {
		if !s.open.ended {
			continue
		}
		if metrics := s.conclude(); !s.failed {
			l.metrics = append(l.metrics, metrics)
		}
	}
	l.findWork()
	return l.metrics, nil
}

// evaluate plays the tables of those seeds that are due, and changes nothing that is saved.
func (l *Learner) evaluate(ctx context.Context, seeds []*seed) error {
	var due []*seed
	for _, s := range seeds {
		if s.evaluation = (learn.Evaluation{}); s.evaluationDue() {
			due = append(due, s)
		}
	}
	tally := &tally{episodes: len(due) * l.config.Eval.Episodes}
	return spread(ctx, l.threads, len(due), func(_ context.Context, i int, onCaller bool) (err error) {
		s := due[i]
		s.evaluation, err = l.evalProblem.play(ctx, s.table, s.number, learn.Watch{}, tally, onCaller)
		return err
	})
}

func (l *Learner) block() []*seed { return l.seeds[l.first:min(l.first+blockSeeds, len(l.seeds))] }

func (l *Learner) inRound(s *seed) bool { return s.episodes == l.round && !s.retired() }

// findWork moves on to the next block that has an episode to play.
func (l *Learner) findWork() {
	for !l.Done() && !slices.ContainsFunc(l.block(), l.inRound) {
		if l.first += blockSeeds; l.first >= len(l.seeds) {
			l.beginRound()
		}
	}
}

// beginRound picks the earliest episode that a seed has yet to play.
func (l *Learner) beginRound() {
	l.round, l.first = l.config.Q.Episodes, 0
	for _, s := range l.seeds {
		if !s.retired() {
			l.round = min(l.round, s.episodes)
		}
	}
}

// Done is whether every seed has finished or failed.
func (l *Learner) Done() bool { return l.round >= l.config.Q.Episodes }

// Results lists the seeds in order.
func (l *Learner) Results() []learn.Result {
	results := make([]learn.Result, len(l.seeds))
	for i, s := range l.seeds {
		results[i] = s.result()
	}
	return results
}

// Part is all of the seeds, since a learner has one run.
func (l *Learner) Part(int, int) learn.Seeds { return l }

// Close has nothing to free.
func (l *Learner) Close() error { return nil }
