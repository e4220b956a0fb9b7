package figure

import (
	"strings"
	"sync"
	"unicode"

	"codeberg.org/go-fonts/liberation/liberationsansregular"
	"golang.org/x/image/font"
	"golang.org/x/image/font/sfnt"
	"golang.org/x/image/math/fixed"

	"github.com/rltrain/rltrain/engine/internal/lab/report/words"
)

// longestLabel is twice the characters that an arm's name may have. It bounds the name of a logged value.
const longestLabel = 400

// face is embedded in a PDF. It has Arial's widths, so it also measures what a browser will draw.
var face = sync.OnceValue(func() *sfnt.Font {
	parsed, err := sfnt.Parse(liberationsansregular.TTF)
	if err != nil {
		panic(err)
	}
	return parsed
})

// textWidth takes a character that the font lacks for a square, as a browser's stand-in often is.
func textWidth(text string, size float64) float64 {
	const em = 1 << 16
	var buffer sfnt.Buffer
	total := fixed.Int26_6(0)
	for _, r := range text {
		advance := fixed.Int26_6(em)
		if glyph, _ := face().GlyphIndex(&buffer, r); glyph != 0 {
			advance, _ = face().GlyphAdvance(&buffer, glyph, em, font.HintingNone)
		}
		total += advance
	}
	return size * float64(total) / em
}

// spellInFace gives code points for what the font lacks, and for Hebrew, which a PDF would show backwards.
func spellInFace(text string) string {
	var b strings.Builder
	var buffer sfnt.Buffer
	for _, r := range text {
		if glyph, _ := face().GlyphIndex(&buffer, r); glyph == 0 || unicode.Is(unicode.Hebrew, r) {
			b.WriteString(words.CodePoint(r))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// wrap breaks a text into lines that fit the room: after a space or a mark where it can, and else within a word.
func (s *scene) wrap(text string, size, room float64) (lines []string) {
	rest := []rune(words.Shorten(text, longestLabel))
	for len(rest) > 0 {
		fitting, lastBreak := 0, 0
		for used := 0.0; fitting < len(rest); fitting++ {
			if used += textWidth(s.spell(string(rest[fitting])), size); used > room && fitting > 0 && rest[fitting] != ' ' {
				break
			}
			if strings.ContainsRune(" -_/,", rest[fitting]) {
				lastBreak = fitting + 1
			}
		}
		if fitting < len(rest) && lastBreak > 0 {
			fitting = lastBreak
		}
		lines, rest = append(lines, s.spell(strings.TrimSpace(string(rest[:fitting])))), rest[fitting:]
	}
	return lines
}

func widest(lines []string, size float64) (most float64) {
	for _, line := range lines {
		most = max(most, textWidth(line, size))
	}
	return most
}
