//go:build !race

package ppo

import (
	"fmt"
	"math"
	"slices"
	"testing"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn/oracle"
)

// oracleGraph states PPO's loss over some samples, in float64. It holds no derivative: gorgonia finds those. Every node
// is a scalar, a vector over the samples, or a matrix [samples][units].
type oracleGraph struct {
	graph      *G.ExprGraph
	config     *config.Config
	parameters oracle.Arrays
	samples    []oracleSample
	leaves     []oracleLeaf
	// inputs makes each input's value from the samples and the parameters as they are when the graph runs.
	inputs map[*G.Node]func() []float64
}

// oracleLeaf is a node whose elements are those of parameters[name] at the indices.
type oracleLeaf struct {
	node    *G.Node
	name    string
	indices []int
}

// oracleSample is one step of a rollout.
type oracleSample struct {
	input                                             []float64
	action, logProb, value, advantage, target, weight float64
}

// loss returns the nodes of the whole loss and of what the metrics need.
func (g *oracleGraph) loss() map[string]*G.Node {
	c := g.config.PPO
	weight := g.column(func(s oracleSample) float64 { return s.weight })
	advantage := g.column(func(s oracleSample) float64 { return s.advantage })
	logProb, entropy := g.policy()
	ratio := G.Must(G.Exp(g.sub(logProb, g.column(func(s oracleSample) float64 { return s.logProb }))))
	clipped := g.clip(ratio, 1-c.ClipRange, 1+c.ClipRange)
	policyLoss := g.scale(-1, g.mean(g.mul(weight, g.min(g.mul(advantage, ratio), g.mul(advantage, clipped)))))

	value, target := g.network("critic")[0], g.column(func(s oracleSample) float64 { return s.target })
	squaredError := func(v *G.Node) *G.Node { return G.Must(G.Square(g.sub(v, target))) }
	clippedValue := value
	if c.ClipRangeVF > 0 {
		old := g.column(func(s oracleSample) float64 { return s.value })
		clippedValue = g.add(old, g.clip(g.sub(value, old), -c.ClipRangeVF, c.ClipRangeVF))
	}
	valueError := squaredError(clippedValue)
	if c.ValueLoss == "cleanrl" {
		valueError = g.scale(0.5, g.max(valueError, squaredError(value)))
	}
	valueLoss := g.mean(g.mul(weight, valueError))

	return map[string]*G.Node{
		"loss":  g.add(g.sub(policyLoss, g.scale(c.EntCoef, entropy)), g.scale(c.VFCoef, valueLoss)),
		"ratio": ratio, "policy_loss": policyLoss, "value_loss": valueLoss, "entropy": entropy,
	}
}

// policy returns the log-probabilities of the actions, and the mean entropy.
func (g *oracleGraph) policy() (logProb, entropy *G.Node) {
	outputs := g.network("actor")
	if _, gaussian := g.parameters["log_std"]; gaussian { // of one action
		logStd := g.leaf("log_std", 0)
		action := g.column(func(s oracleSample) float64 { return s.action })
		z := g.mul(g.sub(action, outputs[0]), G.Must(G.Exp(g.scale(-1, logStd))))
		logNormalizer := g.add(logStd, g.constant(math.Log(2*math.Pi)/2))
		return g.sub(g.scale(-0.5, G.Must(G.Square(z))), logNormalizer), g.add(logNormalizer, g.constant(0.5))
	}

	var exponentials, chosen, terms G.Nodes
	for _, logit := range outputs {
		exponentials = append(exponentials, G.Must(G.Exp(logit)))
	}
	logTotal := G.Must(G.Log(G.Must(G.ReduceAdd(exponentials))))
	for class, logit := range outputs {
		logP := g.sub(logit, logTotal)
		chosen = append(chosen, g.mul(logP, g.column(func(s oracleSample) float64 {
			if int(s.action) == class {
				return 1
			}
			return 0
		})))
		terms = append(terms, g.mul(logP, G.Must(G.Exp(logP))))
	}
	return G.Must(G.ReduceAdd(chosen)), g.scale(-1, g.mean(G.Must(G.ReduceAdd(terms))))
}

// network returns a vector for each output, because gorgonia confuses matrices of one row with vectors.
func (g *oracleGraph) network(name string) (outputs G.Nodes) {
	width := len(g.samples[0].input)
	x := g.input(func() (inputs []float64) {
		for _, s := range g.samples {
			inputs = append(inputs, s.input...)
		}
		return inputs
	}, len(g.samples), width)
	activation := map[string]func(*G.Node) (*G.Node, error){"tanh": G.Tanh, "relu": G.Rectify}[g.config.Network.Activation]
	for i, units := range g.config.Network.Hidden {
		layer := fmt.Sprint(name, ".", i)
		weight, bias := g.leaf(layer+".weight", 0, width, units), g.leaf(layer+".bias", 0, units)
		x, width = G.Must(activation(G.Must(G.BroadcastAdd(G.Must(G.Mul(x, weight)), bias, nil, []byte{0})))), units
	}
	last := fmt.Sprint(name, ".", len(g.config.Network.Hidden))
	for i := range g.parameters[last+".bias"] {
		outputs = append(outputs, g.add(G.Must(G.Mul(x, g.leaf(last+".weight", i*width, width))), g.leaf(last+".bias", i)))
	}
	return outputs
}

// oracleFunction evaluates a graph for other parameters, and for as many samples as it was built on.
type oracleFunction func(parameters oracle.Arrays, samples []oracleSample) (values, gradient oracle.Arrays)

// compile returns the function that gives the nodes' values, and the gradient of the one named "loss" if there is one.
func (g *oracleGraph) compile(t *testing.T, nodes map[string]*G.Node) oracleFunction {
	t.Helper()
	var derivatives G.Nodes
	if loss := nodes["loss"]; loss != nil {
		var leaves G.Nodes
		for _, leaf := range g.leaves {
			leaves = append(leaves, leaf.node)
		}
		var err error
		derivatives, err = G.Grad(loss, leaves...)
		oracleCheck(t, err)
	}
	// The machine reuses its registers, so whatever is wanted afterwards is copied out as it passes.
	copies := map[*G.Node]*G.Value{}
	keep := func(node *G.Node) {
		copies[node] = new(G.Value)
		G.Read(node, copies[node])
	}
	for _, node := range nodes {
		keep(node)
	}
	for _, node := range derivatives {
		keep(node)
	}
	machine := G.NewTapeMachine(g.graph)
	t.Cleanup(func() { oracleCheck(t, machine.Close()) })

	floats := func(node *G.Node) []float64 {
		data := (*copies[node]).Data()
		if scalar, ok := data.(float64); ok {
			return []float64{scalar}
		}
		return slices.Clone(data.([]float64))
	}
	return func(parameters oracle.Arrays, samples []oracleSample) (values, gradient oracle.Arrays) {
		g.parameters, g.samples = parameters, samples
		machine.Reset()
		for node, fill := range g.inputs {
			var value any = fill()[0]
			if !node.IsScalar() {
				value = tensor.New(tensor.WithShape(node.Shape()...), tensor.WithBacking(fill()))
			}
			oracleCheck(t, G.Let(node, value))
		}
		oracleCheck(t, machine.RunAll())

		values, gradient = oracle.Arrays{}, oracleZeros(g.parameters)
		for name, node := range nodes {
			values[name] = floats(node)
		}
		for i, node := range derivatives {
			for j, value := range floats(node) {
				gradient[g.leaves[i].name][g.leaves[i].indices[j]] = value
			}
		}
		return values, gradient
	}
}

func oracleZeros(like oracle.Arrays) oracle.Arrays {
	zeros := oracle.Arrays{}
	for name, values := range like {
		zeros[name] = make([]float64, len(values))
	}
	return zeros
}

// input adds a node with a name of its own: gorgonia merges inputs that share one.
func (g *oracleGraph) input(fill func() []float64, shape ...int) *G.Node {
	name := G.WithName(fmt.Sprint("input", len(g.inputs)))
	var node *G.Node
	if len(shape) == 0 {
		node = G.NewScalar(g.graph, G.Float64, name)
	} else {
		node = G.NewTensor(g.graph, G.Float64, len(shape), name, G.WithShape(shape...))
	}
	g.inputs[node] = fill
	return node
}

// leaf adds the parameters from start on. A matrix is stored [out][in], and its node is the transpose.
func (g *oracleGraph) leaf(name string, start int, shape ...int) *G.Node {
	sizes := append(slices.Clone(shape), 1, 1)
	var indices []int
	for in := range sizes[0] {
		for out := range sizes[1] {
			indices = append(indices, start+out*sizes[0]+in)
		}
	}
	node := g.input(func() (values []float64) {
		for _, i := range indices {
			values = append(values, g.parameters[name][i])
		}
		return values
	}, shape...)
	g.leaves = append(g.leaves, oracleLeaf{node, name, indices})
	return node
}

func (g *oracleGraph) column(field func(oracleSample) float64) *G.Node {
	return g.input(func() (values []float64) {
		for _, s := range g.samples {
			values = append(values, field(s))
		}
		return values
	}, len(g.samples))
}

func (g *oracleGraph) constant(x float64) *G.Node {
	return g.input(func() []float64 { return []float64{x} })
}

func (g *oracleGraph) scale(x float64, a *G.Node) *G.Node { return g.mul(g.constant(x), a) }
func (*oracleGraph) add(a, b *G.Node) *G.Node             { return G.Must(G.Add(a, b)) }
func (*oracleGraph) sub(a, b *G.Node) *G.Node             { return G.Must(G.Sub(a, b)) }
func (*oracleGraph) mul(a, b *G.Node) *G.Node             { return G.Must(G.HadamardProd(a, b)) }
func (*oracleGraph) mean(a *G.Node) *G.Node               { return G.Must(G.Mean(a)) }

// min, max and clip are built from Abs, since gorgonia's MinBetween takes no scalar.
func (g *oracleGraph) min(a, b *G.Node) *G.Node {
	return g.scale(0.5, g.sub(g.add(a, b), G.Must(G.Abs(g.sub(a, b)))))
}

func (g *oracleGraph) max(a, b *G.Node) *G.Node {
	return g.scale(0.5, g.add(g.add(a, b), G.Must(G.Abs(g.sub(a, b)))))
}

func (g *oracleGraph) clip(a *G.Node, low, high float64) *G.Node {
	return g.min(g.max(a, g.constant(low)), g.constant(high))
}
