// Package usertext turns the bytes of a user's file into text.
package usertext

import (
	"bytes"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Reader gives as UTF-8 what a user wrote in UTF-8, or in UTF-16 with a byte-order mark.
func Reader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
}

// Decode is [Reader] for a whole file.
func Decode(data []byte) ([]byte, error) { return io.ReadAll(Reader(bytes.NewReader(data))) }
