// Package words makes names and numbers fit to show.
package words

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/mattn/go-runewidth"
)

// widths does not follow the locale, so that a report is the same on every machine.
var widths = &runewidth.Condition{StrictEmojiNeutral: true}

// Width is the columns that text takes in a terminal.
func Width(text string) int { return widths.StringWidth(text) }

// Visible puts text on one line, and spells out the characters that would steer a terminal or reorder what follows.
func Visible(text string) string {
	var b strings.Builder
	for _, r := range text {
		switch {
		case unicode.IsSpace(r):
			b.WriteByte(' ')
		case unicode.In(r, unicode.Cc, unicode.Bidi_Control):
			b.WriteString(CodePoint(r))
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

// CodePoint stands in for a character that cannot be shown.
func CodePoint(r rune) string { return fmt.Sprintf("[%U]", r) }

// Shorten is Visible, in at most so many characters. It takes out the middle, as names often differ only at their ends.
func Shorten(text string, most int) string {
	runes := []rune(Visible(text))
	if len(runes) <= most {
		return string(runes)
	}
	tail := (most - 1) / 2
	return string(runes[:most-1-tail]) + "…" + string(runes[len(runes)-tail:])
}

// Count is "1 seed" or "1,024 seeds".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

// Number is a return, or a figure like it, with at least three significant digits at any scale. From 10 on it has its
// whole part and one decimal, so that returns with a large offset still differ. Only an exact zero is "0.0".
func Number(value float64) string {
	switch size := math.Abs(value); {
	case size == 0:
		return "0.0"
	case size >= 10 && size < 1e9:
		return strconv.FormatFloat(value, 'f', 1, 64)
	}
	return fmt.Sprintf("%#.3g", value)
}

// Percent has the digits of a [Number], except for none and all.
func Percent(share float64) string {
	switch share {
	case 0:
		return "0%"
	case 1:
		return "100%"
	}
	return Number(100*share) + "%"
}
