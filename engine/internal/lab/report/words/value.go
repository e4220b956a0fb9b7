package words

import (
	"encoding/json"
	"fmt"
	"strings"
)

// Value is a setting's value: a text as it is, and anything else as JSON.
func Value(value any) string {
	if text, ok := value.(string); ok {
		return text
	}
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(value) != nil { // an infinity
		return fmt.Sprint(value)
	}
	return strings.TrimSpace(b.String())
}
