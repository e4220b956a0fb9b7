package host

import "slices"

// MaskColumns lists, for each choice, the number of a flattened observation that is 0 if the choice is not allowed. It is
// nil unless the mask is the observation's own, under its key action_mask.
func (s Spaces) MaskColumns() []int {
	key := slices.Index(s.Observation.Keys, "action_mask")
	if !s.Masked || s.MaskFrom != "observation" || s.Observation.Type != Dict || key < 0 {
		return nil
	}
	before := Space{Type: Tuple, Parts: s.Observation.Parts[:key]}
	if columns := s.Observation.Parts[key].flagColumns(before.Width()); len(columns) == s.MaskWidth() {
		return columns
	}
	return nil
}

// flagColumns lists where each number of a space of flags shows that it is 1, once it is flattened from the given column on.
func (s Space) flagColumns(first int) (columns []int) {
	switch s.Type {
	case Box, MultiBinary:
		for i := range s.Columns() {
			columns = append(columns, first+i)
		}
	case Discrete, MultiDiscrete:
		for i, count := range s.Counts {
			one := int64(1)
			if len(s.Starts) > 0 {
				one -= s.Starts[i]
			}
			if 0 <= one && one < int64(count) {
				columns = append(columns, first+int(one))
			}
			first += count
		}
	default:
		for _, part := range s.Parts {
			columns, first = append(columns, part.flagColumns(first)...), first+part.Width()
		}
	}
	return columns
}
