package page

import (
	"bufio"
	_ "embed"
	"html/template"
	"io"
	"sync"
)

var (
	//go:embed page.html
	markup string
	//go:embed page.css
	styles string
)

// Parsing waits for the first page, to keep it out of every command's start.
var layout = sync.OnceValue(func() *template.Template { return template.Must(template.New("page").Parse(markup)) })

// WriteHTML writes one file that needs no other, and runs no script.
func (p *Page) WriteHTML(w io.Writer) error {
	buffered := bufio.NewWriterSize(w, 64<<10)
	if err := layout().Execute(buffered, struct {
		*Page
		Styles template.CSS
	}{p, template.CSS(styles)}); err != nil {
		return err
	}
	return buffered.Flush()
}
