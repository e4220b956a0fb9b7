package nn

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels/random"
)

// The gains of orthogonal initialisation. The actor's is small so that the first policy is nearly uniform.
const (
	hiddenGain = math.Sqrt2
	actorGain  = 0.01
	criticGain = 1
)

// Initial returns one seed's first parameters. They are drawn on the host, so every backend starts from the same bytes.
func (m *ActorCritic) Initial(ctx context.Context, seed random.Key, orthogonal bool, logStd float64) ([]float32, error) {
	parameters := make([]float32, m.Parameters.Len)
	for i := range m.Head.LogStd.Len {
		parameters[m.logStdStart+i] = float32(logStd)
	}
	start := initializer{seed: seed, orthogonal: orthogonal}
	if err := start.fill(ctx, m.Actor, parameters, actorGain); err != nil {
		return nil, err
	}
	if err := start.fill(ctx, m.Critic, parameters, criticGain); err != nil {
		return nil, err
	}
	return parameters, nil
}

// initializer draws a seed's networks one after another: orthogonal weights with zero biases, or else PyTorch's default,
// uniform within 1/sqrt(inputs).
type initializer struct {
	seed       random.Key
	orthogonal bool
	stream     uint32 // the number of the next dense layer's, counted through all the networks
}

// fill draws a network into parameters that are zero. lastGain is that of its last layer, if the weights are orthogonal.
func (z *initializer) fill(ctx context.Context, network backend.Network, parameters []float32, lastGain float64) error {
	stages := network.Stages()
	for i, layer := range stages {
		key := z.seed.Stream(random.Weights, z.stream)
		z.stream++
		for j := range layer.Norm.Width {
			parameters[layer.Norm.Gain+j] = 1
		}
		weights, biases := parameters[layer.Weight:][:layer.In*layer.Out], parameters[layer.Bias:][:layer.Out]
		if !z.orthogonal {
			fillUniform(weights, key, 0, layer.In)
			fillUniform(biases, key, 1, layer.In)
			continue
		}
		gain := hiddenGain
		if i == len(stages)-1 {
			gain = lastGain
		}
		if err := fillOrthogonal(ctx, weights, layer.In, layer.Out, gain, key); err != nil {
			return err
		}
	}
	return nil
}

func fillUniform(values []float32, key random.Key, column uint32, inputs int) {
	bound := 1 / math.Sqrt(float64(inputs))
	for i := range values {
		values[i] = float32(bound * (2*float64(key.Uniform(uint32(i), column)) - 1))
	}
}

// fillOrthogonal makes the rows or the columns of a matrix, whichever are fewer, orthogonal and of length gain.
// Gram-Schmidt on normal vectors is the QR factorisation with a positive diagonal, so the matrix is uniformly drawn.
func fillOrthogonal(ctx context.Context, matrix []float32, rows, columns int, gain float64, key random.Key) error {
	count, length, vectorStride, elementStride := rows, columns, columns, 1
	if rows > columns {
		count, length, vectorStride, elementStride = columns, rows, 1, columns
	}
	basis := make([]float64, count*length)
	for i := range count {
		if err := ctx.Err(); err != nil {
			return err
		}
		vector := basis[i*length:][:length]
		for j := range vector {
			vector[j] = float64(key.Normal(uint32(i), uint32(j)))
		}
		for k := range i {
			earlier := basis[k*length:][:length]
			floats.AddScaled(vector, -floats.Dot(vector, earlier), earlier)
		}
		floats.Scale(1/math.Sqrt(floats.Dot(vector, vector)), vector)
		for j, value := range vector {
			matrix[i*vectorStride+j*elementStride] = float32(gain * value)
		}
	}
	return nil
}
