package cuda

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func drawNodes(t *rapid.T, depth int) []node {
	nodes := make([]node, rapid.IntRange(1, 3).Draw(t, "nodes"))
	for i := range nodes {
		if depth > 0 && rapid.Bool().Draw(t, "loop") {
			nodes[i] = node{body: drawNodes(t, depth-1), times: rapid.IntRange(1, 12).Draw(t, "times")}
		} else {
			nodes[i] = node{launch: &launch{work: float64(rapid.IntRange(1, 20).Draw(t, "work"))}}
		}
	}
	return nodes
}

func unroll(nodes []node) (launches []*launch) {
	for _, n := range nodes {
		if n.launch != nil {
			launches = append(launches, n.launch)
		}
		launches = append(launches, slices.Repeat(unroll(n.body), n.times)...)
	}
	return launches
}

func replayed(stages []stage) (launches []*launch) {
	for _, s := range stages {
		launches = append(launches, slices.Repeat(append(replayed(s.inner), unroll(s.nodes)...), s.times)...)
	}
	return launches
}

func TestCuttingKeepsTheLaunchesAndBoundsTheGraphs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		nodes, limit := drawNodes(t, 3), float64(rapid.IntRange(1, 300).Draw(t, "limit"))
		stages := cut(nodes, limit)
		if !slices.Equal(replayed(stages), unroll(nodes)) {
			t.Fatal("the graphs do not replay the program")
		}
		_ = eachGraph(stages, func(s *stage) error {
			launches, sum := unroll(s.nodes), 0.0
			for _, l := range launches {
				sum += l.work
			}
			if len(launches) == 0 || sum != s.work || (sum > limit && len(launches) > 1) {
				t.Fatalf("a graph has %d launches and work %v, and claims %v", len(launches), sum, s.work)
			}
			return nil
		})
	})
}

func TestPartsAreNeverEmpty(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := limits{partSize: rapid.IntRange(1, 50).Draw(t, "size"), maxParts: rapid.IntRange(1, 50).Draw(t, "most")}
		n := rapid.IntRange(1, 5000).Draw(t, "n")
		if parts := l.parts(n); parts > l.maxParts || (parts-1)*divideUp(n, parts) >= n {
			t.Fatalf("%d parts", parts)
		}
	})
}

func TestChunksAreEven(t *testing.T) {
	c := &compiler{}
	// So many rows of a 256x256 network fit the scratch memory.
	if k := c.chunks(65_536, 32_512, 256); k.Size != 22_016 {
		t.Errorf("65,536 rows are cut into chunks of %d", k.Size)
	}
	rapid.Check(t, func(t *rapid.T) {
		total, unit := rapid.IntRange(1, 5000).Draw(t, "total"), rapid.IntRange(1, 64).Draw(t, "unit")
		most := unit * rapid.IntRange(1, 20).Draw(t, "units")
		size := c.chunks(total, most, unit).Size
		pieces := divideUp(total, size)
		if size > most || pieces != divideUp(total, most) || pieces > 1 && (size%unit != 0 || (size-unit)*pieces >= total) {
			t.Errorf("%d pieces of %d", pieces, size)
		}
	})
}
