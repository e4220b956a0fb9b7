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

// value is a constant, or one row of a batch without the batch's axis. Its numbers may be of any type.
type value struct {
	shape []int
	data  []float64
}

func widen[T float32 | int64](values []T) (wide []float64) {
	for _, x := range values {
		wide = append(wide, float64(x))
	}
	return wide
}

func initializer(t *testing.T, tensor fields) (v value) {
	t.Helper()
	for _, size := range tensor[1] {
		v.shape = append(v.shape, int(size.(uint64)))
	}
	raw := slices.Clone(tensor[9][0].([]byte))
	if tensor[2][0] == uint64(1) {
		return value{v.shape, widen(backend.Values[float32](raw))}
	}
	integers := make([]int64, len(raw)/8)
	copy(backend.Bytes(integers), raw)
	return value{v.shape, widen(integers)}
}

// interpret runs a model on each row, and knows only the operators and attributes that a policy has. It stands in for a
// real runtime where there is no Python. A node that fails ends it, and is named.
func interpret(t *testing.T, file []byte, observations, masks [][]float32) (actions value, failed string) {
	t.Helper()
	graph, values := decode(t, decode(t, file)[7][0]), map[string]value{}
	for _, encoded := range graph[5] {
		tensor := decode(t, encoded)
		values[tensor.text(8)] = initializer(t, tensor)
	}
	var nodes []fields
	for _, node := range graph[1] {
		nodes = append(nodes, decode(t, node))
	}
	for i, row := range observations {
		values["observation"] = value{[]int{len(row)}, widen(row)}
		if masks != nil {
			values["action_mask"] = value{[]int{len(masks[i])}, widen(masks[i])}
		}
		for _, node := range nodes {
			var inputs []value
			for _, name := range node[1] {
				inputs = append(inputs, values[string(name.([]byte))])
			}
			if node.text(4) == "Gather" && int(slices.Max(inputs[1].data)) >= len(inputs[0].data) {
				return value{}, node.text(3)
			}
			values[node.text(2)] = apply(t, node.text(4), inputs)
		}
		actions = value{values["action"].shape, append(actions.data, values["action"].data...)}
	}
	return actions, ""
}

func apply(t *testing.T, operator string, in []value) (out value) {
	t.Helper()
	x := in[0]
	switch operator {
	case "ArgMax": // along the last axis
		out.shape = x.shape[:len(x.shape)-1]
		for logits := range slices.Chunk(x.data, x.shape[len(out.shape)]) {
			out.data = append(out.data, float64(slices.Index(logits, slices.Max(logits))))
		}
	case "Gather":
		out.shape = in[1].shape
		for _, i := range in[1].data {
			out.data = append(out.data, x.data[int(i)])
		}
	case "CumSum", "ReduceSum":
		sum := 0.0
		for _, term := range x.data {
			sum += term
			out.data = append(out.data, sum)
		}
		if out.shape = x.shape; operator == "ReduceSum" {
			out = value{[]int{1}, []float64{sum}}
		}
	case "Concat":
		for _, part := range in {
			out.data = append(out.data, part.data...)
		}
		out.shape = []int{len(out.data)}
	case "Reshape":
		out.data = x.data
		for _, size := range in[1].data[1:] {
			out.shape = append(out.shape, int(size))
		}
	case "Gemm":
		out.shape = in[2].shape
		for i, sum := range in[2].data {
			for j, weight := range in[1].data[i*len(x.data):][:len(x.data)] {
				sum += weight * x.data[j]
			}
			out.data = append(out.data, single(sum))
		}
	default:
		return elementwise(t, operator, in)
	}
	return out
}

func single(x float64) float64 { return float64(float32(x)) }

func choose(condition bool, yes, no float64) float64 {
	if condition {
		return yes
	}
	return no
}

func elementwise(t *testing.T, operator string, in []value) value {
	t.Helper()
	element, known := map[string]func(x []float64) float64{
		"Add":   func(x []float64) float64 { return x[0] + x[1] }, // unrounded, since it may be of integers
		"Div":   func(x []float64) float64 { return single(x[0] / x[1]) },
		"Neg":   func(x []float64) float64 { return -x[0] },
		"Exp":   func(x []float64) float64 { return single(math.Exp(x[0])) },
		"Sqrt":  func(x []float64) float64 { return single(math.Sqrt(x[0])) },
		"Elu":   func(x []float64) float64 { return choose(x[0] > 0, x[0], single(math.Expm1(x[0]))) },
		"Sub":   func(x []float64) float64 { return single(x[0] - x[1]) },
		"Mul":   func(x []float64) float64 { return single(x[0] * x[1]) },
		"Max":   slices.Max[[]float64],
		"Min":   slices.Min[[]float64],
		"Clip":  func(x []float64) float64 { return min(max(x[0], x[1]), x[2]) },
		"Relu":  func(x []float64) float64 { return max(x[0], 0) },
		"Tanh":  func(x []float64) float64 { return single(math.Tanh(x[0])) },
		"Round": func(x []float64) float64 { return math.RoundToEven(x[0]) },
		"Cast":  func(x []float64) float64 { return choose(x[0] != 0, 1, 0) },
		"Abs":   func(x []float64) float64 { return math.Abs(x[0]) },
		"Less":  func(x []float64) float64 { return choose(x[0] < x[1], 1, 0) },
		"Where": func(x []float64) float64 { return choose(x[0] != 0, x[1], x[2]) },
	}[operator]
	if !known {
		t.Fatalf("unknown operator %s", operator)
	}
	out, operands := value{in[0].shape, make([]float64, len(in[0].data))}, make([]float64, len(in))
	for _, operand := range in {
		if len(operand.data) > 1 && !slices.Equal(operand.shape, out.shape) {
			t.Fatalf("%s of the shapes %v and %v", operator, out.shape, operand.shape)
		}
	}
	for i := range out.data {
		for j, operand := range in {
			operands[j] = operand.data[i%len(operand.data)]
		}
		out.data[i] = element(operands)
	}
	return out
}
