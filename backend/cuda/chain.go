package cuda

// The kernels' kMaxLinks and kLinkWords.
const maxLinks, linkWords = 12, 20

// chainable is the kernels' Link.Kernel, with the largest share that is one block for each seed.
var chainable = map[string]struct{ number, share int }{
	"clear_words": {0, blockThreads}, "accumulate": {1, blockThreads}, "stop_above": {2, 1}, "adam_begin": {3, 1},
	"check_finite": {4, 1}, "gradient_norm": {5, 1}, "moments": {6, 1},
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
		for links < min(len(nodes), maxLinks) && isLink(nodes[links]) {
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
	var links fields
	work := 0.0
	for _, l := range parts {
		links = append(links, chainable[l.kernel].number, l.share, fields{l.parameters[frameWords:]}.padded(linkWords))
		work += l.work - launchWork + latencyWork
	}
	l := newLaunch("chain", 1, c.plan.Seeds, fields{len(parts), links.padded(maxLinks * (2 + linkWords))})
	l.work += work
	return l
}
