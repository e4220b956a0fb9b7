package onnx

import (
	"maps"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/rltrain/rltrain/backend"
)

// These are the versions of ONNX 1.8, from 2020: the graph needs nothing newer, and so older runtimes open it too.
const (
	irVersion    = 7
	opsetVersion = 13
)

// elementType is onnx.proto's TensorProto.DataType.
type elementType = int

const (
	float32Type elementType = 1
	int8Type    elementType = 3
	int64Type   elementType = 7
	boolType    elementType = 9
)

// The numbers that onnx.proto gives the fields, a line for each message.
const (
	modelIRVersion, modelProducer, modelDoc, modelGraph, modelOpset, modelMetadata = 1, 2, 6, 7, 8, 14
	opsetDomain, opsetNumber                                                       = 1, 2
	entryKey, entryValue                                                           = 1, 2
	graphNode, graphName, graphInitializer, graphInput, graphOutput                = 1, 2, 5, 11, 12
	nodeInput, nodeOutput, nodeName, nodeOperator, nodeAttribute                   = 1, 2, 3, 4, 5
	attributeName, attributeInt, attributeType                                     = 1, 3, 20
	tensorDims, tensorType, tensorName, tensorRawData                              = 1, 2, 8, 9
	valueName, valueType                                                           = 1, 2
	typeTensor                                                                     = 1
	tensorTypeElement, tensorTypeShape                                             = 1, 2
	shapeDim                                                                       = 1
	dimValue, dimParam                                                             = 1, 2
)

// message is an encoded protocol buffer. Generated types would bring in the library's reflection, and its start-up.
type message []byte

func (m message) number(field protowire.Number, value int) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), uint64(value))
}

func (m message) bytes(field protowire.Number, value []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), value)
}

func (m message) text(field protowire.Number, value string) message {
	return m.bytes(field, []byte(value))
}

// graph is a GraphProto being written. A method that adds a value returns its name, for later nodes to take.
type graph struct{ fields message }

// attribute is an integer setting of a node.
type attribute struct {
	name  string
	value int
}

func (g *graph) node(operator, output string, inputs []string, attributes ...attribute) string {
	const intType = 2 // of AttributeProto.AttributeType
	var node message
	for _, input := range inputs {
		node = node.text(nodeInput, input)
	}
	node = node.text(nodeOutput, output).text(nodeName, output).text(nodeOperator, operator)
	for _, a := range attributes {
		node = node.bytes(nodeAttribute, message{}.text(attributeName, a.name).number(attributeInt, a.value).number(attributeType, intType))
	}
	g.fields = g.fields.bytes(graphNode, node)
	return output
}

// initializer adds a tensor, whose data is row-major and little-endian.
func (g *graph) initializer(name string, elements elementType, data []byte, shape []int) string {
	var tensor message
	for _, size := range shape {
		tensor = tensor.number(tensorDims, size)
	}
	g.fields = g.fields.bytes(graphInitializer, tensor.number(tensorType, elements).text(tensorName, name).bytes(tensorRawData, data))
	return name
}

func (g *graph) constant(name string, data []byte, shape ...int) string {
	return g.initializer(name, float32Type, data, shape)
}

func (g *graph) integers(name string, values []int64, shape ...int) string {
	return g.initializer(name, int64Type, backend.Bytes(values), shape)
}

func (g *graph) indices(name string, values []int) string {
	wide := make([]int64, len(values))
	for i, value := range values {
		wide[i] = int64(value)
	}
	return g.integers(name, wide, len(wide))
}

func (g *graph) vector(name string, values []float32) string {
	return g.constant(name, backend.Bytes(values), len(values))
}

func (g *graph) scalar(name string, value float32) string {
	return g.constant(name, backend.Bytes([]float32{value}))
}

func (g *graph) input(name string, elements elementType, row ...int) {
	g.fields = g.fields.bytes(graphInput, batchOf(name, elements, row))
}

func (g *graph) output(name string, elements elementType, row ...int) {
	g.fields = g.fields.bytes(graphOutput, batchOf(name, elements, row))
}

// batchOf is the ValueInfoProto of any number of rows of the given shape.
func batchOf(name string, elements elementType, row []int) message {
	shape := message{}.bytes(shapeDim, message{}.text(dimParam, "batch"))
	for _, size := range row {
		shape = shape.bytes(shapeDim, message{}.number(dimValue, size))
	}
	tensor := message{}.number(tensorTypeElement, elements).bytes(tensorTypeShape, shape)
	return message{}.text(valueName, name).bytes(valueType, message{}.bytes(typeTensor, tensor))
}

// model wraps the graph in a ModelProto.
func (g *graph) model(doc string, metadata map[string]string) message {
	model := message{}.number(modelIRVersion, irVersion).text(modelProducer, "rltrain").text(modelDoc, doc).
		bytes(modelGraph, g.fields.text(graphName, "policy")).
		bytes(modelOpset, message{}.text(opsetDomain, "").number(opsetNumber, opsetVersion))
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		model = model.bytes(modelMetadata, message{}.text(entryKey, key).text(entryValue, metadata[key]))
	}
	return model
}
