package nn

import (
	"fmt"
	"slices"

	"github.com/rltrain/rltrain/backend"
)

// Part is a named piece of a tensor, as policy files hold it.
type Part struct {
	Name   string
	Tensor backend.Tensor
	// Shape is one seed's. A matrix is stored [out][in], as PyTorch has it, and so is the tensor's transpose.
	Shape []int
	// Optional is whether files may lack it. Write then leaves the tensor as it is.
	Optional bool
}

func newPart(name string, t backend.Tensor, shape ...int) Part {
	return Part{Name: name, Tensor: t, Shape: shape}
}

// Parts names the weights and biases in parameters, which is m.Parameters or a tensor laid out like it.
func (m *ActorCritic) Parts(parameters backend.Tensor) []Part {
	parts := slices.Concat(partsOf("actor", m.Actor.Layers, parameters), partsOf("critic", m.Critic.Layers, parameters))
	if m.Head.LogStd.Present() {
		parts = append(parts, newPart("log_std", m.LogStdOf(parameters), m.Head.LogStd.Len))
	}
	return parts
}

// Parts names the pieces of stats, which is n.Stats or a tensor laid out like it.
func (n Normalizer) Parts(name string, stats backend.Tensor) []Part {
	return []Part{
		newPart(name+".count", stats.Slice(0, 1), 1),
		newPart(name+".mean", stats.Slice(1, n.width), n.width),
		newPart(name+".var", stats.Slice(1+n.width, n.width), n.width),
	}
}

// Read copies the parts of every seed from the machine, with the seed axis first.
func Read(machine backend.Machine, seeds int, parts []Part) ([]backend.Array, error) {
	arrays := make([]backend.Array, len(parts))
	for i, part := range parts {
		data := make([]byte, seeds*part.Tensor.Bytes())
		if err := machine.Read(part.Tensor, 0, data); err != nil {
			return nil, err
		}
		if len(part.Shape) == 2 {
			transposeEach(backend.Values[float32](data), part.Shape[1], part.Shape[0])
		}
		arrays[i] = backend.Array{Name: part.Name, Type: part.Tensor.Type, Shape: slices.Concat([]int{seeds}, part.Shape), Data: data}
	}
	return arrays, nil
}

// Write is the reverse of Read. The arrays' shapes start with the given axes: the seeds, or none for a lone policy.
func Write(machine backend.Machine, parts []Part, arrays []backend.Array, axes ...int) error {
	for _, part := range parts {
		if part.Optional && !slices.ContainsFunc(arrays, func(a backend.Array) bool { return a.Name == part.Name }) {
			continue
		}
		data, err := Find(arrays, part.Name, part.Tensor.Type, slices.Concat(axes, part.Shape))
		if err != nil {
			return err
		}
		if len(part.Shape) == 2 {
			data = slices.Clone(data)
			transposeEach(backend.Values[float32](data), part.Shape[0], part.Shape[1])
		}
		if err := machine.Write(part.Tensor, 0, data); err != nil {
			return err
		}
	}
	return nil
}

// InMemory is Write to a machine that only holds the plan's tensors, on the host.
func InMemory(plan *backend.Plan, parts []Part, arrays []backend.Array, axes ...int) (backend.Machine, error) {
	for _, part := range parts { // memory is taken only for sizes that the arrays have
		if _, err := Find(arrays, part.Name, part.Tensor.Type, slices.Concat(axes, part.Shape)); err != nil {
			return nil, err
		}
	}
	memory := hostMemory{slabs: slices.Collect(slices.Chunk(make([]byte, plan.Seeds*plan.SeedBytes), plan.SeedBytes))}
	return memory, Write(memory, parts, arrays, axes...)
}

type hostMemory struct {
	backend.Machine
	slabs [][]byte
}

func (m hostMemory) Read(t backend.Tensor, first int, data []byte) error {
	for seed := first; len(data) > 0; seed++ {
		data = data[copy(data, m.slabs[seed][t.Offset:][:t.Bytes()]):]
	}
	return nil
}

func (m hostMemory) Write(t backend.Tensor, first int, data []byte) error {
	for seed := first; len(data) > 0; seed++ {
		data = data[copy(m.slabs[seed][t.Offset:][:t.Bytes()], data):]
	}
	return nil
}

// Find returns the data of the named array, which must have the given type and shape.
func Find(arrays []backend.Array, name string, elements backend.Type, shape []int) ([]byte, error) {
	i := slices.IndexFunc(arrays, func(a backend.Array) bool { return a.Name == name })
	if i < 0 {
		return nil, fmt.Errorf("tensor %s is missing", name)
	}
	array, size := arrays[i], elements.Size()
	for _, n := range shape {
		size *= n
	}
	switch {
	case !slices.Equal(array.Shape, shape):
		return nil, fmt.Errorf("tensor %s has the shape %v, but the config needs %v", name, array.Shape, shape)
	case array.Type != elements || len(array.Data) != size:
		return nil, fmt.Errorf("tensor %s has the wrong element type or size", name)
	}
	return array.Data, nil
}

// transposeEach transposes consecutive matrices of the given shape where they are.
func transposeEach(matrices []float32, rows, columns int) {
	original := make([]float32, rows*columns)
	for matrix := range slices.Chunk(matrices, len(original)) {
		copy(original, matrix)
		for r := range rows {
			for c, value := range original[r*columns:][:columns] {
				matrix[c*rows+r] = value
			}
		}
	}
}
