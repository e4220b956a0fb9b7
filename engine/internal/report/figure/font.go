package figure

import (
	"strings"
	"sync"
	"unicode"

	"codeberg.org/go-fonts/liberation/liberationsansregular"
	"golang.org/x/image/font"
	"golang.org/x/image/font/sfnt"
	"golang.org/x/image/math/fixed"

	"github.com/rltrain/rltrain/engine/internal/report/words"
)

// longestLabel is more characters than a figure is wide.
const longestLabel = 160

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

// fit shortens a name to the room that it has.
func (s *scene) fit(name string, size, room float64) string {
	for most := longestLabel; ; {
		short := words.Shorten(name, most)
		text := s.spell(short)
		needed := textWidth(text, size)
		if needed <= room || most == 1 {
			return text
		}
		length := len([]rune(short))
		most = max(1, min(length-1, int(float64(length)*room/needed)+1))
	}
}
