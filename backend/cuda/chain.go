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
	"reduce_thin": {abi.ReduceThinLink, linkShare},
}

func isLink(n node) bool {
	l := n.launch
	return l != nil && l.share <= chainable[l.kernel].share && (l.kernel != "map" || l.stitching[0].cases[0][0].Function.Cost() <= linkCost)
}

// chained joins each run of small launches into one, inside loops too.
func (c *compiler) chained(nodes []node) []node {
	if c.unfused {
		return nodes
	}
	var joined []node
	for len(nodes) > 0 {
		n, links := nodes[0], 0
		for links < min(len(nodes), abi.MaxLinks) && isLink(nodes[links]) {
			links++
		}
		if links > 1 {
			n.launch = c.chain(launches(nodes[:links]))
		}
		n.body = c.chained(n.body)
		joined, nodes = append(joined, n), nodes[max(links, 1):]
	}
	return joined
}

func (c *compiler) chain(parts []*launch) *launch {
	args, work := abi.ChainArgs{Count: len(parts)}, 0.0
	for i, l := range parts {
		if call, isMap := l.args.(abi.Call); isMap {
			call.Which, c.links.cases = len(c.links.cases), append(c.links.cases, l.stitching[0].cases...)
			l.args = call
		}
		args.Links[i] = abi.Link{Kernel: chainable[l.kernel].number, Share: l.share, Gates: l.gates}
		copy(args.Links[i].Args[:], abi.Append(nil, l.args)) // the kernel asserts that they fit
		work += l.work - launchWork + latencyWork
	}
	l := newLaunch("chain", 1, c.plan.Seeds, args)
	l.work, l.stitching = l.work+work, stitching{c.links}
	return l
}
