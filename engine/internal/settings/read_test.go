package settings

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestFilesAsEditorsSaveThem(t *testing.T) {
	crlf := func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(text string) string {
			encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf(text))
			if err != nil {
				t.Fatal(err)
			}
			return encoded
		}
	}
	for name, save := range map[string]func(string) string{
		"CRLF":               crlf,
		"BOM":                func(text string) string { return "\ufeff" + text },
		"BOM and CRLF":       func(text string) string { return "\ufeff" + crlf(text) },
		"UTF-16LE":           utf16(unicode.LittleEndian), // what > writes in Windows PowerShell
		"UTF-16BE":           utf16(unicode.BigEndian),
		"Latin-1 comment":    func(text string) string { return text + " # caf\xe9" },
		"no final newline":   strings.TrimSpace,
		"indented with tabs": func(text string) string { return strings.ReplaceAll(text, "\n", " \n\t") },
	} {
		t.Run(name, func(t *testing.T) {
			wantEqual(t, mustResolve(t, save(everyKey)), mustResolve(t, everyKey))
			wantRefusal(t, sources(save("seed = 1\n\nsede = 2\n")), "run.toml:3: sede: unknown key")
			wantRefusal(t, sources(save("seed = 1\n\nseeds 2\n")), "run.toml:3: not valid TOML", "seeds 2")
		})
	}
}

func TestLimits(t *testing.T) {
	lines := func(n int) string {
		var text strings.Builder
		for i := range n {
			fmt.Fprintf(&text, "k%d = 1\n", i)
		}
		return text.String()
	}
	nested := func(open, inside, end string) func(int) string {
		return func(n int) string { return "a = " + strings.Repeat(open, n-1) + inside + strings.Repeat(end, n-1) }
	}
	for _, c := range []struct {
		limit   int
		file    func(n int) string
		message string
	}{
		{1 << 20, func(n int) string { return strings.Repeat("#", n) }, "at most 1 MiB"},
		{1000, lines, "at most 1000 keys"},
		{1000, func(n int) string { return strings.Repeat("[[a]]\n", n) }, "at most 1000 keys"},
		{1000, func(n int) string { return "a = [" + strings.Repeat("1,", n) + "]" }, "at most 1000 items"},
		{1000, func(n int) string { return strings.Repeat("a", n) + " = 1" }, "at most 1000 bytes"},
		{16, nested("[", "1", "]"), "at most 16 deep"},
		{16, nested("{a = ", "1", "}"), "at most 16 deep"},
		{16, func(n int) string { return "[" + strings.Repeat("a.", n-1) + "a]" }, "at most 16 deep"},
		{64, func(n int) string { return "network.hidden = [" + strings.Repeat("1,", n) + "]" }, "at most 64 widths"},
	} {
		if _, err := Resolve(sources(c.file(c.limit))); err != nil && strings.Contains(err.Error(), c.message) {
			t.Errorf("refused at the limit itself: %v", err)
		}
		wantRefusal(t, sources(c.file(c.limit+1)), "run.toml", c.message)
	}
	wantRefusal(t, sources(nested("[", "", "]")(500_000)), "run.toml:1: ", "deep")
	wantRefusal(t, sources("", "network.hidden="+strings.Repeat("[", 100_000)), "--set: network.hidden: must be a list")
}

func TestReadFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "run.toml")
	_, err := ReadFile(path)
	wantError(t, err, "cannot read the config", path)
	_, err = ReadFile(dir)
	wantError(t, err, "cannot read the config", dir)

	if err := os.WriteFile(path, make([]byte, 3*maxFileSize), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	wantEqual(t, len(file.Data), maxFileSize+1)
	wantRefusal(t, Sources{File: file}, path+": ", "at most 1 MiB")
}
