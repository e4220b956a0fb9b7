package onnx_test

import (
	"math"
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/rltrain/rltrain/backend"
)

// fields is a decoded protocol buffer: by field number, each value as a uint64 or as bytes.
type fields map[protowire.Number][]any

func decode(t *testing.T, data any) fields {
	t.Helper()
	decoded := fields{}
	for rest := data.([]byte); len(rest) > 0; {
		number, kind, size := protowire.ConsumeField(rest)
		check(t, protowire.ParseError(size))
		var value any
		if body := rest[protowire.SizeTag(number):]; kind == protowire.VarintType {
			value, _ = protowire.ConsumeVarint(body)
		} else {
			value, _ = protowire.ConsumeBytes(body)
		}
		decoded[number], rest = append(decoded[number], value), rest[size:]
	}
	return decoded
}

func (f fields) text(number protowire.Number) string { return string(f[number][0].([]byte)) }

// interpret runs a model on each row, and knows only the operators and attributes that a policy has. It stands in for a
// real runtime where there is no Python.
func interpret(t *testing.T, file []byte, rows [][]float32) (actions []float32) {
	t.Helper()
	graph, values := decode(t, decode(t, file)[7][0]), map[string][]float32{}
	for _, initializer := range graph[5] {
		tensor := decode(t, initializer)
		values[tensor.text(8)] = backend.Values[float32](slices.Clone(tensor[9][0].([]byte)))
	}
	var nodes []fields
	for _, node := range graph[1] {
		nodes = append(nodes, decode(t, node))
	}
	for _, row := range rows {
		values["observation"] = row
		for _, node := range nodes {
			var inputs [][]float32
			for _, name := range node[1] {
				inputs = append(inputs, values[string(name.([]byte))])
			}
			values[node.text(2)] = apply(t, node.text(4), inputs)
		}
		actions = append(actions, values["action"]...)
	}
	return actions
}

func apply(t *testing.T, operator string, in [][]float32) []float32 {
	t.Helper()
	x := in[0]
	switch operator {
	case "ArgMax":
		return []float32{float32(slices.Index(x, slices.Max(x)))}
	case "Gemm":
		out := make([]float32, len(in[2]))
		for i, bias := range in[2] {
			sum := float64(bias)
			for j, weight := range in[1][i*len(x):][:len(x)] {
				sum += float64(weight) * float64(x[j])
			}
			out[i] = float32(sum)
		}
		return out
	}
	element, known := map[string]func(i int) float32{
		"Sub":  func(i int) float32 { return x[i] - in[1][i] },
		"Mul":  func(i int) float32 { return x[i] * in[1][i] },
		"Max":  func(i int) float32 { return max(x[i], in[1][i]) },
		"Min":  func(i int) float32 { return min(x[i], in[1][i]) },
		"Clip": func(i int) float32 { return min(max(x[i], in[1][0]), in[2][0]) },
		"Relu": func(i int) float32 { return max(x[i], 0) },
		"Tanh": func(i int) float32 { return float32(math.Tanh(float64(x[i]))) },
	}[operator]
	if !known {
		t.Fatalf("unknown operator %s", operator)
	}
	out := make([]float32, len(x))
	for i := range out {
		out[i] = element(i)
	}
	return out
}
