package cuda

import "github.com/rltrain/rltrain/backend/cuda/internal/abi"

const (
	// linkShare is the most threads that a link stands for. The chain's one block takes them in turns.
	linkShare = 4 * abi.Threads
	// linkCost is the most instructions of a Map's row that is a link. A dearer one, such as a robot's step or a walk through a
	// rollout, needs more registers or more of the card than a chain has.
	linkCost = 1024
)

// chainable gives each kernel that can be a link its number, and its largest share as one.
var chainable = map[string]struct{ number, share int }{
	"map": {abi.MapLink, linkShare}, "copy_words": {abi.CopyLink, linkShare}, "clear_words": {abi.ClearLink, linkShare},
	"adam_begin": {abi.AdamBeginLink, 1}, "reduce": {abi.ReduceLink, 1}, "reduce_merge": {abi.ReduceMergeLink, 1},
	"reduce_thin": {abi.ReduceThinLink, linkShare}, "minibatch_merge": {abi.MinibatchMergeLink, 0},
}

func isLink(n node) bool {
	l := n.launch
	return l != nil && l.share <= chainable[l.kernel].share && (l.kernel != "map" || l.stitching[0].cases[0][0].Function.Cost() <= linkCost)
}

// heads counts the first nodes that can open a chain with many blocks: the parts of a Reduce, or the merges of a
// Minibatch's passes, which share nothing.
func heads(nodes []node) (n int) {
	is := func(kernel string) bool {
		return n < len(nodes) && nodes[n].launch != nil && nodes[n].launch.kernel == kernel
	}
	if is("reduce") && !isLink(nodes[0]) {
		return 1
	}
	for is("minibatch_merge") {
		n++
	}
	return n
}

// chained joins each run of small launches into one, with any heads before it, inside loops too.
func (c *compiler) chained(nodes []node) []node {
	if c.unfused {
		return nodes
	}
	var joined []node
	for len(nodes) > 0 {
		n, heads := nodes[0], heads(nodes)
		links := heads
		for links < min(len(nodes), abi.MaxLinks) && isLink(nodes[links]) {
			links++
		}
		if links > 1 || links == 1 && n.launch.kernel == "minibatch_merge" {
			n.launch = c.chain(launches(nodes[:links]), heads)
		}
		n.body = c.chained(n.body)
		joined, nodes = append(joined, n), nodes[max(links, 1):]
	}
	return joined
}

func (c *compiler) chain(parts []*launch, heads int) *launch {
	args, blocks, work := abi.ChainArgs{Count: len(parts), Heads: heads, Arrivals: c.plan.SeedBytes}, 0, 0.0
	for i, l := range parts {
		if i < heads {
			blocks += l.share
		}
		if call, isMap := l.args.(abi.Call); isMap {
			call.Which, c.links.cases = len(c.links.cases), append(c.links.cases, l.stitching[0].cases...)
			l.args = call
		}
		args.Links[i] = abi.Link{Kernel: chainable[l.kernel].number, Share: l.share, Gates: l.gates}
		copy(args.Links[i].Args[:], abi.Append(nil, l.args)) // the kernel asserts that they fit
		work += l.work - launchWork + latencyWork
	}
	l := newLaunch("chain", max(blocks, 1), c.plan.Seeds*max(blocks, 1), args)
	l.work, l.stitching = l.work+work, stitching{c.links}
	return l
}
