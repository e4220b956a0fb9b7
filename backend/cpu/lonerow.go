package cpu

import (
	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels"
)

// LoneRow takes one row at a time through a network with no plan, and gives it the bytes that a Forward in float32 would.
type LoneRow struct {
	isa        kernels.ISA
	parameters []float32
	stages     []stage
	outputs    [][]float32 // of each stage
}

// NewLoneRow binds a network's stages to their parameters, which it does not copy.
func NewLoneRow(isa kernels.ISA, stages []backend.Stage, parameters []float32) *LoneRow {
	n := &LoneRow{isa: isa, parameters: parameters}
	for _, s := range stages {
		n.stages, n.outputs = append(n.stages, newStage(s)), append(n.outputs, make([]float32, s.Out))
	}
	return n
}

// Forward returns the network's output, which the next call overwrites. It allocates nothing.
func (n *LoneRow) Forward(x []float32) []float32 {
	for i, y := range n.outputs {
		n.stages[i].rows(products{ISA: n.isa}, y, x, n.parameters, 1)
		x = y
	}
	return x
}
