package host

import "slices"

// KeyColumns lists, in rising order, the numbers that some of a Dict's keys take in a stack of so many flattened
// observations. A key that the space lacks takes none.
func (s Space) KeyColumns(keys []string, frames int) (columns []int) {
	if s.Type != Dict || len(keys) == 0 {
		return nil
	}
	column := 0
	for range frames {
		for i, part := range s.Parts {
			end := column + part.Width()
			for wanted := slices.Contains(keys, s.Keys[i]); wanted && column < end; column++ {
				columns = append(columns, column)
			}
			column = end
		}
	}
	return columns
}
