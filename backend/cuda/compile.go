package cuda

import (
	"fmt"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cuda/internal/abi"
)

// node is a launch, or a body to run so many times.
type node struct {
	launch *launch
	body   []node
	times  int
}

// compiler turns a plan into launches. It needs no driver, and takes no longer for a large plan than for a small one.
type compiler struct {
	limits
	plan     *backend.Plan
	programs [][]node
	// table is the first contents of abi.Frame's Table.
	table     []int64
	constants constants
	// slabBytes is a seed's zeroedBytes, and after them the scratch memory that each operation uses in its turn.
	slabBytes int

	// links is the Maps of all the plan's chains, which share one module, since each would have to compile the other links anew.
	links                 *hook
	rollouts, minibatches tally
	wholeUpdates          int

	turns      map[backend.Counter]int // that each loop's counter goes through
	gates      abi.Gates               // around the operation being compiled
	nodes      []node                  // the sequence being compiled
	scratchEnd int
	err        error
}

// tally counts operations that have a tuned form.
type tally struct{ fused, unfused int }

func (t *tally) add(fused bool) {
	if fused {
		t.fused++
	} else {
		t.unfused++
	}
}

func (t *tally) allFused() bool { return t.fused > 0 && t.unfused == 0 }

func compile(plan *backend.Plan, l limits) (*compiler, error) {
	if err := plan.Check(); err != nil {
		return nil, err
	}
	c := &compiler{limits: l, plan: plan, table: make([]int64, plan.Counters), slabBytes: zeroedBytes(plan), turns: map[backend.Counter]int{0: 1}}
	c.links = &hook{name: tracedHook}
	for _, ops := range plan.Programs {
		c.nodes = nil
		c.sequence(ops)
		c.programs = append(c.programs, c.chained(c.nodes))
	}
	return c, c.err
}

// launches lists each launch of the nodes once, however often it runs.
func launches(nodes []node) []*launch {
	var all []*launch
	for _, n := range nodes {
		if n.launch != nil {
			all = append(all, n.launch)
		}
		all = append(all, launches(n.body)...)
	}
	return all
}

func (c *compiler) sequence(ops []backend.Op) {
	for _, op := range ops {
		c.freeScratch()
		c.operation(op)
	}
}

func (c *compiler) operation(op backend.Op) {
	switch op := op.(type) {
	case backend.Repeat:
		c.turns[op.Counter] = op.Times * c.turns[op.Within]
		if !c.wholeUpdate(op) {
			c.loop(op.Counter, op.Times, c.turns[op.Counter], func() { c.sequence(op.Body) })
		}
	case backend.When:
		flag := &c.gates.Flags[slices.Index(c.gates.Flags[:], backend.Tensor{})]
		*flag = op.Flag
		c.sequence(op.Body)
		*flag = backend.Tensor{}
	case backend.Copy:
		c.threads("copy_words", min(op.From.Bytes(), op.To.Bytes())/wordBytes, op)
	case backend.Clear:
		c.threads("clear_words", op.Tensor.Bytes()/wordBytes, op)
	case backend.Shuffle:
		c.threads("shuffle", op.Order.Len, op)
	case backend.Map:
		c.mapRows(op)
	case backend.Reduce:
		c.reduce(op)
	case backend.Episodes:
		c.episodes(op)
	case backend.Forward:
		if !c.wholeForward(op) {
			c.forward(op)
		}
	case backend.Backward:
		c.backward(op)
	case backend.Adam:
		c.adam(op)
	case backend.Rollout:
		fused := c.play(op)
		if c.rollouts.add(fused); !fused {
			c.sequence(op.Unfused())
		}
	case backend.Minibatch:
		c.minibatches.add(c.minibatch(op))
	default:
		c.err = fmt.Errorf("cuda: unknown operation %T", op)
	}
}

// threads launches an RL_THREAD_KERNEL with n threads for each seed.
func (c *compiler) threads(kernel string, n int, args any) *launch {
	l := c.emit(kernel, n, divideUp(c.plan.Seeds*n, abi.Threads), args)
	c.charge(l, n, elementWork)
	return l
}

// blocks launches an RL_BLOCK_KERNEL with n blocks for each seed.
func (c *compiler) blocks(kernel string, n int, args any) *launch {
	l := c.emit(kernel, n, c.plan.Seeds*n, args)
	c.charge(l, n, abi.Threads*elementWork)
	return l
}

// charge adds the work of n items for each seed to a launch.
func (c *compiler) charge(l *launch, n, each int) {
	l.work += float64(c.plan.Seeds) * float64(n) * float64(each)
}

func (c *compiler) emit(kernel string, share, blocks int, args any) *launch {
	l := newLaunch(kernel, share, blocks, args)
	l.gates = c.gates
	if share > 0 { // the driver refuses an empty grid
		c.nodes = append(c.nodes, node{launch: l})
	}
	return l
}

// loop repeats what body emits. Each turn ends by advancing the counter, so all turns are the same launches. The counter
// is back at 0 after a cycle of turns.
func (c *compiler) loop(counter backend.Counter, times, cycle int, body func()) {
	outer := c.nodes
	c.nodes = nil
	body()
	if counter != 0 && cycle > 1 {
		c.advance(abi.AdvanceArgs{Counter: counter, Times: cycle})
	}
	if times > 0 && len(c.nodes) > 0 {
		outer = append(outer, node{body: c.nodes, times: times})
	}
	c.nodes = outer
}

// advance ends a turn. An optimizer's step often comes last, and does that on the side unless it reads the counter.
func (c *compiler) advance(turn abi.AdvanceArgs) {
	if n := len(c.nodes); n > 0 && c.nodes[n-1].launch != nil {
		l := c.nodes[n-1].launch
		if args, isAdam := l.args.(abi.AdamArgs); isAdam && !c.unfused && !abi.Reads(args, turn.Counter) && !abi.Reads(l.gates, turn.Counter) {
			args.Advance = turn
			l.args = args
			return
		}
	}
	c.emit("advance", 1, 1, turn)
}

// chunks cuts total rows or steps into as few pieces as stay within the most, and evenly: a short last piece would take
// as many launches as the others, and leave the card idle. Several pieces are each of whole units, and one unit at least.
func (c *compiler) chunks(total, most, unit int) abi.Chunks {
	if most = max(most/unit, 1) * unit; total <= most {
		return abi.Chunks{Size: max(total, 1), Total: total}
	}
	c.table = append(c.table, 0)
	size := roundUp(divideUp(total, divideUp(total, most)), unit)
	return abi.Chunks{Counter: backend.Counter(len(c.table) - 1), Size: size, Total: total}
}

// eachChunk repeats what body emits for every chunk.
func (c *compiler) eachChunk(k abi.Chunks, body func()) {
	c.loop(k.Counter, divideUp(k.Total, k.Size), divideUp(k.Total, k.Size), body)
}

// zeroedBytes is what starts a slab as zeros: the seed's tensors, and the word in which a chain counts its blocks.
func zeroedBytes(plan *backend.Plan) int { return plan.SeedBytes + backend.Alignment }

func (c *compiler) freeScratch() { c.scratchEnd = zeroedBytes(c.plan) }

// scratch reserves a tensor until the end of the current operation. It starts out holding anything.
func (c *compiler) scratch(elements backend.Type, n int) backend.Tensor {
	t := backend.Tensor{Type: elements, Len: n, Offset: c.scratchEnd}
	c.scratchEnd += roundUp(t.Bytes(), backend.Alignment)
	c.slabBytes = max(c.slabBytes, c.scratchEnd)
	return t
}
