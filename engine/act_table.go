package engine

import (
	"github.com/rltrain/rltrain/backend"
	envtask "github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/nn"
)

// tableScores scores a choice by how many others it beats, since rounding the values to float32 would make new ties.
func tableScores(env *envtask.Task, arrays []backend.Array) (func([]float32) ([]float32, error), error) {
	var shape []int
	for _, levels := range env.Levels {
		shape = append(shape, levels.Count)
	}
	data, err := nn.Find(arrays, "q", backend.Float64, append(shape, env.Choices))
	if err != nil {
		return nil, err
	}
	table, scores := backend.Values[float64](data), make([]float32, env.Choices)
	return func(observation []float32) ([]float32, error) {
		row := 0
		for i, levels := range env.Levels {
			value, last := observation[i], levels.Low+levels.Count-1
			if value < float32(levels.Low) || value > float32(last) || value != float32(int(value)) {
				return nil, invalidf("observation[%d] is %v, and the table has the whole numbers from %d to %d", i, value, levels.Low, last)
			}
			row = row*levels.Count + int(value) - levels.Low
		}
		values := table[row*env.Choices:][:env.Choices]
		for i, value := range values {
			scores[i] = 0
			for _, other := range values {
				if value > other {
					scores[i]++
				}
			}
		}
		return scores, nil
	}, nil
}
