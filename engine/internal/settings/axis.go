package settings

import (
	"errors"
	"strings"
)

// Axis is a key of a grid, with its values as an Override has them.
type Axis struct {
	Key    string
	Values []string
}

// ParseAxis reads KEY=A,B,C. A comma within brackets or quotes belongs to its value.
func ParseAxis(text string) (Axis, error) {
	key, list, found := strings.Cut(text, "=")
	axis := Axis{Key: strings.TrimSpace(key)}
	if !found || axis.Key == "" {
		return axis, errors.New("write it as KEY=A,B,C, such as g=5,10,15")
	}
	var quote byte
	depth, start := 0, 0
	for i := 0; i < len(list); i++ {
		switch c := list[i]; {
		case quote == '"' && c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"' || c == '\'':
			// Within bare text, as in it's, a quote is a character like any other.
			if value := strings.TrimSpace(list[start:i]); depth > 0 || value == "" || value[0] == c {
				quote = c
			}
		case strings.IndexByte("[{(", c) >= 0:
			depth++
		case strings.IndexByte("]})", c) >= 0:
			depth = max(depth-1, 0)
		case c == ',' && depth == 0:
			axis.Values, start = append(axis.Values, strings.TrimSpace(list[start:i])), i+1
		}
	}
	if quote != 0 || depth > 0 {
		return axis, errors.New("a quote or a bracket in it is not closed")
	}
	axis.Values = append(axis.Values, strings.TrimSpace(list[start:]))
	return axis, nil
}
