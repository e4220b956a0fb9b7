package rundir

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"io"
)

// A Footer is the form of the last line of a report's file, by which an edit to the file shows.
type Footer string

const footerWords = "Written by rltrain, which replaces this file only while it has the checksum "

// The footers of report.html and report.md.
const (
	PageFooter     Footer = "<!-- " + footerWords + "%s. -->\n"
	MarkdownFooter Footer = "\n" + footerWords + "%s.\n"
)

// Add appends the footer to a file's content.
func (f Footer) Add(content []byte) []byte { return fmt.Appendf(content, string(f), Checksum(content)) }

// Intact is whether a text from ReadText is as it was when it got its footer.
func (f Footer) Intact(text []byte) bool {
	end := len(text) - len(f.Add(nil))
	return end >= 0 && string(text[end:]) == fmt.Sprintf(string(f), Checksum(text[:end]))
}

// Checksum is of a report's file, whatever its line ends.
func Checksum(content []byte) string {
	return fmt.Sprintf("%08x", crc32.ChecksumIEEE(bytes.ReplaceAll(content, []byte("\r"), nil)))
}

// longestText is more than any report.html or report.md takes.
const longestText = 64 << 20

// ReadText reads a report's file, and undoes a checkout's change of line ends.
func ReadText(content io.Reader) []byte {
	data, _ := io.ReadAll(io.LimitReader(content, longestText)) // what cannot be read is not recognised
	return bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
}

// IsPage recognises a report.html by its footer, or one from before footers by its heading and its end.
func IsPage(content io.Reader) bool {
	text := ReadText(content)
	has := func(part string) bool { return bytes.Contains(text, []byte(part)) }
	return PageFooter.Intact(text) ||
		!has(footerWords) && has(" · rltrain</title>") && has(`<p class="kind">rltrain `) && bytes.HasSuffix(text, []byte("</html>\n"))
}
