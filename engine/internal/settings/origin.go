package settings

import (
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"
)

// InitFrom is the folder that the sources' last init_from names. It is empty if there is none, or they cannot be read.
func (s Sources) InitFrom() string {
	entries, _ := s.entries()
	return initFrom(entries)
}

func initFrom(entries []entry) (folder string) {
	for _, e := range entries {
		if e.key == initFromKey {
			folder, _ = parsePath(e.path())
		}
	}
	return folder
}

// path is the entry's value, from its file's folder if it is a relative path.
func (e entry) path() any {
	if path, ok := e.value.(string); ok && path != "" && !filepath.IsAbs(path) {
		return filepath.Join(e.folder, path)
	}
	return e.value
}

// parsePath makes it absolute, so that a stored config means the same wherever it is read.
func parsePath(value any) (string, error) {
	path, ok := value.(string)
	if text, isBare := value.(bare); isBare {
		path, ok = string(text), true
	}
	if !ok || !utf8.ValidString(path) || strings.ContainsFunc(path, unicode.IsControl) {
		return "", mustBe(`the name of a folder, such as "runs/first"`, value)
	}
	if path == "" {
		return "", nil
	}
	return filepath.Abs(path)
}
