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

// Initial returns one seed's first parameters: orthogonal weights with zero biases, or else PyTorch's default, uniform
// within 1/sqrt(inputs). They are drawn on the host, so every backend starts from the same bytes.
func (m *ActorCritic) Initial(ctx context.Context, seed random.Key, orthogonal bool, logStd float64) ([]float32, error) {
	parameters := make([]float32, m.Parameters.Len)
	for i := range m.Head.LogStd.Len {
		parameters[m.logStdStart+i] = float32(logStd)
	}
	number := uint32(0)
	for _, part := range []struct {
		layers   []backend.Stage
		lastGain float64
	}{{m.Actor.Stages(), actorGain}, {m.Critic.Stages(), criticGain}} {
		for i, layer := range part.layers {
			key := seed.Stream(random.Weights, number)
			number++
			weights, biases := parameters[layer.Weight:][:layer.In*layer.Out], parameters[layer.Bias:][:layer.Out]
			if !orthogonal {
				fillUniform(weights, key, 0, layer.In)
				fillUniform(biases, key, 1, layer.In)
				continue
			}
			gain := hiddenGain
			if i == len(part.layers)-1 {
				gain = part.lastGain
			}
			if err := fillOrthogonal(ctx, weights, layer.In, layer.Out, gain, key); err != nil {
				return nil, err
			}
		}
	}
	return parameters, nil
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
