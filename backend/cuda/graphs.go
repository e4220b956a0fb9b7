package cuda

import "github.com/rltrain/rltrain/backend/cuda/internal/driver"

// stage is part of a program, to run so many times: one graph, or else a loop's body that is too long for one.
type stage struct {
	times int
	inner []stage

	nodes []node
	work  float64
	graph driver.Graph
}

func work(nodes ...node) float64 {
	sum := 0.0
	for _, n := range nodes {
		if n.launch != nil {
			sum += n.launch.work
		} else {
			sum += float64(n.times) * work(n.body...)
		}
	}
	return sum
}

// cut divides a program into graphs. A long loop becomes one graph of as many turns as fit, launched again and again.
func cut(nodes []node, graphWork float64) []stage {
	var stages []stage
	add := func(n node) {
		last := len(stages) - 1
		if last < 0 || stages[last].times > 1 || stages[last].inner != nil || stages[last].work+work(n) > graphWork {
			stages, last = append(stages, stage{times: 1}), last+1
		}
		stages[last].nodes = append(stages[last].nodes, n)
		stages[last].work += work(n)
	}
	for _, n := range nodes {
		switch turn := work(n.body...); {
		case n.launch != nil || work(n) <= graphWork:
			add(n)
		case turn > graphWork:
			stages = append(stages, stage{times: n.times, inner: cut(n.body, graphWork)})
		default:
			turns := node{body: n.body, times: int(graphWork / turn)}
			stages = append(stages, stage{times: n.times / turns.times, nodes: []node{turns}, work: work(turns)})
			if rest := n.times % turns.times; rest > 0 {
				add(node{body: n.body, times: rest})
			}
		}
	}
	return stages
}

// eachGraph visits each stage that is a graph once.
func eachGraph(stages []stage, visit func(*stage) error) error {
	for i := range stages {
		var err error
		if s := &stages[i]; s.inner != nil {
			err = eachGraph(s.inner, visit)
		} else {
			err = visit(s)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// eachLaunch visits launches in the order in which they run, those in loops once a turn.
func eachLaunch(nodes []node, visit func(*launch) error) error {
	for _, n := range nodes {
		if n.launch != nil {
			if err := visit(n.launch); err != nil {
				return err
			}
		}
		for range n.times {
			if err := eachLaunch(n.body, visit); err != nil {
				return err
			}
		}
	}
	return nil
}
