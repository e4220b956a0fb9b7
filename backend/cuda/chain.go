package cuda

import "github.com/rltrain/rltrain/backend/cuda/internal/abi"

// chainable gives each kernel that can be a link its number, and the largest share that is one block for each seed.
var chainable = map[string]struct{ number, share int }{
	"clear_words": {abi.ClearLink, abi.Threads}, "accumulate": {abi.AccumulateLink, abi.Threads},
	"stop_above": {abi.StopAboveLink, 1}, "adam_begin": {abi.AdamBeginLink, 1}, "check_finite": {abi.CheckFiniteLink, 1},
	"gradient_norm": {abi.GradientNormLink, 1}, "moments": {abi.MomentsLink, 1},
}

func isLink(n node) bool {
	return n.launch != nil && n.launch.share <= chainable[n.launch.kernel].share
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
		args.Links[i] = abi.Link{Kernel: chainable[l.kernel].number, Share: l.share}
		copy(args.Links[i].Args[:], abi.Append(nil, l.args)) // the kernel asserts that they fit
		work += l.work - launchWork + latencyWork
	}
	l := newLaunch("chain", 1, c.plan.Seeds, args)
	l.work += work
	return l
}
