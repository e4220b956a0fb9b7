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

// Number gives three or four digits, and all of a whole part up to a million.
func Number(value float64) string {
	switch size := math.Abs(value); {
	case size == 0:
		return "0"
	case size >= 1e6 || size < 1e-3:
		return strconv.FormatFloat(value, 'g', 3, 64)
	case size >= 1000:
		return strconv.FormatFloat(value, 'f', 0, 64)
	case size >= 10:
		return strconv.FormatFloat(value, 'f', 1, 64)
	}
	return fmt.Sprintf("%#.3g", value)
}

// Percent has one decimal, except for none and all.
func Percent(share float64) string {
	if share == 0 || share == 1 {
		return fmt.Sprintf("%.0f%%", 100*share)
	}
	return fmt.Sprintf("%.1f%%", 100*share)
}
