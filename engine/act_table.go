package engine

import "github.com/rltrain/rltrain/engine/internal/policy/blueprint"

func tableScores(table *blueprint.Table) func([]float32) ([]float32, error) {
	scores := make([]float32, table.Choices)
	return func(observation []float32) ([]float32, error) {
		row := 0
		for i, levels := range table.Levels {
			value, last := observation[i], levels.Low+levels.Count-1
			if value < float32(levels.Low) || value > float32(last) || value != float32(int(value)) {
				return nil, invalidf("observation[%d] is %v, and the table has the whole numbers from %d to %d", i, value, levels.Low, last)
			}
			row = row*levels.Count + int(value) - levels.Low
		}
		for i, rank := range table.Ranks[row*table.Choices:][:table.Choices] {
			scores[i] = float32(rank)
		}
		return scores, nil
	}
}
