package cheader

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// DefaultPrefix starts the header's names unless the user gives another.
const DefaultPrefix = "rltrain"

// longestPrefix keeps every name within the 63 characters that C99 tells apart.
const longestPrefix = 32

// C and C++ reserve the names that start with an underscore, and those with two in a row.
var prefixForm = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*$`)

// CheckPrefix refuses what cannot start an identifier that C and C++ leave to programs.
func CheckPrefix(prefix string) error {
	switch {
	case !prefixForm.MatchString(prefix):
		return fmt.Errorf("the C prefix %q must start with a letter, and hold only ASCII letters and digits, with single underscores between them", prefix)
	case len(prefix) > longestPrefix:
		return fmt.Errorf("the C prefix %q has %d characters, and the limit is %d", prefix, len(prefix), longestPrefix)
	}
	return nil
}

// Without a star, no comment starts or ends, and without a question mark there is no trigraph.
var commentEscapes = strings.NewReplacer("*", `\x2a`, "?", `\x3f`)

// quote makes a user's text safe in a comment: printable ASCII on one line, from which strconv.Unquote gives it back.
func quote(text string) string { return commentEscapes.Replace(strconv.QuoteToASCII(text)) }

// literal has the nine digits that name a float32 exactly, even to a compiler that reads it as a double first. C++ had
// no hexadecimal floats before 2017.
func literal(value float32) string { return strconv.FormatFloat(float64(value), 'e', 8, 32) + "f" }

// initializer is the inside of an array's braces.
func initializer[T any](values []T, perLine int, format func(T) string) string {
	var text strings.Builder
	for line := range slices.Chunk(values, perLine) {
		text.WriteString("\n   ")
		for _, value := range line {
			text.WriteString(" " + format(value) + ",")
		}
	}
	return text.String() + "\n"
}
